// Package examples tests the modules below it, which the go command leaves out of ./...
package examples

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/testrepo"
)

// run wants one of the exit codes from a command, which may not use the network.
func run(t *testing.T, dir string, codes []int, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	out, err := cmd.CombinedOutput()
	for _, code := range codes {
		if cmd.ProcessState.ExitCode() == code {
			return string(out)
		}
	}
	t.Fatalf("%q: %v\n%s\nIf the main module's requirements have changed, run go mod tidy in examples/byo.", args, err, out)
	return ""
}

func TestBringYourOwn(t *testing.T) {
	// The example runs from a copy in a repository of its own, as a user's would.
	root, err := filepath.Abs("..")
	repo := testrepo.New(t)
	if err := errors.Join(err, os.CopyFS(repo.Dir, os.DirFS("byo"))); err != nil {
		t.Fatal(err)
	}
	done, binary := []int{0}, filepath.Join(t.TempDir(), "byo")
	run(t, repo.Dir, done, "go", "mod", "edit", "-replace", "github.com/shufflebench/shufflebench="+root)
	repo.Commit("Start", "tiny.toml", "version = 1\nimpl = 'own'\nworkload = 'clicks'\nrecords = 1000\nreducers = 4\ncores = 2\n")
	run(t, repo.Dir, done, "go", "test", "-vet=off", ".")
	run(t, repo.Dir, done, "go", "build", "-o", binary, ".")

	table := run(t, repo.Dir, done, binary, "run", "--suite", "suite.toml", "--records", "1000", "--count", "1")
	// The budget is too short to promise a pass, so inconclusive will do.
	verdict := run(t, repo.Dir, []int{0, 3}, binary, "gate", "--main", ".", "--suite", "tiny.toml", "--base", "HEAD",
		"--budget", "300ms", "--layouts", "1", "--threshold", "500%", "--format", "json")
	for _, name := range []string{"resident", "mine+netty+external"} {
		if !strings.Contains(table, "\n"+name+"  ") || !strings.Contains(verdict, "workload=clicks/impl="+name+"-2") {
			t.Errorf("%s is missing from:\n%s\n%s", name, table, verdict)
		}
	}
}
