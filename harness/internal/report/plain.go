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
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

// plainSources splits a file of go test by the machines and commits in its
// headers. Wall time goes under [harness.WallNs], and other units keep benchstat's names.
func plainSources(file *benchfile.File) (sources []Source) {
	sourceOf := func(b *benchfile.Benchmark) Source {
		return Source{name: filepath.Base(file.Name), commit: b.Config["commit"],
			machine: machine{cpu: b.Config["cpu"], system: joined("/", b.Config["goos"], b.Config["goarch"])}}
	}
	for _, group := range slicex.GroupBy(file.Benchmarks, func(b *benchfile.Benchmark) string { s := sourceOf(b); return fmt.Sprint(s.machine, "\n", s.commit) }) {
		source := sourceOf(group[0])
		// A header joins the names if its value varies in the file. The package is always part of the id.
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
			name, id := b.Name, b.Config["pkg"]+" "+b.Name
			for _, key := range keys {
				name = joined(" ", b.Config[key], name)
				if key != "pkg" {
					id += " " + b.Config[key]
				}
			}
			source.benchmarks = append(source.benchmarks, benchmark{id: id, job: id, name: name, chart: name, Row: rowOf(b)})
		}
		sources = append(sources, source)
	}
	return sources
}

func rowOf(b *benchfile.Benchmark) ranking.Row {
	r := ranking.Row{Result: &harness.Result{Status: harness.OK}}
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

// plainBenchmarks shows the newest samples of each benchmark. It names no winner,
// since nothing says that two benchmarks do the same job.
func plainBenchmarks(sources []Source) []render.Block {
	histories := slicex.GroupBy(allBenchmarks(sources), func(b benchmark) string { return b.id })
	all := slicex.Map(histories, func(versions []benchmark) benchmark { return versions[len(versions)-1] })
	present := map[harness.Unit]bool{}
	for _, b := range all {
		for unit := range b.Samples[0] {
			present[unit] = true
		}
	}
	delete(present, wall)
	units := slices.Sorted(maps.Keys(present))
	t := render.Table{Columns: render.Columns("benchmark", ">time", ">interval", ">samples")}
	for _, unit := range units {
		t.Columns = append(t.Columns, render.Column{Title: string(unit), Right: true})
	}
	if len(sources) > 1 {
		t.Columns = append(t.Columns, render.Column{Title: "from"})
	}
	for _, b := range all {
		cells := slices.Concat(render.Cells(b.name, b.Figure(wall), intervalText(b.Row), fmt.Sprint(len(b.Samples))), figures(b.Row, units))
		cells[2].Tone = render.Faint
		t.Rows = append(t.Rows, append(cells, render.Cell{Text: sources[b.source].version()}))
	}
	timed := slicex.Where(all, benchmark.Finished)
	blocks := []render.Block{plainFindings(len(all), timed), t, render.Note(intervalNote)}
	return append(blocks, firstCharts(plainCharts(timed), 6, "chart")...)
}

func plainFindings(n int, timed []benchmark) render.Paragraph {
	text := render.Counted(n, "benchmark") + "."
	if len(timed) > 1 {
		byTime := func(a, b benchmark) int { return cmp.Compare(a.Median(wall), b.Median(wall)) }
		least, most := slices.MinFunc(timed, byTime), slices.MaxFunc(timed, byTime)
		text = fmt.Sprintf("%s, from %s (%s) to %s (%s).", render.Counted(n, "benchmark"), least.Figure(wall), least.name, most.Figure(wall), most.name)
		spread := func(b benchmark) float64 { return stats.Spread(b.Values(wall)) }
		if noisy := slices.MaxFunc(timed, func(a, b benchmark) int { return cmp.Compare(spread(a), spread(b)) }); spread(noisy) >= .005 {
			text += fmt.Sprintf(" The noisiest is %s, at ±%.0f%%.", noisy.name, 100*spread(noisy))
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
	for _, family := range slicex.GroupBy(timed, parent) {
		for members := range slices.Chunk(family, mostBars) {
			name := parent(members[0])
			bars := chart.Bars{Caption: chart.Caption{Title: cmp.Or(name, "Benchmarks"), Note: "Time for one operation, with its interval."}}
			for _, b := range members {
				low, high := stats.MedianInterval(b.Values(wall))
				bars.Rows = append(bars.Rows, chart.Bar{Name: strings.TrimPrefix(b.name, name+"/"), Color: accent,
					Values: []float64{b.Median(wall)}, Low: low, High: high, Text: b.Figure(wall)})
			}
			if len(members) > 1 && len(charts) < maxCharts {
				charts = append(charts, bars)
			}
		}
	}
	return charts
}
