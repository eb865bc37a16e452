package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/shufflebench/shufflebench/harness/gate/internal/child"
)

// A Tree is one version's source, and what has been built from it.
type Tree struct {
	Name    string
	Dir     string // where commands run
	Scratch string // removed by Close

	editable bool
	programs map[Target]*Program
}

func newTree(name string) (*Tree, error) {
	scratch, err := os.MkdirTemp("", "bench-gate-")
	if err == nil {
		scratch, err = filepath.Abs(scratch)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that can be written", err)
	}
	return &Tree{Name: name, Scratch: scratch, programs: map[Target]*Program{}}, nil
}

// InPlace is the source in dir, which is only read.
func InPlace(dir string) (*Tree, error) {
	t, err := newTree("the working tree")
	if err == nil {
		t.Dir, t.editable = dir, true
	}
	return t, err
}

// Close removes the binaries, and the source of an exported commit.
func (t *Tree) Close() error { return os.RemoveAll(t.Scratch) }

// A BuildError says that a version does not build.
type BuildError struct {
	Tree *Tree
	Err  error
}

func (e *BuildError) Error() string { return fmt.Sprintf("%s does not build: %v", e.Tree.Name, e.Err) }
func (e *BuildError) Unwrap() error { return e.Err }

// Go runs the go command in the tree. A failure is a [BuildError].
func (t *Tree) Go(ctx context.Context, args ...string) ([]byte, error) {
	// In Scratch, the work folder of a go command that was killed goes too.
	out, err := child.Command{Dir: t.Dir, Env: []string{"GOTMPDIR=" + t.Scratch}, Args: append([]string{"go"}, args...)}.Output(ctx)
	if _, failed := errors.AsType[*child.ExitError](err); failed {
		err = &BuildError{t, err}
	}
	return out, err
}

// A Target is something to build.
type Target struct {
	Package string
	Test    bool // the package's test binary
	Tags    string
}

// A Program is a target linked with its functions in several random orders.
// Where code lands can move a benchmark by several percent, and would pass for
// a change if each version had one layout.
type Program struct {
	tree   *Tree
	target Target
	stem   string
	linked int
	code   []byte // the build IDs of its packages, when it was first linked
}

// Program returns the same value for the same target, so nothing is linked twice.
func (t *Tree) Program(target Target) *Program {
	if t.programs[target] == nil {
		t.programs[target] = &Program{tree: t, target: target, stem: filepath.Join(t.Scratch, "bin", strconv.Itoa(len(t.programs)))}
	}
	return t.programs[target]
}

// Path is the binary for a pair, numbered from 0: the layouts take turns. The
// program must have been linked.
func (p *Program) Path(pair int) string { return p.path(pair % p.linked) }

func (p *Program) path(layout int) string { return fmt.Sprintf("%s-%02d", p.stem, layout) }

// Link brings each program up to that many layouts.
func Link(ctx context.Context, layouts int, programs ...*Program) error {
	// The first layout compiles, and the others find that in the build cache.
	for _, upTo := range []int{1, layouts} {
		group, linking := errgroup.WithContext(ctx)
		group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
		for _, p := range programs {
			for layout := p.linked; layout < upTo; layout++ {
				group.Go(func() error { return p.link(linking, layout) })
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, p := range programs {
			if p.linked < upTo {
				p.linked = upTo
				if err := p.checkUnchanged(ctx); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// checkUnchanged refuses layouts that were linked from different code, as they
// would be if the working tree were edited during a run.
func (p *Program) checkUnchanged(ctx context.Context) error {
	if !p.tree.editable {
		return nil
	}
	args := []string{"list", "-buildvcs=false", "-deps", "-export", "-test=" + strconv.FormatBool(p.target.Test), "-f={{.BuildID}}"}
	code, err := p.tree.Go(ctx, slices.Concat(args, p.target.TagFlags(), []string{p.target.Package})...)
	if err == nil && p.code != nil && !bytes.Equal(code, p.code) {
		return fmt.Errorf("%s was edited while it was being measured; run this again", p.tree.Name)
	}
	p.code = code
	return err
}

func (p *Program) link(ctx context.Context, layout int) error {
	args := []string{"build"}
	if p.target.Test {
		args = []string{"test", "-c", "-vet=off"}
	}
	// Leaving out debug information halves a link; profiles do not need it.
	ldflags := "-ldflags=-s -w"
	if layout > 0 { // so that one layout also works with a linker before Go 1.23
		ldflags += fmt.Sprintf(" -randlayout=%d", 1+rand.Int32N(1<<30))
	}
	args = slices.Concat(args, p.target.TagFlags(), []string{"-buildvcs=false", ldflags, "-o", p.path(layout), p.target.Package})
	if _, err := p.tree.Go(ctx, args...); err != nil {
		return err
	}
	// Otherwise the kernel writes it out later, in the middle of a sample.
	binary, err := os.Open(p.path(layout))
	if err != nil {
		return err
	}
	return errors.Join(binary.Sync(), binary.Close())
}

// TagFlags are the go command's flags for the target's tags. There are none
// without tags, which leaves those in GOFLAGS in force.
func (t Target) TagFlags() []string {
	if t.Tags == "" {
		return nil
	}
	return []string{"-tags=" + t.Tags}
}
