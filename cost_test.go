package shufflebench_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench"
)

var operatorNames = []string{"ReduceByKey", "CountByKey", "SortByKey", "GroupByKey", "Join", "Cogroup"}

// runOperator reads all of an operator's result, and counts its rows. An operator
// with one input is given left.
func runOperator[K, V any](ctx context.Context, name string, left, right iter.Seq2[K, V], options ...shufflebench.Option) (rows int, err error) {
	count := func() bool { rows++; return true }
	switch name {
	case "ReduceByKey":
		err = consume(shufflebench.ReduceByKey(ctx, left, func(a, _ V) V { return a }, options...))(count)
	case "CountByKey":
		err = consume(shufflebench.CountByKey(ctx, left, options...))(count)
	case "SortByKey":
		err = consume(shufflebench.SortByKey(ctx, left, options...))(count)
	case "Join":
		err = consume(shufflebench.Join(ctx, left, right, options...))(count)
	case "GroupByKey":
		groups, failure := shufflebench.GroupByKey(ctx, left, options...)
		for _, values := range groups {
			for range values.All() {
				rows++
			}
		}
		err = failure()
	case "Cogroup":
		groups, failure := shufflebench.Cogroup(ctx, left, right, options...)
		for _, sides := range groups {
			for range sides.Left.All() {
				rows++
			}
			for range sides.Right.All() {
				rows++
			}
		}
		err = failure()
	}
	return rows, err
}

// A shape runs an operator on n records a side, of which a join matches about n.
type shape func(ctx context.Context, operator string, n int, options ...shufflebench.Option) (rows int, err error)

func shapeOf[V, K any](left, right func(i uint64) K) shape {
	return func(ctx context.Context, operator string, n int, options ...shufflebench.Option) (int, error) {
		side := func(key func(uint64) K) iter.Seq2[K, V] {
			return sequence(n, func(i uint64) (_ K, value V) { return key(i), value })
		}
		return runOperator(ctx, operator, side(left), side(right), options...)
	}
}

// hotKey gives every other record the key of record 2*hot+1.
func hotKey(hot uint64) func(uint64) uint64 {
	return func(i uint64) uint64 { return mix(max(i&1*i, (1-i&1)*(2*hot+1))) }
}

func textKey(i uint64) string   { return "user/" + strconv.FormatUint(mix(i), 36) }
func ascending(i uint64) uint64 { return i }

func shapes[V any]() map[string]shape {
	return map[string]shape{
		"unique":  shapeOf[V](mix, mix),
		"hot":     shapeOf[V](hotKey(1), hotKey(2)),
		"text":    shapeOf[V](textKey, textKey),
		"ordered": shapeOf[V](ascending, ascending),
	}
}

// procNumber reads one figure that Linux keeps about this process.
func procNumber(tb testing.TB, file, name string) (n int64) {
	text, err := os.ReadFile("/proc/self/" + file)
	if err != nil {
		tb.Skip(err)
	}
	_, rest, _ := strings.Cut(string(text), name+":")
	_, err = fmt.Sscan(rest, &n)
	must(tb, err)
	return n
}

// growthOf returns how much a figure grows during a job.
func growthOf(figure func() int64, job func()) float64 {
	before := figure()
	job()
	return float64(figure() - before)
}

func TestTenTimesTheRecordsMoveAtMostTwentyTimesTheBytes(t *testing.T) {
	const n, recordSize = 30_000, 128
	moved := func() int64 { return procNumber(t, "io", "rchar") + procNumber(t, "io", "wchar") }
	for name, run := range shapes[[recordSize - 8]byte]() {
		for _, operator := range operatorNames {
			var bytes [2]float64
			for i, n := range [...]int{n, 10 * n} {
				// The input counts too: a job that fits in memory would otherwise be free.
				bytes[i] = float64(n*recordSize) + growthOf(moved, func() {
					rows, err := run(t.Context(), operator, n, tight(t, shufflebench.WithParallelism(3))...)
					if err != nil || rows < n/2 {
						t.Fatalf("%s of %d %s keys: %d rows, %v", operator, n, name, rows, err)
					}
				})
			}
			if bytes[1] > 20*bytes[0] {
				t.Errorf("%s of %s keys read and wrote %.0f bytes, and %.0f for ten times as many", operator, name, bytes[0], bytes[1])
			}
		}
	}
}

