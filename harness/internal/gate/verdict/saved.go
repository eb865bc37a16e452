package verdict

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/perf/benchfmt"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
)

// A Side is one of the two versions.
type Side int

// Base is the version to hold Head against.
const (
	Base Side = iota
	Head
)

func (s Side) String() string { return [...]string{"base", "head"}[s] }

// pairingKey is the header that both files of an experiment share. It says
// that the nth sample of a benchmark in one was paired with the nth in the other.
const pairingKey = "gate-pairing"

type pairing struct {
	Run           string    `json:"run"` // a digest of the samples, which tells two runs apart
	Pairs         int       `json:"pairs"`
	Benchmarks    int       `json:"benchmarks"`
	Threshold     float64   `json:"threshold"`
	Accept        []string  `json:"accept,omitempty"`
	TimeAndCounts bool      `json:"time_and_counts,omitempty"`
	LeftOut       int       `json:"left_out,omitempty"`
	Findings      []Finding `json:"-"`
}

// findingKey, with a number, is the header of one finding.
const findingKey = "gate-finding-"

func (t *Trial) pairs() (n int) {
	for _, k := range t.tracks {
		n = max(n, len(k.base), len(k.head))
	}
	return n
}

func (e *Experiment) header() (map[string]string, error) {
	p := pairing{Benchmarks: e.family, Threshold: e.Rule.Threshold, TimeAndCounts: e.Rule.TimeAndCounts, LeftOut: e.LeftOut}
	for _, a := range e.Rule.Accept {
		p.Accept = append(p.Accept, a.String())
	}
	digest := xxh3.New()
	for _, t := range e.trials {
		p.Pairs += t.pairs()
		for _, k := range t.tracks {
			fmt.Fprintln(digest, k.base, k.head)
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
	out := bufio.NewWriter(w)
	for _, key := range slices.Sorted(maps.Keys(header)) {
		fmt.Fprintf(out, "%s: %s\n", key, strings.Join(strings.Split(header[key], "\n"), " "))
	}
	for _, u := range slices.SortedFunc(maps.Values(e.units), func(a, b *benchfmt.UnitMetadata) int {
		return cmp.Or(cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.Key, b.Key))
	}) {
		fmt.Fprintf(out, "Unit %s %s=%s\n", u.OrigUnit, u.Key, u.Value)
	}
	pkg := ""
	for _, t := range e.trials {
		if t.ID.Package != pkg {
			pkg = t.ID.Package
			fmt.Fprintf(out, "pkg: %s\n", pkg)
		}
		t.write(out, side)
	}
	return out.Flush()
}

func (t *Trial) write(out io.Writer, side Side) {
	for i := range t.pairs() {
		var line []byte
		for _, k := range t.tracks {
			if values := [...][]float64{k.base, k.head}[side]; i < len(values) {
				_, factor := benchfile.Tidy(k.written)
				line = fmt.Appendf(line, "\t%s %s", plainNumber(values[i]/factor), k.written)
			}
		}
		if line != nil {
			fmt.Fprintf(out, "Benchmark%s\t%d%s\n", t.ID.Name, max(1, t.iters[side]), line)
		}
	}
}

// plainNumber rounds away the error of converting to a tidied unit and back.
func plainNumber(value float64) string {
	if value == math.Trunc(value) {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 15, 64)
}

// readPairing returns nil unless the files are the two sides of one experiment.
func readPairing(base, head *benchfile.File) (*pairing, error) {
	config := head.Benchmarks[0].Config
	text := config[pairingKey]
	other := func(b *benchfile.Benchmark) bool { return b.Config[pairingKey] != text }
	if text == "" || slices.ContainsFunc(base.Benchmarks, other) || slices.ContainsFunc(head.Benchmarks, other) {
		return nil, nil
	}
	var p pairing
	err := json.Unmarshal([]byte(text), &p)
	for i := 1; err == nil && config[findingKey+strconv.Itoa(i)] != ""; i++ {
		var f Finding
		err = json.Unmarshal([]byte(config[findingKey+strconv.Itoa(i)]), &f)
		p.Findings = append(p.Findings, f)
	}
	if err != nil || !(p.Threshold > 0) {
		return nil, fmt.Errorf("%s: the gate's header lines are damaged; run the gate again", head.Name)
	}
	return &p, nil
}

// restore rebuilds the experiment that wrote two files. A threshold in
// override replaces the saved one, and its acceptances add to those saved.
func (p *pairing) restore(base, head *benchfile.File, override Rule) (*Experiment, error) {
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
	torn := fmt.Errorf("%s and %s no longer hold the %d pairs that the gate saved; one was cut short or edited, so run the gate again",
		base.Name, head.Name, p.Pairs)
	if len(base.Benchmarks) != len(head.Benchmarks) {
		return nil, torn
	}
	pairs := 0
	for i, h := range head.Benchmarks {
		b := base.Benchmarks[i]
		t := e.Trial(IDOf(h))
		if IDOf(b) != t.ID || !t.restore(b, h) {
			return nil, torn
		}
		pairs += t.pairs()
	}
	if pairs != p.Pairs {
		return nil, torn
	}
	e.family = max(e.family, p.Benchmarks)
	e.findings, e.LeftOut = p.Findings, p.LeftOut
	return e, nil
}

// restore adds whole series, and tells whether they paired up.
func (t *Trial) restore(base, head *benchfile.Benchmark) bool {
	t.start(base, head)
	for _, k := range t.tracks {
		b, h := base.Find(k.name), head.Find(k.name)
		if b == nil || h == nil {
			continue
		}
		if len(b.Values) != len(h.Values) {
			return false
		}
		for i := range b.Values {
			k.add(b.Values[i], h.Values[i])
		}
	}
	return true
}
