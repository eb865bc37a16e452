package workloads_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/workloads"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func builtin(name string) workloads.Workload { return must(workloads.Find(workloads.Builtin(), name)) }

// emit prepares a workload, shuffles it and returns its checked output's lines.
func emit(t *testing.T, w workloads.Workload, spec workloads.Spec) ([]string, error) {
	t.Helper()
	dir := t.TempDir()
	prepared, err := dataset.Prepare(t.Context(), w, spec, dir)
	if err != nil {
		if left := must(os.ReadDir(dir)); len(left) > 0 {
			t.Errorf("a failed Prepare left %v", left)
		}
		return nil, err
	}
	var d dataset.Dataset
	if err := json.Unmarshal(must(json.Marshal(prepared)), &d); err != nil {
		t.Fatal(err)
	}
	inputs, done, err := d.Open(3)
	if err != nil {
		t.Fatal(err)
	}
	defer done()
	cfg := engine.Config{Op: d.Op, Combiner: w.Combiner, Dir: dir, Settings: shuffle.Settings{Reducers: 3, Executors: 1, Cores: 2, Memory: 64 << 20}}
	emitter := must(d.Emitter(cfg.Reducers))
	defer emitter.Close()
	result := must(engine.Run(t.Context(), must(impls.Builtin().Lookup("extsort")), cfg, inputs, emitter))
	var out bytes.Buffer
	rows := must(emitter.Finish(t.Context(), result.Summaries, &out))
	lines := strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' })
	if int64(len(lines)) != rows || rows != d.Answer.Rows() {
		t.Fatalf("%d lines, %d rows, and an answer of %d", len(lines), rows, d.Answer.Rows())
	}
	for _, line := range lines[:min(len(lines), 1000)] {
		if !json.Valid([]byte(line)) {
			t.Fatalf("not JSON: %.200s", line)
		}
	}
	return lines, nil
}

func TestGeneratedWorkloadsPassTheirCheck(t *testing.T) {
	for _, w := range workloads.Builtin() {
		if w.Reads != workloads.Generated {
			continue
		}
		t.Run(w.Name, func(t *testing.T) {
			spec := w.Defaults
			spec.Records = 2000
			lines := must(emit(t, w, spec))
			perRecord := w.Op == shuffle.Sort || w.Op == shuffle.Repartition || w.Op == shuffle.Join
			if perRecord != (len(lines) == 2000) || len(lines) < 100 {
				t.Errorf("%d rows", len(lines))
			}
			if w.Op == shuffle.Sort && !slices.IsSortedFunc(lines, func(a, b string) int { return strings.Compare(a[:24], b[:24]) }) {
				t.Error("the lines are not in key order")
			}
			if all := strings.Join(lines, ""); w.Op == shuffle.Cogroup && (!strings.Contains(all, "[]]") || !strings.Contains(all, "[[],")) {
				t.Error("no key is on one side only")
			}
		})
	}
}

func TestExtremeSizes(t *testing.T) {
	for _, size := range []struct{ records, key, prefix, value int }{{0, 8, 0, 8}, {900, 1, 0, 0}, {900, 200, 197, 3}, {3, 8, 0, 1 << 20}} {
		for _, name := range []string{"sort-zipf", "cogroup-hot", "join-uniform"} {
			w := builtin(name)
			spec := w.Defaults
			spec.Records, spec.KeySize, spec.KeyPrefix, spec.ValueSize = int64(size.records), size.key, size.prefix, size.value
			if lines := must(emit(t, w, spec)); w.Op != shuffle.Cogroup && len(lines) != size.records {
				t.Errorf("%s %v: %d rows", name, size, len(lines))
			}
		}
	}
}

func TestInputDependsOnlyOnTheSeed(t *testing.T) {
	w := builtin("sum-zipf")
	prepare := func(cores int, seed uint64) *dataset.Dataset {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		spec := w.Defaults
		spec.Records, spec.Seed = 100_000, seed
		return must(dataset.Prepare(t.Context(), w, spec, t.TempDir()))
	}
	one, many, other := prepare(1, 1), prepare(7, 1), prepare(1, 2)
	if one.Digest != many.Digest || one.Answer != many.Answer || one.Digest == other.Digest {
		t.Errorf("digests: %s on one core, %s on seven, %s for another seed", one.Digest, many.Digest, other.Digest)
	}
}

