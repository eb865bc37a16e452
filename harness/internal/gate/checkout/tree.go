package checkout

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/folder"
	"github.com/shufflebench/shufflebench/internal/scratchdir"
)

// A Tree is one version's source, and what has been built from it. The paths
// of any two copies are equally long.
type Tree struct {
	Name    string
	Dir     string   // where commands run
	Env     []string // for every command that runs there
	Scratch string   // removed by Close
	// Root is the copy of the repository, and Mirror the folder that stands for
	// "/" above it. Both are empty for a tree that is used in place.
	Root, Mirror string
	// Notes say what the copy holds that is in no commit.
	Notes []string
	// LayoutSeed chooses the orders in which programs are linked. It starts at random.
	LayoutSeed int

	folder   *scratchdir.Folder // at Scratch
	origin   string             // the repository that Root is a copy of
	differs  []string           // from the working tree: paths from Root
	ignored  []string           // the files and folders that were copied, not linked
	binaries int                // linked so far
}

// numbered is a [scratchdir.FS] that takes the first free name, not a random one. Go's
// build cache knows a package by its folder, so the next run need not compile it again.
type numbered struct{}

func (numbered) RemoveAll(dir string) error { return os.RemoveAll(dir) }

func (numbered) MkdirTemp(dir, prefix string) (string, error) {
	for n := 0; ; n++ {
		path := filepath.Join(dir, fmt.Sprintf("%s%04d", prefix, n))
		if err := os.Mkdir(path, 0o700); !errors.Is(err, fs.ErrExist) {
			return path, err
		}
	}
}

// newTree also removes the trees that killed runs left.
func newTree(name string) (*Tree, error) {
	var scratch *scratchdir.Folder
	temp, err := folder.Resolve(scratchdir.Default())
	if err == nil {
		scratch, err = scratchdir.New(numbered{}, temp)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that can be written", err)
	}
	return &Tree{Name: name, Scratch: scratch.Path, folder: scratch, LayoutSeed: rand.IntN(1 << 30)}, nil
}

// isScratch spots the files of any tree, in case TMPDIR lies in the repository.
func (t *Tree) isScratch(path string) bool {
	return strings.Contains("/"+path, "/"+strings.TrimRight(filepath.Base(t.Scratch), "0123456789"))
}

const workingTree = "the working tree"

// InPlace is the source in the current folder, which is only read.
func InPlace() (*Tree, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	t, err := newTree(workingTree)
	if err == nil {
		t.Dir = dir
	}
	return t, err
}

// Close removes the copy and the binaries.
func (t *Tree) Close() error { return t.folder.Remove() }

// Changed lists the files that differ between two copies, as paths from their roots.
func Changed(a, b *Tree) []string {
	paths := slices.Concat(a.differs, b.differs)
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		inA, errA := os.ReadFile(filepath.Join(a.Root, path))
		inB, errB := os.ReadFile(filepath.Join(b.Root, path))
		return (errA == nil) == (errB == nil) && bytes.Equal(inA, inB)
	})
}

// CopyFrom replaces these files of t with other's. It deletes those that other lacks.
func (t *Tree) CopyFrom(other *Tree, paths []string) error {
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // holds no data
	for _, path := range paths {
		if err := root.RemoveAll(path); err != nil {
			return err
		}
		if err := t.copyPath(root, other.Root, path); err != nil {
			return err
		}
	}
	return nil
}

// within returns path relative to dir, and whether it is dir or lies in it.
func within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// absolute is what path means in the folder dir.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Path makes an absolute path relative to the copy's root, and tells whether it lies in the copy.
func (t *Tree) Path(path string) (string, bool) { return within(t.Root, path) }

// Ignores tells whether a path from the root is the copy of a file that git ignores.
func (t *Tree) Ignores(path string) bool {
	return slices.ContainsFunc(t.ignored, func(dir string) bool { _, ok := within(dir, path); return ok })
}
