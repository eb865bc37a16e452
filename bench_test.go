package shufflebench_test

import (
	"cmp"
	"encoding/binary"
	"flag"
	"iter"
	"math/bits"
	"runtime"
	"testing"

	"github.com/lanrat/extsort"

	"github.com/shufflebench/shufflebench"
)

var (
	benchRecords = flag.Int("records", 20_000_000, "records in each benchmark, with a quarter as many keys in a sum")
	benchMemory  = flag.Int64("memory", 64<<20, "bytes of memory for each side of the sort benchmark")
)

type record struct{ key, value uint64 }

func mix(x uint64) uint64 {
	hi, lo := bits.Mul64(x+1, 0x9e3779b97f4a7c15)
	hi, lo = bits.Mul64(hi^lo, 0xd6e8feb86659fd93)
	return hi ^ lo
}

// generate makes input before the clock starts, as `bench run` does.
func generate(n, keys int) []record {
	records := make([]record, n)
	for i := range records {
		records[i] = record{mix(mix(uint64(i)) % uint64(keys)), uint64(i)}
	}
	return records
}

func all[V int64 | uint64](records []record) iter.Seq2[uint64, V] {
	return func(yield func(uint64, V) bool) {
		for _, r := range records {
			if !yield(r.key, V(r.value)) {
				return
			}
		}
	}
}

// A sumDigest is the same for records and for their sums by key, apart from rows.
type sumDigest struct {
	rows     int
	weighted uint64
}

func (d *sumDigest) add(key, value uint64) {
	d.rows++
	d.weighted += (key | 1) * value
}

func sumWithLibrary(b *testing.B, records []record, options ...shufflebench.Option) (d sumDigest) {
	sums, failure := shufflebench.ReduceByKey(b.Context(), all[int64](records), func(a, b int64) int64 { return a + b }, options...)
	for key, sum := range sums {
		d.add(key, uint64(sum))
	}
	must(b, failure())
	return d
}

func sumWithMap(records []record, keys int) (d sumDigest) {
	sums := make(map[uint64]uint64, keys)
	for _, r := range records {
		sums[r.key] += r.value
	}
	for key, sum := range sums {
		d.add(key, sum)
	}
	return d
}

func measure[D comparable](b *testing.B, name string, records int, want D, job func(*testing.B) D) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(16 * int64(records))
		job(b) // warms free pages, as `bench run` does before a sample
		for b.Loop() {
			if got := job(b); got != want {
				b.Fatalf("got %+v, want %+v", got, want)
			}
		}
	})
}

func benchmarkSum(b *testing.B, n int) {
	records := generate(n, n/4)
	want := sumWithMap(records, n/4)
	measure(b, "impl=library", n, want, func(b *testing.B) sumDigest { return sumWithLibrary(b, records) })
	measure(b, "impl=library-hinted", n, want, func(b *testing.B) sumDigest {
		return sumWithLibrary(b, records, shufflebench.WithSizeHint(int64(n)))
	})
	measure(b, "impl=map", n, want, func(*testing.B) sumDigest { return sumWithMap(records, 0) })
	measure(b, "impl=map-hinted", n, want, func(*testing.B) sumDigest { return sumWithMap(records, n/4) })
}

func BenchmarkSum(b *testing.B)  { benchmarkSum(b, *benchRecords) }
func BenchmarkTiny(b *testing.B) { benchmarkSum(b, 1000) }

// A sortDigest ignores the order of records, but for counting those out of it.
type sortDigest struct {
	rows, descents int
	sum, last      uint64
}

func (d *sortDigest) add(key, value uint64) {
	if key < d.last {
		d.descents++
	}
	d.rows, d.sum, d.last = d.rows+1, d.sum+mix(key^value), key
}

func BenchmarkSort(b *testing.B) {
	n := *benchRecords
	records := generate(n, 1<<62)
	var want sortDigest
	var largest uint64
	for _, r := range records {
		want.add(r.key, r.value)
		largest = max(largest, r.key)
	}
	want.descents, want.last = 0, largest

	measure(b, "impl=library", n, want, func(b *testing.B) (d sortDigest) {
		sorted, failure := shufflebench.SortByKey(b.Context(), all[uint64](records), shufflebench.WithMemory(*benchMemory), shufflebench.WithDir(b.TempDir()))
		for key, value := range sorted {
			d.add(key, value)
		}
		must(b, failure())
		return d
	})
	measure(b, "impl=extsort", n, want, func(b *testing.B) sortDigest { return sortWithExtsort(b, records) })
}

// sortWithExtsort gives it a worker for each CPU, long channels and a fixed-width
// encoding. The budget counts only its chunks in use: one being read, one for
// each worker, and one being saved. Those that wait between them are free.
func sortWithExtsort(b *testing.B, records []record) (d sortDigest) {
	const channelSize = 1 << 14
	workers := runtime.GOMAXPROCS(0)
	config := &extsort.Config{
		ChunkSize: int(*benchMemory) / 16 / (workers + 2), NumWorkers: workers,
		SortedChanBuffSize: channelSize, TempFilesDir: b.TempDir(),
	}
	input := make(chan record, channelSize)
	go func() {
		defer close(input)
		for _, r := range records {
			input <- r
		}
	}()
	decode := func(data []byte) (record, error) {
		return record{binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])}, nil
	}
	encode := func(r record) ([]byte, error) {
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(make([]byte, 0, 16), r.key), r.value), nil
	}
	sorter, output, failure := extsort.Generic(input, decode, encode, func(a, b record) int { return cmp.Compare(a.key, b.key) }, config)
	sorter.Sort(b.Context())
	for r := range output {
		d.add(r.key, r.value)
	}
	must(b, <-failure)
	return d
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
