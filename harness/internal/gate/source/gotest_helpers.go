package source

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
)

// An importGraph holds, by import path, the packages of the benchmarks' modules,
// and any others in the tree that the benchmarks are built from.
type importGraph map[string]checkout.Package

func newImportGraph(ctx context.Context, tree *checkout.Tree, packages []benchPackage) (importGraph, error) {
	byModule := map[*checkout.Module][]string{}
	for _, p := range packages {
		byModule[p.module] = append(byModule[p.module], p.ImportPath)
	}
	graph := importGraph{}
	for module, paths := range byModule {
		for _, args := range [][]string{append([]string{"-deps", "-test", "--"}, paths...), {"./..."}} {
			listed, err := module.List(ctx, args...)
			if err != nil {
				return nil, err
			}
			for _, p := range listed {
				importPath := withoutVariant(p.ImportPath)
				_, local := tree.Path(p.Dir)
				isTest := strings.HasSuffix(importPath, ".test") || p.ForTest != "" && strings.TrimSuffix(importPath, "_test") == p.ForTest
				if local && !isTest && !strings.Contains(p.Dir, "/vendor/") {
					graph[importPath] = p
				}
			}
		}
	}
	return graph, nil
}

// withoutVariant takes off the " [p.test]" of a package that is built again for a test.
func withoutVariant(importPath string) string {
	importPath, _, _ = strings.Cut(importPath, " ")
	return importPath
}

// measured gives the folders of the code under test. The rest are test helpers. A change to a helper
// is not measured, so a doubtful package counts as code under test.
func (graph importGraph) measured(benchmarked []benchPackage) map[string]bool {
	dirs := map[string]bool{}
	var add func(importPath string)
	add = func(importPath string) {
		if p, ok := graph[withoutVariant(importPath)]; ok && !dirs[p.Dir] {
			dirs[p.Dir] = true
			for _, imported := range p.Imports {
				add(imported)
			}
		}
	}
	for importPath, p := range graph {
		// An internal package ships only if other code imports it.
		if p.Name == "main" || !isInternal(p) && !servesTests(p) {
			add(importPath)
		}
	}
	for _, b := range benchmarked {
		add(b.ImportPath)
		// A package that holds only benchmarks measures what it imports.
		if p := graph[b.ImportPath]; !slices.ContainsFunc(p.GoFiles, func(file string) bool { return file != "doc.go" }) {
			for _, imported := range slices.Concat(p.TestImports, p.XTestImports) {
				if !servesTests(graph[imported]) {
					add(imported)
				}
			}
		}
	}
	return dirs
}

func isInternal(p checkout.Package) bool { return strings.Contains(p.ImportPath+"/", "/internal/") }

var helperName = regexp.MustCompile(`^(test|fixture|(test|testing|bench)_?(util|helper|data|fixture|support|kit|lib|env|common))s?$`)

// servesTests recognises a test helper by a name such as testutil or net/http/httptest, or by an
// internal package's import of testing. A public package may import testing for the sake of its users'
// tests, so there the import proves nothing.
func servesTests(p checkout.Package) bool {
	subject, suffixed := strings.CutSuffix(p.Name, "test")
	return helperName.MatchString(p.Name) || isInternal(p) && slices.Contains(p.Imports, "testing") ||
		suffixed && slices.ContainsFunc(append([]string{path.Dir(p.ImportPath)}, p.Imports...), func(other string) bool { return path.Base(other) == subject })
}
