package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/summary"
)

// plainSources splits a file of go test by the machines and commits in its
// headers. Wall time goes under [harness.WallNs], and other units stay tidied.
func plainSources(file *benchfile.File) (sources []Source) {
	sourceOf := func(b *benchfile.Benchmark) Source {
		return Source{name: filepath.Base(file.Name), commit: b.Config["commit"],
			machine: machine{cpu: b.Config["cpu"], system: joined("/", b.Config["goos"], b.Config["goarch"])}}
	}
	for _, group := range groupBy(file.Benchmarks, func(b *benchfile.Benchmark) string { s := sourceOf(b); return fmt.Sprint(s.machine, "\n", s.commit) }) {
		source := sourceOf(group[0])
		// Headers tell benchmarks apart where a file has several values for them, and the package always does.
		varying := map[string]bool{}
		for _, b := range group {
			for key, value := range b.Config {
				if value != group[0].Config[key] {
					varying[key] = true
				}
			}
		}
		keys := slices.Sorted(maps.Keys(varying))
		for _, b := range group {
			name := b.Name
			for _, key := range keys {
				name = joined(" ", b.Config[key], name)
			}
			source.plain = append(source.plain, benchmark{id: b.Config["pkg"] + " " + plainID(b, keys), name: name, chart: name, Result: resultOf(b)})
		}
		sources = append(sources, source)
	}
	return sources
}

func plainID(b *benchfile.Benchmark, keys []string) string {
	id := b.Name
	for _, key := range keys {
		if key != "pkg" {
			id += " " + b.Config[key]
		}
	}
	return id
}

func resultOf(b *benchfile.Benchmark) *harness.Result {
	r := &harness.Result{Status: harness.OK}
	for _, series := range b.Series {
		unit, factor := harness.Unit(series.Unit), 1.0
		if series.Unit == benchfile.Time {
			unit, factor = wall, 1e9
		}
		for i, value := range series.Values {
			if i == len(r.Samples) {
				r.Samples = append(r.Samples, harness.Metrics{})
			}
			r.Samples[i][unit] = value * factor
		}
	}
	return r
}

func plainFigure(value float64, unit harness.Unit) string {
	switch name := string(unit); {
	case strings.HasSuffix(name, "sec/op"):
		return render.Duration(value)
	case name == "B/op", name == "B/s", strings.HasSuffix(name, "-bytes"):
		return render.Bytes(value)
	}
	return render.Count(value)
}

// plainSections shows the newest samples of each benchmark. It names no winner,
// since nothing says that two benchmarks do the same job.
func plainSections(sources []Source) []render.Section {
	var all []benchmark
	for _, versions := range groupBy(allBenchmarks(sources), func(b benchmark) string { return b.id }) {
		all = append(all, versions[len(versions)-1])
	}
	present := map[harness.Unit]bool{}
	for _, b := range all {
		for unit := range b.Samples[0] {
			present[unit] = true
		}
	}
	delete(present, wall)
	units := slices.Sorted(maps.Keys(present))
	t := render.Table{Columns: columns("benchmark", ">time", ">interval", ">samples")}
	for _, unit := range units {
		t.Columns = append(t.Columns, render.Column{Title: string(unit), Right: true})
	}
	if len(sources) > 1 {
		t.Columns = append(t.Columns, render.Column{Title: "from"})
	}
	for _, b := range all {
		cells := render.Cells(b.name, "", intervalText(b.Result), fmt.Sprint(len(b.Samples)))
		if cells[2].Tone = render.Faint; b.timed() {
			cells[1].Text = summary.Figure(b.Result, wall)
		}
		for _, unit := range units {
			if cells = append(cells, render.Cell{}); len(b.Values(unit)) > 0 {
				cells[len(cells)-1].Text = plainFigure(b.Median(unit), unit)
			}
		}
		t.Rows = append(t.Rows, append(cells, render.Cell{Text: sources[b.source].version()}))
	}
	timed := where(all, benchmark.timed)
	blocks := []render.Block{plainFindings(len(all), timed), t, render.Note(intervalNote)}
	return []render.Section{{Name: "Benchmarks", Title: "Benchmarks", Blocks: append(blocks, some(plainCharts(timed), 6, "chart")...)}}
}

func plainFindings(n int, timed []benchmark) render.Paragraph {
	text := counted(n, "benchmark") + "."
	if len(timed) > 1 {
		byTime := func(a, b benchmark) int { return cmp.Compare(a.Median(wall), b.Median(wall)) }
		least, most := slices.MinFunc(timed, byTime), slices.MaxFunc(timed, byTime)
		text = fmt.Sprintf("%s, from %s (%s) to %s (%s).", counted(n, "benchmark"), summary.Figure(least.Result, wall), least.name, summary.Figure(most.Result, wall), most.name)
		if noisy := slices.MaxFunc(timed, func(a, b benchmark) int { return cmp.Compare(a.Spread(wall), b.Spread(wall)) }); noisy.Spread(wall) >= .005 {
			text += fmt.Sprintf(" The noisiest is %s, at ±%.0f%%.", noisy.name, 100*noisy.Spread(wall))
		}
	}
	return render.Paragraph(text)
}

// plainCharts draws each benchmark's sub-benchmarks together, and then all that have none.
func plainCharts(timed []benchmark) (charts render.Charts) {
	const mostBars = 24
	parent := func(b benchmark) string {
		at := strings.LastIndexByte(b.name, ' ') + 1
		if slash := strings.IndexByte(b.name[at:], '/'); slash >= 0 {
			return b.name[:at+slash]
		}
		return ""
	}
	for _, family := range groupBy(timed, parent) {
		for members := range slices.Chunk(family, mostBars) {
			name := parent(members[0])
			bars := chart.Bars{Caption: chart.Caption{Title: cmp.Or(name, "Benchmarks"), Note: "Time for one operation, with its interval."}}
			for _, b := range members {
				low, high := interval(b.Result, wall)
				bars.Rows = append(bars.Rows, chart.Bar{Name: strings.TrimPrefix(b.name, name+"/"), Color: accent,
					Values: []float64{b.Median(wall)}, Low: low, High: high, Text: summary.Figure(b.Result, wall)})
			}
			if len(members) > 1 && len(charts) < maxCharts {
				charts = append(charts, bars)
			}
		}
	}
	return charts
}
