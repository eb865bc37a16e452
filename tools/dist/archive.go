package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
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

// files has, for each path in an archive, the file to put there.
type files map[string]string

// archive builds the binary in scratch, and packs it with all that goes with it.
func (r release) archive(ctx context.Context, folder, platform, scratch string) ([]byte, error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	// GOFLAGS must not be empty, or the value that the user saved with go env -w would apply.
	env := []string{"GOOS=" + goos, "GOARCH=" + goarch, "GOAMD64=v1", "GOARM64=v8.0", "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-buildvcs=false"}
	binary := filepath.Join(scratch, binaryName)
	stamp := fmt.Sprintf("-ldflags=-X %[1]s/harness/internal/measure.commit=%[2]s -X %[1]s/harness/internal/measure.version=%[3]s", module, r.commit, r.version)
	if _, err := output(ctx, env, "go", "build", "-trimpath", stamp, "-o", binary, mainPackage); err != nil {
		return nil, err
	}
	manual, err := output(ctx, nil, "git", "ls-files", "-z", "LICENSE", "README.md", "docs")
	if err != nil {
		return nil, err
	}
	f := files{binaryName: binary}
	for name := range strings.SplitSeq(strings.TrimSuffix(manual, "\x00"), "\x00") {
		f[name] = name
	}
	if err := f.addLicences(ctx, env); err != nil {
		return nil, err
	}
	archive, err := f.pack(folder, r.time)
	return archive, errors.Join(err, os.Remove(binary))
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
			for _, e := range entries {
				if !e.IsDir() && licenceName.MatchString(e.Name()) && path.Ext(e.Name()) != ".go" {
					found = true
					f[path.Join("licenses", owner, dir[len(root):], e.Name())] = filepath.Join(dir, e.Name())
				}
			}
		}
		if !found && owner != "go" {
			return fmt.Errorf("%s is linked, but %s has no licence file to ship with it", owner, root)
		}
	}
	// Some packagers move Go's own two files out of GOROOT. x/sys has the same text.
	for _, name := range []string{"LICENSE", "PATENTS"} {
		f["licenses/go/"+name] = cmp.Or(f["licenses/go/"+name], f["licenses/golang.org/x/sys/"+name])
	}
	return nil
}

// pack returns a .tar.gz of one folder, with no owner, path or time from this machine in it.
func (f files) pack(folder string, modified time.Time) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		content, err := os.ReadFile(f[name])
		if err != nil {
			return nil, err
		}
		header := tar.Header{Name: folder + "/" + name, Size: int64(len(content)), Mode: 0o644, ModTime: modified}
		if name == binaryName {
			header.Mode = 0o755
		}
		if err := w.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := w.Write(content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), zipped.Close())
	return archive.Bytes(), err
}
