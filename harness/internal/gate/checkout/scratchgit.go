package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/proc"
)

// A scratchGit runs git in a repository, with an index and an LFS store of its own.
type scratchGit struct {
	dir  string
	env  []string
	args []string
}

func (e *exporter) newScratchGit(ctx context.Context, dir string) (*scratchGit, error) {
	index, err := gitPath(ctx, dir, "index")
	if err != nil {
		return nil, err
	}
	objects, err := gitPath(ctx, dir, "objects")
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

// list runs a command whose output, if any, is items that each end in NUL.
func (g *scratchGit) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := proc.Command{Dir: g.dir, Env: g.env, Args: slices.Concat(g.args, args)}.Output(ctx)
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
	args := slices.Concat(g.args, []string{"update-index", "--no-assume-unchanged", "-z", "--stdin"})
	if _, err := (proc.Command{Dir: g.dir, Env: g.env, Args: args, Stdin: assumed.String()}).Output(ctx); err != nil {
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
		pointer, _ := isLFSPointer(filepath.Join(g.dir, path)) // a missing file is none
		return pointer
	})
	bySkip := map[bool]string{}
	for _, path := range paths {
		pointer, err := isLFSPointer(filepath.Join(g.dir, path))
		bySkip[pointer || err != nil && anyPointer] += path + "\x00"
	}
	for skip, list := range bySkip {
		command := proc.Command{Dir: g.dir, Env: append(g.env, fmt.Sprint("GIT_LFS_SKIP_SMUDGE=", skip)), Stdin: list}
		command.Args = slices.Concat(g.args, []string{"checkout-index", "-z", "--stdin", "--prefix=" + dest + "/"})
		if _, err := command.Output(ctx); err != nil {
			return err
		}
	}
	return nil
}

func isLFSPointer(path string) (bool, error) {
	const start = "version https://git-lfs"
	f, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer f.Close() //nolint:errcheck // only read
	text, err := io.ReadAll(io.LimitReader(f, int64(len(start))))
	return string(text) == start, err
}
