package engine

import (
	"cmp"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A jobSpec is a job as its caller gave it, and as the implementation will see
// it. The driver and each worker derive the same one.
type jobSpec struct {
	impl    shuffle.Implementation
	cfg     Config
	layouts []shuffle.Layout // of the inputs as given
	sources []source         // by map
	// tagged says that the inputs are merged into one, with the input's number as the
	// first byte of each value. That turns a Cogroup or a Join into a Group.
	tagged bool
	job    shuffle.Job
}

type source struct {
	input int
	split shuffle.Split
}

func newJobSpec(impl shuffle.Implementation, cfg Config, inputs []shuffle.Input) (*jobSpec, error) {
	cfg.Settings, cfg.Maps = cfg.WithDefaults(), 0
	for _, in := range inputs {
		cfg.Maps += len(in.Splits)
	}
	if cfg.Ordered {
		cfg.MemoryPolicy = memory.Static
	}
	if err := cmp.Or(cfg.Validate(), cfg.validateInputs(inputs)); err != nil {
		return nil, err
	}
	if impl.Start == nil {
		return nil, fmt.Errorf("implementation %q has no Start function", impl.Name)
	}
	p := &jobSpec{impl: impl, cfg: cfg, tagged: cfg.Op == shuffle.Cogroup || cfg.Op == shuffle.Join && !impl.Joins}
	for i, in := range inputs {
		p.layouts = append(p.layouts, in.Layout)
		for _, split := range in.Splits {
			p.sources = append(p.sources, source{i, split})
		}
	}
	p.job = shuffle.Job{
		Settings:     cfg.Settings,
		Op:           cfg.Op,
		Layouts:      withCommonKey(p.layouts),
		Partitioning: shuffle.Partitioning{Reducers: cfg.Reducers},
		Bytes:        totalBytes(inputs),
		Ordered:      cfg.Ordered,
	}
	if cfg.Op == shuffle.Combine {
		p.job.Combiner = cfg.Combiner
	}
	if p.tagged {
		p.job.Op, p.job.Layouts = shuffle.Group, []shuffle.Layout{taggedLayout(p.layouts)}
	}
	return p, nil
}

// totalBytes is unknown if the size of any input with splits is.
func totalBytes(inputs []shuffle.Input) (total int64) {
	for _, in := range inputs {
		if in.Bytes <= 0 && len(in.Splits) > 0 {
			return 0
		}
		total += max(in.Bytes, 0)
	}
	return total
}

// inputOf indexes the job's layouts.
func (p *jobSpec) inputOf(mapID int) int {
	if p.tagged {
		return 0
	}
	return p.sources[mapID].input
}

// shape describes the job, for the driver and its workers to check that they have the same one.
func (p *jobSpec) shape() string {
	return fmt.Sprintf("%s %v of %v, %d maps by %d reducers on %d executors",
		p.impl.Name, p.cfg.Op, p.layouts, p.job.Maps, p.cfg.Reducers, p.cfg.Executors)
}

// OutputLayout is the layout of what an operator makes of inputs with these
// layouts. Where they disagree on a width, it is Variable.
func OutputLayout(op shuffle.Op, inputs ...shuffle.Layout) shuffle.Layout {
	switch op {
	case shuffle.Join:
		sides := withCommonKey(inputs)
		return shuffle.JoinLayout(sides[0], sides[1])
	case shuffle.Cogroup:
		return taggedLayout(inputs)
	default:
		return inputs[0]
	}
}

func commonLayout(layouts []shuffle.Layout) shuffle.Layout {
	common := layouts[0]
	for _, l := range layouts {
		if l.Key != common.Key {
			common.Key = shuffle.Variable
		}
		if l.Value != common.Value {
			common.Value = shuffle.Variable
		}
	}
	return common
}

func withCommonKey(layouts []shuffle.Layout) []shuffle.Layout {
	key, result := commonLayout(layouts).Key, make([]shuffle.Layout, len(layouts))
	for i, l := range layouts {
		result[i] = shuffle.Layout{Key: key, Value: l.Value}
	}
	return result
}

func taggedLayout(layouts []shuffle.Layout) shuffle.Layout {
	l := commonLayout(layouts)
	if l.Value != shuffle.Variable {
		l.Value++
	}
	return l
}
