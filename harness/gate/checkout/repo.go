// Package checkout gets versions of a repository on disk and builds them,
// without writing to the repository's tree, index or git folder.
//
// [Open] finds the [Repo]. [Repo.Working] and [Repo.Export] give a [Tree], whose
// [Tree.Program] names something to build, and [Link] builds it in several layouts.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shufflebench/shufflebench/harness/gate/internal/child"
)

// A Repo is a git repository, seen from one of its folders.
type Repo struct {
	root   string
	prefix string // the folder, from root
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	out, err := git(ctx, dir, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return nil, fmt.Errorf("run this inside a git repository: %w", err)
	}
	root, prefix, _ := strings.Cut(out, "\n")
	return &Repo{root, prefix}, nil
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	return child.Command{Dir: dir, Args: append([]string{"git"}, args...)}.Text(ctx)
}

// A Commit is one version in a repository's history.
type Commit struct {
	Hash    string `json:"hash"`
	Subject string `json:"subject"`
}

// Short is the start of the hash.
func (c Commit) Short() string { return c.Hash[:min(12, len(c.Hash))] }

func (r *Repo) log(ctx context.Context, args ...string) ([]Commit, error) {
	out, err := git(ctx, r.root, append([]string{"rev-list", "--format=%H %s"}, append(args, "--")...)...)
	var commits []Commit
	for line := range strings.Lines(out) {
		if hash, subject, _ := strings.Cut(strings.TrimSpace(line), " "); hash != "commit" {
			commits = append(commits, Commit{hash, subject})
		}
	}
	return commits, err
}

// Resolve finds the commit that ref names.
func (r *Repo) Resolve(ctx context.Context, ref string) (Commit, error) {
	hash, err := git(ctx, r.root, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if _, failed := errors.AsType[*child.ExitError](err); failed {
		return Commit{}, fmt.Errorf("%q is not a commit in this repository; check the name, or git fetch it (a shallow clone lacks most commits)", ref)
	}
	if err != nil {
		return Commit{}, err
	}
	commits, err := r.log(ctx, "--max-count=1", hash)
	if err != nil {
		return Commit{}, err
	}
	return commits[0], nil
}

// Between lists from, and the commits after it up to to, oldest first. A merge
// stands for the branch that it brought in.
func (r *Repo) Between(ctx context.Context, from, to Commit) ([]Commit, error) {
	if _, err := git(ctx, r.root, "merge-base", "--is-ancestor", from.Hash, to.Hash); err != nil || from == to {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("%s does not come before %s in this repository's history", from.Short(), to.Short()))
	}
	commits, err := r.log(ctx, "--first-parent", "--ancestry-path", "--reverse", from.Hash+".."+to.Hash)
	if err == nil && len(commits) == 0 {
		commits = []Commit{to}
	}
	return append([]Commit{from}, commits...), err
}

// Export writes a commit's files to a temporary folder. Unlike git worktree it
// runs no hook, and leaves nothing in the repository even when it is killed.
func (r *Repo) Export(ctx context.Context, commit Commit) (*Tree, error) {
	t, err := newTree(commit.Short())
	if err != nil {
		return nil, err
	}
	root := filepath.Join(t.Scratch, "tree")
	t.Dir = filepath.Join(root, r.prefix)
	err = export(ctx, r.root, commit.Hash, root, filepath.Join(t.Scratch, "index"))
	if err == nil {
		err = os.MkdirAll(t.Dir, 0o700) // the commit may be older than the folder
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("checking out %s: %w", t.Name, err), t.Close())
	}
	return t, nil
}

func export(ctx context.Context, repo, hash, dest, index string) error {
	var listing string
	for _, args := range [][]string{
		{"read-tree", hash},
		{"checkout-index", "--all", "--prefix=" + dest + "/"},
		{"ls-files", "--stage", "-z"},
	} {
		settings := []string{"git", "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull}
		var err error
		listing, err = child.Command{Dir: repo, Env: []string{"GIT_INDEX_FILE=" + index}, Args: append(settings, args...)}.Text(ctx)
		if err != nil {
			return err
		}
	}
	for entry := range strings.SplitSeq(listing, "\x00") {
		meta, path, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(meta)
		if len(fields) < 2 || fields[0] != "160000" {
			continue
		}
		// A submodule that the user has not checked out stays empty here too.
		if _, err := os.Stat(filepath.Join(repo, path, ".git")); err == nil {
			if err := export(ctx, filepath.Join(repo, path), fields[1], filepath.Join(dest, path), index); err != nil {
				return fmt.Errorf("submodule %s: %w", path, err)
			}
		}
	}
	return nil
}
