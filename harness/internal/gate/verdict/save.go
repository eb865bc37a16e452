package verdict

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"
	"golang.org/x/perf/benchfmt"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
)

// pairingKey is the header that both files of an experiment share. It says
// that the nth sample of a benchmark in one was paired with the nth in the other.
const pairingKey = "gate-pairing"

// A pairing is the value of that header: what [Compare] needs to repeat the verdict.
type pairing struct {
	Run           string   `json:"run"` // a digest of the samples, which tells two runs apart
	Pairs         int      `json:"pairs"`
	Benchmarks    int      `json:"benchmarks"`
	Threshold     float64  `json:"threshold"`
	Accept        []string `json:"accept,omitempty"`
	TimeAndCounts bool     `json:"time_and_counts,omitempty"`
	LeftOut       int      `json:"left_out,omitempty"`
}

// Each finding is saved as JSON in a header of its own: findingKey and a number from 1.
const findingKey = "gate-finding-"

func (c *Comparison) pairs() (n int) {
	for _, test := range c.units {
		n = max(n, len(test.base), len(test.head))
	}
	return n
}

func (e *Experiment) header() (map[string]string, error) {
	p := pairing{Benchmarks: e.familySize, Threshold: e.Rule.Threshold, TimeAndCounts: e.Rule.TimeAndCounts, LeftOut: e.LeftOut}
	for _, a := range e.Rule.Accept {
		p.Accept = append(p.Accept, a.String())
	}
	digest := xxh3.New()
	for _, c := range e.comparisons {
		p.Pairs += c.pairs()
		for _, test := range c.units {
			fmt.Fprintln(digest, test.base, test.head)
		}
	}
	p.Run = fmt.Sprintf("%016x", digest.Sum64())
	records := map[string]any{pairingKey: p}
	for i, f := range e.findings {
		records[findingKey+strconv.Itoa(i+1)] = f
	}
	header := maps.Clone(e.Header)
	for key, record := range records {
		text, err := json.Marshal(record)
		if err != nil {
			return nil, err
		}
		header[key] = string(text)
	}
	return header, nil
}

// Write saves one side in Go's benchmark format.
func (e *Experiment) Write(w io.Writer, side Side) error {
	header, err := e.header()
	if err != nil {
		return err
	}
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(header)) {
		text = benchfile.AppendHeader(text, key, header[key])
	}
	for _, u := range slices.SortedFunc(maps.Values(e.units), func(a, b *benchfmt.UnitMetadata) int {
		return cmp.Or(cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.Key, b.Key))
	}) {
		text = benchfile.AppendUnit(text, u.OrigUnit, u.Key+"="+u.Value)
	}
	pkg := ""
	for _, c := range e.comparisons {
		if c.ID.Package != pkg {
			pkg = c.ID.Package
			text = benchfile.AppendHeader(text, "pkg", pkg)
		}
		text = c.appendSamples(text, side)
	}
	_, err = w.Write(text)
	return err
}

func (c *Comparison) appendSamples(text []byte, side Side) []byte {
	for i := range c.pairs() {
		var sample []benchfile.Measurement
		for _, test := range c.units {
			if values := [...][]float64{test.base, test.head}[side]; i < len(values) {
				sample = append(sample, benchfile.Measurement{Value: benchfile.Untidy(values[i], test.written), Unit: test.written})
			}
		}
		if sample != nil {
			text = benchfile.AppendResult(text, c.ID.Name, max(1, c.iters[side]), sample)
		}
	}
	return text
}

// fromOneExperiment tells whether the files are the two sides that [Experiment.Write] saved.
func fromOneExperiment(base, head *benchfile.File) bool {
	text := head.Benchmarks[0].Config[pairingKey]
	other := func(b *benchfile.Benchmark) bool { return b.Config[pairingKey] != text }
	return text != "" && !slices.ContainsFunc(base.Benchmarks, other) && !slices.ContainsFunc(head.Benchmarks, other)
}

// restore rebuilds the experiment that wrote two files, and reports on it. A threshold
// in override replaces the saved one, and its acceptances add to those saved.
func restore(base, head *benchfile.File, override Rule) (*Report, error) {
	config := head.Benchmarks[0].Config
	var p pairing
	var findings []Finding
	err := json.Unmarshal([]byte(config[pairingKey]), &p)
	for i := 1; err == nil && config[findingKey+strconv.Itoa(i)] != ""; i++ {
		findings = append(findings, Finding{})
		err = json.Unmarshal([]byte(config[findingKey+strconv.Itoa(i)]), &findings[i-1])
	}
	if err != nil || !(p.Threshold > 0) {
		return nil, fmt.Errorf("%s: the gate's header lines are damaged; run the gate again", head.Name)
	}
	rule := Rule{Threshold: cmp.Or(override.Threshold, p.Threshold), Accept: slices.Clone(override.Accept), TimeAndCounts: p.TimeAndCounts}
	for _, text := range p.Accept {
		a, err := ParseAcceptance(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", head.Name, pairingKey, err)
		}
		rule.Accept = append(rule.Accept, a)
	}
	e := NewExperiment(rule)
	e.Declare(head.Units)
	errDamaged := fmt.Errorf("%s and %s no longer hold the %d pairs that the gate saved; one was cut short or edited, so run the gate again",
		base.Name, head.Name, p.Pairs)
	if len(base.Benchmarks) != len(head.Benchmarks) {
		return nil, errDamaged
	}
	pairs := 0
	for i, h := range head.Benchmarks {
		b := base.Benchmarks[i]
		c := e.Comparison(IDOf(h))
		if IDOf(b) != c.ID || !c.restore(b, h) {
			return nil, errDamaged
		}
		pairs += c.pairs()
	}
	if pairs != p.Pairs {
		return nil, errDamaged
	}
	e.familySize = max(e.familySize, p.Benchmarks)
	e.findings, e.LeftOut = findings, p.LeftOut
	return e.Report(), nil
}

// restore adds whole series, and tells whether they paired up.
func (c *Comparison) restore(base, head *benchfile.Benchmark) bool {
	c.start(base, head)
	for _, test := range c.units {
		b, h := base.Find(test.name), head.Find(test.name)
		if b == nil || h == nil {
			continue
		}
		if len(b.Values) != len(h.Values) {
			return false
		}
		for i := range b.Values {
			test.add(b.Values[i], h.Values[i])
		}
	}
	return true
}
