package checkout

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/shufflebench/shufflebench/internal/testrepo"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestExportFromAFolderWithASubmodule(t *testing.T) {
	library := testrepo.New(t)
	library.Commit("library", "version", "old")
	r := testrepo.New(t)
	r.Git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.Dir, "app/library")
	hash := r.Commit("a subject", "app/file", "committed")
	r.Write("app/file", "staged", "app/library/version", "new")
	r.Git("add", "app/file")
	index := string(must(os.ReadFile(filepath.Join(r.Dir, ".git", "index"))))

	repo := must(Open(t.Context(), filepath.Join(r.Dir, "app"), t.Logf))
	commit := must(repo.Resolve(t.Context(), "HEAD"))
	if commit != (Commit{hash, "a subject"}) {
		t.Errorf("resolved %+v", commit)
	}
	tree := must(repo.Export(t.Context(), commit))
	for name, want := range map[string]string{"file": "committed", "library/version": "old"} {
		if got := string(must(os.ReadFile(filepath.Join(tree.Dir, name)))); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	if string(must(os.ReadFile(filepath.Join(r.Dir, ".git", "index")))) != index {
		t.Error("the index changed")
	}
	if err := tree.Close(); err != nil {
		t.Error(err)
	}
}

func TestLayoutsDifferAndTakeTurns(t *testing.T) {
	r := testrepo.New(t)
	r.Write("go.mod", "module m\ngo 1.23\n", "main.go", "package main\nimport \"runtime\"\nfunc main() { pc, _, _, _ := runtime.Caller(0); println(pc) }\n")
	t.Chdir(r.Dir)
	tree := must(InPlace())
	defer tree.Close() //nolint:errcheck // tested above
	p := &Program{Module: must(tree.Module(t.Context(), tree.Dir, "")), Package: "."}
	if err := errors.Join(Link(t.Context(), 1, p), Link(t.Context(), 3, p)); err != nil {
		t.Fatal(err)
	}
	addresses := map[string]bool{}
	for pair := range 3 {
		addresses[string(must(exec.Command(p.Path(pair)).CombinedOutput()))] = true
	}
	if len(addresses) < 2 || p.Path(3) != p.Path(0) {
		t.Errorf("main was at %v, and the fourth pair runs %s", addresses, p.Path(3))
	}
}

func TestIgnoredFilesPastTheLimitAreLinked(t *testing.T) {
	r := testrepo.New(t)
	r.Commit("first", ".gitignore", "*.dat\n", "small.dat", "small", "large.dat", "")
	if err := os.Truncate(filepath.Join(r.Dir, "large.dat"), mostCopiedBytes+1); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", r.Dir) // the copy must not copy itself
	tree := must(must(Open(t.Context(), r.Dir, t.Logf)).Working(t.Context()))
	for name, copied := range map[string]bool{"small.dat": true, "large.dat": false} {
		if info := must(os.Lstat(filepath.Join(tree.Dir, name))); info.Mode().IsRegular() != copied {
			t.Errorf("%s is %v", name, info.Mode())
		}
	}
	if entries := must(os.ReadDir(tree.Dir)); len(entries) != 4 {
		t.Errorf("the copy holds %v", entries)
	}
	if err := tree.Close(); err != nil || must(os.Stat(filepath.Join(r.Dir, "large.dat"))).Size() != mostCopiedBytes+1 {
		t.Errorf("closing: %v", err)
	}
}

func TestTheNextRunRemovesAKilledRunsTree(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	live, killed := must(InPlace()), must(InPlace())
	// A killed run leaves its files, and holds no lock on them.
	if err := errors.Join(killed.Close(), os.MkdirAll(filepath.Join(killed.Scratch, "bin"), 0o700), os.Mkdir(filepath.Join(live.Scratch, "bin"), 0o700)); err != nil {
		t.Fatal(err)
	}
	next := must(InPlace())
	if next.Scratch != killed.Scratch || len(must(os.ReadDir(next.Scratch))) != 0 || len(must(os.ReadDir(live.Scratch))) != 1 {
		t.Errorf("after %s was abandoned beside %s, the next tree is %s", killed.Scratch, live.Scratch, next.Scratch)
	}
	if err := errors.Join(live.Close(), next.Close()); err != nil {
		t.Error(err)
	}
}
