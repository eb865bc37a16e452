package engine

import (
	"context"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A checkedSink holds an implementation to the contract of [shuffle.Sink], and
// counts rows. Its first error is final, even if the implementation drops it.
type checkedSink struct {
	ctx         context.Context
	out         shuffle.Sink
	layout      shuffle.Layout
	first, last int // the partitions that may still come
	rows        int64
	err         error
}

func (s *checkedSink) Write(partition int, b shuffle.Batch) error {
	if s.err != nil {
		return s.err
	}
	if s.err = checkBatch(s.ctx, b, s.layout); s.err != nil || b.Len == 0 {
		return s.err
	}
	if partition < s.first || partition > s.last {
		s.err = fmt.Errorf("records of partition %d came where only %d to %d may", partition, s.first, s.last)
		return s.err
	}
	s.first, s.rows = partition, s.rows+int64(b.Len)
	s.err = s.out.Write(partition, b)
	return s.err
}
