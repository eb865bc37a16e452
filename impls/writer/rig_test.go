package writer_test

import (
	"context"
	"testing"

	"go.uber.org/goleak"

	"github.com/shufflebench/shufflebench/impls/internal/jobtest"
	"github.com/shufflebench/shufflebench/impls/writer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	designs = []part.WriterDesign{writer.Buffered, writer.Hash, writer.Consolidated, writer.Sort, writer.MergeSort}
	sorters = designs[3:]
)

func each(t *testing.T, designs []part.WriterDesign, test func(*testing.T, part.WriterDesign)) {
	for _, design := range designs {
		t.Run(design.Name, func(t *testing.T) { test(t, design) })
	}
}

func newJob(reducers int) *shuffle.Job {
	return &shuffle.Job{
		Layouts: []shuffle.Layout{jobtest.Pairs}, Partitioning: shuffle.Partitioning{Reducers: reducers},
		Settings: shuffle.Settings{Executors: 1, Cores: 1, BufferSize: 1 << 10},
	}
}

// A rig is one writer on a host of its own.
type rig struct {
	part.Host
	t      *testing.T
	dir    string
	writer part.Writer
	maps   int
}

func newRig(t *testing.T, design part.WriterDesign, machine jobtest.Machine, job *shuffle.Job) *rig {
	r := &rig{t: t}
	r.Host, r.dir = machine.Host(t, job)
	var err error
	if r.writer, err = design.Start(t.Context(), r.Host); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.writer.Close(); err != nil || r.Memory.Used() != 0 {
			t.Errorf("closing leaves %d bytes granted: %v", r.Memory.Used(), err)
		}
	})
	return r
}

func (r *rig) write(ctx context.Context, split shuffle.Split) (shuffle.MapStatus, error) {
	mem := r.Memory.Task(ctx)
	defer mem.Close()
	r.maps++
	status := shuffle.MapStatus{Map: r.maps}
	written, err := r.writer.Write(ctx, shuffle.MapTask{Map: status.Map}, mem, split)
	if err == nil {
		r.Store.Commit(status.Map, 0, written.Output)
		status.Blocks, status.Sorted = written.Blocks, written.Sorted
	}
	return status, err
}

func (r *rig) split(records []jobtest.Record) shuffle.Split {
	return jobtest.Split(r.Job.Layouts[0], records)
}

func (r *rig) mustWrite(records []jobtest.Record) shuffle.MapStatus {
	r.t.Helper()
	status, err := r.write(r.t.Context(), r.split(records))
	if err != nil {
		r.t.Fatal(err)
	}
	return status
}

// read returns a map's records, and checks that each block keeps its promises.
func (r *rig) read(status shuffle.MapStatus) (all []jobtest.Record, err error) {
	mem := r.Memory.Task(r.t.Context())
	defer mem.Close()
	partitioner := r.Job.Partitioning.Partitioner()
	for e := range status.Blocks.All() {
		var records []jobtest.Record
		refs := part.Refs([]shuffle.MapStatus{status}, e.Number)
		err := part.Gatherer{Host: r.Host}.Gather(r.t.Context(), mem, refs, func(_ part.Origin, b shuffle.Batch) error {
			records = jobtest.Append(records, b)
			return nil
		})
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			if home := partitioner.Of([]byte(record.Key)); home != e.Number {
				r.t.Fatalf("block %d holds a record of partition %d", e.Number, home)
			}
		}
		if status.Sorted && !jobtest.InKeyOrder(records) {
			r.t.Fatalf("block %d is not sorted", e.Number)
		}
		all = append(all, records...)
	}
	return all, nil
}

func (r *rig) mustHold(status shuffle.MapStatus, want []jobtest.Record) {
	r.t.Helper()
	if got, err := r.read(status); err != nil || !jobtest.Same(got, want) {
		r.t.Fatalf("map %d holds %d records, not the %d that it was given: %v", status.Map, len(got), len(want), err)
	}
}

func (r *rig) files(prefix string) []string { return jobtest.Files(r.t, r.dir, prefix) }

// followedBy is a split that calls last once it has given its records.
type followedBy struct {
	shuffle.Split
	last func() error
}

func (s followedBy) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	if err := s.Split.Read(ctx, emit); err != nil {
		return err
	}
	return s.last()
}
