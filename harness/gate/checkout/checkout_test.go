package checkout

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

	repo := must(Open(t.Context(), filepath.Join(r.Dir, "app")))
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
	tree := must(InPlace(r.Dir))
	defer tree.Close() //nolint:errcheck // tested above
	p := tree.Program(Target{Package: "."})
	if err := Link(t.Context(), 3, p); err != nil {
		t.Fatal(err)
	}
	addresses := map[string]bool{}
	for pair := range 3 {
		addresses[string(must(exec.Command(p.Path(pair)).CombinedOutput()))] = true
	}
	if len(addresses) < 2 || p.Path(3) != p.Path(0) {
		t.Errorf("main was at %v, and the fourth pair runs %s", addresses, p.Path(3))
	}
	r.Write("main.go", "package main\nfunc main() {}\n")
	if err := Link(t.Context(), 4, p); err == nil || !strings.Contains(err.Error(), "was edited") {
		t.Errorf("after an edit: %v", err)
	}
}
