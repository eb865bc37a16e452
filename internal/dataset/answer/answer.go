// Package answer knows what a shuffle must give, and checks that it did.
//
// [Compute] works out an [Answer] from the input with plain Go maps; of the
// shuffle's code it uses only the record encoding. A [Checker] then takes a
// job's output as it is made, and [Checker.Verify] says what differed.
package answer

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// An Answer is a digest of the right output.
type Answer struct {
	// Records covers every output record, key and value together.
	Records Checksum `json:"records"`
	// Groups covers the distinct keys of a Group or Cogroup.
	Groups Checksum `json:"groups,omitzero"`
}

// Rows is the number of output rows, in which a group is one row.
func (a Answer) Rows() int64 { return cmp.Or(a.Groups.Count, a.Records.Count) }

// Add merges in the answer for other records, which share no key with those before.
func (a *Answer) Add(other Answer) {
	a.Records.merge(other.Records)
	a.Groups.merge(other.Groups)
}

// A Request says what to compute the answer of.
type Request struct {
	Op       shuffle.Op
	Combiner shuffle.Combiner
	// Inputs are read several times. Their Bytes must be set.
	Inputs []shuffle.Input
	// Dir takes temporary files, about as large as the input.
	Dir string
	// Key and Value print a record in a message.
	Key, Value source.Field
	// Memory is about how much each core's map may hold; 0 is 64 MiB.
	Memory int64
	// Visitor, if set, lets the caller see the rows of a sum or a join. It is called
	// concurrently, once for each bucket of keys. visit gets the bucket's rows, and keep is
	// called after them, unless the bucket proved too large and its rows will come again.
	Visitor func() (visit func(key, value []byte), keep func())
}

// Compute works out the answer in bounded memory.
func Compute(ctx context.Context, request Request) (Answer, error) {
	request.Memory = cmp.Or(request.Memory, 64<<20)
	if request.Visitor == nil {
		request.Visitor = func() (func(_, _ []byte), func()) { return func(_, _ []byte) {}, func() {} }
	}
	s := &solver{Request: request}
	all := bucket{inputs: request.Inputs}
	var err error
	switch request.Op {
	case shuffle.Repartition, shuffle.Sort:
		err = s.digestInput(ctx)
	case shuffle.Group, shuffle.Cogroup:
		if err = s.digestInput(ctx); err == nil {
			err = pass{solver: s, solve: s.distinct, keysOnly: true}.run(ctx, all)
		}
	case shuffle.Combine:
		if request.Combiner.Sum {
			err = pass{solver: s, solve: s.sum}.run(ctx, all)
		} else {
			err = pass{solver: s, solve: s.fold}.run(ctx, all)
		}
	case shuffle.Join:
		if err = s.refuseHugeJoin(ctx, all); err == nil {
			err = pass{solver: s, solve: s.join}.run(ctx, all)
		}
	default:
		err = fmt.Errorf("there is no op %d", request.Op)
	}
	return s.answer, err
}

type solver struct {
	Request

	mu     sync.Mutex
	answer Answer
}

func (s *solver) report(part Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer.Add(part)
}

// digestInput computes the checksum of the records, for the ops that output every input record.
func (s *solver) digestInput(ctx context.Context) error {
	group, ctx := workers(ctx)
	for side, input := range s.Inputs {
		for _, split := range input.Splits {
			group.Go(func() error {
				var tagged []byte
				return split.Read(ctx, func(b shuffle.Batch) error {
					var t Checksum
					if s.Op == shuffle.Cogroup {
						for key, value := range b.All() {
							tagged = append(append(append(tagged[:0], key...), byte(side)), value...)
							t.add(hashRecord(tagged, len(key)))
						}
					} else {
						t.addBatch(b)
					}
					s.report(Answer{Records: t})
					return nil
				})
			})
		}
	}
	return group.Wait()
}

// Workers is how many splits Compute reads at once.
func Workers() int { return min(runtime.GOMAXPROCS(0), 16) }

func workers(ctx context.Context) (*errgroup.Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Workers())
	return group, ctx
}

func totalBytes(inputs []shuffle.Input) (total int64) {
	for _, input := range inputs {
		total += input.Bytes
	}
	return total
}
