// Package report presents results: at the end of bench run, and as the pages of bench report.
//
// [Print] writes one run as tables or as JSON. For the pages, [Load] reads result files,
// [Build] makes the [Files] (a README.md with SVG charts, and one self-contained index.html),
// and [Files.Write] puts them in a folder. The same sources always give the same bytes.
//
// The function sectionsOf lists the pages' sections. Each appears only if the data has it.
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
	for name := range files {
		files[name] += "\n" + signature(name) + "\n"
	}
	return files
}

func document(sources []Source) render.Document {
	doc := render.Document{Title: "Benchmark results", Colors: colorsOf(sources), ChartStyle: chart.Style}
	if len(doc.Colors) > 0 {
		doc.Title = "Which shuffle, when, and why"
	}
	groups := byMachine(sources)
	var machines []string
	for i, group := range groups {
		sections := slicex.Where(sectionsOf(group, doc.Colors), func(s render.Section) bool { return len(s.Blocks) > 0 })
		name := group[0].machine.String()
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

// sectionsOf lists one machine's sections. Those that have no data have no blocks.
func sectionsOf(sources []Source, colors map[string]string) []render.Section {
	historySection := render.Section{Name: "History", Title: "History", Blocks: history(sources, colors)}
	if sources[0].run == nil {
		return []render.Section{{Name: "Benchmarks", Title: "Benchmarks", Blocks: plainBenchmarks(sources)}, historySection}
	}
	s := newStudy(sources, colors)
	return []render.Section{
		{Name: "Findings", Title: "Findings", Blocks: s.findings()},
		{Name: "Designs", Title: "Every design on every workload", Blocks: s.matrix()},
		{Name: "Steps", Title: "What each step bought", Blocks: s.steps()},
		{Name: "Phases", Title: "Where the time goes", Blocks: s.phases()},
		{Name: "Resources", Title: "Files, memory and network", Blocks: s.resources()},
		{Name: "Sweeps", Title: "Sweeps", Blocks: s.sweeps()},
		{Name: "Skew", Title: "Reducer sizes under skew", Blocks: s.skew()},
		{Name: "Peers", Title: "Peers and the machine's limits", Blocks: s.peers()},
		{Name: "Claims", Title: "The claims, tested", Blocks: s.claims()},
		historySection,
		{Name: "Method", Title: "How this was measured", Blocks: s.method()},
	}
}

// A study is the newest results of one machine, sorted by where the report shows them.
type study struct {
	sources []Source // those that no later one replaces
	colors  map[string]string
	// The comparisons that test a claim, or that set one design against peers, are in neither list.
	unswept, swept []comparison
	unsweptRows    ranking.Section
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
			comp := comparison{withGroup(c.Workload, c.Group), rows}
			if taken[comp.name] {
				comp.name += " in " + source.name
			}
			taken[comp.name] = true
			own := slicex.Distinct(comp.ours(), implOf)
			switch at := slices.IndexFunc(s.judged[first:], func(j claim) bool { return j.Group == c.Group }); {
			case at >= 0:
				s.judged[first+at].comparisons = append(s.judged[first+at].comparisons, comp)
			case len(own) == 1 && len(comp.ours()) < len(rows): // one design against peers
			case len(c.Labels) > 0:
				s.swept = append(s.swept, comp)
			default:
				s.unswept = append(s.unswept, comp)
				s.unsweptRows = append(s.unsweptRows, rows...)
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
		for _, b := range s.benchmarks {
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
func (comp comparison) ours() ranking.Section {
	return slicex.Where(comp.rows, func(r ranking.Row) bool { return !peer.Is(r.Case.Impl) })
}

func (comp comparison) find(impl string) (ranking.Row, bool) {
	if i := slices.IndexFunc(comp.rows, func(r ranking.Row) bool { return r.Case.Impl == impl }); i >= 0 {
		return comp.rows[i], true
	}
	return ranking.Row{}, false
}

func (comp comparison) shape() string {
	data, job := comp.rows.Shape()
	return joined("; ", data, job)
}
