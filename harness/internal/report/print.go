package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/claims"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/harness/summary"
)

// Print writes a run as bench run shows it: as tables, as JSON, or in Go's benchmark format.
func Print(w io.Writer, run *harness.Run, format render.Format) error {
	switch format {
	case render.Go:
		return run.Write(w)
	case render.JSON:
		return render.WriteJSON(w, jsonOf(run))
	default:
		p := render.NewPrinter(w, format)
		printTables(p, run)
		return p.Err()
	}
}

// tableUnits go beside the time. The most useful come first, since the last may not fit.
var tableUnits = []harness.Unit{
	harness.Faults, harness.Retries, harness.Files, harness.Segments, harness.Spills, harness.PeakRSS, harness.MapSec, harness.ReduceSec,
	harness.ShuffleBytes, harness.BufferBytes, harness.Requests,
}

// printTables writes a table for each workload, then the summaries over all of them, what
// went wrong, and how the run was measured.
func printTables(p *render.Printer, run *harness.Run) {
	sections, findings := ranking.Sections(run.Results), claims.Judge(run)
	outcomes := render.Table{Columns: render.Columns("claim", "outcome", "statement")}
	for _, group := range slicex.GroupBy(sections, func(s ranking.Section) string { return s[0].Case.Group }) {
		name, units := group[0][0].Case.Group, tableUnits
		if i := slices.IndexFunc(findings, func(f claims.Finding) bool { return f.Group == name }); i >= 0 {
			f, outcome := findings[i], outcomeCell(findings[i])
			p.Heading(name + ": " + f.Statement)
			p.Paragraph(outcome.Tone, fmt.Sprintf("%s: %s.", strings.ToUpper(outcome.Text[:1])+outcome.Text[1:], f.Reason))
			outcomes.Rows = append(outcomes.Rows, []render.Cell{{Text: name}, outcome, {Text: f.Statement}})
			name, units = "", f.Units
		}
		for _, s := range group {
			printSection(p, s, name, units)
		}
	}
	printOverall(p, sections)
	for _, c := range summary.Ratios(run) {
		p.Heading(withGroup(c.Impl+" against "+c.Against, c.Group))
		p.Table(comparisonTable(c))
	}
	if len(outcomes.Rows) > 1 {
		p.Heading("Outcomes")
		p.Table(outcomes)
	}
	p.List(Problems(slicex.Where(run.Results, func(r *harness.Result) bool {
		// A claim's evidence has already said what ran out of memory.
		return r.Status != harness.Unsupported && (r.Status != harness.OutOfMemory || len(findings) == 0)
	}))...)
	printMethod(p, run)
}

// Problems says, on one line each, why results have no time.
func Problems(results []*harness.Result) (lines []string) {
	for _, r := range results {
		switch {
		case r.Status == harness.OK || r.Detail == "":
		case strings.Contains(r.Detail, string(r.Status)):
			lines = append(lines, fmt.Sprintf("%v: %s", r.Case, r.Detail))
		default:
			lines = append(lines, fmt.Sprintf("%v: %s: %s", r.Case, r.Status, r.Detail))
		}
	}
	return lines
}

func printSection(p *render.Printer, s ranking.Section, group string, units []harness.Unit) {
	data, job := s.Shape()
	p.Heading(joined(": ", withGroup(s[0].Case.Workload+inputNames(s[0]), group), data))
	p.Paragraph(render.Faint, job)
	p.Table(s.Table(units))
	printShares(p, s)
	p.Table(s.SparkTable())
}

// inputNames is empty unless a section's cases share one input file, or two.
func inputNames(r ranking.Row) string {
	names := slicex.Map(r.Case.Input.Inputs, filepath.Base)
	if len(names) == 0 || len(names) > 2 || r.Label("input") != "" {
		return ""
	}
	return " of " + listed(names)
}

var shareUnits = []harness.Unit{harness.Rows, harness.ShuffleBytes, harness.RemoteBytes, harness.Connections, harness.CPUNs, harness.PeakRSS}

