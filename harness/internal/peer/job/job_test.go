package job

import (
	"errors"
	"testing"

	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
)

func TestHashIsDuckDBs(t *testing.T) {
	// What DuckDB 1.5 prints for hash(1::BIGINT, 2::BIGINT) and hash('abcdefghij'::BLOB).
	one, two := []byte{0x80, 0, 0, 0, 0, 0, 0, 1}, []byte{2, 0, 0, 0, 0, 0, 0, 0}
	if got := Hash(shuffle.Layout{Key: 8, Value: 8}, one, two); got != 6530802887144669425 {
		t.Errorf("numbers hash to %d", got)
	}
	if got := mix(fold([]byte("abcdefghij"))); got != 7433887494394757839 {
		t.Errorf("bytes hash to %d", got)
	}
}

func TestExportDigestsTheOutput(t *testing.T) {
	layout := shuffle.Layout{Key: shuffle.Variable, Value: 8}
	number := func(n byte) []byte { return []byte{n, 0, 0, 0, 0, 0, 0, 0} }
	w := workloads.New("test", "", shuffle.Combine, layout, func(_ workloads.Spec, add func(key, value []byte) error) error {
		return errors.Join(add([]byte("a"), number(1)), add([]byte("b"), number(2)), add([]byte("a"), number(4)), add([]byte("a"), number(1)))
	})
	data, err := dataset.Prepare(t.Context(), w, w.Defaults, t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	j, err := Export(t.Context(), data, 1, t.TempDir(), "input")
	if err != nil {
		t.Fatal(err)
	}
	a, b := Hash(layout, []byte("a"), number(6)), Hash(layout, []byte("b"), number(2))
	if want := (Digest{2, a + b, a ^ b}); j.want != want || j.Repeats != 0.5 {
		t.Errorf("digest %v, want %v; repeats %v", j.want, want, j.Repeats)
	}
}

func TestCheckCanFail(t *testing.T) {
	for _, test := range []struct {
		op    shuffle.Op
		got   Output
		wrong bool
	}{
		{shuffle.Sort, Output{Rows: 5, Sum: 7, Runs: 4}, false},
		{shuffle.Group, Output{Rows: 5, Sum: 7, Runs: 3, Descents: 2}, false},
		{shuffle.Join, Output{Rows: 4, Sum: 7}, true},
		{shuffle.Join, Output{Rows: 5, Sum: 8}, true},
		{shuffle.Sort, Output{Rows: 5, Sum: 7, Descents: 1}, true},
		{shuffle.Group, Output{Rows: 5, Sum: 7, Runs: 4}, true},
	} {
		j := Job{Op: test.op, want: Digest{5, 7, 9}, keys: 3}
		if err := j.Check(test.got); errors.Is(err, answer.ErrWrong) != test.wrong {
			t.Errorf("%v %+v: %v", test.op, test.got, err)
		}
	}
	j := Job{want: Digest{5, 7, 9}}
	if j.CheckXor(5, 9) != nil || j.CheckXor(5, 7) == nil || j.CheckXor(7, 9) == nil {
		t.Error("CheckXor does not compare both the rows and the xor")
	}
}

func TestLeastMemory(t *testing.T) {
	j := Job{Bytes: 1 << 20}
	needs := func(need int64) func(int64) error {
		return func(limit int64) error {
			if limit < need {
				return ErrRefused
			}
			return nil
		}
	}
	if limit, err := j.LeastMemory(1000, needs(10)); limit != 1000 || err != nil {
		t.Errorf("an accepted budget became %d, %v", limit, err)
	}
	if limit, err := j.LeastMemory(1000, needs(40<<20)); limit < 40<<20 || limit > 51<<20 || err != nil {
		t.Errorf("a need of 40 MiB got %d, %v", limit, err)
	}
	if _, err := j.LeastMemory(1000, needs(1<<40)); !errors.Is(err, ErrRefused) {
		t.Errorf("an endless need gave %v", err)
	}
}
