package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/summary"
)

func (s *study) findings() render.Section {
	var figures render.Highlights
	leader, onTop, contested := s.leader()
	if contested > 0 {
		figures = append(figures, render.Highlight{Before: "The leader is", Value: leader, After: fmt.Sprintf("(fastest or tied on %d of %s).", onTop, counted(contested, "workload"))})
	}
	for _, races := range groupBy(s.rivalries(leader), func(r summary.Race) string { return r.Against }) {
		if figure, ok := meanFigure(races); ok {
			figures = append(figures, figure)
		}
	}
	if len(s.judged) > 0 {
		figures = append(figures, render.Highlight{Before: "Put to the test,", Value: fmt.Sprintf("%d of %d", s.held(), len(s.judged)), After: "claims about shuffle designs held."})
	}
	var blocks []render.Block
	if len(figures) > 0 {
		blocks = append(blocks, figures)
	}
	if warnings := s.warnings(); len(warnings) > 0 {
		blocks = append(blocks, warnings)
	}
	if contested > 0 {
		blocks = append(blocks, s.standouts(leader), s.winners(), render.Note(
			"A lead is the runner-up's median time over the winner's, and a tie is a difference within the noise. Overall speeds are geometric means"+apartNote(s.contests)+"."))
	}
	return render.Section{Name: "Findings", Title: "Findings", Blocks: blocks}
}

// leader is the implementation that is most often fastest or tied.
func (s *study) leader() (impl string, onTop, contested int) {
	var top summary.Section
	for _, f := range s.contests {
		if rows := where(f.rows, func(r summary.Row) bool { return r.Best || r.Tie }); len(rows) > 0 {
			top, contested = append(top, rows...), contested+1
		}
	}
	if contested == 0 {
		return "", 0, 0
	}
	most := mostOnTop(top)
	return implOf(most[0]), len(most), contested
}

// mostOnTop gives the rows of the implementation that has most of them, and then most that are best.
func mostOnTop(top summary.Section) summary.Section {
	wins := func(rows []summary.Row) int { return len(where(rows, func(r summary.Row) bool { return r.Best })) }
	return slices.MaxFunc(groupBy(top, implOf), func(a, b []summary.Row) int { return cmp.Or(len(a)-len(b), wins(a)-wins(b)) })
}

const bestOther = "the best other design"

// rivalries races impl against whichever other design is fastest on each workload, and adds the peers.
func (s *study) rivalries(impl string) (races []summary.Race) {
	var pairs [][2]*harness.Result
	for _, f := range s.contests {
		others := podium(where(f.ours(), func(r summary.Row) bool { return r.Case.Impl != impl }))
		if ours, ok := f.find(impl); ok && len(others) > 0 {
			pairs = append(pairs, [2]*harness.Result{ours.Result, others[0].Result})
		}
	}
	if len(pairs) > 0 {
		races = append(races, summary.RaceOf(impl, bestOther, pairs))
	}
	return append(races, where(s.races, func(r summary.Race) bool { return !peer.IsFloor(r.Against) })...)
}

// meanFigure sums up the races against one rival: the first in large type, and the others after it.
func meanFigure(races []summary.Race) (render.Highlight, bool) {
	impl := races[0].Impl
	if races = where(races, func(r summary.Race) bool { return r.Mean > 0 && r.Impl == impl }); len(races) == 0 {
		return render.Highlight{}, false
	}
	pace := func(race summary.Race) (value, word string) {
		if allTied(race) {
			return "level", "with"
		}
		return speed(race.Mean), "than"
	}
	value, word := pace(races[0])
	after := word + " " + rivalName(races[0])
	for _, other := range races[1:] {
		also, _ := pace(other)
		after += fmt.Sprintf(", and %s (%s)", also, cmp.Or(other.Group, "in another run"))
	}
	return render.Highlight{Before: races[0].Impl + " is", Value: value, After: after + "."}, true
}

func allTied(race summary.Race) bool {
	return !slices.ContainsFunc(race.Leads, func(l summary.Lead) bool { return !l.Tie && !l.Apart })
}

