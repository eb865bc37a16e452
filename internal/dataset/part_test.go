package dataset_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
)

// The parts must hold each record once, and add up to what one machine prepares.
func TestPartsAddUpToTheWhole(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	bytesByMap := func(inputs []shuffle.Input, into map[int][]byte) {
		for i, split := range slices.Concat(inputs[0].Splits, inputs[len(inputs)-1].Splits)[:mapCount(inputs)] {
			if split != nil {
				check(split.Read(t.Context(), func(b shuffle.Batch) error { into[i] = append(into[i], b.Data...); return nil }))
			}
		}
	}
	for _, w := range workloads.Builtin() {
		if w.Reads != workloads.Generated {
			continue
		}
		for _, maps := range []int{2, 7} {
			spec := w.Defaults
			spec.Records, spec.Distinct = 2000, 0
			whole, err := dataset.Prepare(t.Context(), w, spec, t.TempDir())
			check(err)
			inputs, done, err := whole.Open(maps)
			check(err)
			want, got := map[int][]byte{}, map[int][]byte{}
			bytesByMap(inputs, want)
			done()

			var sum answer.Answer
			for e := range 3 {
				p, err := dataset.PreparePart(t.Context(), w, spec, dataset.Cut{Executor: e, Executors: 3, Maps: maps}, t.TempDir())
				check(err)
				if p.Whole.Digest != whole.Digest || p.Whole.Records != whole.Records {
					t.Errorf("%s: part %d describes another input", w.Name, e)
				}
				sum.Add(p.Whole.Answer)
				inputs, done, err = p.Open()
				check(err)
				bytesByMap(inputs, got)
				done()
			}
			var wantAll, gotAll []byte
			for i := range maps {
				wantAll, gotAll = append(wantAll, want[i]...), append(gotAll, got[i]...)
			}
			if sum != whole.Answer || !bytes.Equal(gotAll, wantAll) {
				t.Errorf("%s in %d maps: %d bytes and %v, want %d and %v", w.Name, maps, len(gotAll), sum, len(wantAll), whole.Answer)
			}
		}
	}
}

func mapCount(inputs []shuffle.Input) (n int) {
	for _, input := range inputs {
		n += len(input.Splits)
	}
	return n
}