func TestCancelLeavesNothing(t *testing.T) {
	for _, stage := range []string{"input", "answer"} {
		w, dir := builtin("join-uniform"), t.TempDir()
		spec := w.Defaults
		spec.Records = 100_000
		ctx, cancel := context.WithCancel(t.Context())
		sources := must(w.Sources(spec))
		w.Sources = func(workloads.Spec) ([]*workloads.Source, error) { return sources, nil }
		read := sources[1].Read
		sources[1].Read = func(ctx context.Context, emit func(shuffle.Batch) error) error {
			if stage == "input" {
				cancel()
			}
			defer cancel() // The answer is computed once the last input is read.
			return read(ctx, emit)
		}
		_, err := dataset.Prepare(ctx, w, spec, dir)
		cancel()
		if left := must(os.ReadDir(dir)); !errors.Is(err, context.Canceled) || len(left) > 0 {
			t.Errorf("cancelled in %s: %v, and %v is left", stage, err, left)
		}
	}
}

func TestOwnWorkload(t *testing.T) {
	w := workloads.New("most", "", shuffle.Combine, shuffle.Layout{Key: shuffle.Variable, Value: 8},
		func(_ workloads.Spec, add func(key, value []byte) error) error {
			for i := range uint64(20_000) {
				if err := add(fmt.Append(nil, "k", i%2), binary.LittleEndian.AppendUint64(nil, i)); err != nil {
					return err
				}
			}
			return nil
		})
	w.Combiner = shuffle.Combiner{Word: func(a, b uint64) uint64 { return max(a, b) }}
	wantLines(t, must(emit(t, w, w.Defaults)), `{"key":"k0","value":19998} {"key":"k1","value":19999}`)

	w = workloads.New("bad", "", shuffle.Sort, shuffle.Layout{Key: 2}, func(_ workloads.Spec, add func(key, value []byte) error) error {
		return add([]byte("abc"), nil)
	})
	if _, err := emit(t, w, w.Defaults); err == nil || !strings.Contains(err.Error(), "do not fit the layout") {
		t.Errorf("a key of the wrong width: %v", err)
	}

	w.Sources = func(workloads.Spec) ([]*workloads.Source, error) { return []*workloads.Source{{}}, nil }
	if _, err := emit(t, w, w.Defaults); err == nil || !strings.Contains(err.Error(), "no Read") {
		t.Errorf("an empty source: %v", err)
	}
}

// The second input's values wait in a temporary file once they pass a mebibyte.
func TestEmitOfALargeCogroup(t *testing.T) {
	value := strings.Repeat("x", 1000)
	spec := workloads.Spec{Inputs: save(t, "a,1\nb,2\n", strings.Repeat("a,"+value+"\nb,"+value+"\n", 1500)), Keys: []string{"1"}, Values: []string{"2"}}
	right := strings.Repeat(`,"`+value+`"`, 1500)[1:]
	wantLines(t, must(emit(t, builtin("cogroup"), spec)), `{"key":"a","value":[["1"],[`+right+`]]} {"key":"b","value":[["2"],[`+right+`]]}`)
}

// wantLines compares lines in any order with those that want joins by spaces.
func wantLines(t *testing.T, lines []string, want string) {
	t.Helper()
	slices.Sort(lines)
	if got := strings.Join(lines, " "); got != want {
		t.Errorf("got  %.500s\nwant %.500s", got, want)
	}
}

func save(t *testing.T, texts ...string) (paths []string) {
	t.Helper()
	dir := t.TempDir()
	for i, text := range texts {
		paths = append(paths, filepath.Join(dir, fmt.Sprint("f", i)))
		if err := os.WriteFile(paths[i], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func BenchmarkPrepare(b *testing.B) {
	for _, name := range []string{"sum-uniform", "sum-zipf", "group-hot", "join-zipf", "terasort"} {
		b.Run(name, func(b *testing.B) {
			w, dir := builtin(name), b.TempDir()
			for b.Loop() {
				d := must(dataset.Prepare(b.Context(), w, w.Defaults, dir))
				b.SetBytes(d.Bytes)
				must(0, d.Remove())
			}
		})
	}
}
