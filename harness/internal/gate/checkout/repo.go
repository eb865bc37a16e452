// Package checkout gets versions of a repository on disk and builds them. It
// never writes to the working tree or the index, and to the git folder only
// when it fetches a commit that the clone lacks.
//
// [Open] finds the [Repo]. [Repo.Working] and [Repo.Export] each copy a version
// to a [Tree]. [Tree.Module] finds a toolchain there, [Module.List] lists its
// packages, and [Link] builds a [Program] in several layouts.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/proc"
)

// A Repo is a git repository, seen from one of its folders.
type Repo struct {
	// WithoutIgnoredPrograms leaves ignored executables out of exported commits. They were built from
	// the working tree, and a command that builds in the copy might reuse them.
	WithoutIgnoredPrograms bool

	root   string
	prefix string // the folder, from root
	logf   func(format string, args ...any)
}

// Open finds the repository that holds dir. logf is told of each fetch.
func Open(ctx context.Context, dir string, logf func(format string, args ...any)) (*Repo, error) {
	out, err := git(ctx, dir, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return nil, fmt.Errorf("run this inside a git repository: %w", err)
	}
	root, prefix, _ := strings.Cut(out, "\n")
	return &Repo{root: root, prefix: prefix, logf: logf}, nil
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	return proc.Command{Dir: dir, Args: append([]string{"git"}, args...)}.Text(ctx)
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

// Resolve finds the commit that ref names, and fetches it if need be.
func (r *Repo) Resolve(ctx context.Context, ref string) (Commit, error) {
	hash, err := commitHash(ctx, r.root, ref)
	if Exited(err) && !strings.ContainsAny(ref, ":*") { // as a refspec, those would write to branches
		if err = r.fetchCommit(ctx, r.root, strings.TrimPrefix(ref, "origin/")); err == nil {
			hash, err = commitHash(ctx, r.root, "FETCH_HEAD")
		}
	}
	if Exited(err) {
		return Commit{}, fmt.Errorf("%q is not a commit in this repository, nor could it be fetched (%w); check the name, or git fetch it", ref, err)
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

// MergeBase finds the last commit that the working tree's history shares with commit. A
// shallow clone is deepened until it shows.
func (r *Repo) MergeBase(ctx context.Context, commit Commit) (Commit, error) {
	args := []string{"merge-base", commit.Hash, "HEAD"}
	if merging, err := commitHash(ctx, r.root, "MERGE_HEAD"); err == nil {
		args = append(args, merging)
	}
	hash, err := git(ctx, r.root, args...)
	for _, depth := range []string{"--deepen=64", "--deepen=1024", "--unshallow"} {
		if !Exited(err) || !isShallow(ctx, r.root) {
			break
		}
		if err := r.fetch(ctx, r.root, commit.Hash, depth); err != nil {
			return Commit{}, fmt.Errorf("this shallow clone does not show where HEAD left %s, nor could it be deepened (%w)", commit.Short(), err)
		}
		hash, err = git(ctx, r.root, args...)
	}
	if Exited(err) {
		return Commit{}, fmt.Errorf("HEAD and %s have no history in common", commit.Short())
	}
	if err != nil {
		return Commit{}, err
	}
	return r.Resolve(ctx, hash)
}

// gitPaths gives the absolute paths of a repository's index and objects.
func gitPaths(ctx context.Context, dir string) (index, objects string, err error) {
	out, err := git(ctx, dir, "rev-parse", "--git-path", "index", "--git-path", "objects")
	index, objects, _ = strings.Cut(out, "\n")
	return absolute(dir, index), absolute(dir, objects), err
}

func commitHash(ctx context.Context, dir, ref string) (string, error) {
	return git(ctx, dir, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
}

func isShallow(ctx context.Context, dir string) bool {
	shallow, _ := git(ctx, dir, "rev-parse", "--is-shallow-repository") // on an error, the caller's own comes first
	return shallow == "true"
}

func (r *Repo) fetchCommit(ctx context.Context, dir, ref string) error {
	if isShallow(ctx, dir) { // in a full clone, a depth would cut the history short
		return r.fetch(ctx, dir, ref, "--depth=1")
	}
	return r.fetch(ctx, dir, ref)
}

func (r *Repo) fetch(ctx context.Context, dir, ref string, flags ...string) error {
	args := slices.Concat([]string{"git", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"}, flags, []string{"--end-of-options", "origin", ref})
	_, err := proc.Command{Dir: dir, Env: []string{"GIT_TERMINAL_PROMPT=0"}, Args: args}.Output(ctx)
	if err == nil {
		r.logf("fetched %s from origin into %s", ref, dir)
	}
	return err
}

// Exited tells whether git or go ran and reported a failure, as opposed to being cancelled or not
// found.
func Exited(err error) bool {
	_, ok := errors.AsType[*proc.ExitError](err)
	return ok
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
