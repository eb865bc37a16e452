package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
)

const wall = harness.WallNs

// joined leaves out empty parts.
func joined(separator string, parts ...string) string {
	return strings.Join(slicex.Where(parts, func(part string) bool { return part != "" }), separator)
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

// withGroup adds a group's name in parentheses, if it has one.
func withGroup(name, group string) string {
	if group == "" {
		return name
	}
	return name + " (" + group + ")"
}

func labelText(labels []harness.Label) string {
	return strings.Join(slicex.Map(labels, harness.Label.String), " ")
}

// speedText writes a speed-up in words: "1.25× faster", "2.00× slower".
func speedText(ratio float64) string {
	if ratio < 1 {
		return render.Ratio(1/ratio) + " slower"
	}
	return render.Ratio(ratio) + " faster"
}

const intervalNote = "Times are medians. An interval is the median's at 95% confidence or, with fewer than six samples, their whole range."

func intervalText(r ranking.Row) string {
	if len(r.Values(wall)) < 2 {
		return ""
	}
	low, high := stats.MedianInterval(r.Values(wall))
	return unit.Format(low, wall) + " – " + unit.Format(high, wall)
}
