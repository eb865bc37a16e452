package answer

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/big"
	"math/bits"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// aggregate keeps a state for each key of a bucket. update returns how many
// bytes the state grew by.
func aggregate[State any](ctx context.Context, s *solver, b bucket, update func(state *State, side int, value []byte) int) (map[string]*State, error) {
	states := map[string]*State{}
	var held int64
	var slab []State
	for side, input := range b.inputs {
		err := eachBatch(ctx, input, func(batch shuffle.Batch) error {
			for key, value := range batch.All() {
				state := states[string(key)]
				if state == nil {
					if len(slab) == 0 {
						slab = make([]State, 256)
					}
					state, slab = &slab[0], slab[1:]
					states[string(key)] = state
					held += int64(len(key) + entryCost)
				}
				held += int64(update(state, side, value))
			}
			if len(states) > 1 && s.full(b, held) {
				return errFull
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return states, nil
}

func (s *solver) distinct(ctx context.Context, b bucket) (Answer, error) {
	keys, err := aggregate(ctx, s, b, func(*struct{}, int, []byte) int { return 0 })
	var groups Checksum
	for key := range keys {
		groups.add(hashKey([]byte(key)))
	}
	return Answer{Groups: groups}, err
}

// An int128 cannot overflow where the shuffle's 64-bit sum would wrap.
type int128 struct {
	hi int64
	lo uint64
}

func (s *solver) sum(ctx context.Context, b bucket) (Answer, error) {
	sums, err := aggregate(ctx, s, b, func(sum *int128, _ int, value []byte) int {
		var carry uint64
		sum.lo, carry = bits.Add64(sum.lo, word(value), 0)
		sum.hi += int64(word(value))>>63 + int64(carry)
		return 0
	})
	var records Checksum
	var record []byte
	visit, keep := s.Visitor()
	defer keep()
	for key, sum := range sums {
		if sum.hi != int64(sum.lo)>>63 {
			return Answer{}, s.overflow(key, *sum)
		}
		record = binary.LittleEndian.AppendUint64(append(record[:0], key...), sum.lo)
		records.add(hashRecord(record, len(key)))
		visit(record[:len(key)], record[len(key):])
	}
	return Answer{Records: records}, err
}

func (s *solver) overflow(key string, sum int128) error {
	total := big.NewInt(sum.hi)
	total.Lsh(total, 64).Add(total, new(big.Int).SetUint64(sum.lo))
	advice := "use a larger unit"
	if s.Value.Decimals > 0 {
		advice = fmt.Sprintf("round the values with --decimals below %d", s.Value.Decimals)
	}
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(s.Value.Decimals)), nil)
	return fmt.Errorf("the sum for key %s is %s, which overflows 64 bits: %s",
		describe(s.Key, []byte(key)), new(big.Rat).SetFrac(total, scale).FloatString(s.Value.Decimals), advice)
}

// fold computes the answer with a workload's own combiner.
func (s *solver) fold(ctx context.Context, b bucket) (Answer, error) {
	var scratch []byte
	values, err := aggregate(ctx, s, b, func(state *[]byte, _ int, value []byte) int {
		before := cap(*state)
		if *state == nil {
			*state = append([]byte{}, value...)
		} else {
			scratch = s.Combiner.Fold(scratch[:0], *state, value)
			*state = append((*state)[:0], scratch...)
		}
		return cap(*state) - before
	})
	var records Checksum
	for key, value := range values {
		scratch = append(append(scratch[:0], key...), *value...)
		records.add(hashRecord(scratch, len(key)))
	}
	return Answer{Records: records}, err
}

// describe prints a key for a one-line message.
func describe(field source.Field, key []byte) string {
	const most = 80
	text := []rune(string(field.AppendJSON(nil, key)))
	if len(text) > most {
		return string(text[:most]) + "…"
	}
	return string(text)
}
