package checkout

import (
	"context"
	"errors"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A Program is a package linked with its functions in several random orders.
// Where code lands can move a benchmark by several percent, and would pass for
// a change if each version had one layout.
type Program struct {
	Module  *Module
	Package string
	Test    bool     // the package's test binary
	Flags   []string // build flags, besides the module's

	binaries []string // by layout
}

// CanRelink tells whether the linker has -randlayout. If not, a program has one layout.
func (m *Module) CanRelink() bool {
	release, _, _ := strings.Cut(m.GoVersion, " ")
	return !version.IsValid(release) || version.Compare(release, "go1.23") >= 0
}

// Path is the binary of a layout, numbered from 0. It wraps around after the last.
// The program must have been linked.
func (p *Program) Path(layout int) string { return p.binaries[layout%len(p.binaries)] }

// Link brings each program up to that many layouts. Link one first: that compiles the program, and the
// others then find it in the build cache. After an error the programs are not to be run.
func Link(ctx context.Context, layouts int, programs ...*Program) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for _, p := range programs {
		tree := p.Module.Tree
		for layout := len(p.binaries); layout < layouts && (layout == 0 || p.Module.CanRelink()); layout++ {
			tree.binaries++
			// The name ends as that of go test's binary does, which some code looks for.
			path := filepath.Join(tree.Scratch, "bin", fmt.Sprintf("%08d.test", tree.binaries))
			p.binaries = append(p.binaries, path)
			group.Go(func() error { return p.link(ctx, layout, path) })
		}
	}
	return group.Wait()
}

func (p *Program) link(ctx context.Context, layout int, path string) error {
	args := []string{"build"}
	if p.Test {
		args = []string{"test", "-c", "-vet=off"}
	}
	// Leaving out debug information halves a link; profiles do not need it.
	ldflags := "-ldflags=-s -w"
	if layout > 0 {
		ldflags += fmt.Sprintf(" -randlayout=%d", p.Module.Tree.LayoutSeed+layout)
	}
	args = slices.Concat(args, p.Module.flags, p.Flags, []string{ldflags, "-o", path, p.Package})
	if _, err := p.Module.run(ctx, args...); err != nil {
		return err
	}
	if layout == 0 {
		if err := p.checkSources(ctx); err != nil {
			return err
		}
	}
	// Otherwise the kernel writes it out later, in the middle of a sample.
	binary, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(binary.Sync(), binary.Close())
}

// checkSources fails if some setting made the copy build from the original working tree, since both
// sides would then hold the same code.
func (p *Program) checkSources(ctx context.Context) error {
	t := p.Module.Tree
	if t.Root == "" {
		return nil
	}
	args := []string{"list", "-deps", "-test=" + strconv.FormatBool(p.Test), "-f={{with .Module}}{{if or .Main .Replace}}{{.Dir}}{{end}}{{end}}"}
	dirs, err := p.Module.run(ctx, slices.Concat(args, p.Module.flags, p.Flags, []string{p.Package})...)
	for dir := range strings.SplitSeq(string(dirs), "\n") {
		if _, copied := t.Path(dir); copied || dir == "" {
			continue
		}
		dir, _ = filepath.EvalSymlinks(dir) // it was just built from
		_, copied := t.Path(dir)
		if _, original := within(t.origin, dir); original && !copied {
			return fmt.Errorf("the copy of %s would build %s itself; make the path that leads there, in GOFLAGS or a go.mod outside the repository, a relative one", t.Name, dir)
		}
	}
	return err
}
