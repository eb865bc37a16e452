package shuffletest

import (
	"cmp"
	"context"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
)

func verify(ctx context.Context, c Case, t jobRun, output []outputRecord) error {
	m, err := readModel(ctx, c.Inputs)
	if err != nil {
		return err
	}
	partitioner := t.partitioning.Partitioner()
	err = cmp.Or(
		verifyRecords(m.answer(c), output),
		verifyPartitions(partitioner, output),
		verifyOrder(c.Config.Op, output),
		verifyReceived(m, partitioner, c.Config.Combine, t.metrics.Received),
	)
	if err == nil && t.metrics.Files.Load() != t.files {
		err = fmt.Errorf("the Files counter says %d, but %d were made, spills aside", t.metrics.Files, t.files)
	}
	return err
}

func verifyRecords(want map[keyValue]int, output []outputRecord) error {
	for _, r := range output {
		switch left, ok := want[r.keyValue]; {
		case !ok:
			return fmt.Errorf("%v is not part of the answer", r.keyValue)
		case left == 0:
			return fmt.Errorf("%v is repeated", r.keyValue)
		}
		want[r.keyValue]--
	}
	for r, left := range want {
		if left > 0 {
			return fmt.Errorf("%v is missing", r)
		}
	}
	return nil
}

func verifyPartitions(partitioner *shuffle.Partitioner, output []outputRecord) error {
	for _, r := range output {
		if want := partitioner.Of([]byte(r.key)); r.partition != want {
			return fmt.Errorf("key %.32q belongs to partition %d, not %d", r.key, want, r.partition)
		}
	}
	return nil
}

func verifyOrder(op shuffle.Op, output []outputRecord) error {
	grouped := op == shuffle.Group || op == shuffle.Cogroup
	seen, last := map[string]bool{}, ""
	for _, r := range output {
		if op == shuffle.Sort && r.key < last {
			return fmt.Errorf("key %.32q is out of order, after %.32q", r.key, last)
		}
		if grouped && r.key != last && seen[r.key] {
			return fmt.Errorf("the group of key %.32q is split", r.key)
		}
		seen[r.key], last = true, r.key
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
