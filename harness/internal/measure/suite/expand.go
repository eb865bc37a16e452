package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/faults"
	"github.com/shufflebench/shufflebench/workloads"
)

// A draft is a case that has no name yet. The settings that are derived from others
// are filled in after it is named, so that they never become part of the name.
type draft struct {
	harness.Case
	workload workloads.Workload
	// Unless overlap was given, it will be set to the implementation's default.
	overlapGiven bool
}

var errTooMany = fmt.Errorf("the sweeps make more than %d cases: shorten the lists", maxCases)

// expand makes a case for each implementation at each point of the sweeps, up to limit
// cases. The layer's values have been checked.
func (b block) expand(layer Layer, limit int) (drafts []*draft, err error) {
	points := []harness.Case{defaultCase(b.workload)}
	for _, s := range settings {
		if !layer.has(s.key) || !s.appliesTo(b.workload) {
			continue
		}
		values, perCase := layer[s.key].values(s), 1
		if s.form == repeated {
			perCase = len(values)
		}
		if len(points)*len(values)/perCase*len(b.impls) > limit {
			return nil, errTooMany
		}
		points = sweep(points, s, values, perCase)
	}
	for _, c := range points {
		for _, name := range b.impls {
			c.Group, c.Impl, c.Ignored = b.layer.group(), name, ignoredBy(name, b.workload, layer)
			drafts = append(drafts, &draft{c, b.workload, layer.has(keyOverlap)})
		}
	}
	if len(drafts) > limit {
		return nil, errTooMany
	}
	return drafts, nil
}

// sweep copies each point once for every perCase values.
func sweep(points []harness.Case, s *setting, values []string, perCase int) (next []harness.Case) {
	for _, point := range points {
		for chunk := range slices.Chunk(values, perCase) {
			c := point
			for _, value := range chunk {
				_ = s.set(&c, value) // given.check has parsed it
			}
			next = append(next, c)
		}
	}
	return next
}

// finish names and checks the cases, and drops repeats.
func finish(catalog harness.Catalog, drafts []*draft) ([]measure.Planned, error) {
	label(drafts)
	var planned []measure.Planned
	estimates := map[string]dataset.Estimate{}
	for _, d := range merge(drafts) {
		c := d.Case
		c.Memory = cmp.Or(c.Memory, int64(c.Cores)*shuffle.DefaultSlotMemory)
		if impl, err := catalog.Lookup(c.Impl); err == nil && !d.overlapGiven { // a peer is in no catalog
			c.Overlap = impl.Overlaps
		}
		if err := check(c, d.workload); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Workload, err)
		}
		spec, err := json.Marshal(c.Input)
		if err != nil {
			return nil, err
		}
		input := c.Workload + " " + string(spec)
		if _, ok := estimates[input]; !ok {
			if estimates[input], err = dataset.EstimateOf(d.workload, c.Input); err != nil {
				return nil, fmt.Errorf("%s: %w", c.Workload, err)
			}
		}
		if d.Memory == 0 && c.MemoryShare > 0 {
			c.Memory = max(int64(c.MemoryShare*float64(estimates[input].Bytes)), int64(c.Slots())*shuffle.MinSlotMemory)
		}
		for _, key := range c.Ignored {
			findSetting(key).clear(&c)
		}
		c.SparkSettings = c.Spark.Settings(c.Reducers, c.Codec)
		entry := measure.Entry{Name: c.Name(), Input: input, Flags: flagsOf(c, d.workload)}
		if entry.Case, err = json.Marshal(c); err != nil {
			return nil, err
		}
		planned = append(planned, measure.Planned{Case: c, Entry: entry, InputBytes: estimates[input].Bytes})
	}
	return planned, nil
}

// label gives each case a label for every setting that differs among the cases of its group and workload.
func label(drafts []*draft) {
	for _, family := range slicex.GroupBy(drafts, func(d *draft) [2]string { return [2]string{d.Group, d.Workload} }) {
		for _, s := range settings {
			differs := func(d *draft) bool { return d.labelValue(s) != family[0].labelValue(s) }
			if !s.appliesTo(family[0].workload) || !slices.ContainsFunc(family, differs) {
				continue
			}
			for _, d := range family {
				d.Labels = append(d.Labels, harness.Label{Key: s.key, Value: d.labelValue(s)})
			}
		}
	}
}

func (d *draft) labelValue(s *setting) string {
	if s.key == keyFaults {
		return cmp.Or(d.Faults, "none")
	}
	if s.unset(&d.Case) || s.key == keyOverlap && !d.overlapGiven {
		return "default"
	}
	return s.text(&d.Case)
}

func check(c harness.Case, w workloads.Workload) error {
	if c.Combine && w.Combiner.IsZero() {
		return fmt.Errorf("--combine on needs a combiner, and %v has none: drop the flag, or choose sum, count or wordcount", w.Op)
	}
	if spec, _ := faults.Parse(c.Faults); spec.OnNetwork() && c.Executors < 2 { // its setting has parsed it
		return errors.New("reset, stall and corrupt apply to connections, and one executor has none: use --executors 2, or other --faults")
	}
	return measure.Config(c, w).Validate()
}

// flagsOf spells out every setting, so that no default can change what they mean.
func flagsOf(c harness.Case, w workloads.Workload) []string {
	flags := []string{"--impl", c.Impl, "--workload", c.Workload}
	for _, s := range settings {
		if !s.appliesTo(w) || s.unset(&c) || c.Ignores(s.key) {
			continue
		}
		for _, value := range s.get(&c) {
			if s.form == toggle {
				flags = append(flags, "--"+s.key+"="+value)
			} else {
				flags = append(flags, "--"+s.key, value)
			}
		}
	}
	return flags
}
