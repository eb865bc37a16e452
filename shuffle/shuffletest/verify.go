package shuffletest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

func verify(ctx context.Context, c Case, t jobRun, output []outputBatch) error {
	m, err := readModel(ctx, c.Inputs)
	if err != nil {
		return err
	}
	for _, p := range output {
		if err := verifyEncoding(p.batch); err != nil {
			return err
		}
	}
	partitioner := t.partitioning.Partitioner()
	err = cmp.Or(
		verifyRecords(m.output(c), engine.OutputLayout(c.Config.Op, c.layouts()...), output),
		verifyPartitions(partitioner, output),
		verifyOrder(c.Config.Op, output),
		verifyReceived(m, partitioner, c.Config.Combine, t.metrics.Received),
	)
	if err == nil && t.metrics.Files.Load() != t.files {
		err = fmt.Errorf("the Files counter says %d, but %d were made, spills aside", t.metrics.Files, t.files)
	}
	return err
}

func verifyEncoding(b shuffle.Batch) (err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("a batch of %d bytes ends within a record", len(b.Data))
		}
	}()
	n := 0
	for range b.All() {
		n++
	}
	if n != b.Len {
		return fmt.Errorf("a batch holds %d records, but its Len is %d", n, b.Len)
	}
	return nil
}

func verifyRecords(want map[string]*int, layout shuffle.Layout, output []outputBatch) error {
	describe := func(record []byte) string {
		keyAt, valueAt, end := layout.Span(record)
		return fmt.Sprintf("the record with key %.32q and value %.32q", record[keyAt:valueAt], record[valueAt:end])
	}
	var record []byte
	for _, p := range output {
		for key, value := range p.batch.All() {
			record = layout.Append(record[:0], key, value)
			switch left := want[string(record)]; {
			case left == nil:
				return fmt.Errorf("%s is not part of the answer", describe(record))
			case *left == 0:
				return fmt.Errorf("%s is repeated", describe(record))
			default:
				*left--
			}
		}
	}
	for record, left := range want {
		if *left > 0 {
			return fmt.Errorf("%s is missing", describe([]byte(record)))
		}
	}
	return nil
}

func verifyPartitions(partitioner *shuffle.Partitioner, output []outputBatch) error {
	for _, p := range output {
		for key := range p.batch.All() {
			if want := partitioner.Of(key); p.partition != want {
				return fmt.Errorf("key %.32q belongs to partition %d, not %d", key, want, p.partition)
			}
		}
	}
	return nil
}

func verifyOrder(op shuffle.Op, output []outputBatch) error {
	grouped := op == shuffle.Group || op == shuffle.Cogroup
	seen, first := map[string]bool{}, true
	var last []byte
	for _, p := range output {
		for key := range p.batch.All() {
			if op == shuffle.Sort && bytes.Compare(key, last) < 0 {
				return fmt.Errorf("key %.32q is out of order, after %.32q", key, last)
			}
			if grouped && (first || !bytes.Equal(key, last)) {
				if seen[string(key)] {
					return fmt.Errorf("the group of key %.32q is split", key)
				}
				seen[string(key)] = true
			}
			last, first = key, false
		}
	}
	return nil
}

func verifyReceived(m model, partitioner *shuffle.Partitioner, combined bool, received []int64) error {
	keys, records := make([]int64, len(received)), make([]int64, len(received))
	for key, sides := range m {
		p := partitioner.Of([]byte(key))
		keys[p]++
		for _, values := range sides {
			records[p] += int64(len(values))
		}
	}
	for p, n := range received {
		if combined && (n < keys[p] || n > records[p]) || !combined && n != records[p] {
			return fmt.Errorf("partition %d is said to have received %d records, and the input has %d for it, of %d keys", p, n, records[p], keys[p])
		}
	}
	return nil
}
