package shuffletest

import (
	"bytes"
	"context"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A keyValue is a record that can be compared.
type keyValue struct{ key, value string }

func (r keyValue) String() string {
	return fmt.Sprintf("the record with key %.32q and value %.32q", r.key, r.value)
}

// A model is a job's input in a plain Go map: each key's values, by input.
type model map[string][][][]byte

func readModel(ctx context.Context, inputs []shuffle.Input) (model, error) {
	m := model{}
	for i, in := range inputs {
		for _, split := range in.Splits {
			err := split.Read(ctx, func(b shuffle.Batch) error {
				for key, value := range b.All() {
					if m[string(key)] == nil {
						m[string(key)] = make([][][]byte, len(inputs))
					}
					sides := m[string(key)]
					sides[i] = append(sides[i], bytes.Clone(value))
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return m, nil
}

// answer counts each record that the job must give.
func (m model) answer(c Case) map[keyValue]int {
	counts := make(map[keyValue]int, len(m))
	for key, sides := range m {
		for _, value := range apply(c, sides) {
			counts[keyValue{key, string(value)}]++
		}
	}
	return counts
}

// apply returns the values that the operator makes of one key's.
func apply(c Case, sides [][][]byte) (values [][]byte) {
	switch c.Config.Op {
	case shuffle.Combine:
		folded := sides[0][0]
		for _, value := range sides[0][1:] {
			folded = c.Config.Combiner.Fold(nil, folded, value)
		}
		return [][]byte{folded}
	case shuffle.Join:
		for _, left := range sides[0] {
			for _, right := range sides[1] {
				values = append(values, shuffle.AppendJoined(nil, c.Inputs[0].Layout, left, right))
			}
		}
	case shuffle.Cogroup:
		for input, side := range sides {
			for _, value := range side {
				values = append(values, append([]byte{byte(input)}, value...))
			}
		}
	default:
		return sides[0]
	}
	return values
}