// standouts names the second choice for speed, and the first for memory.
func (s *study) standouts(leader string) render.Paragraph {
	var second, leanest summary.Section
	for _, f := range s.contests {
		rows := podium(f.ours())
		if others := where(rows, func(r summary.Row) bool { return implOf(r) != leader }); len(others) > 1 {
			second = append(second, others[0])
		}
		if len(rows) > 1 {
			leanest = append(leanest, ascending(rows, harness.PeakBytes)[0])
		}
	}
	mostOften := func(format string, rows summary.Section) string {
		if len(rows) < 2 {
			return ""
		}
		most := mostOnTop(rows)
		return fmt.Sprintf(format, implOf(most[0]), len(most), counted(len(rows), "workload"))
	}
	return render.Paragraph(joined(" ",
		mostOften("Among the other designs, %s has the lowest median time on %d of %s.", second),
		mostOften("Of all designs, %s holds the least memory on %d of %s.", leanest)))
}

func rivalName(race summary.Race) string {
	name := cmp.Or(map[string]string{peer.Spark: "Spark", peer.DuckDB: "DuckDB"}[race.Against], race.Against)
	if race.Group != "" {
		name += " (" + race.Group + ")"
	}
	return name
}

func (s *study) winners() render.Table {
	t := render.Table{Columns: columns("workload", "fastest", ">time", ">lead", "over", "slowest", ">behind by")}
	for _, f := range s.contests {
		rows := podium(f.rows)
		if len(rows) == 0 || len(f.rows) < 2 {
			continue
		}
		cells := render.Cells(f.name, implOf(rows[0]), summary.Figure(rows[0].Result, wall), "", "no other finished", "", "")
		cells[1].Tone = render.Strong
		if len(rows) > 1 {
			last := rows[len(rows)-1]
			cells[3].Text, cells[4].Text = render.Ratio(rows[1].Ratio), implOf(rows[1])
			cells[5].Text, cells[6].Text = implOf(last), last.RatioCell().Text
			if tied := where(rows, func(r summary.Row) bool { return r.Tie }); len(tied) > 0 {
				cells[3], cells[4].Text = render.Cell{Text: tied[0].RatioCell().Text, Tone: render.Faint}, listed(distinct(tied, implOf))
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
		broken := where(run.Results, func(r *harness.Result) bool {
			return r.Status == harness.Failed || r.Status == harness.WrongOutput || r.Status == harness.TimedOut
		})
		if len(broken) > 0 {
			all = append(all, fmt.Sprintf("In %s, %s had no time: %s.", source.name, counted(len(broken), "case"),
				listed(distinct(broken, func(r *harness.Result) string { return fmt.Sprintf("%v (%s)", r.Case, r.Status) }))))
		}
		if run.Interrupted {
			all = append(all, source.name+" was cut short, so its cases have fewer samples than planned.")
		}
	}
	if m := s.sources[0].run.Machine; m.ScratchInMemory() {
		all = append(all, fmt.Sprintf("Scratch files were in memory (%s), so files and spills cost less than on a disk.", m.FileSystem))
	}
	return all
}

func (s *study) method() render.Section {
	t := render.Table{Columns: columns("file", "suite", ">cases", ">samples each", "commit", "Go", "measured (UTC)")}
	var problems render.List
	for _, source := range s.sources {
		run := source.run
		t.Rows = append(t.Rows, render.Cells(source.name, filepath.Base(run.Suite), fmt.Sprint(len(run.Results)), fmt.Sprint(run.Count),
			strings.Replace(shortCommit(run.Build.Commit), "+", " with changes", 1), run.Build.Go, run.Machine.Time.UTC().Format("2006-01-02 15:04")))
		for _, r := range run.Results {
			if r.Status != harness.OK && r.Detail != "" {
				problems = append(problems, r.Problem())
			}
		}
	}
	blocks := []render.Block{
		render.Paragraph(fmt.Sprintf("The machine: %v. Cases took turns in a random order on the same input, and every sample's output was checked. %s",
			s.sources[0].machine, intervalNote)),
		t,
	}
	if len(problems) > 0 {
		blocks = append(blocks, render.Details{Summary: "Why " + counted(len(problems), "case") + " had no time", Blocks: []render.Block{problems}})
	}
	return render.Section{Name: "Method", Title: "How this was measured", Blocks: blocks}
}
