package group_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/shufflebench/shufflebench/internal/group"
	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/internal/testgen"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

const budget = 64 << 10

var layout = shuffle.Layout{Key: shuffle.Variable, Value: shuffle.Variable}

type task struct {
	ctx context.Context
	env *shuffle.Env
	mem *memory.Grant
}

func resources(t *testing.T, hook func(intercept.FileOp, string) error) (task, *memory.Pool) {
	pool := memory.NewPool(budget, memory.Static, 1)
	scratch := vfs.NewScratch(intercept.Files{FS: vfs.OS{}, Hook: hook}, t.TempDir(), 4)
	t.Cleanup(func() {
		if err := errors.Join(scratch.Close(), pool.Close()); err != nil {
			t.Error(err)
		}
	})
	return task{t.Context(), &shuffle.Env{Scratch: scratch, Counters: new(shuffle.Counters)}, pool.Task(t.Context())}, pool
}

func noFault(intercept.FileOp, string) error { return nil }

type sinkFunc func(partition int, b shuffle.Batch) error

func (f sinkFunc) Write(partition int, b shuffle.Batch) error { return f(partition, b) }

// feed writes batches of a size through one buffer, so that bytes kept from it go bad.
func feed(sink shuffle.Sink, partition int, all shuffle.Batch, size int) error {
	for all.Len > 0 {
		var b shuffle.Batch
		b, all = all.CutSome(size)
		b.Data = bytes.Clone(b.Data)
		if err := sink.Write(partition, b); err != nil {
			return err
		}
		clear(b.Data)
	}
	return nil
}

func TestJoinerGivesEveryPairHoweverTheStreamIsCut(t *testing.T) {
	res, _ := resources(t, noFault)
	testgen.Check(t, func(t *rapid.T) {
		got, want := map[string]int{}, map[string]int{}
		name := func(partition int, key, left, right []byte) string {
			return fmt.Sprintf("%d %q %d %.1q %d %.1q", partition, key, len(left), left, len(right), right)
		}
		joiner := group.NewJoiner(res.ctx, res.env, res.mem, layout, layout, sinkFunc(func(partition int, b shuffle.Batch) error {
			for key, value := range b.All() {
				left, right := shuffle.SplitJoined(layout, value)
				got[name(partition, key, left, right)]++
			}
			return nil
		}))
		var key []byte
		for partition := range 2 {
			stream := shuffle.Batch{Layout: layout}
			for range rapid.IntRange(0, 3).Draw(t, "keys") {
				var sides [2][][]byte
				for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 200, 9000}), 0, 8).Draw(t, "sizes") {
					input, value := rapid.IntRange(0, 1).Draw(t, "input"), bytes.Repeat([]byte{byte(i)}, size)
					sides[input] = append(sides[input], value)
					stream.Append(key, append([]byte{byte(input)}, value...))
				}
				for _, left := range sides[0] {
					for _, right := range sides[1] {
						want[name(partition, key, left, right)]++
					}
				}
				key = append(key, 0)
			}
			if err := feed(joiner, partition, stream, rapid.SampledFrom([]int{1, 300, 1 << 20}).Draw(t, "batch")); err != nil {
				t.Fatal(err)
			}
		}
		if err := errors.Join(joiner.Flush(), joiner.Close()); err != nil || !maps.Equal(got, want) || res.mem.Held() != 0 {
			t.Fatalf("got %v, want %v; %d bytes are still held; %v", got, want, res.mem.Held(), err)
		}
	})
}

func TestAGroupWithinABatchIsNotCopied(t *testing.T) {
	res, _ := resources(t, noFault)
	b := shuffle.Batch{Layout: shuffle.Layout{Key: 1, Value: 1}, Data: []byte("a1a2b3"), Len: 3}
	var first *byte
	g := group.New(res.ctx, res.env, res.mem, func(g *group.Group) error {
		for value := range g.Values(0) {
			first = &value[0]
			break
		}
		return nil
	})
	if err := g.Write(0, b); err != nil || first != &b.Data[1] {
		t.Errorf("the first value is at %p, not %p: %v", first, &b.Data[1], err)
	}
}

// readLarge makes two nested passes over a group of 16 times the budget.
func readLarge(res task) (outer, inner int, err error) {
	stream := shuffle.Batch{Layout: layout}
	for range 16 * budget / 128 {
		stream.Append([]byte("key"), make([]byte, 123))
	}
	g := group.New(res.ctx, res.env, res.mem, func(g *group.Group) error {
		for range g.Values(0) {
			if outer++; outer == 1 {
				for range g.Values(0) {
					inner++
				}
			}
		}
		return nil
	})
	if err = feed(g, 0, stream, 4000); err == nil {
		err = g.Flush()
	}
	return outer, inner, errors.Join(err, g.Close())
}

func TestALargeGroupStaysWithinTheBudget(t *testing.T) {
	res, pool := resources(t, noFault)
	outer, inner, err := readLarge(res)
	if want := 16 * budget / 128; err != nil || outer != want || inner != want {
		t.Errorf("read %d and %d values of %d: %v", outer, inner, want, err)
	}
	if pool.Peak() > budget/2 || pool.Used() != 0 || res.env.Counters.Spills.Load() != 1 {
		t.Errorf("peak %d, used %d, spills %d", pool.Peak(), pool.Used(), res.env.Counters.Spills.Load())
	}
}

func TestFileErrorsAreReported(t *testing.T) {
	for _, failing := range []intercept.FileOp{intercept.OpOpen, intercept.OpWrite, intercept.OpRead, intercept.OpRemove} {
		res, pool := resources(t, func(op intercept.FileOp, _ string) error {
			if op == failing {
				return os.ErrPermission
			}
			return nil
		})
		if _, _, err := readLarge(res); !errors.Is(err, os.ErrPermission) || pool.Used() != 0 {
			t.Errorf("%s: %v, with %d bytes still used", failing, err, pool.Used())
		}
	}
}

func TestAValueMustNameItsInput(t *testing.T) {
	res, _ := resources(t, noFault)
	for _, value := range []string{"", "\x02"} {
		b := shuffle.Batch{Layout: layout}
		b.Append(nil, []byte(value))
		if err := group.NewCogrouper(res.ctx, res.env, res.mem, 2, nil).Write(0, b); err == nil {
			t.Errorf("the value %q was accepted", value)
		}
	}
}
