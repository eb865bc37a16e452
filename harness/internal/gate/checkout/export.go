package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Working copies the working tree.
func (r *Repo) Working(ctx context.Context) (*Tree, error) { return r.copy(ctx, workingTree, "") }

// Export copies the working tree as it would be at a commit. Only the files
// that differ come from git, so the rest are the same in every copy, whatever
// Git LFS, other filters or a sparse checkout have made of them.
func (r *Repo) Export(ctx context.Context, commit Commit) (*Tree, error) {
	return r.copy(ctx, commit.Short(), commit.Hash)
}

// An exporter fills one tree.
type exporter struct {
	*Repo
	tree   *Tree
	dest   *os.Root
	extras []extra
	// goFiles are the copy's go.mod and go.work files.
	goFiles []string
}

// copy takes the working tree itself if hash is empty.
func (r *Repo) copy(ctx context.Context, name, hash string) (*Tree, error) {
	t, err := newTree(name)
	if err != nil {
		return nil, err
	}
	t.origin, t.Mirror = r.root, filepath.Join(t.Scratch, "fs")
	t.Root = filepath.Join(t.Mirror, r.root)
	t.Dir = filepath.Join(t.Root, r.prefix)
	if err := (&exporter{Repo: r, tree: t}).run(ctx, hash); err != nil {
		return nil, errors.Join(fmt.Errorf("copying %s: %w", t.Name, err), t.Close())
	}
	return t, nil
}

func (e *exporter) run(ctx context.Context, hash string) (err error) {
	if err := os.MkdirAll(e.tree.Dir, 0o700); err != nil { // the commit may be older than the folder
		return err
	}
	if e.dest, err = os.OpenRoot(e.tree.Root); err != nil {
		return err
	}
	defer e.dest.Close() //nolint:errcheck // holds no data
	if err := e.copyRepository(ctx, "", hash); err != nil {
		return err
	}
	if err := e.copyExtras(hash != "" && e.WithoutIgnoredPrograms); err != nil {
		return err
	}
	if err := e.initGit(ctx, hash); err != nil {
		return err
	}
	return e.linkNeighbours()
}

// copyRepository copies the repository or submodule in dir, a path from the root.
func (e *exporter) copyRepository(ctx context.Context, dir, hash string) error {
	g, err := e.newScratchGit(ctx, filepath.Join(e.root, dir))
	if err != nil {
		return err
	}
	if err := e.findExtras(ctx, g, dir, hash == ""); err != nil {
		return err
	}
	changed := map[string]bool{}
	if hash != "" {
		paths, err := g.changed(ctx, hash)
		if err != nil {
			return err
		}
		for _, path := range paths {
			changed[path] = true
			e.tree.differs = append(e.tree.differs, filepath.Join(dir, path))
		}
		if _, err := g.list(ctx, "read-tree", hash); err != nil {
			return err
		}
	}
	entries, err := g.list(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	var fromGit []string
	submodules := map[string]string{}
	for _, entry := range entries {
		meta, path, _ := strings.Cut(entry, "\t")
		e.noteGoFile(filepath.Join(dir, path))
		switch fields := strings.Fields(meta); {
		case fields[0] == "160000":
			submodules[filepath.Join(dir, path)] = fields[1]
		case changed[path]:
			fromGit = append(fromGit, path)
		default:
			if err := e.tree.copyPath(e.dest, e.root, filepath.Join(dir, path)); err != nil {
				return err
			}
		}
	}
	if err := g.checkOut(ctx, fromGit, filepath.Join(e.tree.Root, dir)); err != nil {
		return err
	}
	for path, commit := range submodules {
		if hash == "" {
			commit = ""
		}
		if err := e.copySubmodule(ctx, path, commit); err != nil {
			return fmt.Errorf("submodule %s: %w", path, err)
		}
	}
	return nil
}

func (e *exporter) copySubmodule(ctx context.Context, path, hash string) error {
	dir := filepath.Join(e.root, path)
	if _, err := os.Stat(filepath.Join(dir, ".git")); err != nil {
		return e.dest.MkdirAll(path, 0o777) // one that the user has not checked out stays empty
	}
	if _, err := commitHash(ctx, dir, hash); hash != "" && err != nil {
		if err := e.fetchCommit(ctx, dir, hash); err != nil {
			return fmt.Errorf("it lacks commit %s, nor could that be fetched (%w)", hash, err)
		}
	}
	return e.copyRepository(ctx, path, hash)
}

// initGit makes the copy a repository that borrows the original's objects, for
// code that asks git for its root or its commit.
func (e *exporter) initGit(ctx context.Context, hash string) error {
	_, objects, err := gitPaths(ctx, e.root)
	if err != nil {
		return err
	}
	if hash, err = commitHash(ctx, e.root, cmp.Or(hash, "HEAD")); err != nil {
		return err
	}
	args := []string{"--git-dir=.git", "--work-tree=.", "init", "--quiet", "--template="}
	if len(hash) == 2*sha256.Size {
		args = append(args, "--object-format=sha256")
	}
	if _, err := git(ctx, e.tree.Root, args...); err != nil {
		return err
	}
	return errors.Join(
		e.dest.WriteFile(".git/objects/info/alternates", []byte(objects+"\n"), 0o666),
		e.dest.WriteFile(".git/HEAD", []byte(hash+"\n"), 0o666))
}
