package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/summary"
)

func (s *study) peers() render.Section {
	section := render.Section{Name: "Peers", Title: "Peers and the machine's limits"}
	var races, limits []summary.Race
	for _, race := range s.races {
		if peer.IsFloor(race.Against) {
			limits = append(limits, race)
		} else {
			races = append(races, race)
		}
	}
	if len(races) > 0 {
		var charts render.Charts
		var tables []render.Block
		for _, race := range races {
			charts = append(charts, s.raceChart(race))
			tables = append(tables, render.Heading(race.Impl+" against "+rivalName(race)), race.Table())
		}
		section.Blocks = []render.Block{scoreboard(races), render.Note(scoreboardNote(races)), charts, folded("The times of each race", tables...)}
		if settings := s.peerSettings(); len(settings.Rows) > 0 {
			section.Blocks = append(section.Blocks, folded("How the peers were set up", settings))
		}
	}
	if len(limits) > 0 {
		section.Blocks = append(section.Blocks, render.Heading("How far from the machine's limits"), limitTable(limits))
	}
	return section
}

// leadName leaves out the settings that all of a race's leads share.
func leadName(race summary.Race, lead summary.Lead) string {
	same := where(race.Leads, func(l summary.Lead) bool { return l.Workload == lead.Workload })
	if len(same) == 1 {
		return lead.Workload
	}
	return joined(" ", lead.Workload, spelled(lead.Labels))
}

// scoreboard has a row for each race, with its extremes, so that a loss is as plain as a win.
func scoreboard(races []summary.Race) render.Table {
	t := render.Table{Columns: columns(races[0].Impl+" against", ">speed-up", ">won–tied–lost", "at worst", "at best")}
	for _, race := range races {
		name := rivalName(race)
		if race.Impl != races[0].Impl {
			name += ", for " + race.Impl
		}
		var won, tied, lost int
		for _, lead := range race.Leads {
			switch {
			case lead.Tie:
				tied++
			case lead.Ratio > 1:
				won++
			case lead.Ratio > 0:
				lost++
			}
		}
		cells := render.Cells(name, "none", fmt.Sprintf("%d–%d–%d", won, tied, lost), "", "")
		if race.Mean > 0 && allTied(race) {
			cells[1].Text = "tie " + render.Ratio(race.Mean)
		} else if race.Mean > 0 {
			cells[1] = render.Cell{Text: render.Ratio(race.Mean), Tone: render.Strong}
		}
		timed := where(race.Leads, func(l summary.Lead) bool { return l.Ratio > 0 })
		slices.SortStableFunc(timed, func(a, b summary.Lead) int { return cmp.Compare(a.Ratio, b.Ratio) })
		if len(timed) > 0 {
			for i, lead := range []summary.Lead{timed[0], timed[len(timed)-1]} {
				cells[3+i].Text = leadText(lead) + " on " + leadName(race, lead)
			}
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

func scoreboardNote(races []summary.Race) string {
	var apart []string
	var unfinished, extra string
	for _, race := range races {
		for _, lead := range race.Leads {
			if lead.Apart && !slices.Contains(apart, lead.Workload) {
				apart = append(apart, lead.Workload)
			}
			if lead.Ratio == 0 {
				who := race.Impl
				if lead.Ours > 0 {
					who = rivalName(race)
				}
				unfinished = joined(" ", unfinished, fmt.Sprintf("%s did not finish %s.", who, leadName(race, lead)))
			}
			if lead.TheirMemory > 0 {
				extra = "A peer that refused the budget was given more memory."
			}
		}
	}
	note := "A speed-up is the rival's time over " + races[0].Impl + "'s, as a geometric mean over workloads"
	if len(apart) > 0 {
		note += " other than " + listed(apart)
	}
	if unfinished != "" {
		note += "; there is none where a side did not finish"
	}
	return joined(" ", note+".", unfinished, extra)
}

func leadText(lead summary.Lead) string {
	if lead.Tie {
		return "tie " + render.Ratio(lead.Ratio)
	}
	return render.Ratio(lead.Ratio)
}

func (s *study) raceChart(race summary.Race) chart.Bars {
	bars := chart.Bars{Guide: 1, Caption: chart.Caption{
		Title: race.Impl + " against " + rivalName(race),
		Note:  "The peer's time over ours. Past the dashed line, " + race.Impl + " is faster.",
	}}
	for _, lead := range race.Leads {
		bar := chart.Bar{Name: leadName(race, lead), Color: s.colors[race.Against]}
		switch {
		case lead.Ours == 0:
			bar.Text = race.Impl + " did not finish"
		case lead.Theirs == 0:
			bar.Text = race.Against + " did not finish"
		case lead.Apart: // it would dwarf the others
			bar.Text = leadText(lead) + ", not in the mean"
		default:
			bar.Values, bar.Text = []float64{lead.Ratio}, leadText(lead)
		}
		bars.Rows = append(bars.Rows, bar)
	}
	return bars
}

func limitTable(races []summary.Race) render.Table {
	t := render.Table{Columns: columns("limit", "its job", "workload", ">limit's time", ">"+races[0].Impl, ">over the limit")}
	for _, race := range races {
		about, _ := peer.Find(race.Against)
		for _, lead := range race.Leads {
			cells := render.Cells(rivalName(race), about.Summary, leadName(race, lead), "no time")
			if lead.Ratio > 0 {
				cells = append(cells[:3], render.Cells(render.Duration(lead.Theirs), render.Duration(lead.Ours), render.Ratio(1/lead.Ratio))...)
			}
			t.Rows = append(t.Rows, cells)
		}
	}
	return t
}

func (s *study) peerSettings() render.Table {
	t := render.Table{Columns: columns("peer", "setting", "value", "on")}
	var all []*harness.Result
	for _, source := range s.sources {
		all = append(all, where(source.run.Results, func(r *harness.Result) bool { return len(r.Settings) > 0 })...)
	}
	for _, results := range groupBy(all, func(r *harness.Result) string { return r.Case.Impl }) {
		union := map[string]string{}
		for _, r := range results {
			maps.Copy(union, r.Settings)
		}
		for _, key := range slices.Sorted(maps.Keys(union)) {
			for _, alike := range groupBy(results, func(r *harness.Result) string { return r.Settings[key] }) {
				if value := alike[0].Settings[key]; value != "" {
					t.Rows = append(t.Rows, render.Cells(results[0].Case.Impl, key, value, casesAmong(alike, results)))
				}
			}
		}
	}
	return t
}

// casesAmong names some of a peer's cases: by group where it has them all, and else by workload.
func casesAmong(some, all []*harness.Result) string {
	if len(some) == len(all) {
		return "all"
	}
	var names []string
	for _, members := range groupBy(some, func(r *harness.Result) string { return r.Case.Group }) {
		group, workloads := members[0].Case.Group, ""
		if group == "" || len(members) < len(where(all, func(r *harness.Result) bool { return r.Case.Group == group })) {
			workloads = joined(", ", distinct(members, func(r *harness.Result) string { return r.Case.Workload })...)
		}
		names = append(names, joined(": ", group, workloads))
	}
	return joined("; ", names...)
}
