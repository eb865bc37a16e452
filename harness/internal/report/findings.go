package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/summary"
)

func (s *study) findings() (blocks []render.Block) {
	var figures render.Highlights
	leader, fastest, compared := s.leader()
	if compared > 0 {
		figures = append(figures, render.Highlight{Before: "The leader is", Value: leader, After: fmt.Sprintf("(fastest or tied on %d of %s).", fastest, render.Counted(compared, "workload"))})
	}
	for _, comparisons := range slicex.GroupBy(s.comparisonsOf(leader), func(c summary.Comparison) string { return c.Against }) {
		if highlight, ok := meanHighlight(comparisons); ok {
			figures = append(figures, highlight)
		}
	}
	if len(s.judged) > 0 {
		figures = append(figures, render.Highlight{Before: "Put to the test,", Value: fmt.Sprintf("%d of %d", s.held(), len(s.judged)), After: "claims about shuffle designs held."})
	}
	if warnings := s.warnings(); len(figures)+len(warnings) > 0 {
		blocks = append(blocks, figures, warnings)
	}
	if compared > 0 {
		blocks = append(blocks, s.runnersUp(leader), s.winners(), render.Note(
			"A lead is the runner-up's median time over the winner's. "+ranking.Legend+" Overall speeds are geometric means"+s.excludedNote()+"."))
	}
	return blocks
}

// leader is the implementation that is most often fastest or tied.
func (s *study) leader() (impl string, fastest, compared int) {
	var top ranking.Section
	for _, comp := range s.unswept {
		if rows := slicex.Where(comp.rows, ranking.Row.BestOrTied); len(rows) > 0 {
			top, compared = append(top, rows...), compared+1
		}
	}
	if compared == 0 {
		return "", 0, 0
	}
	most := mostOftenFastest(top)
	return implOf(most[0]), len(most), compared
}

// mostOftenFastest returns the rows of the implementation that appears most often in top.
// Among equals, it takes the one that is most often the best.
func mostOftenFastest(top ranking.Section) ranking.Section {
	wins := func(rows []ranking.Row) int {
		return len(slicex.Where(rows, func(r ranking.Row) bool { return r.Best }))
	}
	return slices.MaxFunc(slicex.GroupBy(top, implOf), func(a, b []ranking.Row) int { return cmp.Or(len(a)-len(b), wins(a)-wins(b)) })
}

// comparisonsOf compares impl with whichever other design is fastest on each workload, and then with the peers.
func (s *study) comparisonsOf(impl string) []summary.Comparison {
	c := summary.Comparison{Impl: impl, Against: "the best other design"}
	for _, comp := range s.unswept {
		others := slicex.Where(comp.ours(), func(r ranking.Row) bool { return r.Case.Impl != impl }).FastestFirst()
		if ours, ok := comp.find(impl); ok && len(others) > 0 {
			c.Speedups = append(c.Speedups, summary.Compare(ours.Result, others[0].Result))
		}
	}
	c.Mean = summary.Mean(c.Speedups)
	return slicex.Where(append([]summary.Comparison{c}, s.againstPeers...), func(c summary.Comparison) bool { return len(c.Speedups) > 0 && !isWithFloor(c) })
}

// meanHighlight sums up the comparisons with one peer: the first in large type, and the others after it.
func meanHighlight(all []summary.Comparison) (render.Highlight, bool) {
	impl := all[0].Impl
	if all = slicex.Where(all, func(c summary.Comparison) bool { return c.Mean > 0 && c.Impl == impl }); len(all) == 0 {
		return render.Highlight{}, false
	}
	caveat := ""
	describe := func(c summary.Comparison) (value, preposition string) {
		t := tallyInMean(c.Speedups)
		if t.tooFewSamples > 0 {
			caveat = ", on too few samples to tell that from noise"
		}
		if t.allTied() {
			return "level", "with"
		}
		return speedText(c.Mean), "than"
	}
	value, preposition := describe(all[0])
	after := preposition + " " + peerName(all[0])
	for _, other := range all[1:] {
		also, _ := describe(other)
		after += fmt.Sprintf(", and %s (%s)", also, cmp.Or(other.Group, "in another run"))
	}
	return render.Highlight{Before: impl + " is", Value: value, After: after + caveat + "."}, true
}

