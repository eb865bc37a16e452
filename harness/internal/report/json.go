package report

import (
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/report/claims"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/harness/summary"
)

// A jsonRun is what --format json prints. Scripts depend on its keys.
type jsonRun struct {
	*harness.Run
	Results []jsonResult         `json:"results"`
	Claims  []claims.Finding     `json:"claims,omitempty"`
	Peers   []summary.Comparison `json:"peers,omitempty"`
}

type jsonResult struct {
	Name string `json:"name"`
	harness.Case
	Status        harness.Status    `json:"status"`
	Detail        string            `json:"detail,omitempty"`
	InputDigest   string            `json:"input_digest,omitempty"`
	InputRecords  int64             `json:"input_records"`
	InputBytes    int64             `json:"input_bytes"`
	Ratio         float64           `json:"ratio,omitempty"`
	Best          bool              `json:"best"`
	Tie           bool              `json:"tie"`
	TooFewSamples bool              `json:"too_few_samples"`
	Spread        float64           `json:"spread"`
	Median        harness.Metrics   `json:"median"`
	Samples       []harness.Metrics `json:"samples"`
	Shares        []harness.Share   `json:"shares,omitempty"`
	Restarts      int               `json:"restarts,omitempty"`
	Settings      map[string]string `json:"settings,omitempty"`
}

func jsonOf(run *harness.Run) jsonRun {
	out := jsonRun{Run: run, Claims: claims.Judge(run), Peers: summary.Ratios(run)}
	for _, r := range slices.Concat(ranking.Sections(run.Results)...) {
		median := harness.Metrics{}
		for _, row := range unit.All {
			if u := harness.Unit(row.Name); len(r.Values(u)) > 0 {
				median[u] = r.Median(u)
			}
		}
		out.Results = append(out.Results, jsonResult{
			r.Case.Name(), r.Case, r.Status, r.Detail, r.InputDigest, r.InputRecords, r.InputBytes, r.Ratio, r.Best, r.Tie, r.TooFewSamples,
			stats.Spread(r.Values(wall)), median, append([]harness.Metrics{}, r.Samples...), r.Shares, r.Restarts, r.Settings,
		})
	}
	return out
}
