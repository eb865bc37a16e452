package shufflebench

import (
	"cmp"
	"context"
	"iter"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// A Pair holds something from each of two inputs.
type Pair[L, R any] struct {
	Left  L
	Right R
}

// Join yields a pair for each left and right record with equal keys, in no order.
// It reads all of left, and then all of right.
func Join[K, L, R any](ctx context.Context, left iter.Seq2[K, L], right iter.Seq2[K, R], options ...Option) (joined iter.Seq2[K, Pair[L, R]], failure func() error) {
	return lazily(ctx, options, typesOfBoth[K, L, R](), func(j *job, yield func(K, Pair[L, R]) bool) error {
		j.cfg = engine.Config{Op: shuffle.Join}
		l, r, err := readBoth(j, left, right)
		if err != nil {
			return err
		}
		leftLayout := l.writer.filling.Layout
		return j.drain(func(b shuffle.Batch) error {
			for k, v := range b.All() {
				leftData, rightData := shuffle.SplitJoined(leftLayout, v)
				key, keyErr := l.key.decode(k)
				leftValue, leftErr := l.value.decode(leftData)
				rightValue, rightErr := r.value.decode(rightData)
				if keyErr != nil || leftErr != nil || rightErr != nil {
					return cmp.Or(keyErr, leftErr, rightErr)
				}
				if !yield(key, Pair[L, R]{leftValue, rightValue}) {
					return errBreak
				}
			}
			return nil
		})
	})
}

func readBoth[K, L, R any](j *job, left iter.Seq2[K, L], right iter.Seq2[K, R]) (schema[K, L], schema[K, R], error) {
	l, leftErr := addInput[K, L](j)
	r, rightErr := addInput[K, R](j)
	err := cmp.Or(leftErr, rightErr)
	if err == nil {
		l.read(left)
		r.read(right)
	}
	return l, r, err
}
