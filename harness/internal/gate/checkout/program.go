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

// A Target is something to build.
type Target struct {
	Package string
	Test    bool     // the package's test binary
	Flags   []string // build flags
}

// A Program is a target linked with its functions in several random orders.
// Where code lands can move a benchmark by several percent, and would pass for
// a change if each version had one layout.
type Program struct {
	Module *Module

	target Target
	stem   string
	linked int
}

// Program names a target, which is not linked yet.
func (m *Module) Program(target Target) *Program {
	m.Tree.programs++
	return &Program{Module: m, target: target, stem: filepath.Join(m.Tree.Scratch, "bin", fmt.Sprintf("%04d", m.Tree.programs))}
}

// CanRelink tells whether the linker has -randlayout. If not, a program has one layout.
func (m *Module) CanRelink() bool {
	release, _, _ := strings.Cut(m.GoVersion, " ")
	return !version.IsValid(release) || version.Compare(release, "go1.23") >= 0
}

// Path is the binary of a layout, numbered from 0. It wraps around after the last.
// The program must have been linked.
func (p *Program) Path(layout int) string { return p.path(layout % p.linked) }

// The name ends as that of go test's binary does, which some code looks for.
func (p *Program) path(layout int) string { return fmt.Sprintf("%s-%03d.test", p.stem, layout) }

// Link brings each program up to that many layouts.
func Link(ctx context.Context, layouts int, programs ...*Program) error {
	// The first layout compiles, and the others find that in the build cache.
	for _, upTo := range []int{1, layouts} {
		short := slices.DeleteFunc(slices.Clone(programs), func(p *Program) bool {
			return p.linked >= upTo || upTo > 1 && !p.Module.CanRelink()
		})
		group, linking := errgroup.WithContext(ctx)
		group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
		for _, p := range short {
			for layout := p.linked; layout < upTo; layout++ {
				group.Go(func() error { return p.link(linking, layout) })
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, p := range short {
			p.linked = upTo
		}
	}
	return nil
}

func (p *Program) link(ctx context.Context, layout int) error {
	args := []string{"build"}
	if p.target.Test {
		args = []string{"test", "-c", "-vet=off"}
	}
	// Leaving out debug information halves a link; profiles do not need it.
	ldflags := "-ldflags=-s -w"
	if layout > 0 {
		ldflags += fmt.Sprintf(" -randlayout=%d", p.Module.Tree.LayoutSeed+layout)
	}
	args = slices.Concat(args, p.target.Flags, []string{"-buildvcs=false", ldflags, "-o", p.path(layout), p.target.Package})
	if _, err := p.Module.Go(ctx, args...); err != nil {
		return err
	}
	if layout == 0 {
		if err := p.checkSources(ctx); err != nil {
			return err
		}
	}
	// Otherwise the kernel writes it out later, in the middle of a sample.
	binary, err := os.Open(p.path(layout))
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
	args := []string{"list", "-buildvcs=false", "-deps", "-test=" + strconv.FormatBool(p.target.Test), "-f={{with .Module}}{{if or .Main .Replace}}{{.Dir}}{{end}}{{end}}"}
	dirs, err := p.Module.Go(ctx, slices.Concat(args, p.target.Flags, []string{p.target.Package})...)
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
