package source

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
)

// A goPackage is what "go list" says of a package.
type goPackage struct {
	ImportPath, Dir, Name, ForTest            string
	Imports, TestImports, XTestImports        []string
	GoFiles, CgoFiles, EmbedFiles             []string
	TestGoFiles, XTestGoFiles, IgnoredGoFiles []string
	InvalidGoFiles                            []string
	Error                                     *struct{ Err string }
}

// listPackages runs "go list -e". Outside a module there are no packages.
func listPackages(ctx context.Context, m *checkout.Module, tags string, args ...string) ([]goPackage, error) {
	if m.GoMod == "" && m.GoWork == "" {
		return nil, nil
	}
	out, err := m.Go(ctx, slices.Concat([]string{"list", "-e", "-json", "-buildvcs=false"}, tagFlags(tags), args)...)
	if err != nil {
		return nil, err
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// tagFlags is empty without tags, which leaves those in GOFLAGS in force.
func tagFlags(tags string) []string {
	if tags == "" {
		return nil
	}
	return []string{"-tags=" + tags}
}

// toolchainNote names each side's Go version, and warns if the gate could not measure a change of
// toolchain or could not relink.
func toolchainNote(base, head *checkout.Module) string {
	built := fmt.Sprintf("The base was built with %s, and the head with %s.", base.GoVersion, head.GoVersion)
	if old, asked := askedToolchain(base), askedToolchain(head); old != asked && old != "" && base.GoVersion == head.GoVersion {
		built += fmt.Sprintf(" Their go.mod files ask for %s and %s: that change of toolchain was not measured. GOTOOLCHAIN chooses.", old, asked)
	}
	if !base.CanRelink() || !head.CanRelink() {
		built += " Before Go 1.23 a program has one layout, so code placement can pass for a change; build with a newer Go to rule that out."
	}
	return built
}

func askedToolchain(m *checkout.Module) string {
	text, _ := os.ReadFile(m.GoMod) // without the file, it asks for none
	switch mod, err := modfile.Parse(m.GoMod, text, nil); {
	case err != nil:
	case mod.Toolchain != nil:
		return mod.Toolchain.Name
	case mod.Go != nil:
		return "go" + mod.Go.Version
	}
	return ""
}
