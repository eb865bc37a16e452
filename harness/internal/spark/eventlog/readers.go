package eventlog

import (
	"maps"
	"math"
	"slices"
)

// A reader is a stage's use of an output, through one of its RDDs.
type reader struct {
	stage *stage
	rdd   rddInfo
}

// findReaders gives each output its readers. It returns the stages that read a
// shuffle of which the log has no map task.
func (t *tally) findReaders() (orphans []int64) {
	for _, id := range slices.Sorted(maps.Keys(t.stages)) {
		s, found := t.stages[id], 0
		for i := range s.inputs {
			in := &s.inputs[i]
			// Its maps were skipped, so this is a new reader of a shuffle that the same RDD wrote before.
			if earlier := t.written[in.output.source.id]; in.output.done.count == 0 && len(s.reads) > 0 && earlier != nil {
				in.output = earlier
			}
			in.output.readers = append(in.output.readers, reader{s, in.rdd})
			if in.output.done.count > 0 {
				found++
			}
		}
		if found < s.parents && s.got().bytes > s.offered().bytes {
			orphans = append(orphans, id)
		}
	}
	return orphans
}

// got is what the stage's tasks read.
func (s *stage) got() (total volume) {
	for _, r := range s.reads {
		total.add(r.volume)
	}
	return total
}

// offered is what its inputs hold.
func (s *stage) offered() (total volume) {
	for _, in := range s.inputs {
		total.add(in.output.written)
	}
	return total
}

// share is how much of its inputs the stage read by one measure, from 0 to 1.
func (s *stage) share(of measure) float64 {
	got, offered := s.got(), s.offered()
	return min(float64(*of(&got))/float64(max(*of(&offered), 1)), 1)
}

// bestReader is the stage that read the most of its input, and of those one with no other input.
// The rest took a few rows, or found their partitions in a cache.
func (o *output) bestReader() reader {
	var best reader
	bestShare := -1.0
	for _, r := range o.readers {
		share := r.stage.share(inRecords) + r.stage.share(inBytes)
		if share > bestShare || share == bestShare && r.stage.parents < best.stage.parents {
			best, bestShare = r, share
		}
	}
	return best
}

// fillInputs is for maps that logged one measure and left the other at zero. What
// the stage read beyond its other inputs is theirs, in proportion to the known measure.
func (s *stage) fillInputs(lacking, known measure) {
	got, offered := s.got(), s.offered()
	var empty []*output
	var weight float64
	for _, in := range s.inputs {
		if o := in.output; *lacking(&o.written) == 0 && *known(&o.written) > 0 {
			empty, weight = append(empty, o), weight+float64(*known(&o.written))
		}
	}
	total := float64(*lacking(&got))
	if *known(&got) > 0 {
		// The stage may have read only a part, or some parts twice.
		total *= float64(*known(&offered)) / float64(*known(&got))
	}
	rest := min(total-float64(*lacking(&offered)), maxSum)
	for _, o := range empty {
		if part := math.Round(rest * float64(*known(&o.written)) / weight); part > 0 {
			*lacking(&o.written), o.filled = int64(part), true
		}
	}
}
