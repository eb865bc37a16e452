package eventlog

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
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

// sqlMetrics are the accumulators of a task or of a plan's node, without those of otherMetric.
type sqlMetrics []sqlMetric

// UnmarshalJSONFrom walks the tokens itself. Accumulators are most of a log's bytes,
// and decoding them into structs makes the whole log about a fifth slower to read.
func (metrics *sqlMetrics) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return eachItem(dec, '[', func() error {
		var m sqlMetric
		err := eachItem(dec, '{', func() error { return m.decodeField(dec) })
		if m.kind != otherMetric && len(*metrics) < maxListed {
			*metrics = append(*metrics, m)
		}
		return err
	})
}

// decodeField takes a task's names for the fields, and a plan's.
func (m *sqlMetric) decodeField(dec *jsontext.Decoder) error {
	name, err := dec.ReadValue()
	if err != nil {
		return err
	}
	var text []byte
	switch string(name) {
	case `"ID"`, `"accumulatorId"`:
		text, err = readScalar(dec)
		m.id = metricNumber(text)
	case `"Name"`, `"name"`:
		text, err = readScalar(dec)
		m.kind = metricKinds[string(text)]
	case `"Update"`:
		text, err = readScalar(dec)
		m.value = metricNumber(text)
	default:
		err = dec.SkipValue()
	}
	return err
}

// readScalar returns a value without its quotes, since Spark quotes the numbers of SQL
// metrics. It skips an array or an object, which may be of any size.
func readScalar(dec *jsontext.Decoder) ([]byte, error) {
	if kind := dec.PeekKind(); kind == '[' || kind == '{' {
		return nil, dec.SkipValue()
	}
	text, err := dec.ReadValue()
	return bytes.Trim(text, `"`), err
}

// metricNumber is 0 for what is no whole number, as a job's own accumulators may hold anything.
func metricNumber(text []byte) int64 {
	n, _ := strconv.ParseInt(string(text), 10, 64)
	return min(max(n, 0), maxMetric)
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

// rowsBeside guesses an exchange's rows where no plan says which metrics are its own.
// It finds the metric that counted this many batches, and returns the count of rows with
// the nearest id, since an operator registers its metrics together.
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
	operator := string(o.source.Operator)
	switch at := slices.IndexFunc(own, func(m sqlMetric) bool { return exchanges[m.id] != nil }); {
	case at >= 0:
		o.plan = exchanges[own[at].id]
		maps.DeleteFunc(o.metrics, func(id int64, _ sqlMetric) bool { return !slices.Contains(o.plan.metrics, id) })
		o.rows = o.metrics.largest(rowsMetric)
	case operator != "Exchange" && strings.Contains(operator, "Exchange"): // a plug-in's
		o.rows = o.metrics.rowsBeside(o.written[inRecords])
	}
	// PySpark's RDDs and RAPIDS always count batches, whether or not their rows are logged.
	o.batches = o.rows > o.written[inRecords] && o.written[inRecords] > 0 || o.source.Name == "PairwiseRDD" || strings.HasPrefix(operator, "Gpu")
	o.written[inRecords] = max(o.written[inRecords], o.rows)
}
