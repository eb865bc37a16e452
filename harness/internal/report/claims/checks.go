package claims

import (
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

type units = []harness.Unit

// all is in the order of the claims' numbers. suite/builtin/claims.toml holds their cases.
var all = []claim{
	{
		"Writing record by record survives map output that the buffered writer cannot hold.",
		units{harness.BufferBytes, harness.PeakBytes, harness.PeakRSS},
		func(e *evidence) { e.needsLessMemory("hash", "buffered") },
	}, {
		"Many small files slow the hash writer; consolidation cuts files to C×R, and gains nothing at M = C.",
		units{harness.Files, harness.Segments, harness.MapSec, harness.ReduceSec},
		consolidation,
	}, {
		"Consolidation does not cut buffer memory, and smaller buffers cost more flushes.",
		units{harness.BufferBytes, harness.FileWrites, harness.MapSec},
		buffers,
	}, {
		"More reducers shrink each reducer's table and grow the write buffers: total memory has a minimum in R.",
		units{harness.PeakBytes, harness.BufferBytes, harness.PeakRSS},
		memoryMinimum,
	}, {
		"The fetcher decides how much of a link is used: oio, nio and netty, by block size and delay.",
		units{harness.ReduceSec, harness.RemoteBytes, harness.Requests, harness.Connections},
		fetchers,
	}, {
		"Hash aggregation beats merge-sort when the table fits, as in word count; merge-sort holds less and does more I/O.",
		units{harness.PeakBytes, harness.ShuffleBytes, harness.SpillBytes, harness.MapSec, harness.ReduceSec},
		hashAgainstSort,
	}, {
		"The external aggregator finishes a groupByKey that the hashmap cannot.",
		units{harness.Spills, harness.SpillBytes, harness.PeakBytes},
		func(e *evidence) { e.needsLessMemory("extsort", "netty") },
	}, {
		"Within one executor, a shared pool spills less than static shares under skew.",
		units{harness.Spills, harness.SpillBytes, harness.PeakBytes, harness.Skew},
		sharedPool,
	}, {
		"Map-side combine pays on repeated keys and costs on distinct ones.",
		units{harness.ShuffleBytes, harness.MapSec, harness.ReduceSec},
		combine,
	}, {
		"Fetching while maps still run shortens a job.",
		units{harness.MapSec, harness.ReduceSec, harness.FetchWaitSec, harness.RemoteBytes},
		overlap,
	},
}

func records(c harness.Case) float64  { return float64(c.Input.Records) }
func maps(c harness.Case) float64     { return float64(c.Maps) }
func reducers(c harness.Case) float64 { return float64(c.Reducers) }

func consolidation(e *evidence) {
	few, many := e.ends(maps, impl("hash"))
	if few.Case.Maps != few.Case.Cores {
		e.lack("no case has as many maps as slots")
	}
	files := func(r *harness.Result) side { return side{figure(r, harness.Files) + " files", r} }
	e.lower("hash's time", harness.WallNs, files(few), files(many))

	merged := e.withImpl(many, "consolidated")
	c := merged.Case
	e.note(merged.Median(harness.Files) == float64(c.Cores*c.Reducers), "at %d maps consolidated made %s, where C×R is %d",
		c.Maps, files(merged).name, c.Cores*c.Reducers)
	e.notLower("at M = C the time", harness.WallNs, byImpl(e.withImpl(few, "consolidated")), byImpl(few))
}

func buffers(e *evidence) {
	small, large := e.ends(func(c harness.Case) float64 { return float64(c.BufferSize) }, impl("consolidated"))
	e.notLower("buffer memory", harness.BufferBytes, byImpl(large), byImpl(e.withImpl(large, "hash")))
	sized := func(r *harness.Result) side { return side{render.Bytes(float64(r.Case.BufferSize)) + " buffers", r} }
	e.lower("the number of writes", harness.FileWrites, sized(large), sized(small))
}

func memoryMinimum(e *evidence) {
	sweep := e.sweep(3, reducers, func(c harness.Case) bool { return c.Impl == e.results[0].Case.Impl })
	at := func(r *harness.Result) side { return side{fmt.Sprint("R = ", r.Case.Reducers), r} }
	first, last := sweep[0], sweep[len(sweep)-1]
	least := slices.MinFunc(sweep[1:len(sweep)-1], func(a, b *harness.Result) int {
		return int(a.Median(harness.PeakBytes) - b.Median(harness.PeakBytes))
	})
	e.lower("peak memory", harness.PeakBytes, at(least), at(first))
	e.lower("peak memory", harness.PeakBytes, at(least), at(last))
	e.lower("buffer memory", harness.BufferBytes, at(first), at(last))
}

// fetchers looks where they should differ most: at the smallest blocks over the longest delay.
func fetchers(e *evidence) {
	_, far := e.ends(func(c harness.Case) float64 { return float64(c.RTT) }, impl("consolidated"))
	_, oio := e.ends(maps, impl("consolidated"), func(c harness.Case) bool { return c.RTT == far.Case.RTT })
	using := func(name string, r *harness.Result) side {
		// Each pair of executors has the bandwidth once in each direction.
		c := r.Case
		if capacity := float64(c.Bandwidth) * float64(c.Executors*(c.Executors-1)) * r.Median(harness.ReduceSec); capacity > 0 {
			name += fmt.Sprintf(" (%.0f%% of the link)", 100*r.Median(harness.RemoteBytes)/capacity)
		}
		return side{name, r}
	}
	what := fmt.Sprintf("with blocks of %s over %v the reduce time",
		render.Bytes(oio.Median(harness.ShuffleBytes)/max(oio.Median(harness.Segments), 1)), oio.Case.RTT)
	e.lower(what, harness.ReduceSec, using("nio", e.withImpl(oio, "nio")), using("oio", oio))
	e.lower("the reduce time", harness.ReduceSec, using("netty", e.withImpl(oio, "netty")), using("oio", oio))
}

func hashAgainstSort(e *evidence) {
	sweep := e.sweep(1, func(c harness.Case) float64 { return float64(c.Input.Distinct) }, impl("consolidated"))
	// The table that only just fits is the one that holds the most.
	hash := sweep[0]
	for _, r := range sweep {
		if r.Status == harness.OK {
			hash = r
		}
	}
	a, b := side{"hashing", hash}, side{"merge-sort", e.withImpl(hash, "hadoop")}
	e.lower(fmt.Sprintf("with %s keys the time", render.Count(hash.Median(harness.Rows))), harness.WallNs, a, b)
	e.lower("peak memory", harness.PeakBytes, b, a)
	e.lower("what went to disk", written, withWritten(a), withWritten(b))
}

// written is the sum of the bytes that were shuffled and spilled.
const written harness.Unit = "written-bytes"

func withWritten(s side) side {
	r := *s.Result
	r.Samples = slicex.Map(s.Samples, func(m harness.Metrics) harness.Metrics {
		return harness.Metrics{written: m[harness.ShuffleBytes] + m[harness.SpillBytes]}
	})
	return side{s.name + spills(s.Median(harness.Spills)), &r}
}

func spills(n float64) string { return fmt.Sprintf(" (spills: %s)", render.Count(n)) }

// sharedPool adds up the whole sweep, so that the outcome does not depend on the choice of one budget.
func sharedPool(e *evidence) {
	pooled := e.sweep(1, func(c harness.Case) float64 { return float64(c.Memory) }, func(c harness.Case) bool { return c.MemoryPolicy == memory.Pooled })
	static := slicex.Map(pooled, func(r *harness.Result) *harness.Result {
		return e.variant(r, func(c *harness.Case) { c.MemoryPolicy = memory.Static })
	})
	e.lower(fmt.Sprintf("over %d budgets, what spilled", len(pooled)), harness.SpillBytes, totalSpills("the pool", pooled), totalSpills("static shares", static))
}

// totalSpills makes a side whose nth sample is the sum of the results' nth samples.
func totalSpills(name string, results []*harness.Result) side {
	total := &harness.Result{Status: harness.OK, Samples: slicex.Map(results[0].Samples, func(harness.Metrics) harness.Metrics { return harness.Metrics{} })}
	for _, r := range results {
		if r.Status != harness.OK {
			total.Status = r.Status
		}
		total.Samples = total.Samples[:min(len(total.Samples), len(r.Samples))]
		for i, m := range total.Samples {
			m[harness.SpillBytes] += r.Samples[i][harness.SpillBytes]
			m[harness.Spills] += r.Samples[i][harness.Spills]
		}
	}
	return side{name + spills(total.Median(harness.Spills)), total}
}

func combine(e *evidence) {
	repeated, distinct := e.ends(func(c harness.Case) float64 { return float64(c.Input.Distinct) }, func(c harness.Case) bool { return c.Combine })
	off := func(r *harness.Result) side {
		return side{"none", e.variant(r, func(c *harness.Case) { c.Combine = false })}
	}
	what := func(r *harness.Result) string {
		return fmt.Sprintf("with %s keys the time", render.Count(r.Median(harness.Rows)))
	}
	e.lower(what(repeated), harness.WallNs, side{"combine", repeated}, off(repeated))
	e.lower(what(distinct), harness.WallNs, off(distinct), side{"combine", distinct})
}

// overlap is judged on the slowest link, since over loopback there is no wait to hide.
func overlap(e *evidence) {
	slowest := e.sweep(1, func(c harness.Case) float64 { return float64(c.Bandwidth) }, func(c harness.Case) bool { return c.Overlap && c.Bandwidth > 0 })[0]
	e.lower(fmt.Sprintf("over %.4g MB/s the time", float64(slowest.Case.Bandwidth)/1e6), harness.WallNs,
		side{"overlap", slowest}, side{"none", e.variant(slowest, func(c *harness.Case) { c.Overlap = false })})
}
