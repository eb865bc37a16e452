// Package api tests the shape of the module: what it exports, and which way its imports point.
package api

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/shufflebench/shufflebench"

var loadModule = sync.OnceValues(func() ([]*packages.Package, error) {
	// The go command reads the source for us, so the test cache would not see it change.
	// The cache does follow each folder that the test itself lists.
	if err := filepath.WalkDir("..", func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() != ".." && strings.HasPrefix(d.Name(), ".") && d.IsDir() {
			return fs.SkipDir
		}
		return err
	}); err != nil {
		return nil, err
	}
	return packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedTypes}, module+"/...")
})

// allPackages leaves out those that have only tests.
func allPackages(t *testing.T) []*packages.Package {
	all, err := loadModule()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range all {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(p *packages.Package) bool { return len(p.GoFiles) == 0 })
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// folderOf is a package's folder in the module: "." for the root.
func folderOf(path string) string { return filepath.Clean("./" + strings.TrimPrefix(path, module)) }
