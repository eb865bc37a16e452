package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/harness/summary"
)

const wall = harness.WallNs

func groupBy[T any, K comparable](items []T, key func(T) K) [][]T { return summary.GroupBy(items, key) }

// distinct lists the keys in order of first appearance.
func distinct[T any](items []T, key func(T) string) (keys []string) {
	for _, group := range groupBy(items, key) {
		keys = append(keys, key(group[0]))
	}
	return keys
}

func where[S ~[]T, T any](items S, keep func(T) bool) S {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// joined leaves out empty parts.
func joined(separator string, parts ...string) string {
	return strings.Join(where(parts, func(part string) bool { return part != "" }), separator)
}

// listed writes "a, b and c", and counts the rest of a long list.
func listed(names []string) string {
	const most = 5
	if len(names) > most {
		names = append(slices.Clone(names[:most-1]), fmt.Sprint(len(names)-most+1, " more"))
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

func counted(n int, noun string) string { return summary.Counted(int64(n), noun) }

func spelled(labels []harness.Label) string {
	texts := make([]string, len(labels))
	for i, label := range labels {
		texts[i] = label.String()
	}
	return strings.Join(texts, " ")
}

// speed words how many times as fast something is: "1.25× faster", "2.00× slower".
func speed(ratio float64) string {
	if ratio < 1 {
		return render.Ratio(1/ratio) + " slower"
	}
	return render.Ratio(ratio) + " faster"
}

func columns(titles ...string) []render.Column {
	all := make([]render.Column, len(titles))
	for i, title := range titles {
		all[i].Title, all[i].Right = strings.CutPrefix(title, ">")
	}
	return all
}

const intervalNote = "Times are medians. An interval is the median's at 95% confidence or, with fewer than six samples, their whole range."

// interval is 0 to 0 without samples.
func interval(r *harness.Result, u harness.Unit) (low, high float64) {
	const mostForExact = 1000 // past this, the normal approximation to the ranks is as good, and quick
	values := r.Values(u)
	switch n := len(values); {
	case n == 0:
		return 0, 0
	case n > mostForExact:
		reach := int(math.Ceil(.98 * math.Sqrt(float64(n))))
		return values[n/2-reach], values[n/2+reach]
	case n < 6:
		return values[0], values[n-1]
	}
	s := benchmath.AssumeNothing.Summary(benchmath.NewSample(values, &benchmath.DefaultThresholds), .95)
	return s.Lo, s.Hi
}

func intervalText(r *harness.Result) string {
	if len(r.Values(wall)) < 2 {
		return ""
	}
	low, high := interval(r, wall)
	return unit.Format(low, wall) + " – " + unit.Format(high, wall)
}

// shade grows with the logarithm of a ratio, and is full at 16 times.
func shade(ratio float64) float64 { return math.Log2(ratio) / 4 }

// colorsOf gives the built-in names the same colour in every report. All have a
// contrast of 3 to 1 on both backgrounds.
func colorsOf(sources []Source) map[string]string {
	known := map[string]string{
		"buffered": "#a9744f", "hash": "#d1495b", "consolidated": "#1a9a85", "nio": "#8c8c1e", "netty": "#9b6bdf",
		"extsort": "#d15fb4", "sort": "#d57500", "hadoop": "#4c9f38", "push": "#6f8799", "tuned": accent,
		peer.Spark: "#e2531c", peer.DuckDB: "#ad8a00", peer.Memcpy: grey, peer.PageCache: grey, peer.Loopback: grey,
	}
	spare := []string{"#1597b8", "#e0457f", "#7376ee", "#74953c", "#b9695f", "#ad52c9"}
	colors, others := map[string]string{}, 0
	for _, s := range sources {
		if s.run == nil {
			continue
		}
		for _, r := range s.run.Results {
			if name := r.Case.Impl; colors[name] == "" {
				if colors[name] = known[name]; colors[name] == "" {
					colors[name], others = spare[others%len(spare)], others+1
				}
			}
		}
	}
	return colors
}

const accent, grey = "#2f7de1", "#858d96"
