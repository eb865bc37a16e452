package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/testsource"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// A benchPackage is one side's package that declares benchmarks.
type benchPackage struct {
	checkout.Package
	module *checkout.Module
	// pattern names it to --go-test, and is the same on both sides.
	pattern string
	// selected are its benchmark functions, as its source has them.
	selected []string
	leftOut  int // by --bench, --skip or a build constraint
}

// nested tells whether it is in a module below the one where the gate runs.
func (p benchPackage) nested() bool { return strings.HasPrefix(p.module.Dir, p.module.Tree.Dir+"/") }

// find looks for benchmarks in one side's tree. It reads source, and runs none of it. A pattern that
// names nothing is an error only in the head, since the base may be older than what it names.
func (p *planner) find(ctx context.Context, side verdict.Side, wanted ...string) (found []benchPackage, _ error) {
	tree, strict := p.trees[side], side == verdict.Head
	var moduleDirs []string
	patterns := map[string][]string{} // by the folder of their module
	for _, pattern := range wanted {
		expanded, err := expand(tree, pattern)
		if err != nil && (strict || !errors.Is(err, errNoFolder)) {
			return nil, fmt.Errorf("--go-test: %w", err)
		}
		for _, pattern := range expanded {
			dir := moduleDir(tree, pattern)
			if patterns[dir] == nil {
				moduleDirs = append(moduleDirs, dir)
			}
			patterns[dir] = append(patterns[dir], pattern)
		}
	}
	for _, dir := range moduleDirs {
		m, err := tree.Module(ctx, dir, p.Tags)
		if err != nil {
			return nil, err
		}
		if strict && m.GoMod == "" && m.GoWork == "" {
			return nil, fmt.Errorf("%s has no go.mod here; run this inside a Go module", tree.Name)
		}
		listed, err := m.List(ctx, append([]string{"-find", "--"}, patterns[dir]...)...)
		if err != nil {
			return nil, err
		}
		for _, l := range listed {
			if strict && l.Dir == "" && l.Error != nil {
				return nil, fmt.Errorf("--go-test: %s", l.Error.Err)
			}
			pkg, err := p.read(m, l)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(found, func(other benchPackage) bool { return other.pattern == pkg.pattern }) {
				found = append(found, pkg)
			}
		}
	}
	return found, nil
}

// moduleDir finds the module in which to list a pattern that [expand] gave.
func moduleDir(tree *checkout.Tree, pattern string) string {
	dir := tree.Dir
	if filepath.IsAbs(pattern) {
		dir = pattern
	}
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) || dir == tree.Mirror {
			return tree.Dir // which may have a workspace, though it has no module
		}
	}
}

var errNoFolder = errors.New("there is no folder")

// expand turns a folder, or one with "/...", into the folders that declare
// benchmarks. Unlike the go command it goes on into nested modules. It leaves
// any other pattern to the go command.
func expand(tree *checkout.Tree, pattern string) (dirs []string, err error) {
	top, recursive := strings.CutSuffix(pattern, "/...")
	switch {
	case filepath.IsAbs(top):
		resolved, _ := filepath.EvalSymlinks(top) // a missing folder is reported below
		top = filepath.Join(tree.Mirror, cmp.Or(resolved, top))
	case build.IsLocalImport(top):
		top = filepath.Join(tree.Dir, top)
	}
	if !filepath.IsAbs(top) || strings.Contains(top, "...") {
		return []string{pattern}, nil
	}
	if _, err := os.Stat(top); err != nil {
		return nil, fmt.Errorf("%w %s", errNoFolder, strings.TrimSuffix(pattern, "/..."))
	}
	err = filepath.WalkDir(top+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		hidden := name[0] == '.' || name[0] == '_'
		if entry.IsDir() && path != top+"/" && (!recursive || hidden || name == "testdata" || name == "vendor") {
			return fs.SkipDir
		}
		if hidden || !isTestFile(name) || slices.Contains(dirs, filepath.Dir(path)) {
			return nil
		}
		names, err := testsource.Benchmarks(path)
		if len(names) > 0 {
			dirs = append(dirs, filepath.Dir(path))
		}
		return err
	})
	return dirs, err
}

func isTestFile(name string) bool { return strings.HasSuffix(name, "_test.go") }

func (p *planner) read(m *checkout.Module, listed checkout.Package) (benchPackage, error) {
	pkg := benchPackage{Package: listed, module: m, pattern: listed.ImportPath}
	if _, copied := m.Tree.Path(pkg.Dir); copied {
		pkg.pattern, _ = filepath.Rel(m.Tree.Dir, pkg.Dir) // both are absolute
		if !build.IsLocalImport(pkg.pattern) {
			pkg.pattern = "./" + pkg.pattern
		}
	}
	files := slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles, pkg.InvalidGoFiles, pkg.IgnoredGoFiles)
	for i, file := range files {
		if !isTestFile(file) || slices.Index(files, file) < i {
			continue
		}
		names, err := testsource.Benchmarks(filepath.Join(pkg.Dir, file))
		if err != nil {
			return pkg, err
		}
		for _, name := range names {
			matched, _ := p.bench.Match(name)
			_, skipped := p.skip.Match(name) // with all its sub-benchmarks
			if matched && !skipped && !slices.Contains(pkg.IgnoredGoFiles, file) {
				pkg.selected = append(pkg.selected, name)
			} else {
				pkg.leftOut++
			}
		}
	}
	return pkg, nil
}
