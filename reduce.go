package shufflebench

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"reflect"

	"github.com/shufflebench/shufflebench/shuffle"
)

// ReduceByKey yields each key once, in no order, with the fold of its values. The
// fold must be associative and commutative, and several goroutines call it at once.
func ReduceByKey[K, V any](ctx context.Context, records iter.Seq2[K, V], fold func(a, b V) V, options ...Option) (reduced iter.Seq2[K, V], failure func() error) {
	return lazily(ctx, shuffle.Combine, options, typesOf[K, V](), func(j *job, yield func(K, V) bool) error {
		if fold == nil {
			return errors.New("ReduceByKey needs a fold function")
		}
		in := addInput[K, V](j)
		j.combiner = combinerOf(j, in.value, fold)
		in.read(records)
		return in.yieldAll(yield)
	})
}

// CountByKey yields each key once, in no order, with its number of records. The
// values may be of any type.
func CountByKey[K, V any](ctx context.Context, records iter.Seq2[K, V], options ...Option) (counts iter.Seq2[K, int64], failure func() error) {
	return count(ctx, options, typesOf[K, V](), func(add func(K, occurrences) bool) {
		records(func(key K, _ V) bool { return add(key, 1) })
	})
}

// Count is [CountByKey] for keys that have no values.
func Count[K any](ctx context.Context, keys iter.Seq[K], options ...Option) (counts iter.Seq2[K, int64], failure func() error) {
	return count(ctx, options, []reflect.Type{reflect.TypeFor[K]()}, func(add func(K, occurrences) bool) {
		keys(func(key K) bool { return add(key, 1) })
	})
}

// occurrences is a count. It has a type of its own so that a caller's codec for
// int64 does not apply to it.
type occurrences int64

func count[K any](ctx context.Context, options []Option, types []reflect.Type, ones iter.Seq2[K, occurrences]) (iter.Seq2[K, int64], func() error) {
	return lazily(ctx, shuffle.Combine, options, types, func(j *job, yield func(K, int64) bool) error {
		in := addInput[K, occurrences](j)
		j.combiner = shuffle.Combiner{Sum: true}
		in.read(ones)
		return in.yieldAll(func(key K, n occurrences) bool { return yield(key, int64(n)) })
	})
}

// combinerOf is not inlined for the same reason as pairFunc.
//
//go:noinline
func combinerOf[V any](j *job, value *field[V], fold func(a, b V) V) shuffle.Combiner {
	if value.form == number {
		if word, ok := any(fold).(func(a, b uint64) uint64); ok {
			return shuffle.Combiner{Word: word}
		}
		return shuffle.Combiner{Word: func(a, b uint64) uint64 { return bitsOf(fold(fromBits[V](a), fromBits[V](b))) }}
	}
	return shuffle.Combiner{Bytes: func(dst, a, b []byte) []byte {
		x, errX := value.decode(a)
		y, errY := value.decode(b)
		var data, scratch []byte
		err := cmp.Or(errX, errY)
		if err == nil {
			data, err = value.encode(new(fold(x, y)), &scratch)
		}
		if err != nil {
			// A combiner cannot return an error. Cancelling keeps this wrong value from being yielded.
			j.cancel(err)
			data = a
		}
		return append(dst, data...)
	}}
}
