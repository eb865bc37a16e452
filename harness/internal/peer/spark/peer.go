package spark

import (
	"context"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer/sqlpeer"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
)

// A Peer runs cases in Spark. It keeps a JVM for each number of cores and each codec.
type Peer struct {
	Install
	// Group holds the JVMs and their files.
	Group *proc.Group
	// MaxBudget is the largest budget of any case, which the JVMs' heaps must hold.
	MaxBudget int64
	// Master, if set, replaces local[C]. Its executors must see the group's
	// folder, and Conf must give them their cores, memory and codec.
	Master string
	// Conf overrides the settings that a JVM starts with.
	Conf map[string]string

	drivers []*driver
}

// These mirror the records of the same names in Driver.java.
type (
	request struct {
		Conf   map[string]string `json:"conf"`
		Views  []view            `json:"views"`
		Query  string            `json:"query"`
		Order  string            `json:"order"`
		Memory int64             `json:"memory"`
	}
	view struct {
		Name   string   `json:"name"`
		Schema string   `json:"schema"`
		Files  []string `json:"files"`
	}
)

// Ready starts a JVM if there is none, and warms it on the case's query.
func (p *Peer) Ready(ctx context.Context, c harness.Case, in *sqlpeer.Input) error {
	d, err := p.driverFor(ctx, c)
	if err != nil {
		return err
	}
	// A query that spills runs other code than one that does not, and so is warmed separately.
	warmKey := fmt.Sprint(planQuery(c, in).Query, in.Tables[0].Name, c.Memory < in.Bytes)
	if d.warm[warmKey] {
		return nil
	}
	// The JIT needs a few million rows, and the first query also warms the planner and scheduler.
	const warmRecords, firstPasses = 3_000_000, 3
	share, passes := min(max(warmRecords/float64(in.Tables[0].Records+1), 0.125), 1), 1
	if len(d.warm) == 0 || share == 1 {
		passes = firstPasses
	}
	for range passes {
		// A query that fails here fails its sample too, and is reported there.
		if _, err := p.run(ctx, d, c, in, share); err != nil && !d.Running() {
			return err
		}
	}
	d.warm[warmKey] = true
	return nil
}

// run queries this share of the input's files. It starts from the case's budget, and gives Spark more if it must.
func (p *Peer) run(ctx context.Context, d *driver, c harness.Case, in *sqlpeer.Input, share float64) (r reply, err error) {
	req := planQuery(c, in)
	for i, table := range in.Tables {
		schema := "k " + columnType(table.Layout.Key) + ", v " + columnType(table.Layout.Value)
		files := table.Files[:int(math.Ceil(share*float64(len(table.Files))))]
		req.Views = append(req.Views, view{viewNames[i], schema, files})
	}
	d.memory[c.Name()], err = in.LeastMemory(max(c.Memory, d.memory[c.Name()]), func(limit int64) (err error) {
		if p.Master == "" {
			req.Memory = limit
		}
		r, err = d.ask(ctx, "", req)
		return err
	})
	return r, err
}

// Measure times a case that is [Peer.Ready], and checks its output.
func (p *Peer) Measure(ctx context.Context, c harness.Case, in *sqlpeer.Input) (sqlpeer.Measurement, error) {
	d, err := p.driverFor(ctx, c)
	if err != nil {
		return sqlpeer.Measurement{}, err
	}
	r, err := p.run(ctx, d, c, in, 1)
	if err != nil {
		return sqlpeer.Measurement{}, err
	}
	req, settings := planQuery(c, in), p.conf(d.key)
	maps.Copy(settings, req.Conf)
	settings["version"], settings["query"], settings["jvm"] = r.Version, req.Query, strings.Join(p.jvmOptions(d.key), " ")
	metrics := harness.Metrics{
		harness.WallNs: float64(r.WallNs), harness.CPUNs: float64(r.CPUNs), harness.FetchWaitSec: float64(r.Counts.FetchWaitMs) / 1e3,
		harness.ShuffleBytes: float64(r.Counts.ShuffleBytes), harness.RemoteBytes: float64(r.Counts.RemoteBytes),
		harness.Spills: float64(r.Counts.SpillingTasks), harness.SpillBytes: float64(r.Counts.SpillBytes),
		harness.Files: float64(r.Counts.MapTasks), // a map task leaves one data file
	}
	output := sqlpeer.Output{Rows: r.Output.Rows, Sum: uint64(r.Output.Digest), Runs: r.Output.Runs, Descents: r.Output.Descents}
	return sqlpeer.Measurement{Metrics: metrics, Memory: d.memory[c.Name()], Settings: settings, Plan: r.Plan}, in.Check(output)
}
