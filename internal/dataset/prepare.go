package dataset

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/internal/dataset/batchfile"
	"github.com/shufflebench/shufflebench/internal/scratchdir"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// An Estimate is what preparing a workload will take. It is exact for generated
// input, a guess from the start of files, and zero where a workload does not say.
type Estimate struct {
	// Bytes is the size of the prepared input.
	Bytes int64
	// PeakBytes is the most disk that Prepare uses, temporary files included.
	PeakBytes int64
}

// EstimateOf checks a spec, and reads no more than the start of its files.
func EstimateOf(w workloads.Workload, spec workloads.Spec) (Estimate, error) {
	sources, err := sourcesOf(w, spec)
	if err != nil {
		return Estimate{}, err
	}
	var size int64
	for _, s := range sources {
		size += s.Bytes
	}
	if w.Op == shuffle.Sort || w.Op == shuffle.Repartition {
		return Estimate{size, size}, nil
	}
	return Estimate{size, 2 * size}, nil // The answer divides a copy of the input by key.
}

func sourcesOf(w workloads.Workload, spec workloads.Spec) ([]*source.Source, error) {
	if w.Sources == nil {
		return nil, fmt.Errorf("workload %s has no Sources", w.Name)
	}
	sources, err := w.Sources(spec)
	if err != nil {
		return nil, err
	}
	want := 1
	if w.Op == shuffle.Join || w.Op == shuffle.Cogroup {
		want = 2
	}
	if len(sources) != want {
		return nil, fmt.Errorf("workload %s has %d inputs, but %v takes %d", w.Name, len(sources), w.Op, want)
	}
	for _, s := range sources {
		if s == nil || s.Read == nil {
			return nil, fmt.Errorf("workload %s has a Source with no Read", w.Name)
		}
		if err := s.Layout.Validate(); err != nil {
			return nil, fmt.Errorf("workload %s: %w", w.Name, err)
		}
		if w.Op == shuffle.Combine && w.Combiner.Bytes == nil && (w.Combiner.IsZero() || s.Layout.Value != 8) {
			return nil, fmt.Errorf("workload %s needs a Combiner that fits its values: Sum and Word take 8 bytes", w.Name)
		}
	}
	return sources, nil
}

// Prepare makes the input and its answer in a new folder under dir, which
// [Dataset.Remove] removes. After an error or a cancellation nothing is left.
func Prepare(ctx context.Context, w workloads.Workload, spec workloads.Spec, dir string) (*Dataset, error) {
	sources, err := sourcesOf(w, spec)
	if err != nil {
		return nil, err
	}
	return prepare(ctx, w, sources, dir)
}

func prepare(ctx context.Context, w workloads.Workload, sources []*source.Source, parent string) (*Dataset, error) {
	dir, err := filepath.Abs(cmp.Or(parent, scratchdir.Default()))
	if err != nil {
		return nil, err
	}
	if dir, err = os.MkdirTemp(dir, "input-"); err != nil {
		return nil, err
	}
	d := &Dataset{Workload: w.Name, Op: w.Op, CountGroups: w.CountGroups, Dir: dir}
	if err = d.write(ctx, sources); err == nil {
		err = d.solve(ctx, w.Combiner)
	}
	if err != nil {
		return nil, errors.Join(err, d.Remove())
	}
	return d, nil
}

func (d *Dataset) write(ctx context.Context, sources []*source.Source) (err error) {
	infos := make([]batchfile.Info, len(sources))
	for i, s := range sources {
		infos[i], err = batchfile.Write(filepath.Join(d.Dir, fmt.Sprint(i)), s.Layout, func(emit func(shuffle.Batch) error) error {
			return s.Read(ctx, func(b shuffle.Batch) error { return cmp.Or(ctx.Err(), emit(b)) })
		})
		if err != nil {
			return err
		}
	}
	d.describe(sources, infos)
	return nil
}

// describe fills in what follows from the sources, once they have been read.
func (d *Dataset) describe(sources []*source.Source, infos []batchfile.Info) {
	var identity []byte
	var unsampled float64
	for i, s := range sources {
		info := infos[i]
		d.Files = append(d.Files, File{info, s.Key, s.Value})
		d.Records, d.Bytes, d.Notes = d.Records+info.Records, d.Bytes+info.Bytes, append(d.Notes, s.Notes...)
		unsampled += float64(info.Bytes) / cmp.Or(s.Share, 1)
		for _, n := range []uint64{uint64(info.Layout.Key), uint64(info.Layout.Value), info.Digest} {
			identity = binary.LittleEndian.AppendUint64(identity, n)
		}
	}
	d.Digest, d.Share = fmt.Sprintf("%016x", xxh3.Hash(identity)), 1
	if d.Bytes > 0 {
		d.Share = float64(d.Bytes) / unsampled
	}
}

func (d *Dataset) solve(ctx context.Context, combiner shuffle.Combiner) error {
	inputs, closeInputs, err := d.Open(2 * answer.Workers())
	if err != nil {
		return err
	}
	defer closeInputs()
	d.Answer, err = answer.Compute(ctx, answer.Request{
		Op: d.Op, Combiner: combiner, Inputs: inputs, Dir: d.Dir, Key: d.Files[0].Key, Value: d.Files[0].Value,
	})
	return err
}