// printShares has a row for each executor of a cluster, and says what Spark restarted.
func printShares(p *render.Printer, s ranking.Section) {
	t := render.Table{Columns: render.Columns("impl", "executor on", ">input")}
	for _, title := range []string{"records out", "shuffled", "fetched", "connections", "CPU", "peak RSS"} {
		t.Columns = append(t.Columns, render.Column{Title: title, Right: true, Optional: true})
	}
	var restarts []string
	for _, r := range s {
		name := joined(" ", r.Case.Impl, labelText(r.Case.Labels))
		for _, share := range r.Shares {
			cells := []string{name, share.Host, render.Bytes(float64(share.InputBytes))}
			for _, u := range shareUnits {
				cells = append(cells, unit.Format(share.Metrics[u], u))
			}
			t.Rows, name = append(t.Rows, render.Cells(cells...)), ""
		}
		if r.Restarts > 0 {
			restarts = append(restarts, fmt.Sprintf("%v: %s by Spark after a loss; only whole attempts are timed", r.Case, render.Counted(r.Restarts, "restart")))
		}
	}
	if len(t.Rows) > 0 {
		p.Paragraph(render.Faint, "Each executor's share of the last sample:")
		p.Table(t)
	}
	p.List(restarts...)
}

// printOverall ranks the implementations over all workloads. It prints nothing unless
// several workloads have the same implementations, and no sweep.
func printOverall(p *render.Printer, sections []ranking.Section) {
	sameImpl := func(a, b ranking.Row) bool { return a.Case.Impl == b.Case.Impl && len(a.Case.Labels) == 0 }
	if len(sections) < 2 || len(sections[0]) < 2 ||
		slices.ContainsFunc(sections, func(s ranking.Section) bool { return !slices.EqualFunc(s, sections[0], sameImpl) }) {
		return
	}
	// The mean is 0 for an implementation that did not finish every workload.
	mean := func(rows []ranking.Row) float64 {
		return summary.Mean(slicex.Map(rows, func(r ranking.Row) summary.Speedup { return summary.Speedup{Ratio: r.Ratio} }))
	}
	finished := func(rows []ranking.Row) int { return len(slicex.Where(rows, ranking.Row.Finished)) }
	byImpl := slicex.GroupBy(slicex.Where(slices.Concat(sections...), func(r ranking.Row) bool { return !peer.IsFloor(r.Case.Impl) }), implOf)
	slices.SortStableFunc(byImpl, func(a, b []ranking.Row) int { return cmp.Or(finished(b)-finished(a), cmp.Compare(mean(a), mean(b))) })
	t := render.Table{Columns: render.Columns("impl", ">vs best", ">best or tied", ">finished")}
	for _, rows := range byImpl {
		cells := render.Cells(implOf(rows[0]), "", fmt.Sprint(len(slicex.Where(rows, ranking.Row.BestOrTied))), fmt.Sprint(finished(rows)))
		if mean(rows) > 0 {
			cells[1].Text = ranking.RatioText(mean(rows), false, hasTooFewSamples(rows))
		}
		t.Rows = append(t.Rows, cells)
	}
	p.Heading(fmt.Sprintf("Overall: the geometric mean of %d workloads", len(sections)))
	p.Table(t)
}

func printMethod(p *render.Printer, run *harness.Run) {
	for _, text := range caveats("The run", run) {
		p.Paragraph(render.Warn, text)
	}
	if c := run.Cluster; c != nil {
		tone, how := render.Faint, "under TLS"
		if c.PlainText {
			tone, how = render.Warn, "in plain text"
		}
		p.Paragraph(tone, fmt.Sprintf("Executors ran on %s, and ours exchanged blocks %s. The machine below is the driver's.", c.Master, how))
	}
	method := "One sample a case, with its output checked."
	if count := fmt.Sprint(run.Count); run.Count > 1 {
		if run.Interrupted {
			count = "up to " + count
		}
		method = "Medians of " + count + " samples, each with its output checked. Spread is half the interquartile range."
	}
	m := run.Machine
	p.Paragraph(render.Faint, fmt.Sprintf("%s %s %s, %s, %s/%s, %s, %s, commit %s.", method, ranking.Legend,
		m.CPU, render.Counted(m.Cores, "core"), m.OS, m.Arch, m.FileSystem, run.Build.Go, shortCommit(run.Build.Commit, 12, " with changes")))
}

// caveats are what a reader must know before trusting a run's figures. name starts a sentence.
func caveats(name string, run *harness.Run) (all []string) {
	if run.Interrupted {
		all = append(all, name+" was cut short, so its cases have fewer samples than planned.")
	}
	if hasTooFewSamples(slices.Concat(ranking.Sections(run.Results)...)) {
		all = append(all, fmt.Sprintf("%s has too few samples to tell a real difference from noise: that takes %d of each case.", name, stats.FewestSamples))
	}
	if fs := run.Machine.FileSystem; (fs == "tmpfs" || fs == "ramfs") && run.Cluster == nil {
		all = append(all, fmt.Sprintf("Scratch files were in memory (%s), so files and spills cost less than on a disk; see --dir.", fs))
	}
	return all
}
