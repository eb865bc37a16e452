package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/internal/keys"
	"github.com/shufflebench/shufflebench/shuffle"
)

const (
	keysPerReducer = 32
	// An implementation may cut partitions finer, so the sample also grows with the input.
	inputPerKey = 16 << 10
	// Sorting more than maxKeys would show in the job's time. Only a job with very many reducers draws more.
	maxKeys      = 1 << 17
	maxKeyLength = 1 << 10
	keyOverhead  = 24 // a slice header
)

// sampleSize is how many keys to draw, and the most bytes that they may take.
// Every executor keeps them all.
func (p *jobSpec) sampleSize() (count, size int) {
	input := cmp.Or(p.job.Bytes, 2*p.job.Memory)
	count = min(max(keysPerReducer*p.cfg.Reducers, int(input/inputPerKey)), max(maxKeys, 4*p.cfg.Reducers))
	size = int(min(p.cfg.memoryOf(p.cfg.Executors-1)/16, 64<<20))
	return min(count, size/keyOverhead), size
}

// sample asks every split for the same number of keys, and then asks again of
// those that hold much more than their share of the records.
func (d *driver) sample() ([][]byte, error) {
	count, size := d.sampleSize()
	samples := make([]KeySample, d.job.Maps)
	even := 1 / float64(len(samples))
	draw := func(shareOf func(mapID int) float64) error {
		s, shares := newScheduler(d.cfg), make([]float64, len(samples))
		for i := range shares {
			if shares[i] = shareOf(i); shares[i] > 0 {
				s.add(queuedTask{task: i, executor: d.cfg.executorFor(i, shuffle.AnyExecutor)})
			}
		}
		return s.run(d.ctx, d.fail, func(t queuedTask) (err error) {
			share := shares[t.task]
			task := SampleTask{Map: t.task, Keys: int(share*float64(count)) + 1, Bytes: int(share * float64(size))}
			if samples[t.task], err = d.workers[t.executor].Sample(d.ctx, task); err != nil {
				return fmt.Errorf("sampling map %d: %w", t.task, err)
			}
			return nil
		})
	}
	if err := draw(func(int) float64 { return even }); err != nil {
		return nil, err
	}
	var records float64
	for _, s := range samples {
		records += float64(s.Records)
	}
	err := draw(func(i int) float64 {
		if share := float64(samples[i].Records) / records; share > 3*even {
			return share
		}
		return 0
	})
	return thinToFit(quantiles(samples, count), size), err
}

// quantiles returns at most count sorted keys that each stand for equally many records.
func quantiles(samples []KeySample, count int) [][]byte {
	type drawn struct {
		word       uint64
		split, key int32
	}
	keyOf := func(d drawn) []byte { return samples[d.split].Keys[d.key] }
	var all []drawn
	var total float64
	weights := make([]float64, len(samples))
	for i, s := range samples {
		for k, key := range s.Keys {
			all = append(all, drawn{keys.Word(key), int32(i), int32(k)})
		}
		if len(s.Keys) > 0 {
			records := float64(max(s.Records, int64(len(s.Keys))))
			weights[i], total = records/float64(len(s.Keys)), total+records
		}
	}
	slices.SortFunc(all, func(a, b drawn) int {
		if a.word != b.word {
			return cmp.Compare(a.word, b.word)
		}
		return bytes.Compare(keyOf(a), keyOf(b))
	})

	count = min(count, len(all))
	result := make([][]byte, 0, count)
	step, passed := total/float64(count), 0.0
	for _, d := range all {
		passed += weights[d.split]
		for len(result) < count && (float64(len(result))+0.5)*step <= passed {
			result = append(result, keyOf(d))
		}
	}
	return result
}

// thinToFit drops every other key until they fit in size bytes, or one is left.
func thinToFit(sample [][]byte, size int) [][]byte {
	for len(sample) > 1 && sizeOfKeys(sample) > size {
		half := make([][]byte, len(sample)/2)
		for i := range half {
			half[i] = sample[2*i+1]
		}
		sample = half
	}
	return sample
}

func sizeOfKeys(sample [][]byte) (size int) {
	for _, key := range sample {
		size += keyOverhead + len(key)
	}
	return size
}
