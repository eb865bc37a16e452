package measure

import (
	"runtime/debug"
	"testing"
)

func TestCommitOfEachKindOfBuild(t *testing.T) {
	for want, info := range map[string]debug.BuildInfo{
		"":             {Main: debug.Module{Version: "(devel)"}},
		"0123456789ab": {Main: debug.Module{Version: "v0.0.0-20260102030405-0123456789ab", Sum: "h1:x"}},
		"ba9876543210": {Main: debug.Module{Version: "v1.2.1-0.20260102030405-ba9876543210", Sum: "h1:x"}},
		"v1.2.0":       {Main: debug.Module{Version: "v1.2.0", Sum: "h1:x"}},
		"abc-dirty": {
			Main:     debug.Module{Version: "v1.2.0+dirty"},
			Settings: []debug.BuildSetting{{Key: "vcs.modified", Value: "true"}, {Key: "vcs.revision", Value: "abc"}},
		},
	} {
		if got := commitOf(&info); got != want {
			t.Errorf("%s gave %q, not %q", info.Main.Version, got, want)
		}
	}
}
