package measure

import (
	"cmp"
	"regexp"
	"runtime"
	"runtime/debug"

	"github.com/shufflebench/shufflebench/harness"
)

// These are used if the go command recorded no commit or version. The Makefile and
// scripts/dist set them with -ldflags=-X.
var commit, version string

// pseudoVersion matches the version that the go command gives to a commit with no tag.
var pseudoVersion = regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})$`)

// ThisBuild describes the running binary.
func ThisBuild() harness.Build {
	return harness.Build{Commit: cmp.Or(commitOf(buildInfo()), commit, "unknown"), Go: runtime.Version()}
}

// Version is the running binary's tag or pseudo-version, or else "devel".
func Version() string {
	if recorded := buildInfo().Main.Version; recorded != "" && recorded != "(devel)" {
		return recorded
	}
	return cmp.Or(version, "devel")
}

func buildInfo() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, new(debug.BuildInfo))
}

// commitOf falls back on the version, which is all that go install PACKAGE@VERSION records.
func commitOf(info *debug.BuildInfo) string {
	var revision, dirty string
	if match := pseudoVersion.FindStringSubmatch(info.Main.Version); match != nil {
		revision = match[1]
	} else if info.Main.Sum != "" {
		revision = info.Main.Version // a tag, which names its commit
	}
	for _, s := range info.Settings {
		switch {
		case s.Key == "vcs.revision":
			revision = s.Value
		case s.Key == "vcs.modified" && s.Value == "true":
			dirty = "-dirty"
		}
	}
	return revision + dirty
}
