package checkout

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/abridge"
)

// Ignored files are copied up to these totals, and so are untracked ones. The
// largest of the rest are linked.
const (
	mostCopiedBytes = 256 << 20
	mostCopiedFiles = 10_000
)

// An extra is a file or folder of the working tree that git does not track.
type extra struct {
	path    string
	ignored bool
	share   float64 // how much of mostCopiedBytes or mostCopiedFiles it takes
	program bool    // it is or holds an executable
}

// findExtras lists the ignored files, which every copy gets. An untracked file is part of the change,
// so only the working tree's copy gets it.
func (e *exporter) findExtras(ctx context.Context, g *scratchGit, dir string, working bool) error {
	entries, err := g.list(ctx, "status", "-z", "--porcelain", "--no-renames", "--ignore-submodules", "--untracked-files=all", "--ignored=matching")
	for _, entry := range entries {
		state, path := entry[:2], filepath.Join(dir, entry[3:])
		switch {
		case e.tree.isScratch(path):
		case state == "!!" && isVendorFolder(filepath.Join(e.root, path)):
			e.tree.Notes = append(e.tree.Notes, fmt.Sprintf("Neither side has the ignored folder %s, which holds only the head's dependencies.", path))
		case state == "!!", state == "??" && isWorkspaceFile(path):
			e.extras = append(e.extras, e.newExtra(path, true))
		case state == "??" && working:
			e.extras = append(e.extras, e.newExtra(path, false))
		case state == "??":
			e.tree.differs = append(e.tree.differs, path)
		}
	}
	return err
}

func (e *exporter) newExtra(path string, ignored bool) extra {
	x := extra{path: path, ignored: ignored}
	err := filepath.WalkDir(filepath.Join(e.root, path), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() {
			x.share += max(float64(info.Size())/mostCopiedBytes, 1.0/mostCopiedFiles)
			x.program = x.program || info.Mode()&0o100 != 0
		}
		if x.share > 1 && (x.program || !e.WithoutIgnoredPrograms) {
			return fs.SkipAll
		}
		return err
	})
	if err != nil {
		x.share += 2 // what cannot be read can still be linked
	}
	return x
}

func (e *exporter) copyExtras(withoutPrograms bool) error {
	slices.SortStableFunc(e.extras, func(a, b extra) int { return cmp.Compare(a.share, b.share) })
	used := map[bool]float64{}
	var shared, withheld []string
	for _, x := range e.extras {
		used[x.ignored] += x.share
		fits := used[x.ignored] <= 1
		if _, err := e.dest.Lstat(x.path); err == nil && !fits {
			continue // the commit has files of its own there
		}
		if x.program && withoutPrograms {
			withheld = append(withheld, x.path)
			continue
		}
		if x.ignored {
			shared = append(shared, x.path)
		}
		if x.ignored && fits {
			e.tree.ignored = append(e.tree.ignored, x.path)
		}
		var err error
		if fits {
			e.noteGoFile(x.path)
			err = e.tree.copyPath(e.dest, e.root, x.path)
		} else if err = e.dest.MkdirAll(filepath.Dir(x.path), 0o777); err == nil {
			err = e.dest.Symlink(filepath.Join(e.root, x.path), x.path)
		}
		if err != nil {
			return err
		}
	}
	if len(shared) > 0 {
		e.tree.Notes = append(e.tree.Notes, fmt.Sprintf("Both sides have the working tree's ignored files: %s.", abridge.List(shared, 8)))
	}
	if len(withheld) > 0 {
		e.tree.Notes = append(e.tree.Notes, fmt.Sprintf("%s lacks the working tree's ignored programs: %s.", e.tree.Name, abridge.List(withheld, 8)))
	}
	return nil
}

func isWorkspaceFile(path string) bool {
	return strings.TrimSuffix(filepath.Base(path), ".sum") == "go.work"
}

func isVendorFolder(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "modules.txt"))
	return err == nil && filepath.Base(dir) == "vendor"
}
