package summary

import (
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
)

// SparkTable names the Spark settings that match the section's reducers and
// compression. It has no rows unless the cases stand in for a Spark shuffle.
func (s Section) SparkTable() render.Table {
	var settings []harness.SparkSetting
	for _, r := range s {
		for _, setting := range r.Case.SparkSettings {
			if !slices.ContainsFunc(settings, func(other harness.SparkSetting) bool { return slices.Equal(other.Conf, setting.Conf) }) {
				settings = append(settings, setting)
			}
		}
	}
	slices.SortStableFunc(settings, func(a, b harness.SparkSetting) int { return strings.Compare(b.Label.Key, a.Label.Key) })
	t := render.Table{Columns: []render.Column{{Title: "setting"}, {Title: "in Spark"}}}
	for _, setting := range settings {
		t.Rows = append(t.Rows, render.Cells(setting.Label.String(), strings.Join(setting.Conf, " ")))
	}
	return t
}
