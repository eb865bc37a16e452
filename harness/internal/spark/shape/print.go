package shape

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/spark/eventlog"
)

// Print lists the largest shuffles, up to top of them or all if that is 0, and what the log cannot tell.
func Print(p *render.Printer, log *eventlog.Log, top int) {
	all := largestFirst(log)
	shown, count := all, render.Counted(len(all), "shuffle")
	switch {
	case len(all) == 0:
		count = "no shuffle"
	case top > 0 && len(all) > top:
		shown, count = all[:top], fmt.Sprintf("the largest %d of %s (see --top)", top, count)
	case len(all) > 1:
		count += ", largest first"
	}
	p.Heading(application(log) + ": " + count)

	t := render.Table{Columns: render.Columns(">stage", "name", ">maps", ">reducers", ">bytes", ">records", ">record", ">skew", "caveats")}
	var notes []string
	for _, s := range shown {
		t.Rows = append(t.Rows, row(s))
		for _, c := range s.Caveats {
			if !slices.Contains(notes, explained(c)) {
				notes = append(notes, explained(c))
			}
		}
	}
	p.Table(t)
	if len(all) > 0 && all[0].Bytes > 0 && !usable(all[0]) {
		notes = append(notes, fmt.Sprintf("Stage %d is the largest, but makes no suite: the log lacks its records or its number of reducers.", all[0].Stage))
	}
	p.List(notes...)
	if len(shown) > 0 {
		p.Paragraph(render.Faint, "Bytes are as written, and a record's size is before compression. Skew is the largest reducer over the mean.")
	}
	p.Paragraph(render.Warn, strings.Join(log.Notes, " "))
}

// PrintModels says what the suite at path holds.
func PrintModels(p *render.Printer, path string, models []Model) {
	p.Heading("Wrote " + path)
	var notes []string
	for _, m := range models {
		notes = append(notes, m.describe())
	}
	p.List(append(notes, keysNote)...)
}

func row(s *eventlog.Shuffle) []render.Cell {
	reducers, skew := "?", "?"
	if s.Reducers > 0 {
		reducers = render.Count(float64(s.Reducers))
	}
	if s.Planned > 0 {
		reducers = render.Count(float64(s.Planned)) + " → " + reducers
	}
	if s.Skew > 0 {
		skew = fmt.Sprintf("%.2f", s.Skew)
	}
	if s.MaxSkew > 0 {
		skew += fmt.Sprintf(" (≤%.0f)", math.Ceil(s.MaxSkew))
	}
	caveats := make([]string, len(s.Caveats))
	for i, c := range s.Caveats {
		caveats[i] = string(c)
	}
	return append(render.Cells(
		fmt.Sprint(s.Stage), shorten(s.Name), render.Count(float64(s.Maps)), reducers,
		render.Bytes(float64(s.Bytes)), render.Count(float64(s.Records)), render.Bytes(s.RecordSize), skew,
	), render.Cell{Text: strings.Join(caveats, ", "), Tone: render.Warn})
}

func shorten(name string) string {
	const most = 48
	if runes := []rune(name); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return name
}

func application(log *eventlog.Log) string {
	name := shorten(cmp.Or(log.App, "an unnamed application"))
	if log.Version != "" {
		name += " (Spark " + shorten(log.Version) + ")"
	}
	return name
}

func explained(c eventlog.Caveat) string { return string(c) + ": " + c.Explain() }
