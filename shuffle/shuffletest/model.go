package shuffletest

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// A model is a job's input in a plain Go map: each key's values, by input.
type model map[string][][][]byte

func readModel(ctx context.Context, inputs []shuffle.Input) (model, error) {
	m := model{}
	for i, in := range inputs {
		for _, split := range in.Splits {
			err := split.Read(ctx, func(b shuffle.Batch) error {
				b.Data = append([]byte{}, b.Data...)
				for key, value := range b.All() {
					sides := m[string(key)]
					if sides == nil {
						sides = make([][][]byte, len(inputs))
						m[string(key)] = sides
					}
					sides[i] = append(sides[i], value)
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

// output counts each encoded record that the job must give.
func (m model) output(c Case) map[string]*int {
	layout := engine.OutputLayout(c.Config.Op, c.layouts()...)
	counts := make(map[string]*int, len(m))
	var record []byte
	for key, sides := range m {
		apply(c, sides, func(value []byte) {
			record = layout.Append(record[:0], []byte(key), value)
			if count := counts[string(record)]; count != nil {
				*count++
			} else {
				counts[string(record)] = new(1)
			}
		})
	}
	return counts
}

// apply gives the values that the operator makes of one key's.
func apply(c Case, sides [][][]byte, emit func(value []byte)) {
	var buf []byte
	switch c.Config.Op {
	case shuffle.Combine:
		folded := sides[0][0]
		for _, value := range sides[0][1:] {
			folded = c.Config.Combiner.Fold(nil, folded, value)
		}
		emit(folded)
	case shuffle.Join:
		for _, left := range sides[0] {
			for _, right := range sides[1] {
				buf = shuffle.AppendJoined(buf[:0], c.Inputs[0].Layout, left, right)
				emit(buf)
			}
		}
	case shuffle.Cogroup:
		for input, values := range sides {
			for _, value := range values {
				buf = append(append(buf[:0], byte(input)), value...)
				emit(buf)
			}
		}
	default:
		for _, value := range sides[0] {
			emit(value)
		}
	}
}
