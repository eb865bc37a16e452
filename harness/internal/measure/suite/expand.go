package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/faults"
	"github.com/shufflebench/shufflebench/workloads"
)

// A draft is a case that has no name yet. What follows from its other settings
// is filled in last, so that it never joins the name.
type draft struct {
	harness.Case
	workload workloads.Workload
	// Unless the case was told, Overlap is to be the implementation's habit.
	toldOverlap, overlaps bool
}

// expand makes a case for each implementation at each point of the sweeps.
func (b block) expand(catalog harness.Catalog, layer Layer, room int) ([]draft, error) {
	points := []harness.Case{defaultCase(b.workload)}
	for _, s := range settings() {
		g, ok := layer[s.key]
		if !ok || !s.shapes(b.workload) {
			continue
		}
		var err error
		if points, err = sweep(points, s, g, room/len(b.impls)); err != nil {
			return nil, err
		}
	}
	_, told := layer[keyOverlap]
	var drafts []draft
	for _, c := range points {
		for _, name := range b.impls {
			impl, err := lookup(catalog, name)
			if err != nil {
				return nil, err
			}
			c.Group, c.Impl, c.Ignored = b.group, name, ignoredBy(name, b.workload, layer)
			drafts = append(drafts, draft{c, b.workload, told, impl.Overlaps})
		}
	}
	if len(drafts) > room {
		return nil, errTooMany
	}
	return drafts, nil
}

var errTooMany = fmt.Errorf("the sweeps make more than %d cases: shorten the lists", maxCases)

func sweep(points []harness.Case, s *setting, g given, room int) ([]harness.Case, error) {
	values, err := g.values(s)
	if err != nil {
		return nil, err
	}
	perCase := 1
	if s.form == repeated {
		perCase = len(values)
	}
	if len(points)*len(values)/perCase > room {
		return nil, errTooMany
	}
	var next []harness.Case
	for _, point := range points {
		for chunk := range slices.Chunk(values, perCase) {
			c := point
			for _, value := range chunk {
				if err := s.set(&c, value); err != nil {
					return nil, g.fail(value, err)
				}
			}
			next = append(next, c)
		}
	}
	return next, nil
}

// finish names and checks the cases, and drops repeats.
func finish(drafts []draft) ([]measure.Planned, error) {
	label(drafts)
	var planned []measure.Planned
	estimates := map[string]dataset.Estimate{}
	for _, d := range merge(drafts) {
		c := d.Case
		c.Memory = cmp.Or(c.Memory, int64(c.Cores)*shuffle.DefaultSlotMemory)
		c.Overlap = c.Overlap || !d.toldOverlap && d.overlaps
		if err := check(c, d.workload); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Workload, err)
		}
		entry, err := entryOf(c, d.workload)
		if err != nil {
			return nil, err
		}
		if _, ok := estimates[entry.Input]; !ok {
			if estimates[entry.Input], err = dataset.EstimateOf(d.workload, c.Input); err != nil {
				return nil, fmt.Errorf("%s: %w", c.Workload, err)
			}
		}
		if d.Memory == 0 && c.MemoryShare > 0 {
			c.Memory = max(int64(c.MemoryShare*float64(estimates[entry.Input].Bytes)), int64(c.Slots())*shuffle.MinSlotMemory)
		}
		for _, key := range c.Ignored {
			findSetting(key).clear(&c)
		}
		c.SparkSettings = c.Spark.Settings(c.Reducers, c.Codec)
		if entry, err = entryOf(c, d.workload); err != nil {
			return nil, err
		}
		planned = append(planned, measure.Planned{Case: c, Entry: entry, InputBytes: estimates[entry.Input].Bytes})
	}
	return planned, nil
}

// label puts into names the settings that differ within a group's workload.
func label(drafts []draft) {
	families := map[[2]string][]*draft{}
	for i, d := range drafts {
		key := [2]string{d.Group, d.Workload}
		families[key] = append(families[key], &drafts[i])
	}
	for _, family := range families {
		for _, s := range settings() {
			differs := func(d *draft) bool { return d.labelValue(s) != family[0].labelValue(s) }
			if !s.shapes(family[0].workload) || !slices.ContainsFunc(family, differs) {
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
	if s.unset(&d.Case) || s.key == keyOverlap && !d.toldOverlap {
		return "default"
	}
	return s.text(&d.Case)
}

func check(c harness.Case, w workloads.Workload) error {
	if c.Combine && w.Combiner.IsZero() {
		return fmt.Errorf("--combine on needs a combiner, and %v has none: drop the flag, or choose sum, count or wordcount", w.Op)
	}
	if spec, _ := faults.Parse(c.Faults); spec.OnNetwork() && c.Executors < 2 { // its setting has parsed it
		return errors.New("reset, stall and corrupt strike connections, and one executor has none: use --executors 2, or other --faults")
	}
	return measure.Config(c, w).Validate()
}

func entryOf(c harness.Case, w workloads.Workload) (entry measure.Entry, err error) {
	input, err := json.Marshal(c.Input)
	if err != nil {
		return entry, err
	}
	entry = measure.Entry{Name: c.Name(), Input: c.Workload + " " + string(input), Flags: flagsOf(c, w)}
	entry.Case, err = json.Marshal(c)
	return entry, err
}

// flagsOf spells out every setting, so that no default can change what they mean.
func flagsOf(c harness.Case, w workloads.Workload) []string {
	flags := []string{"--impl", c.Impl, "--workload", c.Workload}
	for _, s := range settings() {
		if !s.shapes(w) || s.unset(&c) || c.Ignores(s.key) {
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
