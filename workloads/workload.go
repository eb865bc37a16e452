// Package workloads says what to shuffle: an operator, and a way to make its input.
//
// [Builtin] lists the workloads that come with shufflebench, and [Find] picks one by name.
// To add your own:
//
//  1. Call [New] with an operator, a layout and a function that gives the records. The
//     function is passed a [Spec]: the workload's Defaults, changed by the user's flags.
//  2. Change the [Workload] that New returns, if need be. Its Combiner is the fold of a
//     shuffle.Combine, its [Shape] suggests the size of the job, and its [Reads] says which
//     flags apply.
//  3. Append it to the Workloads of the catalog that you pass to cli.Main.
//
// The harness makes the input once, before any timing, works out the right answer from
// it, and checks every implementation's output against that.
//
// For two inputs, or to give records in batches, set [Workload.Sources] to a function that
// returns a [Source] for each input. Package [source] shows how.
package workloads

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/source"
)

type (
	// A Spec says what input to make.
	Spec = source.Spec
	// A Source gives the records of one input.
	Source = source.Source
)

// Reads says where a workload's records come from, and so which flags of a [Spec] apply to it.
type Reads int

// The origins of records.
const (
	// Generated workloads need no Spec.Inputs.
	Generated Reads = iota
	// Text workloads read the words of Spec.Inputs.
	Text
	// Tables workloads read columns of Spec.Inputs.
	Tables
)

// A Shape is the size of job that a workload runs at unless the user gives another.
// A zero field leaves the usual default.
type Shape struct{ Maps, Reducers, Cores int }

// A Workload is an op and a way to make its input.
type Workload struct {
	Name string
	// Summary is one line for `bench list`.
	Summary string
	Op      shuffle.Op
	// Combiner is the fold of a [shuffle.Combine].
	Combiner shuffle.Combiner
	Reads    Reads
	// Defaults is the spec before the user's flags are applied.
	Defaults Spec
	Shape    Shape
	// Sources checks a spec and returns the inputs: two for a join or cogroup,
	// else one. It must be quick; the work belongs in each [Source]'s Read.
	Sources func(Spec) ([]*Source, error)
	// CountGroups prints each group of a [shuffle.Group] as its size.
	CountGroups bool
}

// New returns a workload with one input, whose records are those that the
// function passes to add, which copies them. Keys and values print as text.
// A Combine sums 8-byte values, until the workload's Combiner is changed.
func New(name, summary string, op shuffle.Op, layout shuffle.Layout, records func(spec Spec, add func(key, value []byte) error) error) Workload {
	return newWorkload(name, summary, op, Generated, func(spec Spec) ([]*Source, error) {
		s := &Source{Layout: layout}
		s.Read = func(_ context.Context, emit func(shuffle.Batch) error) error {
			b := shuffle.Batch{Layout: layout}
			var failed error // Kept, in case records drops it.
			err := records(spec, func(key, value []byte) error {
				if failed == nil {
					failed = add(&b, key, value, emit)
				}
				return failed
			})
			if err = cmp.Or(failed, err); err != nil {
				return err
			}
			return emit(b)
		}
		if op == shuffle.Combine && layout.Value == 8 {
			s.Value.Kind = source.Number
		}
		return []*Source{s}, nil
	})
}

func add(b *shuffle.Batch, key, value []byte, emit func(shuffle.Batch) error) error {
	if l := b.Layout; l.Key >= 0 && len(key) != l.Key || l.Value >= 0 && len(value) != l.Value {
		return fmt.Errorf("a key of %d and a value of %d bytes do not fit the layout %+v", len(key), len(value), l)
	}
	if b.Append(key, value); len(b.Data) < 64<<10 {
		return nil
	}
	defer b.Reset()
	return emit(*b)
}

// Find returns the workload of this name from a list.
func Find(list []Workload, name string) (Workload, error) {
	at := slices.IndexFunc(list, func(w Workload) bool { return w.Name == name })
	if at < 0 {
		return Workload{}, fmt.Errorf("there is no workload %q: see `bench list`", name)
	}
	return list[at], nil
}
