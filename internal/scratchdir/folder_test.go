package scratchdir

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

type osFS struct{}

func (osFS) MkdirTemp(dir, pattern string) (string, error) { return os.MkdirTemp(dir, pattern) }
func (osFS) RemoveAll(dir string) error                    { return os.RemoveAll(dir) }

func TestOnlyAbandonedFoldersAreSwept(t *testing.T) {
	parent, elsewhere := t.TempDir(), t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	fill := func(dir string) string {
		must(errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "data"), nil, 0o600)))
		return dir
	}
	named := func(suffix string) string { return filepath.Join(parent, folderPrefix()+suffix) }
	live, err := New(osFS{}, parent)
	must(err)
	if info, err := os.Stat(live.Path); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is not private: %v, %v", info, err)
	}
	newEmpty, oldEmpty, link, longAgo := named("1"), named("2"), named("3"), time.Now().Add(-time.Hour)
	must(errors.Join(os.Mkdir(newEmpty, 0o700), os.Mkdir(oldEmpty, 0o700), os.Chtimes(oldEmpty, longAgo, longAgo), os.Symlink(fill(elsewhere), link)))
	kept := map[string]bool{
		fill(live.Path): true, newEmpty: true, filepath.Join(link, "data"): true, fill(named("4-notes")): true,
		fill(filepath.Join(parent, "shufflebench-2024")): true, oldEmpty: false, fill(named("5")): false,
	}
	if foreign := fill(named("6")); os.Chown(foreign, os.Geteuid()+1, -1) == nil { // only root may
		kept[foreign] = true
	}

	next, err := New(osFS{}, parent)
	must(err)
	for path, want := range kept {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: kept should be %v, and the error is %v", path, want, err)
		}
	}
	must(errors.Join(live.Remove(), next.Remove()))
}

func TestAFolderThatTookAnAbandonedOnesNameIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "folder")
	if err := os.MkdirAll(filepath.Join(path, "data"), 0o700); err != nil {
		t.Fatal(err)
	}
	dir, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = dir.Close() }()
	if err := errors.Join(os.Rename(path, path+".old"), os.Mkdir(path, 0o700)); err != nil {
		t.Fatal(err)
	}
	if lockIfAbandoned(dir) {
		t.Error("the new folder would be removed")
	}
}
