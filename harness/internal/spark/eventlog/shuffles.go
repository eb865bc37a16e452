package eventlog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// finish turns the builder into a log.
func (b *builder) finish() *Log {
	log := b.Log
	log.Notes, log.Shuffles = append([]string{}, log.Notes...), []*Shuffle{}
	if !b.started {
		log.Notes = append(log.Notes, "The start of the log is missing, with its settings and any shuffles in it. If the log was rolled, give the folder that holds all of its files.")
	}
	if !b.ended {
		log.Notes = append(log.Notes, "The application has no end in the log: it was running or was killed, or the log is cut short.")
	}
	if b.unplaced > 0 {
		log.Notes = append(log.Notes, fmt.Sprintf("Successful tasks left out, since the log lacks their stage or partition: %d.", b.unplaced))
	}
	outputs := slices.DeleteFunc(slices.Collect(maps.Values(b.outputs)), func(o *output) bool { return o.done.count == 0 })
	slices.SortFunc(outputs, func(a, b *output) int { return cmp.Compare(a.stage, b.stage) })
	if orphans := b.findReaders(); len(orphans) > 0 {
		log.Notes = append(log.Notes, fmt.Sprintf("Stages that read a shuffle which is not listed, since the log lacks its maps: %d, from stage %d on.", len(orphans), orphans[0]))
	}
	for _, o := range outputs {
		o.applyMetrics(b.exchanges)
	}
	for _, o := range outputs {
		log.Shuffles = append(log.Shuffles, o.describe(b.conf.shuffleCodec()))
	}
	return &log
}

// shuffleCodec takes Spark's short names and its class names alike.
func (p properties) shuffleCodec() string {
	if strings.EqualFold(strings.TrimSpace(p.Compress), "false") {
		return "none"
	}
	class := strings.ToLower(p.Codec[strings.LastIndexByte(p.Codec, '.')+1:])
	return cmp.Or(strings.Replace(strings.TrimSuffix(class, "compressioncodec"), "zstandard", "zstd", 1), "lz4")
}

func (o *output) describe(codec string) *Shuffle {
	s := &Shuffle{
		Stage: int(o.stage), Name: o.name, SQL: o.plan.partitioning != "" || o.source.inQuery(), Partitioning: o.plan.partitioning, Codec: codec,
		Maps: o.source.Partitions, Reducers: o.plan.partitions, Caveats: []Caveat{},
	}
	s.flag(Unfinished, o.done.count < s.Maps)
	byBytes := o.batches
	if len(o.readers) > 0 {
		r := o.bestReader()
		r.stage.inferInputs(inRecords, inBytes)
		r.stage.inferInputs(inBytes, inRecords)
		if r.rdd.Partitions == 1 && r.stage.rdd.Partitions > 1 && len(r.stage.reads) > 0 {
			// One partition holds it all, however many tasks took it, as when Photon broadcasts by a shuffle.
			r.stage = &stage{rdd: r.rdd, parents: 1, inputs: []input{r}, reads: []read{{0, o.written}}}
		}
		// If the readers report a far smaller share of the records than of the bytes, they did not count rows.
		byBytes = byBytes || r.stage.share(inRecords) < r.stage.share(inBytes)/2
		s.describeReader(r, o.plan)
		s.measure(r.stage, byBytes)
	}
	s.Bytes, s.Records = o.written[inBytes], o.written[inRecords]
	s.flag(Unread, s.Skew == 0 && o.written != volume{})
	s.flag(Batches, byBytes)
	s.flag(Inferred, o.inferred)
	s.flag(Uncounted, s.Bytes > 0 && (s.Records == 0 || s.SQL && o.batches && o.rows == 0))
	switch {
	case s.Codec == "none":
		s.RawBytes = s.Bytes
	case s.SQL:
		s.RawBytes = o.metrics.largest(sizeMetric)
	}
	s.flag(Compressed, s.RawBytes == 0 && s.Bytes > 0)
	if s.Records > 0 {
		s.RecordSize = float64(cmp.Or(s.RawBytes, s.Bytes)) / float64(s.Records)
	}
	return s
}

func (s *Shuffle) flag(c Caveat, applies bool) {
	if applies {
		s.Caveats = append(s.Caveats, c)
	}
}

// inQuery reports whether a SQL query made the RDD. The nodes of a query plan start
// with a capital letter, and the methods of the RDD API do not.
func (r rddInfo) inQuery() bool { return r.Operator != "" && unicode.IsUpper(rune(r.Operator[0])) }

func (s *Shuffle) describeReader(r input, plan *exchange) {
	s.SQL = s.SQL || r.rdd.inQuery()
	s.Reducers = r.stage.rdd.Partitions
	planned, read := r.rdd.Partitions, ""
	adaptive := isAdaptiveRead(r.rdd.Operator) || plan.partitions > 0 && plan.partitions != r.rdd.Partitions
	if adaptive {
		planned, read = plan.partitions, plan.read
	}
	if planned != s.Reducers {
		s.Planned = planned
	}
	local := strings.Contains(read, "local")
	// A plan marks only the side of a join that was split, though the other is read in as many pieces.
	split := !local && planned > 0 && r.rdd.Partitions > planned ||
		slices.ContainsFunc(r.stage.inputs, func(in input) bool { return strings.Contains(in.output.plan.read, "skewed") })
	s.flag(Merged, strings.Contains(read, "coalesced") || adaptive && !split && !local)
	s.flag(Split, split && adaptive)
	s.flag(Regrouped, local || r.rdd.Partitions != s.Reducers)
	s.flag(Shared, r.stage.parents > 1)
}

// measure finds the reducers' sizes.
func (s *Shuffle) measure(reader *stage, byBytes bool) {
	// A shuffle service may count a few bytes more on writing than on reading.
	const nearlyAll = 0.99
	size, whole := inRecords, reader.share(inRecords) == 1
	if byBytes {
		size, whole = inBytes, whole || reader.share(inBytes) > nearlyAll
	}
	consumed, available := reader.consumed(), reader.available()
	if consumed[size] == 0 {
		return
	}
	missing := int64(s.Reducers - len(reader.reads))
	s.flag(Partial, missing > 0 || !whole)
	if missing > 0 {
		s.unknown = max(available[size]-consumed[size], 0) / missing
	}
	s.known, s.sizedBy = reader.reads, size
	largest := s.unknown
	for _, read := range reader.reads {
		largest = max(largest, read.volume[size])
	}
	total := float64(consumed[size] + s.unknown*missing)
	s.Skew = float64(largest) * float64(s.Reducers) / total
	if s.Has(Merged) && !s.Has(Split) && s.Planned > s.Reducers {
		s.MaxSkew = float64(largest) * float64(s.Planned) / total
	}
}
