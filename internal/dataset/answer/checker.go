package answer

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// ErrWrong matches every error that says how an output differs from its answer.
var ErrWrong = errors.New("wrong output")

// A Checker is an [engine.Output] that consumes every byte of a job's output.
// It keeps no state, so each executor may have its own.
type Checker struct {
	want        Answer
	op          shuffle.Op
	partitioner *shuffle.Partitioner
	key         source.Field
}

// NewChecker returns a checker for a job with this many reducers. key prints
// keys in messages.
func NewChecker(want Answer, op shuffle.Op, reducers int, key source.Field) *Checker {
	return &Checker{want, op, shuffle.Partitioning{Reducers: reducers}.Partitioner(), key}
}

// Open implements [engine.Output].
func (c *Checker) Open(task shuffle.ReduceTask) (engine.Attempt, error) {
	return &attempt{checker: c, first: task.First, last: task.Last}, nil
}

// Verify takes the summaries of the committed attempts, in the plan's order.
// It returns the number of rows, and an [ErrWrong] if the output was not right.
func (c *Checker) Verify(summaries [][]byte) (rows int64, err error) {
	var got Answer
	var previous summary
	for _, message := range summaries {
		s, err := decodeSummary(message)
		switch {
		case err != nil:
			return 0, err
		case s.problem != "":
			return 0, wrong("%s", s.problem)
		case s.Records.Count == 0:
			continue
		case got.Records.Count == 0:
		case c.op == shuffle.Sort && bytes.Compare(previous.lastKey, s.firstKey) > 0:
			return 0, wrong("between partitions %d and %d, %s", previous.lastPartition, s.firstPartition, c.misordered(previous.lastKey, s.firstKey))
		case s.Groups.Count > 0 && previous.lastPartition == s.firstPartition && bytes.Equal(previous.lastKey, s.firstKey):
			// A group runs on from one piece of a partition into the next.
			got.Groups.merge(Checksum{-1, -hashKey(s.firstKey)})
		}
		got.Add(s.Answer)
		previous = s
	}
	return got.Rows(), c.compare(got)
}

func (c *Checker) compare(got Answer) error {
	switch want := c.want; {
	case got.Records.Count < want.Records.Count:
		return wrong("%d of %d records are missing", want.Records.Count-got.Records.Count, want.Records.Count)
	case got.Records.Count > want.Records.Count:
		return wrong("%d records came out, %d too many", got.Records.Count, got.Records.Count-want.Records.Count)
	case got.Records != want.Records:
		return wrong("the count of %d records is right, but keys or values differ (digest %016x, want %016x)",
			got.Records.Count, got.Records.Digest, want.Records.Digest)
	case got.Groups != want.Groups:
		return wrong("groups are split: %d keys came out in %d runs", want.Groups.Count, got.Groups.Count)
	}
	return nil
}

func (c *Checker) misordered(first, second []byte) string {
	return fmt.Sprintf("keys are out of order: %s came before %s", describe(c.key, first), describe(c.key, second))
}

func wrong(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrWrong, fmt.Sprintf(format, args...))
}
