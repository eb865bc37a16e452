package summary

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
)

// A Race is one of our implementations against a peer or a limit, over one group of cases.
type Race struct {
	Impl    string `json:"impl"`
	Against string `json:"against"`
	Group   string `json:"group,omitempty"`
	Leads   []Lead `json:"leads"`
	// Mean is the geometric mean of the leads that are not Apart. It is 0 if there
	// are none, or if a side failed one of them.
	Mean float64 `json:"mean"`
}

// A Lead compares two cases that differ only in who ran them.
type Lead struct {
	Workload string          `json:"workload"`
	Labels   []harness.Label `json:"labels,omitempty"`
	// Ours and Theirs are median seconds, or 0. Ratio is theirs over ours, so
	// above 1 we are faster; it is 0 unless both finished.
	Ours   float64 `json:"ours"`
	Theirs float64 `json:"theirs"`
	Ratio  float64 `json:"ratio"`
	Tie    bool    `json:"tie"`
	// Apart keeps wide out of the mean: its fixed shape is one that no user of a peer would choose.
	Apart bool `json:"apart"`
	// Budget is ours. TheirMemory is set if the peer refused that, and ran with more.
	Budget      int64 `json:"budget"`
	TheirMemory int64 `json:"their_memory,omitempty"`
}

// Ratios races tuned, or else the run's first implementation, against each peer
// and limit. The run may come from [harness.Read].
func Ratios(run *harness.Run) []Race {
	var impl string
	ours := map[string]*harness.Result{}
	for _, r := range run.Results {
		if name := r.Case.Impl; !peer.Is(name) {
			if ours[r.Case.Name()] = r; impl == "" || name == "tuned" {
				impl = name
			}
		}
	}
	var races []Race
	for _, outsider := range peer.All {
		for _, group := range GroupBy(run.Results, func(r *harness.Result) string { return r.Case.Group }) {
			race := Race{Impl: impl, Against: outsider.Name, Group: group[0].Case.Group}
			for _, theirs := range group {
				rival := theirs.Case
				rival.Impl = impl
				for _, rival.Labels = range theirs.Case.RivalLabels() {
					if r := ours[rival.Name()]; r != nil && theirs.Case.Impl == outsider.Name && theirs.Status != harness.Unsupported {
						race.Leads = append(race.Leads, leadOf(r, theirs))
					}
				}
			}
			if race.Mean = meanOf(race.Leads); len(race.Leads) > 0 {
				races = append(races, race)
			}
		}
	}
	return races
}

// RaceOf races any two sides. Each pair is our result, and then theirs.
func RaceOf(impl, against string, pairs [][2]*harness.Result) Race {
	race := Race{Impl: impl, Against: against}
	for _, pair := range pairs {
		race.Leads = append(race.Leads, leadOf(pair[0], pair[1]))
	}
	race.Mean = meanOf(race.Leads)
	return race
}

func leadOf(ours, theirs *harness.Result) Lead {
	c := ours.Case
	lead := Lead{
		Workload: c.Workload, Labels: c.Labels, Apart: c.Workload == "wide", Budget: c.Memory,
		Ours: ours.Median(harness.WallNs) / 1e9, Theirs: theirs.Median(harness.WallNs) / 1e9,
	}
	if lead.Ours > 0 && lead.Theirs > 0 {
		lead.Ratio = lead.Theirs / lead.Ours
		lead.Tie = !ours.Below(theirs, harness.WallNs) && !theirs.Below(ours, harness.WallNs)
	}
	if memory, err := strconv.ParseInt(theirs.Settings[peer.MemorySetting], 10, 64); err == nil && memory > c.Memory {
		lead.TheirMemory = memory
	}
	return lead
}

func meanOf(leads []Lead) float64 {
	var logs, n float64
	for _, lead := range leads {
		if !lead.Apart {
			logs, n = logs+math.Log(lead.Ratio), n+1
		}
	}
	if n == 0 {
		return 0
	}
	return math.Exp(logs / n)
}

func printRatios(p *render.Printer, races []Race) {
	for _, race := range races {
		title := race.Impl + " against " + race.Against
		if race.Group != "" {
			title += " (" + race.Group + ")"
		}
		p.Heading(title)
		p.Table(race.Table())
	}
}

// Table has a row for each lead, with the mean above those that are apart from it.
// Against a limit, the ratio is our time over the limit's.
func (race Race) Table() render.Table {
	isLimit := peer.IsFloor(race.Against)
	title, ratio := "our lead", render.Ratio
	if isLimit {
		title, ratio = "over the limit", func(r float64) string { return render.Ratio(1 / r) }
	}
	var counted, apart [][]render.Cell
	for _, lead := range race.Leads {
		name := []string{lead.Workload}
		for _, label := range lead.Labels {
			name = append(name, label.String())
		}
		row := render.Cells(strings.Join(name, " "), figure(lead.Ours, render.Duration), figure(lead.Theirs, render.Duration), figure(lead.Ratio, ratio), lead.note())
		if lead.Ratio < 1 && !lead.Tie && !isLimit {
			row[3].Tone = render.Bad
		}
		if lead.Apart {
			apart = append(apart, row)
		} else {
			counted = append(counted, row)
		}
	}
	if len(counted) > 1 {
		counted = append(counted, []render.Cell{{Text: "geometric mean", Tone: render.Strong}, {}, {}, {Text: figure(race.Mean, ratio), Tone: render.Strong}})
	}
	t := render.Table{Rows: append(counted, apart...), Columns: []render.Column{
		{Title: "workload"}, {Title: race.Impl, Right: true}, {Title: race.Against, Right: true}, {Title: title, Right: true},
	}}
	if slices.ContainsFunc(race.Leads, func(l Lead) bool { return l.note() != "" }) {
		t.Columns = append(t.Columns, render.Column{Title: "note"})
	}
	return t
}

func figure(value float64, format func(float64) string) string {
	if value == 0 {
		return "none"
	}
	return format(value)
}

func (l Lead) note() string {
	var notes []string
	if l.Tie {
		notes = append(notes, "tie")
	}
	if l.Apart {
		notes = append(notes, "not in the mean")
	}
	if l.TheirMemory > 0 {
		notes = append(notes, fmt.Sprintf("it needed %s, not %s", render.Bytes(float64(l.TheirMemory)), render.Bytes(float64(l.Budget))))
	}
	return strings.Join(notes, "; ")
}
