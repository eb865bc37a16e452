package answer

import (
	"bytes"
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A join is refused if it gives more rows than maxJoinRows and also more than
// maxJoinGrowth times its input: that is nearly always the wrong key.
const (
	maxJoinRows   = 2e9
	maxJoinGrowth = 100
)

// refuseHugeJoin counts the output without making it.
func (s *solver) refuseHugeJoin(ctx context.Context, all bucket) error {
	var records, rows, most float64
	var worst string
	measure := func(ctx context.Context, b bucket) (Answer, error) {
		counts, err := aggregate(ctx, s, b, func(count *[2]float64, side int, _ []byte) int {
			count[side]++
			return 0
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		for key, count := range counts {
			pairs := count[0] * count[1]
			records, rows = records+count[0]+count[1], rows+pairs
			if pairs > most {
				most, worst = pairs, key
			}
		}
		return Answer{}, err
	}
	err := pass{solver: s, solve: measure, keysOnly: true}.run(ctx, all)
	if err == nil && rows > maxJoinRows && rows > maxJoinGrowth*records {
		return fmt.Errorf("the join would give %s rows, %s of them for key %s: choose another --key, or use --sample or cogroup",
			humanize.Commaf(rows), humanize.Commaf(most), describe(s.Key, []byte(worst)))
	}
	return err
}

// join holds the bucket's smaller input in a map, and streams the other past it.
// One key's rows may pass the budget, and are then held a part at a time.
func (s *solver) join(ctx context.Context, b bucket) (Answer, error) {
	side := 0
	if b.inputs[1].Bytes < b.inputs[0].Bytes {
		side = 1
	}
	var records Checksum
	var held int64
	values := map[string][][]byte{}
	visit, keep := s.Visitor()
	probe := func() error {
		defer clear(values)
		held = 0
		return s.probe(ctx, b, 1-side, values, &records, visit)
	}
	err := eachBatch(ctx, b.inputs[side], func(batch shuffle.Batch) error {
		batch.Data = bytes.Clone(batch.Data)
		for key, value := range batch.All() {
			values[string(key)] = append(values[string(key)], value)
		}
		switch held += int64(len(batch.Data) + batch.Len*entryCost); {
		case held <= s.Memory:
			return nil
		case len(values) > 1 && s.full(b, held):
			return errFull
		default:
			return probe()
		}
	})
	if err == nil {
		err = probe()
	}
	if err == nil {
		keep()
	}
	return Answer{Records: records}, err
}

func (s *solver) probe(ctx context.Context, b bucket, side int, others map[string][][]byte, records *Checksum, visit func(key, value []byte)) error {
	if len(others) == 0 {
		return nil
	}
	var record []byte
	var work int
	return eachBatch(ctx, b.inputs[side], func(batch shuffle.Batch) error {
		for key, value := range batch.All() {
			for _, other := range others[string(key)] {
				var pair [2][]byte
				pair[side], pair[1-side] = value, other
				record = shuffle.AppendJoined(append(record[:0], key...), b.inputs[0].Layout, pair[0], pair[1])
				records.add(hashRecord(record, len(key)))
				visit(key, record[len(key):])
				if work += len(record) + 1; work > 1<<20 {
					if work = 0; ctx.Err() != nil {
						return ctx.Err()
					}
				}
			}
		}
		return nil
	})
}