func TestLargeValuesStayWithinTheBudget(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector's own memory would count")
	}
	const budget, slack = 64 << 20, 32 << 20
	// From record `from` on, one value in `every` is large. The others take 100 bytes.
	for _, c := range []struct{ records, large, from, every uint64 }{
		{2500, 64e3, 0, 1},
		{300, 1e6, 0, 1},
		{50, 4e6, 0, 1},
		{200_000, 1e6, 50_000, 1000},
	} {
		value := make([]byte, c.large)
		in := sequence(int(c.records), func(i uint64) (uint64, []byte) {
			if i >= c.from && i%c.every == 0 {
				return mix(i), value
			}
			return mix(i), value[:100]
		})
		var size float64
		for _, value := range in {
			size += float64(len(value))
		}
		for _, operator := range operatorNames {
			t.Run(fmt.Sprintf("%+v/%s", c, operator), func(t *testing.T) {
				// On a busy machine the collector can fall behind the loop's decoded values.
				// That passes, whereas memory that the job holds shows in every try.
				var peak int64
				var written float64
				for try := 0; try == 0 || try < 3 && peak > budget+slack; try++ {
					debug.FreeOSMemory()
					if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil { // resets the peak
						t.Skip(err)
					}
					written = growthOf(func() int64 { return procNumber(t, "io", "wchar") }, func() {
						rows, err := runOperator(t.Context(), operator, in, in, shufflebench.WithMemory(budget), shufflebench.WithParallelism(16), shufflebench.WithDir(t.TempDir()))
						if err != nil || rows < int(c.records) {
							t.Fatalf("%d rows, %v", rows, err)
						}
					})
					peak = procNumber(t, "status", "VmHWM") << 10
				}
				if peak > budget+slack {
					t.Errorf("the process held %d MiB", peak>>20)
				}
				if operator == "SortByKey" && written > 3*size {
					t.Errorf("it wrote %.1f times its input", written/size)
				}
			})
		}
	}
}

// A job holds no more of the heap at the end of a long input than near its start.
func TestSpilledRecordsLeaveLittleOnTheHeap(t *testing.T) {
	const n, size = 200_000, 1000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for name, key := range map[string]func(uint64) uint64{"unique": mix, "ordered": ascending} {
		var early int64
		sorted, failure := shufflebench.SortByKey(t.Context(), sequence(n, func(i uint64) (uint64, [size]byte) {
			if i == n/100 {
				early = heap()
			}
			return key(i), [size]byte{}
		}), tight(t)...)
		rows := 0
		for range sorted {
			if rows++; rows%(n/4) == 1 {
				if grown := heap() - early; grown > shufflebench.MinMemory/4 {
					t.Errorf("%s keys: the heap grew by %d bytes", name, grown)
				}
			}
		}
		must(t, failure())
	}
}

// BenchmarkGrowth reports the CPU time of a job, and how many times that of a job
// with a tenth of the records it is.
func BenchmarkGrowth(b *testing.B) {
	cpu := func() int64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	shapes := shapes[uint64]()
	for _, size := range []struct{ mebibytes, records int }{{1, 8e6}, {16, 40e6}} {
		for _, keys := range slices.Sorted(maps.Keys(shapes)) {
			for _, operator := range operatorNames {
				b.Run(fmt.Sprintf("memory=%dMiB/keys=%s/op=%s", size.mebibytes, keys, operator), func(b *testing.B) {
					cost := func(n int) float64 {
						return growthOf(cpu, func() {
							_, err := shapes[keys](b.Context(), operator, n, shufflebench.WithMemory(int64(size.mebibytes)<<20), shufflebench.WithDir(b.TempDir()))
							must(b, err)
						})
					}
					var small, large float64
					for b.Loop() {
						small, large = small+cost(size.records/10), large+cost(size.records)
					}
					b.ReportMetric(large/float64(time.Second)/float64(b.N), "cpu-s/op")
					b.ReportMetric(large/small, "times-a-tenth")
				})
			}
		}
	}
}