// runnersUp names the second choice for speed, and the first for memory.
func (s *study) runnersUp(leader string) render.Paragraph {
	var second, leanest ranking.Section
	for _, comp := range s.unswept {
		rows := comp.ours().FastestFirst()
		if others := slicex.Where(rows, func(r ranking.Row) bool { return implOf(r) != leader }); len(others) > 1 {
			second = append(second, others[0])
		}
		if len(rows) > 1 {
			leanest = append(leanest, rows.SortedBy(harness.PeakBytes)[0])
		}
	}
	mostOften := func(format string, rows ranking.Section) string {
		if len(rows) < 2 {
			return ""
		}
		most := mostOftenFastest(rows)
		return fmt.Sprintf(format, implOf(most[0]), len(most), render.Counted(len(rows), "workload"))
	}
	return render.Paragraph(joined(" ",
		mostOften("Among the other designs, %s has the lowest median time on %d of %s.", second),
		mostOften("Of all designs, %s holds the least memory on %d of %s.", leanest)))
}

func (s *study) winners() render.Table {
	t := render.Table{Columns: render.Columns("workload", "fastest", ">time", ">lead", "over", "slowest", ">behind by")}
	for _, comp := range s.unswept {
		rows := comp.rows.FastestFirst()
		if len(rows) == 0 || len(comp.rows) < 2 {
			continue
		}
		cells := render.Cells(comp.name, implOf(rows[0]), rows[0].Figure(wall), "", "no other finished", "", "")
		cells[1].Tone = render.Strong
		if len(rows) > 1 {
			last := rows[len(rows)-1]
			cells[3].Text, cells[4].Text = rows[1].RatioCell().Text, implOf(rows[1])
			cells[5].Text, cells[6].Text = implOf(last), last.RatioCell().Text
			if tied := slicex.Where(rows, func(r ranking.Row) bool { return r.Tie }); len(tied) > 0 {
				cells[3], cells[4].Text = render.Cell{Text: tied[0].RatioCell().Text, Tone: render.Faint}, listed(slicex.Distinct(tied, implOf))
			}
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

// warnings are what a reader must know before trusting any figure.
func (s *study) warnings() (all render.List) {
	for _, source := range s.sources {
		run := source.run
		broken := slicex.Where(run.Results, func(r *harness.Result) bool {
			return r.Status == harness.Failed || r.Status == harness.WrongOutput || r.Status == harness.TimedOut
		})
		if len(broken) > 0 {
			all = append(all, fmt.Sprintf("In %s, %s had no time: %s.", source.name, render.Counted(len(broken), "case"),
				listed(slicex.Distinct(broken, func(r *harness.Result) string { return fmt.Sprintf("%v (%s)", r.Case, r.Status) }))))
		}
		all = append(all, caveats(source.name, run)...)
	}
	return slicex.Distinct(all, func(text string) string { return text })
}

func (s *study) method() (blocks []render.Block) {
	t := render.Table{Columns: render.Columns("file", "suite", ">cases", ">samples each", "commit", "Go", "measured (UTC)")}
	var problems render.List
	for _, source := range s.sources {
		run := source.run
		t.Rows = append(t.Rows, render.Cells(source.name, filepath.Base(run.Suite), fmt.Sprint(len(run.Results)), fmt.Sprint(run.Count),
			shortCommit(run.Build.Commit, 7, " with changes"), run.Build.Go, run.Machine.Time.UTC().Format("2006-01-02 15:04")))
		problems = append(problems, Problems(run.Results)...)
	}
	blocks = []render.Block{
		render.Paragraph(fmt.Sprintf("The machine: %v. Cases took turns in a random order on the same input, and every sample's output was checked. %s",
			s.sources[0].machine, intervalNote)),
		t,
	}
	if len(problems) > 0 {
		blocks = append(blocks, details("Why "+render.Counted(len(problems), "case")+" had no time", problems))
	}
	return blocks
}
