// Dist builds the release archives; scripts/dist runs it in the repository's root.
//
// One commit and one Go version give the same bytes on any machine. That is why
// it is a Go program: GNU and BSD tar and gzip write different archives.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const module, outDir = "github.com/shufflebench/shufflebench", "dist"

var platforms = []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64"}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

// run replaces the output folder only once every archive is built.
func run(ctx context.Context, chosen []string) (err error) {
	for _, platform := range chosen {
		if !slices.Contains(platforms, platform) {
			return fmt.Errorf("there is no platform %q: use %s", platform, strings.Join(platforms, ", "))
		}
	}
	if len(chosen) == 0 {
		chosen = platforms
	}
	r, err := describe(ctx)
	if err != nil {
		return err
	}
	staging, err := os.MkdirTemp(".", "."+outDir+"-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()

	var sums bytes.Buffer
	for _, platform := range chosen {
		name := "shufflebench_" + r.version + "_" + strings.ReplaceAll(platform, "/", "_")
		archive, err := r.archive(ctx, name, platform, staging)
		if err != nil {
			return err
		}
		name += ".tar.gz"
		if err := os.WriteFile(filepath.Join(staging, name), archive, 0o666); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Fprintln(os.Stderr, "built", name)
	}
	if err := errors.Join(os.WriteFile(filepath.Join(staging, "SHA256SUMS"), sums.Bytes(), 0o666), os.Chmod(staging, 0o755)); err != nil {
		return err
	}
	if err := os.RemoveAll(outDir); err != nil {
		return err
	}
	return os.Rename(staging, outDir)
}

// A release is the commit that is being built.
type release struct {
	version, commit string
	time            time.Time
}

// describe takes the version from the commit's tag, or else makes one as the go command would.
func describe(ctx context.Context) (r release, err error) {
	if r.commit, err = output(ctx, nil, "git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"); err != nil {
		return r, err
	}
	committed, err := output(ctx, nil, "git", "log", "-1", "--no-show-signature", "--format=%cI")
	if err != nil {
		return r, err
	}
	if r.time, err = time.Parse(time.RFC3339, committed); err != nil {
		return r, err
	}
	tags, err := output(ctx, nil, "git", "tag", "--points-at=HEAD", "--sort=-version:refname", "--list", "v[0-9]*")
	if r.version, _, _ = strings.Cut(tags, "\n"); r.version == "" {
		r.version = "v0.0.0-" + r.time.UTC().Format("20060102150405") + "-" + r.commit[:12]
	}
	if strings.HasSuffix(r.commit, "-dirty") {
		r.version += "+dirty"
	}
	return r, err
}

func output(ctx context.Context, env []string, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", name, args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}
