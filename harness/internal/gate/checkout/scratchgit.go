package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/proc"
)

// A scratchGit runs git in the user's repository, but with a private index and LFS store, so that it
// changes neither of the user's.
type scratchGit struct {
	dir  string
	env  []string
	args []string
}

func (e *exporter) newScratchGit(ctx context.Context, dir string) (*scratchGit, error) {
	index, objects, err := gitPaths(ctx, dir)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(e.tree.Scratch, "git-")
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // holds no data
	if err := copyFile(root, "index", index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	g := &scratchGit{dir: dir, args: []string{"git"}}
	// Git LFS looks for its files beside alternate objects before it downloads them.
	g.env = []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index"), "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + objects}
	for _, setting := range []string{
		"core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath=" + filepath.Join(scratch, "hooks"),
		"diff.autoRefreshIndex=true", "lfs.storage=" + filepath.Join(scratch, "lfs"),
	} {
		g.args = append(g.args, "-c", setting)
	}
	return g, nil
}

func (g *scratchGit) command(stdin string, args ...string) proc.Command {
	return proc.Command{Dir: g.dir, Env: slices.Clip(g.env), Args: slices.Concat(g.args, args), Stdin: stdin}
}

// list runs a command whose output, if any, is items that each end in NUL.
func (g *scratchGit) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.command("", args...).Output(ctx)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}

// changed lists the files that differ from a commit's, even those that the
// index is told to assume unchanged.
func (g *scratchGit) changed(ctx context.Context, hash string) ([]string, error) {
	entries, err := g.list(ctx, "ls-files", "-z", "-v")
	if err != nil {
		return nil, err
	}
	var assumed strings.Builder
	for _, entry := range entries {
		if path, ok := strings.CutPrefix(entry, "h "); ok {
			assumed.WriteString(path + "\x00")
		}
	}
	if _, err := g.command(assumed.String(), "update-index", "--no-assume-unchanged", "-z", "--stdin").Output(ctx); err != nil {
		return nil, err
	}
	return g.list(ctx, "diff", "-z", "--name-only", "--no-renames", "--ignore-submodules", hash, "--")
}

// checkOut writes files of the index to dest. Where the working tree has an LFS
// pointer in place of a file's data, so does dest.
func (g *scratchGit) checkOut(ctx context.Context, paths []string, dest string) error {
	stored, err := g.list(ctx, "ls-files", "-z", ":(attr:filter=lfs)")
	if err != nil {
		return err
	}
	anyPointer := slices.ContainsFunc(stored, func(path string) bool {
		pointer, _ := isLFSPointer(filepath.Join(g.dir, path)) // a missing file is no pointer
		return pointer
	})
	bySkip := map[bool]string{}
	for _, path := range paths {
		pointer, err := isLFSPointer(filepath.Join(g.dir, path))
		bySkip[pointer || err != nil && anyPointer] += path + "\x00"
	}
	for skip, list := range bySkip {
		command := g.command(list, "checkout-index", "-z", "--stdin", "--prefix="+dest+"/")
		command.Env = append(command.Env, fmt.Sprint("GIT_LFS_SKIP_SMUDGE=", skip))
		if _, err := command.Output(ctx); err != nil {
			return err
		}
	}
	return nil
}

func isLFSPointer(path string) (bool, error) { return StartsWith(path, "version https://git-lfs") }
