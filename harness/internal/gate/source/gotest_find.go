package source

import (
	"cmp"
	"context"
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
	goPackage
	module *checkout.Module
	// pattern names it to --go-test, and is the same on both sides.
	pattern string
	// selected are its benchmark functions, as its source has them.
	selected []string
	leftOut  int // by --bench, --skip or a build constraint
}

// nested tells whether it is in a module below the one where the gate runs.
func (p *benchPackage) nested() bool { return strings.HasPrefix(p.module.Dir, p.module.Tree.Dir+"/") }

// A finder looks for benchmarks in one tree. It reads source, and runs none of it.
type finder struct {
	*planner
	tree *checkout.Tree
	// strict says that a pattern which names nothing is an error.
	strict  bool
	modules map[string]*checkout.Module // by folder
}

func (p *planner) newFinder(side verdict.Side) *finder {
	return &finder{p, p.trees[side], side == verdict.Head, map[string]*checkout.Module{}}
}

// moduleOf finds the module that holds dir, which need not exist.
func (f *finder) moduleOf(ctx context.Context, dir string) (_ *checkout.Module, err error) {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		if dir == filepath.Dir(dir) || dir == f.tree.Mirror {
			dir = f.tree.Dir // which may have a workspace, though it has no module
			break
		}
	}
	if f.modules[dir] == nil {
		f.modules[dir], err = f.tree.Module(ctx, dir)
	}
	return f.modules[dir], err
}

func (f *finder) find(ctx context.Context, wanted ...string) ([]*benchPackage, error) {
	var modules []*checkout.Module
	patterns := map[*checkout.Module][]string{}
	for _, pattern := range wanted {
		expanded, err := f.expand(pattern)
		if err != nil {
			return nil, fmt.Errorf("--go-test: %w", err)
		}
		for _, pattern := range expanded {
			dir := f.tree.Dir
			if filepath.IsAbs(pattern) {
				dir = pattern
			}
			m, err := f.moduleOf(ctx, dir)
			if err != nil {
				return nil, err
			}
			if patterns[m] == nil {
				modules = append(modules, m)
			}
			patterns[m] = append(patterns[m], pattern)
		}
	}
	var found []*benchPackage
	for _, m := range modules {
		if f.strict && m.GoMod == "" && m.GoWork == "" {
			return nil, fmt.Errorf("%s has no go.mod here; run this inside a Go module", f.tree.Name)
		}
		listed, err := listPackages(ctx, m, f.Tags, append([]string{"-find", "--"}, patterns[m]...)...)
		if err != nil {
			return nil, err
		}
		for _, l := range listed {
			p, err := f.read(m, l)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(found, func(other *benchPackage) bool { return other.pattern == p.pattern }) {
				found = append(found, p)
			}
		}
	}
	return found, nil
}

// expand turns a folder, or one with "/...", into the folders that declare
// benchmarks. Unlike the go command it goes on into nested modules. It leaves
// any other pattern to the go command.
func (f *finder) expand(pattern string) (dirs []string, err error) {
	top, recursive := strings.CutSuffix(pattern, "/...")
	switch {
	case filepath.IsAbs(top):
		resolved, _ := filepath.EvalSymlinks(top) // a missing folder is reported below
		top = filepath.Join(f.tree.Mirror, cmp.Or(resolved, top))
	case build.IsLocalImport(top):
		top = filepath.Join(f.tree.Dir, top)
	}
	if !filepath.IsAbs(top) || strings.Contains(top, "...") {
		return []string{pattern}, nil
	}
	if _, err := os.Stat(top); err != nil && f.strict {
		return nil, fmt.Errorf("there is no folder %s", strings.TrimSuffix(pattern, "/..."))
	} else if err != nil {
		return nil, nil //nolint:nilerr // the base may be older than the folder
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

func (f *finder) read(m *checkout.Module, listed goPackage) (*benchPackage, error) {
	p := &benchPackage{goPackage: listed, module: m, pattern: listed.ImportPath}
	if p.Dir == "" && p.Error != nil && f.strict {
		return nil, fmt.Errorf("--go-test: %s", p.Error.Err)
	}
	if _, copied := f.tree.Path(p.Dir); copied {
		rel, err := filepath.Rel(f.tree.Dir, p.Dir)
		if err != nil {
			return nil, err
		}
		if p.pattern = rel; !build.IsLocalImport(rel) {
			p.pattern = "./" + rel
		}
	}
	files := slices.Concat(p.TestGoFiles, p.XTestGoFiles, p.InvalidGoFiles, p.IgnoredGoFiles)
	for i, file := range files {
		if !isTestFile(file) || slices.Index(files, file) < i {
			continue
		}
		names, err := testsource.Benchmarks(filepath.Join(p.Dir, file))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if f.selects(name) && !slices.Contains(p.IgnoredGoFiles, file) {
				p.selected = append(p.selected, name)
			} else {
				p.leftOut++
			}
		}
	}
	return p, nil
}
