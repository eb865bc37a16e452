package engine

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"

	"github.com/shufflebench/shufflebench/shuffle"
)

func (w *worker) Sample(ctx context.Context, task SampleTask) (sample KeySample, err error) {
	defer recoverPanic(&err)
	split := w.checkedSplit(task.Map)
	if sampler, ok := split.split.(shuffle.KeySampler); ok {
		sample.Keys, sample.Records, err = sampler.Sample(ctx, task.Keys)
		for i, key := range sample.Keys {
			if len(key) > maxKeyLength {
				sample.Keys[i] = bytes.Clone(key[:maxKeyLength])
			}
		}
	} else {
		r := &reservoir{size: task.Keys, room: task.Bytes, random: rand.New(rand.NewPCG(1, uint64(task.Map))), threshold: 1}
		err = split.Read(ctx, r.add)
		sample = KeySample{Keys: r.keys, Records: r.seen}
	}
	sample.Keys = thinToFit(sample.Keys, task.Bytes)
	return sample, Permanent(err)
}

// A reservoir keeps a uniform sample of a stream's keys. It draws how many
// records to skip (Li's Algorithm L), so most are never looked at.
type reservoir struct {
	size      int
	room      int // in bytes
	random    *rand.Rand
	keys      [][]byte
	seen      int64
	next      int64   // the record to take
	threshold float64 // the chance that a record is taken
}

func (r *reservoir) add(b shuffle.Batch) error {
	data, at, width := b.Data, r.seen, b.Layout.Width()
	r.seen += int64(b.Len)
	for r.next < r.seen {
		if width > 0 {
			data, at = data[int(r.next-at)*width:], r.next
		}
		keyAt, valueAt, end := b.Layout.Span(data)
		if at == r.next {
			r.take(data[keyAt:min(valueAt, keyAt+maxKeyLength)])
		}
		data, at = data[end:], at+1
	}
	return nil
}

func (r *reservoir) take(key []byte) {
	r.next++
	if len(r.keys) < r.size {
		r.keys = append(r.keys, bytes.Clone(key))
		if r.room -= keyOverhead + len(key); r.room > 0 && len(r.keys) < r.size {
			return
		}
		r.size = len(r.keys)
	} else {
		i := r.random.IntN(r.size)
		r.keys[i] = append(r.keys[i][:0], key...)
	}
	r.threshold *= math.Exp(-r.random.ExpFloat64() / float64(r.size))
	r.next += int64(min(r.random.ExpFloat64()/-math.Log1p(-r.threshold), 1<<61))
}
