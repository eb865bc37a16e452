// Package report presents results: at the end of bench run, and as the pages of bench report.
//
// [Print] writes one run as tables or as JSON. For the pages, [Load] reads result files,
// [Build] makes the [Files] (a README.md with SVG charts, and one self-contained index.html),
// and [Files.Write] puts them in a folder. The same sources always give the same bytes.
//
// Each section of the pages is a method of study, and appears only if the data has it.
// Packages ranking, claims and summary supply the ranks, outcomes and speed-ups, and they
// ask package stats whether a difference is real.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/internal/report/claims"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/summary"
)

// Build makes the report on at least one source.
func Build(sources []Source) Files {
	doc := document(sources)
	markdown, files := doc.Markdown()
	files["README.md"], files["index.html"] = markdown, doc.HTML()
	return signed(files)
}

func document(sources []Source) render.Document {
	doc := render.Document{Title: "Benchmark results", Colors: colorsOf(sources), ChartStyle: chart.Style}
	if len(doc.Colors) > 0 {
		doc.Title = "Which shuffle, when, and why"
	}
	groups := byMachine(sources)
	var machines []string
	for i, group := range groups {
		var sections []render.Section
		if group[0].run == nil {
			sections = append(plainSections(group), history(group, doc.Colors))
		} else {
			s := newStudy(group, doc.Colors)
			sections = []render.Section{
				s.findings(), s.matrix(), s.steps(), s.phases(), s.resources(), s.sweeps(), s.skew(), s.peers(), s.claims(),
				history(group, doc.Colors), s.method(),
			}
		}
		name := group[0].machine.String()
		sections = slicex.Where(sections, func(s render.Section) bool { return len(s.Blocks) > 0 })
		if len(groups) > 1 {
			name = fmt.Sprintf("machine %d (%s)", i+1, name)
			for j := range sections {
				sections[j].Name += fmt.Sprintf(" %d", i+1)
				sections[j].Title += fmt.Sprintf(" on machine %d", i+1)
			}
		}
		doc.Sections, machines = append(doc.Sections, sections...), append(machines, name)
	}
	doc.Subtitle = "Measured on " + strings.Join(machines, "; ") + "."
	if len(groups) > 1 {
		doc.Subtitle += " Figures from different machines are never compared."
	}
	return doc
}

// A study is the newest results of one machine, sorted by where the report shows them.
type study struct {
	sources []Source // those that no later one replaces
	colors  map[string]string
	// The comparisons that test a claim, or that set one design against peers, are in neither list.
	unswept, swept []comparison
	judged         []claim
	againstPeers   []summary.Comparison
}

// A comparison is the ranked results on one workload of one run.
type comparison struct {
	name string
	rows ranking.Section
}

type claim struct {
	claims.Finding
	comparisons []comparison
}

func newStudy(sources []Source, colors map[string]string) *study {
	s := &study{sources: newest(sources), colors: colors}
	taken := map[string]bool{}
	for _, source := range s.sources {
		s.againstPeers = append(s.againstPeers, summary.Ratios(source.run)...)
		first := len(s.judged)
		for _, finding := range claims.Judge(source.run) {
			s.judged = append(s.judged, claim{Finding: finding})
		}
		for _, rows := range ranking.Sections(source.run.Results) {
			c := rows[0].Case
			f := comparison{withGroup(c.Workload, c.Group), rows}
			if taken[f.name] {
				f.name += " in " + source.name
			}
			taken[f.name] = true
			own := slicex.Distinct(f.ours(), implOf)
			switch at := slices.IndexFunc(s.judged[first:], func(j claim) bool { return j.Group == c.Group }); {
			case at >= 0:
				s.judged[first+at].comparisons = append(s.judged[first+at].comparisons, f)
			case len(own) == 1 && len(f.ours()) < len(rows): // one design against peers
			case len(c.Labels) > 0:
				s.swept = append(s.swept, f)
			default:
				s.unswept = append(s.unswept, f)
			}
		}
	}
	return s
}

// newest drops each source whose every case was measured again later. The rest
// stay whole, so that results are only ever compared within one run.
func newest(sources []Source) (kept []Source) {
	seen := map[string]bool{}
	for _, s := range slices.Backward(sources) {
		fresh := false
		for _, b := range s.benchmarks() {
			fresh = fresh || !seen[b.id]
			seen[b.id] = true
		}
		if fresh {
			kept = append(kept, s)
		}
	}
	slices.Reverse(kept)
	return kept
}

func implOf(r ranking.Row) string { return r.Case.Impl }

func hasTooFewSamples(rows []ranking.Row) bool {
	return slices.ContainsFunc(rows, func(r ranking.Row) bool { return r.TooFewSamples })
}

// ours leaves out peers and hardware floors.
func (f comparison) ours() ranking.Section {
	return slicex.Where(f.rows, func(r ranking.Row) bool { return !peer.Is(r.Case.Impl) })
}

func (f comparison) find(impl string) (ranking.Row, bool) {
	if i := slices.IndexFunc(f.rows, func(r ranking.Row) bool { return r.Case.Impl == impl }); i >= 0 {
		return f.rows[i], true
	}
	return ranking.Row{}, false
}

func (f comparison) shape() string {
	data, job := f.rows.Shape()
	return joined("; ", data, job)
}
