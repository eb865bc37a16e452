package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const binaryName, mainPackage = "bench", "./cmd/bench"

// files are contents by their path in an archive.
type files map[string][]byte

func (f files) add(name, source string) (err error) {
	f[name], err = os.ReadFile(source)
	return err
}

// contents builds the binary in scratch, and gathers all that goes with it.
func (r release) contents(ctx context.Context, platform, scratch string) (files, error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	// GOFLAGS must not be empty, or the value that the user saved with go env -w would apply.
	env := []string{"GOOS=" + goos, "GOARCH=" + goarch, "GOAMD64=v1", "GOARM64=v8.0", "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-buildvcs=false"}
	binary := filepath.Join(scratch, binaryName)
	stamp := fmt.Sprintf("-ldflags=-X %[1]s/harness/internal/measure.commit=%[2]s -X %[1]s/harness/internal/measure.version=%[3]s", module, r.commit, r.version)
	if _, err := output(ctx, env, "go", "build", "-trimpath", stamp, "-o", binary, mainPackage); err != nil {
		return nil, err
	}
	f := files{}
	if err := errors.Join(f.add(binaryName, binary), os.Remove(binary)); err != nil {
		return nil, err
	}
	manual, err := output(ctx, nil, "git", "ls-files", "-z", "LICENSE", "README.md", "docs")
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(manual, "\x00"), "\x00") {
		if err := f.add(name, name); err != nil {
			return nil, err
		}
	}
	return f, f.addLicences(ctx, env)
}

var licenceName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|notice|patents)([-_.].*)?$`)

// addLicences looks from each linked package up to its module's root, since a
// package that was taken from elsewhere has a licence of its own.
func (f files) addLicences(ctx context.Context, env []string) error {
	goroot, err := output(ctx, env, "go", "env", "GOROOT")
	if err != nil {
		return err
	}
	format := "{{if .Standard}}go\t" + goroot + "\t{{.Dir}}{{else if not .Module.Main}}{{.Module.Path}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"
	packages, err := output(ctx, env, "go", "list", "-deps", "-f", format, mainPackage)
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(packages, "\n") {
		fields := strings.Split(line, "\t")
		owner, root, found := fields[0], fields[1], false
		for dir := fields[2]; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return err
			}
			for _, e := range slices.DeleteFunc(entries, isNoLicence) {
				found = true
				if err := f.add(path.Join("licenses", owner, dir[len(root):], e.Name()), filepath.Join(dir, e.Name())); err != nil {
					return err
				}
			}
		}
		if !found && owner != "go" {
			return fmt.Errorf("%s is linked, but %s has no licence file to ship with it", owner, root)
		}
	}
	// Some packagers move Go's own two files out of GOROOT. x/sys has the same text.
	for _, name := range []string{"LICENSE", "PATENTS"} {
		if f["licenses/go/"+name] == nil {
			f["licenses/go/"+name] = f["licenses/golang.org/x/sys/"+name]
		}
	}
	return nil
}

func isNoLicence(e fs.DirEntry) bool {
	return e.IsDir() || !licenceName.MatchString(e.Name()) || path.Ext(e.Name()) == ".go"
}

// pack returns a .tar.gz of one folder, with no owner, path or time from this machine in it.
func pack(folder string, f files, modified time.Time) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		header := tar.Header{Name: folder + "/" + name, Size: int64(len(f[name])), Mode: 0o644, ModTime: modified}
		if name == binaryName {
			header.Mode = 0o755
		}
		if err := w.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), zipped.Close())
	return archive.Bytes(), err
}
