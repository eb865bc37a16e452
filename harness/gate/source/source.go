// Package source holds the gate's ways to measure a version: [Suite] for
// shuffle cases, [GoTest] for testing.B benchmarks, and [Commands] for anything
// that prints Go benchmark lines.
package source

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/verdict"
)

// appendFlags adds each flag whose value, which follows it, is not empty.
func appendFlags(flags []string, pairs ...string) []string {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			flags = append(flags, pairs[i], pairs[i+1])
		}
	}
	return flags
}

// A goPackage is what "go list" says of a package.
type goPackage struct {
	ImportPath, Dir, Name     string
	TestGoFiles, XTestGoFiles []string
	Error                     *struct{ Err string }
}

// listPackages expands patterns. A base that is older than its module has no packages.
func listPackages(ctx context.Context, tree *checkout.Tree, side verdict.Side, tags string, patterns ...string) ([]goPackage, error) {
	out, err := tree.Go(ctx, "env", "GOMOD", "GOWORK")
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(strings.Fields(string(out)), func(path string) bool { return path != os.DevNull && path != "off" }) {
		if side == verdict.Base {
			return nil, nil
		}
		return nil, fmt.Errorf("%s has no go.mod here; run this inside a Go module", tree.Name)
	}
	out, err = tree.Go(ctx, slices.Concat([]string{"list", "-e", "-find", "-json=ImportPath,Dir,Name,TestGoFiles,XTestGoFiles,Error"},
		checkout.Target{Tags: tags}.TagFlags(), []string{"--"}, patterns)...)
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
