package eventlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// finish turns the tally into a log.
func (t *tally) finish() *Log {
	log := t.Log
	log.Notes, log.Shuffles = append([]string{}, log.Notes...), []*Shuffle{}
	if !t.ended {
		log.Notes = append(log.Notes, "The application has no end in the log: it was running or was killed, or the log is cut short.")
	}
	if t.strays > 0 {
		log.Notes = append(log.Notes, fmt.Sprintf("Successful tasks left out, since the log lacks their stage or partition: %d.", t.strays))
	}
	for _, o := range t.outputs {
		if o.done.count > 0 {
			log.Shuffles = append(log.Shuffles, t.describe(o))
		}
	}
	slices.SortFunc(log.Shuffles, func(a, b *Shuffle) int { return cmp.Compare(a.Stage, b.Stage) })
	return &log
}

// shuffleCodec takes Spark's short names and its class names alike.
func (p properties) shuffleCodec() string {
	if strings.EqualFold(strings.TrimSpace(p.compress), "false") {
		return "none"
	}
	class := strings.ToLower(p.codec[strings.LastIndexByte(p.codec, '.')+1:])
	return cmp.Or(strings.Replace(strings.TrimSuffix(class, "compressioncodec"), "zstandard", "zstd", 1), "lz4")
}

func (t *tally) describe(o *output) *Shuffle {
	plan, planned := t.exchanges[o.sizeMetric]
	s := &Shuffle{
		Stage: int(o.stage), Name: o.name, SQL: planned, Partitioning: plan.partitioning, Codec: t.conf.shuffleCodec(),
		Maps: o.maps, Reducers: plan.partitions, Bytes: o.written.bytes, Records: o.written.records, Caveats: []Caveat{},
	}
	s.flag(Unfinished, o.done.count < o.maps)
	if len(o.readers) > 0 {
		r := o.bestReader()
		// A plan marks only the side of a join that was split, though the other is read in as many pieces.
		split := slices.ContainsFunc(r.stage.inputs, func(in *output) bool { return strings.Contains(t.exchanges[in.sizeMetric].read, "skewed") })
		s.describeReader(r, plan, split)
		s.measure(r.stage, o.python)
	}
	s.flag(Unread, s.Skew == 0 && s.Records > 0)
	s.flag(Batches, o.python)
	switch {
	case s.Codec == "none":
		s.RawBytes = s.Bytes
	case s.SQL:
		s.RawBytes = o.rawBytes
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

// traffic is what the stage's tasks read, and what its inputs hold.
func (s *stage) traffic() (got, offered volume) {
	for _, r := range s.reads {
		got.add(r.volume)
	}
	for _, o := range s.inputs {
		offered.add(o.written)
	}
	return got, offered
}

// bestReader is the stage that read the most of its input, and of those one with no other input.
// The rest took a few rows, or found their partitions in a cache.
func (o *output) bestReader() reader {
	var best reader
	bestShare := -1.0
	for _, r := range o.readers {
		got, offered := r.stage.traffic()
		share := min(float64(got.records)/float64(max(offered.records, 1)), 1)
		if share > bestShare || share == bestShare && len(r.stage.inputs) < len(best.stage.inputs) {
			best, bestShare = r, share
		}
	}
	return best
}

func (s *Shuffle) describeReader(r reader, plan exchange, split bool) {
	s.SQL = s.SQL || r.rdd.name == sqlReader
	s.Reducers = r.stage.partitions
	if !r.rdd.adaptive {
		plan.partitions, plan.read = r.rdd.partitions, ""
	}
	if plan.partitions != s.Reducers {
		s.Planned = plan.partitions
	}
	local := strings.Contains(plan.read, "local")
	s.flag(Merged, strings.Contains(plan.read, "coalesced") || r.rdd.adaptive && !split && !local)
	s.flag(Split, split && r.rdd.adaptive)
	s.flag(Regrouped, local || r.rdd.partitions != r.stage.partitions)
	s.flag(Shared, len(r.stage.inputs) > 1)
}

// measure finds the reducers' sizes.
func (s *Shuffle) measure(reader *stage, byBytes bool) {
	size := func(v volume) int64 {
		if byBytes {
			return v.bytes
		}
		return v.records
	}
	got, offered := reader.traffic()
	if size(got) == 0 {
		return
	}
	missing := int64(s.Reducers - len(reader.reads))
	s.flag(Partial, missing > 0 || got.records < offered.records)
	if missing > 0 {
		s.unknown = max(size(offered)-size(got), 0) / missing
	}
	largest := s.unknown
	s.known = make([]reducer, len(reader.reads))
	for i, read := range reader.reads {
		s.known[i] = reducer{read.partition, size(read.volume)}
		largest = max(largest, size(read.volume))
	}
	s.Skew = float64(largest) * float64(s.Reducers) / float64(size(got)+s.unknown*missing)
}
