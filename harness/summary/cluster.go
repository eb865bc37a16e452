package summary

import (
	"fmt"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
)

var shareUnits = []harness.Unit{harness.Rows, harness.ShuffleBytes, harness.RemoteBytes, harness.Connections, harness.CPUNs, harness.PeakRSS}

// printShares has a row for each executor of a cluster, and says what Spark restarted.
func printShares(p *render.Printer, s Section) {
	t := render.Table{Columns: []render.Column{{Title: "impl"}, {Title: "executor on"}, {Title: "input", Right: true}}}
	for _, title := range []string{"records out", "shuffled", "fetched", "connections", "CPU", "peak RSS"} {
		t.Columns = append(t.Columns, render.Column{Title: title, Right: true, Optional: true})
	}
	var restarts []string
	for _, r := range s {
		name := r.Case.Impl
		for _, label := range r.Case.Labels {
			name += " " + label.String()
		}
		for _, share := range r.Shares {
			cells := []string{name, share.Host, render.Bytes(float64(share.InputBytes))}
			for _, u := range shareUnits {
				cells = append(cells, Figure(&harness.Result{Samples: []harness.Metrics{share.Metrics}}, u))
			}
			t.Rows, name = append(t.Rows, render.Cells(cells...)), ""
		}
		if r.Restarts > 0 {
			restarts = append(restarts, fmt.Sprintf("%v: %s by Spark after a loss; only whole attempts are timed", r.Case, Counted(int64(r.Restarts), "restart")))
		}
	}
	if len(t.Rows) > 0 {
		p.Paragraph(render.Faint, "Each executor's share of the last sample:")
		p.Table(t)
	}
	if len(restarts) > 0 {
		p.List(restarts...)
	}
}

func printCluster(p *render.Printer, c *harness.Cluster) {
	if c == nil {
		return
	}
	tone, how := render.Faint, "under TLS"
	if c.PlainText {
		tone, how = render.Warn, "in plain text"
	}
	p.Paragraph(tone, fmt.Sprintf("Executors ran on %s, and ours exchanged blocks %s. The machine below is the driver's.", c.Master, how))
}
