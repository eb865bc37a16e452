package eventlog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A sqlMetric is one of the accumulators that a query's operators count with.
type sqlMetric struct {
	id    int64
	kind  metricKind
	value int64
}

type metricKind int

const (
	otherMetric metricKind = iota
	writeMetric            // only a shuffle's own maps update it
	sizeMetric             // bytes before compression
	rowsMetric
	batchesMetric
)

// metricKinds has the names that Spark, Photon, RAPIDS, Comet and Gluten use.
var metricKinds = map[string]metricKind{
	"shuffle bytes written":          writeMetric,
	"shuffle records written":        writeMetric,
	"data size":                      sizeMetric,
	"num uncompressed bytes written": sizeMetric,
	"output rows":                    rowsMetric,
	"number of input rows":           rowsMetric,
	"number of output rows":          rowsMetric,
	"output columnar batches":        batchesMetric,
	"number of input batches":        batchesMetric,
	"number of output batches":       batchesMetric,
}

// sqlMetric reads a metric of a plan or of a task. It relies on the name coming
// before the value, to skip the rest of most.
func (s *scanner) sqlMetric() (m sqlMetric) {
	for key := range s.fields {
		switch string(key) {
		case "ID", "accumulatorId":
			m.id = s.int()
		case "Name", "name":
			if m.kind = metricKinds[string(s.raw())]; m.kind == otherMetric {
				s.skipNested(1)
				return m
			}
		case "Update":
			if m.kind == otherMetric {
				s.skip()
				continue
			}
			// A user's own accumulator of this name may hold anything.
			value, _ := s.tryInt()
			m.value = min(max(value, 0), maxMetric)
		default:
			s.skip()
		}
	}
	return m
}

// metricTotals holds the sums over a shuffle's map tasks, by accumulator. They are of all the stage's operators.
type metricTotals map[int64]sqlMetric

// of lists the totals of one kind, in the order in which they were registered.
func (totals metricTotals) of(kind metricKind) []sqlMetric {
	all := slices.SortedFunc(maps.Values(totals), func(a, b sqlMetric) int { return cmp.Compare(a.id, b.id) })
	return slices.DeleteFunc(all, func(m sqlMetric) bool { return m.kind != kind })
}

// largest is the highest total of one kind, or 0.
func (totals metricTotals) largest(kind metricKind) (value int64) {
	for _, m := range totals.of(kind) {
		value = max(value, m.value)
	}
	return value
}

// rowsBeside is for a log with no plan to say which metrics are the exchange's.
// If some operator counted this many batches, it returns the rows that were
// registered nearest to them, since an operator registers its metrics together.
func (totals metricTotals) rowsBeside(batches int64) int64 {
	counts, rows := totals.of(batchesMetric), totals.of(rowsMetric)
	at := slices.IndexFunc(counts, func(m sqlMetric) bool { return m.value == batches })
	if at < 0 || len(rows) == 0 {
		return 0
	}
	distance := func(m sqlMetric) int64 { return max(m.id-counts[at].id, counts[at].id-m.id) }
	return slices.MinFunc(rows, func(a, b sqlMetric) int { return cmp.Compare(distance(a), distance(b)) }).value
}

// applyMetrics finds the output's exchange, and takes from its metrics what Spark's own counts lack.
func (o *output) applyMetrics(exchanges map[int64]*exchange) {
	own := append(o.metrics.of(writeMetric), o.metrics.of(sizeMetric)...)
	operator := o.source.operator
	switch at := slices.IndexFunc(own, func(m sqlMetric) bool { return exchanges[m.id] != nil }); {
	case at >= 0:
		o.plan = exchanges[own[at].id]
		maps.DeleteFunc(o.metrics, func(id int64, _ sqlMetric) bool { return !slices.Contains(o.plan.metrics, id) })
		o.rows = o.metrics.largest(rowsMetric)
	case operator != "Exchange" && strings.Contains(operator, "Exchange"): // a plug-in's
		o.rows = o.metrics.rowsBeside(o.written.records)
	}
	// PySpark's RDDs and RAPIDS always count batches, whether or not their rows are logged.
	o.batches = o.rows > o.written.records && o.written.records > 0 || o.source.name == "PairwiseRDD" || strings.HasPrefix(operator, "Gpu")
	o.written.records = max(o.written.records, o.rows)
}
