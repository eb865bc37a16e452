package checkout

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
)

func (e *exporter) noteGoFile(path string) {
	if name := filepath.Base(path); name == "go.mod" || name == "go.work" {
		e.goFiles = append(e.goFiles, filepath.Join(e.root, path))
	}
}

// linkNeighbours links what lies around the repository into the same places around the copy, so that a
// path such as ../library works from both. It then rewrites any path in a go.mod or go.work that would
// lead back into the repository.
func (e *exporter) linkNeighbours() error {
	t := e.tree
	targets := []string{e.root}
	if work := os.Getenv("GOWORK"); filepath.IsAbs(work) {
		dir, err := filepath.EvalSymlinks(filepath.Dir(work))
		if err != nil {
			return err
		}
		work = filepath.Join(dir, filepath.Base(work))
		targets, e.goFiles = append(targets, work), append(e.goFiles, work)
		t.Env = append(t.Env, "GOWORK="+filepath.Join(t.Mirror, work))
	}
	mirror, err := os.OpenRoot(t.Mirror)
	if err != nil {
		return err
	}
	defer mirror.Close() //nolint:errcheck // holds no data
	if err := e.mirrorFolder(mirror, "/", targets); err != nil {
		return err
	}
	for _, file := range e.goFiles {
		if err := t.redirect(file); err != nil {
			return err
		}
	}
	return nil
}

// mirrorFolder makes real folders on the way from dir to each target, and links to their other
// entries. It copies workspace files, since those may be rewritten.
func (e *exporter) mirrorFolder(mirror *os.Root, dir string, targets []string) error {
	if err := mirror.MkdirAll("."+dir, 0o700); err != nil || dir == e.root {
		return err
	}
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed is left empty
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		onTheWay := slices.ContainsFunc(targets, func(target string) bool { _, ok := within(path, target); return ok })
		var err error
		switch {
		case entry.Name() == ".git":
		case onTheWay && entry.IsDir():
			err = e.mirrorFolder(mirror, path, targets)
		case onTheWay || isWorkspaceFile(path):
			if err = copyFile(mirror, "."+path, path); entry.Name() == "go.work" {
				e.goFiles = append(e.goFiles, path)
			}
		default:
			err = mirror.Symlink(path, "."+path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// redirect rewrites the copy of a go.mod or workspace file, given the original's
// path. A workspace also loses the modules that this version lacks.
func (t *Tree) redirect(original string) error {
	file := filepath.Join(t.Mirror, original)
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	syntax, uses, replaces := parseGoFile(file, text)
	edited := false
	// resolve returns the folder that dir should mean in the copy. If dir leads into the original
	// repository, it edits the line to lead into the copy.
	resolve := func(dir string, line *modfile.Line) string {
		now := absolute(filepath.Dir(file), dir)
		if _, ok := t.Path(now); ok {
			return now
		}
		meant, _ := filepath.EvalSymlinks(absolute(filepath.Dir(original), dir)) // empty if it does not exist
		if path, ok := within(t.origin, meant); ok {
			now, edited = filepath.Join(t.Root, path), true
			line.Token[len(line.Token)-1] = modfile.AutoQuote(now)
		}
		return now
	}
	for _, r := range replaces {
		if r.New.Version == "" {
			resolve(r.New.Path, r.Syntax)
		}
	}
	for _, use := range uses {
		if _, err := os.Stat(filepath.Join(resolve(use.Path, use.Syntax), "go.mod")); err != nil {
			use.Syntax.Token, edited = nil, true
		}
	}
	if !edited {
		return nil
	}
	syntax.Cleanup()
	return errors.Join(os.Remove(file), os.WriteFile(file, modfile.Format(syntax), 0o666)) // never through a link
}

// parseGoFile finds nothing in a file that does not parse: that is for the go
// command to report, if it ever reads the file.
func parseGoFile(name string, text []byte) (*modfile.FileSyntax, []*modfile.Use, []*modfile.Replace) {
	if filepath.Base(name) == "go.mod" {
		if mod, err := modfile.Parse(name, text, nil); err == nil {
			return mod.Syntax, nil, mod.Replace
		}
	} else if work, err := modfile.ParseWork(name, text, nil); err == nil {
		return work.Syntax, work.Use, work.Replace
	}
	return nil, nil, nil
}
