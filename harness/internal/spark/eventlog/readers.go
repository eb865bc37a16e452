package eventlog

import (
	"maps"
	"math"
	"slices"
)

// findReaders gives each output its readers. It returns the stages that read a
// shuffle of which the log has no map task.
func (b *builder) findReaders() (orphans []int64) {
	for _, id := range slices.Sorted(maps.Keys(b.stages)) {
		s, found := b.stages[id], 0
		for i := range s.inputs {
			in := &s.inputs[i]
			// Its maps were skipped, so this is a new reader of a shuffle that the same RDD wrote before.
			if earlier := b.written[in.output.source.ID]; in.output.done.count == 0 && len(s.reads) > 0 && earlier != nil {
				in.output = earlier
			}
			in.output.readers = append(in.output.readers, *in)
			if in.output.done.count > 0 {
				found++
			}
		}
		if found < s.parents && s.consumed()[inBytes] > s.available()[inBytes] {
			orphans = append(orphans, id)
		}
	}
	return orphans
}

// consumed is what the stage's tasks read.
func (s *stage) consumed() (total volume) {
	for _, r := range s.reads {
		total.add(r.volume)
	}
	return total
}

// available is what the stage's inputs hold.
func (s *stage) available() (total volume) {
	for _, in := range s.inputs {
		total.add(in.output.written)
	}
	return total
}

// share is how much of its inputs the stage read by one measure, from 0 to 1.
func (s *stage) share(of measure) float64 {
	return min(float64(s.consumed()[of])/float64(max(s.available()[of], 1)), 1)
}

// bestReader is the stage that read the most of its input, and of those one with no other input.
// The rest took a few rows, or found their partitions in a cache.
func (o *output) bestReader() input {
	var best input
	bestShare := -1.0
	for _, r := range o.readers {
		share := r.stage.share(inRecords) + r.stage.share(inBytes)
		if share > bestShare || share == bestShare && r.stage.parents < best.stage.parents {
			best, bestShare = r, share
		}
	}
	return best
}

// inferInputs estimates a count that some of the stage's inputs logged as zero. Whatever
// the stage read beyond its other inputs is divided among them, in proportion to the known count.
func (s *stage) inferInputs(lacking, known measure) {
	consumed, available := s.consumed(), s.available()
	var empty []*output
	var weight float64
	for _, in := range s.inputs {
		if o := in.output; o.written[lacking] == 0 && o.written[known] > 0 {
			empty, weight = append(empty, o), weight+float64(o.written[known])
		}
	}
	total := float64(consumed[lacking])
	if consumed[known] > 0 {
		// The stage may have read only a part, or some parts twice.
		total *= float64(available[known]) / float64(consumed[known])
	}
	rest := min(total-float64(available[lacking]), maxSum)
	for _, o := range empty {
		if part := math.Round(rest * float64(o.written[known]) / weight); part > 0 {
			o.written[lacking], o.inferred = int64(part), true
		}
	}
}
