package summary

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
)

// explaining are the units beside the time, most telling first, since the last may not fit.
var explaining = []harness.Unit{
	harness.Faults, harness.Retries, harness.Files, harness.Segments, harness.Spills, harness.PeakRSS, harness.MapSec, harness.ReduceSec,
	harness.ShuffleBytes, harness.BufferBytes, harness.Requests,
}

// Table has a row for each result: its time, its standing, and the median of
// each of these units that is not zero throughout.
func (s Section) Table(units []harness.Unit) render.Table {
	t := render.Table{Rows: make([][]render.Cell, len(s))}
	add := func(column render.Column, cell func(Row) render.Cell) {
		t.Columns = append(t.Columns, column)
		for i, row := range s {
			t.Rows[i] = append(t.Rows[i], cell(row))
		}
	}
	for i, label := range s[0].Case.Labels {
		add(render.Column{Title: label.Key, Right: true}, func(r Row) render.Cell { return render.Cell{Text: groupDigits(r.Case.Labels[i].Value)} })
	}
	add(render.Column{Title: "impl"}, func(r Row) render.Cell { return render.Cell{Text: r.Case.Impl, Tone: r.tone()} })
	add(render.Column{Title: "time", Right: true}, Row.TimeCell)
	if slices.ContainsFunc(s, func(r Row) bool { return len(r.Samples) > 1 }) {
		add(render.Column{Title: "spread", Right: true}, Row.spreadCell)
	}
	if slices.ContainsFunc(s, func(r Row) bool { return r.Ratio > 0 }) {
		add(render.Column{Title: "vs best", Right: true}, Row.RatioCell)
	}
	for _, u := range units {
		if !slices.ContainsFunc(s, func(r Row) bool { return r.Median(u) != 0 }) {
			continue
		}
		add(render.Column{Title: unit.Heading(u), Right: true, Optional: true}, func(r Row) render.Cell {
			if len(r.Values(u)) == 0 {
				return render.Cell{}
			}
			return render.Cell{Text: Figure(r.Result, u)}
		})
	}
	return t
}

func groupDigits(value string) string {
	if n, err := strconv.ParseUint(value, 10, 50); err == nil {
		return render.Count(float64(n))
	}
	return value
}

// Figure writes a result's median in a unit.
func Figure(r *harness.Result, u harness.Unit) string { return unit.Format(r.Median(u), u) }

func (r Row) tone() render.Tone {
	switch {
	case r.Best, r.Tie:
		return render.Good
	case r.isLimit() && r.Status == harness.OK, r.Status == harness.Unsupported:
		return render.Faint
	case r.Status == harness.OK:
		return render.Plain
	case r.Status == harness.OutOfMemory, r.Status == harness.NotRun:
		return render.Warn
	}
	return render.Bad
}

// TimeCell is the median time, or why there is none.
func (r Row) TimeCell() render.Cell {
	if r.Status != harness.OK {
		return render.Cell{Text: string(r.Status), Tone: r.tone()}
	}
	return render.Cell{Text: Figure(r.Result, harness.WallNs), Tone: r.tone()}
}

func (r Row) spreadCell() render.Cell {
	if len(r.Samples) < 2 {
		return render.Cell{}
	}
	return render.Cell{Text: fmt.Sprintf("±%.0f%%", 100*r.Spread(harness.WallNs)), Tone: render.Faint}
}

// RatioCell is how the row stands against the best.
func (r Row) RatioCell() render.Cell {
	cell := render.Cell{Tone: r.tone()}
	switch {
	case r.Best:
		cell.Text = "best"
	case r.Tie:
		cell.Text = "tie " + render.Ratio(r.Ratio)
	case r.isLimit():
		cell.Text = "limit"
	case r.Ratio > 0:
		cell.Text = render.Ratio(r.Ratio)
	}
	return cell
}

// Shape says what the section's cases have in common: the data, and the job.
// What a sweep varies is left to the table.
func (s Section) Shape() (data, job []string) {
	common := func(dst *[]string, describe func(Row) string) {
		text := describe(s[0])
		if text != "" && !slices.ContainsFunc(s, func(r Row) bool { return describe(r) != text }) {
			*dst = append(*dst, text)
		}
	}
	when := func(condition bool, text string) string {
		if condition {
			return text
		}
		return ""
	}
	common(&data, func(r Row) string {
		return when(r.Case.Input.Sample > 0, fmt.Sprintf("a %.4g%% sample", 100*r.Case.Input.Sample))
	})
	common(&data, func(r Row) string { return when(r.InputDigest != "", Counted(r.InputRecords, "record")) })
	common(&data, func(r Row) string { return when(r.InputBytes > 0, render.Bytes(float64(r.InputBytes))) })
	if finished := slices.DeleteFunc(slices.Clone(s), func(r Row) bool { return !ranked(r.Result) }); len(finished) > 0 {
		rows := finished[0].Median(harness.Rows)
		if !slices.ContainsFunc(finished, func(r Row) bool { return r.Median(harness.Rows) != rows }) {
			data = append(data, Counted(int64(rows), "row")+" out")
		}
	}
	common(&job, func(r Row) string { return when(r.Case.Maps > 0, Counted(int64(r.Case.Maps), "map")) })
	common(&job, func(r Row) string { return when(r.Case.Reducers > 0, Counted(int64(r.Case.Reducers), "reducer")) })
	common(&job, func(r Row) string { return when(r.Case.Executors > 0, Counted(int64(r.Case.Executors), "executor")) })
	common(&job, func(r Row) string { return Counted(int64(r.Case.Cores), "slot") })
	common(&job, func(r Row) string { return when(r.Case.Memory > 0, render.Bytes(float64(r.Case.Memory))+" budget") })
	common(&job, func(r Row) string { return when(r.Case.MemoryPolicy == "static", "static shares") })
	common(&job, func(r Row) string { return when(r.Case.Combine, "map-side combine") })
	common(&job, func(r Row) string { return when(r.Case.Codec != "none", string(r.Case.Codec)) })
	common(&job, func(r Row) string { return when(r.Case.Overlap, "overlap") })
	common(&job, func(r Row) string { return when(r.Case.Faults != "", "faults "+r.Case.Faults) })
	if slices.ContainsFunc(s, func(r Row) bool { return r.Case.RTT > 0 || r.Case.Bandwidth > 0 }) {
		job = append(job, "emulated link")
		common(&job, func(r Row) string { return when(r.Case.RTT > 0, r.Case.RTT.String()+" round trip") })
		common(&job, func(r Row) string {
			return when(r.Case.Bandwidth > 0, fmt.Sprintf("%.4g MB/s", float64(r.Case.Bandwidth)/1e6))
		})
	}
	return data, job
}

// Counted writes a number with its noun: "3 maps".
func Counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return render.Count(float64(n)) + " " + noun
}
