package tuned

import (
	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// join is a hash join: it indexes the smaller input and probes it with the larger.
// If the smaller does not fit, as when one key is hot on both sides, it indexes one
// buffer of it at a time, and reads the larger again for each.
func (r *reducer) join(inputs [2]source, emit func(shuffle.Batch) error) error {
	probe := largerInput([2]int64{inputs[0].bytes, inputs[1].bytes})
	build := 1 - probe
	held := records.NewBuffer(r.mem, r.Job.Layouts[build], r.FrameSize())
	defer held.Reset()
	out := records.NewPacker(r.mem, shuffle.JoinLayout(r.Job.Layouts[0], r.Job.Layouts[1]), r.FrameSize(), emit)

	joinHeld := func() error {
		if held.Len() == 0 { // nothing can match, but the records still count as received
			return inputs[probe].read(func(part.Origin, shuffle.Batch) error { return nil })
		}
		defer held.Reset()
		lookup := held.Lookup()
		defer lookup.Close()
		return inputs[probe].read(func(_ part.Origin, b shuffle.Batch) error { return lookup.Join(b, probe == 0, out) })
	}
	err := inputs[build].read(func(from part.Origin, b shuffle.Batch) error {
		for b = held.Add(b, from.Lent); b.Len > 0; b = held.Add(b, from.Lent) {
			if err := joinHeld(); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = joinHeld()
	}
	return out.Finish(err)
}
