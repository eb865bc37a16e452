package sqlpeer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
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
	data, err := dataset.Prepare(t.Context(), w, w.Defaults, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	in, err := Export(t.Context(), data, 1, t.TempDir(), "input")
	if err != nil {
		t.Fatal(err)
	}
	a, b := Hash(layout, []byte("a"), number(6)), Hash(layout, []byte("b"), number(2))
	if want := (digest{2, a + b, a ^ b}); in.want != want || in.Repeats != 0.5 {
		t.Errorf("digest %v, want %v; repeats %v", in.want, want, in.Repeats)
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
		in := Input{Op: test.op, want: digest{5, 7, 9}, keys: 3}
		if err := in.Check(test.got); errors.Is(err, answer.ErrWrong) != test.wrong {
			t.Errorf("%v %+v: %v", test.op, test.got, err)
		}
	}
	in := Input{want: digest{5, 7, 9}}
	if in.CheckXor(5, 9) != nil || in.CheckXor(5, 7) == nil || in.CheckXor(7, 9) == nil {
		t.Error("CheckXor does not compare both the rows and the xor")
	}
}

func TestLeastMemory(t *testing.T) {
	in := Input{Bytes: 1 << 20}
	needs := func(need int64) func(int64) error {
		return func(limit int64) error {
			if limit < need {
				return memory.ErrOutOfMemory
			}
			return nil
		}
	}
	if limit, err := in.LeastMemory(1000, needs(10)); limit != 1000 || err != nil {
		t.Errorf("an accepted budget became %d, %v", limit, err)
	}
	if limit, err := in.LeastMemory(1000, needs(40<<20)); limit < 40<<20 || limit > 51<<20 || err != nil {
		t.Errorf("a need of 40 MiB got %d, %v", limit, err)
	}
	if _, err := in.LeastMemory(1000, needs(1<<40)); !errors.Is(err, memory.ErrOutOfMemory) {
		t.Errorf("an endless need gave %v", err)
	}
}

func TestParquetHoldsEveryRecord(t *testing.T) {
	const records, valueSize = 1000, 10 << 10 // more than a row group
	layout := shuffle.Layout{Key: 8, Value: shuffle.Variable}
	valueOf := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, i%3*valueSize) }
	w := workloads.New("test", "", shuffle.Sort, layout, func(_ workloads.Spec, add func(key, value []byte) error) (err error) {
		for i := range records {
			err = errors.Join(err, add(binary.BigEndian.AppendUint64(nil, uint64(i)), valueOf(i)))
		}
		return err
	})
	data, err := dataset.Prepare(t.Context(), w, w.Defaults, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	in, err := Export(t.Context(), data, 1, dir, "input")
	if err != nil {
		t.Fatal(err)
	}
	rows, err := parquet.ReadFile[struct {
		K int64  `parquet:"k"`
		V []byte `parquet:"v"`
	}](filepath.Join(dir, in.Tables[0].Files[0]))
	if err != nil || len(rows) != records {
		t.Fatalf("read %d rows, %v", len(rows), err)
	}
	for i, row := range rows {
		if row.K != math.MinInt64+int64(i) || !bytes.Equal(row.V, valueOf(i)) {
			t.Fatalf("row %d has the key %d, and a value of %d bytes", i, row.K, len(row.V))
		}
	}
}
