package harness

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
)

// A Case is one implementation on one input with one set of settings, and every default filled in.
type Case struct {
	// Group is the name that a suite gives to some of its cases, or empty.
	Group string `json:"group,omitempty"`
	// Labels are the settings that tell it from others of its group and workload.
	Labels []Label `json:"labels,omitempty"`
	Impl   string  `json:"impl"`
	// Cases with the same workload and input share one prepared copy.
	Workload string         `json:"workload"`
	Input    workloads.Spec `json:"input"`

	shuffle.Settings

	// Spark is set where the case stands in for a Spark shuffle. SparkSettings follow from it.
	Spark         SparkAPI       `json:"spark_api,omitempty"`
	SparkSettings []SparkSetting `json:"spark_settings,omitempty"`
	// Faults is the value of --faults, or empty.
	Faults string `json:"faults,omitempty"`
	// MemoryShare is the share of the input's size that Memory was set from, or 0.
	MemoryShare float64 `json:"memory_share,omitempty"`

	// Ignored has the keys of the settings that a peer or a hardware floor does not follow.
	// Their fields are zero. If the run swept one of them, the case was measured only once,
	// and Points has the labels of each case of the sweep that it is compared with.
	Ignored []string  `json:"ignored,omitempty"`
	Points  [][]Label `json:"points,omitempty"`
}

// Scaled is the case to run when --sample kept this share of the input. Write
// buffers shrink with the budget, or the smaller job would not fit where the
// whole one does.
func (c Case) Scaled(share float64) Case {
	const leastBuffer = 2 << 10
	if share > 0 && share < 1 && c.Memory > 0 {
		c.Memory = max(int64(float64(c.Memory)*share), int64(c.Slots())*shuffle.MinSlotMemory)
		c.BufferSize = max(int(float64(c.BufferSize)*share), min(c.BufferSize, leastBuffer))
	}
	return c
}

// Ignores reports whether the setting with this key has no effect on the case.
func (c Case) Ignores(key string) bool { return slices.Contains(c.Ignored, key) }

// A Label is a setting that is part of a case's name. Its key and value are written as for its flag.
type Label struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

func (l Label) String() string { return l.Key + "=" + l.Value }

// Name is the result's name, without "Benchmark". It always ends in the number
// of cores, so that an implementation's own "-8" is never taken for that.
func (c Case) Name() string {
	var name strings.Builder
	name.WriteString("Shuffle")
	add := func(key, value string) { fmt.Fprintf(&name, "/%s=%s", key, escape(value)) }
	if c.Group != "" {
		add("group", c.Group)
	}
	add("workload", c.Workload)
	for _, l := range c.Labels {
		add(l.Key, l.Value)
	}
	add("impl", c.Impl)
	return fmt.Sprintf("%s-%d", name.String(), c.Cores)
}

// String names the case in a message.
func (c Case) String() string {
	text := c.Impl + " on " + c.Workload
	for _, l := range c.Labels {
		text += " " + l.String()
	}
	if c.Group != "" {
		text += " (" + c.Group + ")"
	}
	return text
}

// escape writes the characters that would end a name or a part of one as URLs do.
func escape(value string) string {
	var escaped strings.Builder
	for _, r := range value {
		if unicode.IsGraphic(r) && !unicode.IsSpace(r) && !strings.ContainsRune("%/=,", r) {
			escaped.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}
