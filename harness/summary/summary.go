// Package summary presents a run: as tables for a terminal or for Markdown
// ([Print]), or as JSON ([JSON]). Both rest on [Sections], which ranks the
// results of each workload.
package summary

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
)

// A Finding is a statement that a group of cases was measured to test.
type Finding struct {
	Group     string `json:"group"`
	Statement string `json:"statement"`
	// Outcome is one of the constants below, and Reason gives the figures behind it.
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	// Units are those that the group's tables should show.
	Units []harness.Unit `json:"-"`
}

// An Outcome is what became of a statement.
type Outcome string

// The outcomes.
const (
	Held        Outcome = "held"
	DidNotHold  Outcome = "did not hold"
	NotMeasured Outcome = "not measured"
)

func (o Outcome) tone() render.Tone {
	if o == Held {
		return render.Good
	}
	return render.Warn
}

// Print writes a table for each section, then the overall standings or the
// findings, what went wrong, and how to read it all.
func Print(p *render.Printer, run *harness.Run, findings []Finding) {
	sections := Sections(run.Results)
	for _, group := range GroupBy(sections, func(s Section) string { return s[0].Case.Group }) {
		name := group[0][0].Case.Group
		i := slices.IndexFunc(findings, func(f Finding) bool { return f.Group == name })
		if i < 0 {
			printSections(p, name, group, explaining)
			continue
		}
		f := findings[i]
		p.Heading(name + ": " + f.Statement)
		p.Paragraph(f.Outcome.tone(), fmt.Sprintf("%s: %s.", strings.ToUpper(string(f.Outcome[:1]))+string(f.Outcome[1:]), f.Reason))
		printSections(p, "", group, f.Units)
	}
	printStandings(p, standings(sections), len(sections))
	printRatios(p, Ratios(run))
	printOutcomes(p, findings)
	var problems []string
	for _, r := range run.Results {
		// A finding has already said what ran out of memory.
		if r.Status != harness.OK && r.Status != harness.Unsupported && r.Detail != "" && (r.Status != harness.OutOfMemory || len(findings) == 0) {
			problems = append(problems, r.Problem())
		}
	}
	p.List(problems...)
	printMethod(p, run)
}

func printSections(p *render.Printer, group string, sections []Section, units []harness.Unit) {
	for _, s := range sections {
		title := s[0].Case.Workload + inputNames(s[0].Case)
		if group != "" {
			title += " (" + group + ")"
		}
		data, job := s.Shape()
		if len(data) > 0 {
			title += ": " + strings.Join(data, ", ")
		}
		p.Heading(title)
		p.Paragraph(render.Faint, strings.Join(job, ", "))
		p.Table(s.Table(units))
		printShares(p, s)
		p.Table(s.SparkTable())
	}
}

// inputNames is empty unless a section's cases share one input file, or two.
func inputNames(c harness.Case) string {
	var names []string
	for _, path := range c.Input.Inputs {
		names = append(names, filepath.Base(path))
	}
	if len(names) == 0 || len(names) > 2 || slices.ContainsFunc(c.Labels, func(l harness.Label) bool { return l.Key == "input" }) {
		return ""
	}
	return " of " + strings.Join(names, " and ")
}

func printStandings(p *render.Printer, all []standing, sections int) {
	if all == nil {
		return
	}
	slices.SortStableFunc(all, func(a, b standing) int {
		return cmp.Or(cmp.Compare(b.finished, a.finished), cmp.Compare(a.ratio, b.ratio))
	})
	t := render.Table{Columns: []render.Column{
		{Title: "impl"}, {Title: "vs best", Right: true}, {Title: "best or tied", Right: true}, {Title: "finished", Right: true},
	}}
	for _, s := range all {
		ratio := ""
		if s.ratio > 0 {
			ratio = render.Ratio(s.ratio)
		}
		t.Rows = append(t.Rows, render.Cells(s.impl, ratio, fmt.Sprint(s.onTop), fmt.Sprint(s.finished)))
	}
	p.Heading(fmt.Sprintf("Overall: the geometric mean of %d workloads", sections))
	p.Table(t)
}

func printOutcomes(p *render.Printer, findings []Finding) {
	if len(findings) < 2 {
		return
	}
	t := render.Table{Columns: []render.Column{{Title: "claim"}, {Title: "outcome"}, {Title: "statement"}}}
	for _, f := range findings {
		t.Rows = append(t.Rows, []render.Cell{{Text: f.Group}, {Text: string(f.Outcome), Tone: f.Outcome.tone()}, {Text: f.Statement}})
	}
	p.Heading("Outcomes")
	p.Table(t)
}

func printMethod(p *render.Printer, run *harness.Run) {
	if run.Interrupted {
		p.Paragraph(render.Warn, "The run was cut short, so cases have fewer samples than planned.")
	}
	printCluster(p, run.Cluster)
	m := run.Machine
	if m.ScratchInMemory() && run.Cluster == nil {
		p.Paragraph(render.Warn, fmt.Sprintf("Scratch files were in memory (%s), so files and spills cost less than on a disk; see --dir.", m.FileSystem))
	}
	method := "One sample a case, with its output checked."
	if count := fmt.Sprint(run.Count); run.Count > 1 {
		if run.Interrupted {
			count = "up to " + count
		}
		method = "Medians of " + count + " samples, each with its output checked. Spread is half the interquartile range."
	}
	commit, dirty := strings.CutSuffix(run.Build.Commit, "-dirty")
	if commit = fmt.Sprintf("%.12s", commit); dirty {
		commit += " with changes"
	}
	p.Paragraph(render.Faint, fmt.Sprintf("%s A tie is within the noise of the best. %s, %s, %s/%s, %s, %s, commit %s.",
		method, m.CPU, Counted(int64(m.Cores), "core"), m.OS, m.Arch, m.FileSystem, run.Build.Go, commit))
}

// JSON is the value that --format json prints.
func JSON(run *harness.Run, findings []Finding) any {
	type result struct {
		Name string `json:"name"`
		harness.Case
		Status       harness.Status    `json:"status"`
		Detail       string            `json:"detail,omitempty"`
		InputDigest  string            `json:"input_digest,omitempty"`
		InputRecords int64             `json:"input_records"`
		InputBytes   int64             `json:"input_bytes"`
		Ratio        float64           `json:"ratio,omitempty"`
		Best         bool              `json:"best"`
		Tie          bool              `json:"tie"`
		Spread       float64           `json:"spread"`
		Median       harness.Metrics   `json:"median"`
		Samples      []harness.Metrics `json:"samples"`
		Shares       []harness.Share   `json:"shares,omitempty"`
		Restarts     int               `json:"restarts,omitempty"`
		Settings     map[string]string `json:"settings,omitempty"`
	}
	var results []result
	for _, r := range slices.Concat(Sections(run.Results)...) {
		median := harness.Metrics{}
		for _, row := range unit.All {
			u := harness.Unit(row.Name)
			if len(r.Values(u)) > 0 {
				median[u] = r.Median(u)
			}
		}
		results = append(results, result{
			r.Case.Name(), r.Case, r.Status, r.Detail, r.InputDigest, r.InputRecords, r.InputBytes,
			r.Ratio, r.Best, r.Tie, r.Spread(harness.WallNs), median, append([]harness.Metrics{}, r.Samples...), r.Shares, r.Restarts, r.Settings,
		})
	}
	return struct {
		*harness.Run
		Results []result  `json:"results"`
		Claims  []Finding `json:"claims,omitempty"`
		Peers   []Race    `json:"peers,omitempty"`
	}{run, results, findings, Ratios(run)}
}
