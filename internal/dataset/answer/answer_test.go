package answer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/testseed"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/source"
)

type record struct{ key, value []byte }

func byKey(a, b record) int { return bytes.Compare(a.key, b.key) }

// makeRecords gives a fifth of its records one key.
func makeRecords(layout shuffle.Layout, n int, seed uint64) []record {
	random := rand.New(rand.NewPCG(seed, 0))
	var records []record
	for i := range n {
		id := random.IntN(n/4) * min(i%5, 1)
		key, value := fmt.Appendf(nil, "%0*d", max(layout.Key, 1), id), binary.LittleEndian.AppendUint64(nil, uint64(random.Uint32()))
		records = append(records, record{key, append(value, make([]byte, max(layout.Value-8, 0))...)})
	}
	return records
}

func batches(layout shuffle.Layout, records []record) (list shuffle.Batches) {
	for chunk := range slices.Chunk(records, 7) {
		b := shuffle.Batch{Layout: layout}
		for _, r := range chunk {
			b.Append(r.key, r.value)
		}
		list = append(list, b)
	}
	return list
}

func compute(t *testing.T, job Request, layout shuffle.Layout, sides ...[]record) Answer {
	t.Helper()
	job.Dir = t.TempDir()
	for _, records := range sides {
		list := batches(layout, records)
		input := shuffle.Input{Layout: layout, Splits: []shuffle.Split{list[:1], list[1:]}}
		for _, b := range list {
			input.Bytes += int64(len(b.Data))
		}
		job.Inputs = append(job.Inputs, input)
	}
	got, err := Compute(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// verify runs a task for each list of records; partition gives each task's.
func verify(t *testing.T, c *Checker, layout shuffle.Layout, tasks [][]record, partition func(task int) int) error {
	t.Helper()
	var summaries [][]byte
	for i, records := range tasks {
		a, err := c.Open(shuffle.ReduceTask{First: partition(i), Last: partition(i)})
		for _, b := range batches(layout, records) {
			err = errors.Join(err, a.Write(partition(i), b))
		}
		summary, commitErr := a.Commit()
		if err != nil || commitErr != nil {
			t.Fatal(err, commitErr)
		}
		summaries = append(summaries, summary)
	}
	_, err := c.Verify(summaries)
	return err
}

var layouts = []shuffle.Layout{{Key: 8, Value: 8}, {Key: 8, Value: 16}, {Key: 10, Value: 90}, {Key: 3, Value: 8}, {Key: shuffle.Variable, Value: shuffle.Variable}}

func TestCheckerSeesEveryFault(t *testing.T) {
	type tasks = [][]record
	all := []shuffle.Op{shuffle.Repartition, shuffle.Group, shuffle.Sort}
	// ends exchanges the last record with the one at.
	ends := func(r []record, at int) { r[at], r[len(r)-1] = r[len(r)-1], r[at] }
	for _, c := range []struct {
		want   string
		ops    []shuffle.Op
		damage func(tasks)
	}{
		{"", all, func(tasks) {}},
		{"1 of 400 records are missing", all, func(t tasks) { t[1] = t[1][1:] }},
		{"1 too many", all, func(t tasks) { t[1] = slices.Insert(t[1], 0, t[1][0]) }},
		{"keys or values differ", all, func(t tasks) { t[0][0] = t[0][1] }},
		{"keys or values differ", all, func(t tasks) { r := t[1]; r[0].value, r[len(r)-1].value = r[len(r)-1].value, r[0].value }},
		{"out of order", all[2:], func(t tasks) { ends(t[0], 3) }},
		{"out of order", all[2:], func(t tasks) { t[0] = slices.Concat(t[0][196:], t[0][:3], t[0][193:196], t[0][3:193]) }},
		{"between partitions 0 and 1", all[2:], func(t tasks) { t[0], t[1] = t[1], t[0] }},
		{"groups are split", all[1:2], func(t tasks) { ends(t[0], 3); ends(t[1], 3) }},
		{"belongs in", all[:2], func(t tasks) { t[0], t[1] = t[1], t[0] }},
	} {
		for _, op := range c.ops {
			for _, layout := range layouts {
				records := makeRecords(layout, 400, testseed.Get(t))
				checker := NewChecker(compute(t, Request{Op: op}, layout, records), op, 2, source.Field{})
				slices.SortFunc(records, byKey)
				out := make(tasks, 2)
				for i, r := range records {
					p := checker.partitioner.Of(r.key)
					if op == shuffle.Sort {
						p = i / 200
					}
					out[p] = append(out[p], r)
				}
				c.damage(out)
				err := verify(t, checker, layout, out, func(task int) int { return task })
				if c.want == "" && err != nil || c.want != "" && (!errors.Is(err, ErrWrong) || !strings.Contains(err.Error(), c.want)) {
					t.Errorf("%v %v: got %v, want %q", op, layout, err, c.want)
				}
			}
		}
	}
}

// The small budget forces buckets within buckets, and a hot key in parts.
func TestAnswerIsTheSameInAnyMemory(t *testing.T) {
	for _, layout := range []shuffle.Layout{layouts[0], layouts[4]} {
		left, right := makeRecords(layout, 600, testseed.Get(t)), makeRecords(layout, 300, testseed.Get(t)+1)
		slices.SortFunc(left, byKey)
		var sums, joined, cogrouped []record
		for _, l := range left {
			if n := len(sums) - 1; n >= 0 && byKey(sums[n], l) == 0 {
				sums[n].value = binary.LittleEndian.AppendUint64(nil, word(sums[n].value)+word(l.value))
			} else {
				sums = append(sums, l)
			}
			for _, r := range right {
				if byKey(l, r) == 0 {
					joined = append(joined, record{l.key, shuffle.AppendJoined(nil, layout, l.value, r.value)})
				}
			}
		}
		for side, records := range [][]record{left, right} {
			for _, r := range records {
				cogrouped = append(cogrouped, record{r.key, append([]byte{byte(side)}, r.value...)})
			}
		}
		slices.SortFunc(cogrouped, byKey)

		for _, c := range []struct {
			job    Request
			inputs [][]record
			out    []record
		}{
			{Request{Op: shuffle.Combine, Combiner: shuffle.Combiner{Sum: true}}, [][]record{left}, sums},
			{Request{Op: shuffle.Combine, Combiner: shuffle.Combiner{Word: func(a, b uint64) uint64 { return a + b }}}, [][]record{left}, sums},
			{Request{Op: shuffle.Group}, [][]record{left}, left},
			{Request{Op: shuffle.Cogroup}, [][]record{left, right}, cogrouped},
			{Request{Op: shuffle.Join}, [][]record{left, right}, joined},
		} {
			for _, c.job.Memory = range []int64{0, 100} {
				checker := NewChecker(compute(t, c.job, layout, c.inputs...), c.job.Op, 1, source.Field{})
				// Two pieces of one partition, cut within the hot key, in another layout.
				if err := verify(t, checker, layouts[4], [][]record{c.out[:5], c.out[5:]}, func(int) int { return 0 }); err != nil {
					t.Errorf("%v %v in %d bytes: %v", c.job.Op, layout, c.job.Memory, err)
				}
			}
		}
	}
}

func FuzzSummary(f *testing.F) {
	f.Add((&summary{firstKey: []byte("a"), lastKey: []byte("bc"), problem: "x"}).encode())
	f.Fuzz(func(t *testing.T, message []byte) {
		if s, err := decodeSummary(message); err == nil && !bytes.HasPrefix(message, s.encode()) {
			t.Errorf("%x came back as %x", message, s.encode())
		}
	})
}

func BenchmarkChecker(b *testing.B) {
	for _, op := range []shuffle.Op{shuffle.Combine, shuffle.Group, shuffle.Sort} {
		for _, layout := range layouts {
			b.Run(fmt.Sprintf("%v/key=%d/value=%d", op, layout.Key, layout.Value), func(b *testing.B) {
				records, batch := makeRecords(layout, 2000, 1), shuffle.Batch{Layout: layout}
				slices.SortFunc(records, byKey)
				for _, r := range records {
					batch.Append(r.key, r.value)
				}
				checker := NewChecker(Answer{}, op, 1, source.Field{})
				for b.Loop() {
					if a := (attempt{checker: checker}); a.Write(0, batch) != nil || a.problem != "" {
						b.Fatal(a.problem)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len), "ns/record")
			})
		}
	}
}
