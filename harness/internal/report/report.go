// Package report turns result files into a README.md with SVG charts, and one
// self-contained index.html.
//
// [Load] reads the files, [Build] makes the report's [Files], and [Files.Write]
// puts them in a folder. The same sources always give the same bytes. A section
// appears only if the data has it, and ranks, ties, claims and peer ratios are
// those of packages summary and claims. [Published] is this project's own set.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/internal/report/claims"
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
		sections = where(sections, func(s render.Section) bool { return len(s.Blocks) > 0 })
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
	// Contests have no sweep. Those of claims and races are in neither list.
	contests, swept []field
	judged          []claim
	races           []summary.Race
}

// A field is the rivals on one workload of one run.
type field struct {
	name string
	rows summary.Section
}

type claim struct {
	summary.Finding
	fields []field
}

func newStudy(sources []Source, colors map[string]string) *study {
	s := &study{sources: newest(sources), colors: colors}
	taken := map[string]bool{}
	for _, source := range s.sources {
		s.races = append(s.races, summary.Ratios(source.run)...)
		first := len(s.judged)
		for _, finding := range claims.Judge(source.run) {
			s.judged = append(s.judged, claim{Finding: finding})
		}
		for _, rows := range summary.Sections(source.run.Results) {
			c := rows[0].Case
			f := field{c.Workload, rows}
			if c.Group != "" {
				f.name += " (" + c.Group + ")"
			}
			if taken[f.name] {
				f.name += " in " + source.name
			}
			taken[f.name] = true
			own := distinct(f.ours(), implOf)
			switch at := slices.IndexFunc(s.judged[first:], func(j claim) bool { return j.Group == c.Group }); {
			case at >= 0:
				s.judged[first+at].fields = append(s.judged[first+at].fields, f)
			case len(own) == 1 && len(f.ours()) < len(rows): // a race
			case len(c.Labels) > 0:
				s.swept = append(s.swept, f)
			default:
				s.contests = append(s.contests, f)
			}
		}
	}
	return s
}

// newest drops each source whose every case was measured again later. The rest
// stay whole, so that rivals always come from one run.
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

func implOf(r summary.Row) string { return r.Case.Impl }

func finished(r summary.Row) bool { return r.Status == harness.OK && r.Median(wall) > 0 }

// ours leaves out peers and limits.
func (f field) ours() summary.Section {
	return where(f.rows, func(r summary.Row) bool { return !peer.Is(r.Case.Impl) })
}

func (f field) find(impl string) (summary.Row, bool) {
	if i := slices.IndexFunc(f.rows, func(r summary.Row) bool { return r.Case.Impl == impl }); i >= 0 {
		return f.rows[i], true
	}
	return summary.Row{}, false
}

// podium lists the ranked rows that finished, fastest first.
func podium(rows summary.Section) summary.Section {
	return ascending(where(rows, func(r summary.Row) bool { return finished(r) && !peer.IsFloor(r.Case.Impl) }), wall)
}

func (f field) shape() string {
	data, job := f.rows.Shape()
	return joined("; ", strings.Join(data, ", "), strings.Join(job, ", "))
}
