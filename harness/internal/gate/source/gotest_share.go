package source

import (
	"context"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/testsource"
)

// buildInput matches the files that the go command builds from. They are never benchmark data.
var buildInput = regexp.MustCompile(`(^|/)vendor/|(^|/)go\.(mod|sum|work|work\.sum)$|\.(go|s|S|c|cc|cpp|cxx|h|hh|hpp|m|syso|pgo)$`)

// benchmarkFiles tells the benchmarks' own files from those of the code that
// they measure. All its paths are absolute, in the head.
type benchmarkFiles struct {
	// The folders of packages.
	helpers, measured map[string]bool
	embedded          map[string]bool // by measured code
	linkedData        map[string]bool // from testdata
	// The file names that appear in the source of the benchmarks, and of the measured code.
	benchmarkNames, measuredNames testsource.FileNames
}

// sharedFiles lists, from the root, the changed files that belong to the
// benchmarks. The base takes them from the head.
func sharedFiles(ctx context.Context, base, head *checkout.Tree, packages []benchPackage) ([]string, error) {
	changed := checkout.Changed(base, head)
	if len(changed) == 0 {
		return nil, nil
	}
	graph, err := newImportGraph(ctx, head, packages)
	if err != nil {
		return nil, err
	}
	files, err := classifyFiles(packages, graph)
	return slices.DeleteFunc(changed, func(path string) bool { return err != nil || !files.owns(head.Root, path) }), err
}

func classifyFiles(packages []benchPackage, graph importGraph) (*benchmarkFiles, error) {
	f := &benchmarkFiles{
		helpers: map[string]bool{}, measured: graph.measured(packages), embedded: map[string]bool{}, linkedData: map[string]bool{},
		benchmarkNames: testsource.FileNames{}, measuredNames: testsource.FileNames{},
	}
	for _, p := range packages {
		if err := f.benchmarkNames.Scan(p.Dir, slices.Concat(p.TestGoFiles, p.XTestGoFiles)); err != nil {
			return nil, err
		}
		_ = filepath.WalkDir(filepath.Join(p.Dir, "testdata"), func(path string, _ fs.DirEntry, _ error) error { // there may be none
			if target, _ := filepath.EvalSymlinks(path); target != path {
				f.linkedData[target] = true
			}
			return nil
		})
	}
	for _, p := range graph {
		names := f.benchmarkNames
		if f.helpers[p.Dir] = !f.measured[p.Dir]; f.measured[p.Dir] {
			names = f.measuredNames
			for _, file := range p.EmbedFiles {
				f.embedded[filepath.Join(p.Dir, file)] = true
			}
		}
		if err := names.Scan(p.Dir, slices.Concat(p.GoFiles, p.CgoFiles)); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// owns tells whether a file, given as a path from root, belongs to the benchmarks.
func (f *benchmarkFiles) owns(root, path string) bool {
	file := filepath.Join(root, path)
	dir := filepath.Dir(file)
	switch {
	case isTestFile(path):
		return true
	case f.embedded[file]:
		return false
	case f.helpers[dir] && filepath.Base(path) != "go.mod":
		return true
	case slices.Contains(strings.Split(path, "/"), "testdata"):
		return !f.measured[dir]
	case buildInput.MatchString(path), isScript(file):
		return false
	}
	// Other data belongs to the code that names it or, failing that, names the nearest folder above
	// it.
	for ; file != root && !f.measured[file]; file = filepath.Dir(file) {
		if name := filepath.Base(file); f.measuredNames.Has(name) {
			return false
		} else if f.benchmarkNames.Has(name) || f.linkedData[file] {
			return true
		}
	}
	return false
}

// isScript recognises a program that a benchmark runs. That is code to measure, not data.
func isScript(file string) bool {
	shebang, _ := checkout.StartsWith(file, "#!") // a deleted file is no script
	return shebang || filepath.Ext(file) == ".sh"
}
