package spark

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer/job"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A Peer races Spark. It keeps a JVM for each number of cores and each codec.
type Peer struct {
	// Master, if set before the first case, replaces local[C]. Its executors must
	// see the group's folder, and Conf must give them their cores, memory and codec.
	Master string
	// Conf overrides the settings that a JVM starts with.
	Conf map[string]string

	install  Install
	group    *proc.Group
	heap     int64
	compiled bool
	drivers  map[jvm]*driver
}

// New returns a peer whose JVMs can hold a budget of mostMemory. They end with the group.
func New(install Install, group *proc.Group, mostMemory int64) *Peer {
	return &Peer{install: install, group: group, heap: heapFor(mostMemory), drivers: map[jvm]*driver{}}
}

// A jvm holds the settings of a case that Spark fixes at start-up.
type jvm struct {
	cores int
	codec shuffle.Codec
}

type driver struct {
	*proc.Process
	// warm holds the queries that have run, and limits the memory that each case needed.
	warm   map[string]bool
	limits map[string]int64
}

// These mirror the records in Driver.java.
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
	reply struct {
		Error, Version, Plan string
		WallNs, CPUNs        int64
		Output               struct{ Rows, Digest, Runs, Descents int64 }
		Counts               struct{ MapTasks, ShuffleBytes, RemoteBytes, FetchWaitMs, SpillingTasks, SpillBytes int64 }
	}
)

const replyMarker = "reply "

// Ready starts a JVM if there is none, and warms it on the case's query.
func (p *Peer) Ready(ctx context.Context, c harness.Case, j *job.Job) error {
	d, err := p.driverFor(ctx, p.jvmFor(c))
	if err != nil {
		return err
	}
	shape := fmt.Sprint(planQuery(c, j).text, j.Tables[0].Name, c.Memory < j.Bytes)
	if d.warm[shape] {
		return nil
	}
	// The JIT needs a few million rows, and the first query also warms the planner and scheduler.
	const warmRecords, firstPasses = 3_000_000, 3
	share, passes := min(max(warmRecords/float64(j.Tables[0].Records+1), 0.125), 1), 1
	if len(d.warm) == 0 || share == 1 {
		passes = firstPasses
	}
	for range passes {
		// A query that fails here fails its sample too, and is reported there.
		if _, err := p.run(ctx, c, j, share); err != nil && !d.Running() {
			return err
		}
	}
	d.warm[shape] = true
	return nil
}

// jvmFor is the same for all cases on a cluster, which has one application.
func (p *Peer) jvmFor(c harness.Case) jvm {
	if p.Master != "" {
		return jvm{cores: runtime.GOMAXPROCS(0)}
	}
	return jvm{c.Cores, c.Codec}
}

func (p *Peer) driverFor(ctx context.Context, j jvm) (*driver, error) {
	if d := p.drivers[j]; d != nil && d.Running() {
		return d, nil
	}
	d, err := p.start(ctx, j)
	if err == nil {
		p.drivers[j] = d
	}
	return d, err
}

func (p *Peer) start(ctx context.Context, j jvm) (*driver, error) {
	if err := p.compile(ctx); err != nil {
		return nil, err
	}
	options, conf := jvmOptions(j.cores, p.heap), p.conf(j)
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		options = append(options, "-D"+key+"="+conf[key])
	}
	cmd := p.install.Command(append(options, "-Djava.io.tmpdir=."), driverJar, driverClass)
	// These would move scratch files out of the group's folder, and sockets off loopback.
	cmd.Env = slices.DeleteFunc(cmd.Env, func(v string) bool { return strings.HasPrefix(v, "SPARK_LOCAL_") })
	if p.Master == "" {
		cmd.Env = append(cmd.Env, "SPARK_LOCAL_IP="+loopback)
	}
	process, err := p.group.Start(cmd)
	return &driver{process, map[string]bool{}, map[string]int64{}}, err
}

// run queries this share of the job's files, with the least memory from the budget up that Spark accepts.
func (p *Peer) run(ctx context.Context, c harness.Case, j *job.Job, share float64) (r reply, err error) {
	d := p.drivers[p.jvmFor(c)]
	d.limits[c.Name()], err = j.LeastMemory(max(c.Memory, d.limits[c.Name()]), func(limit int64) (err error) {
		r, err = d.ask(ctx, p.request(planQuery(c, j), j, share, limit))
		return err
	})
	return r, err
}

func (p *Peer) request(q query, j *job.Job, share float64, memory int64) request {
	r := request{Conf: q.conf, Query: q.text, Order: q.order}
	if p.Master == "" {
		r.Memory = memory
	}
	for i, table := range j.Tables {
		files := table.Files[:int(math.Ceil(share*float64(len(table.Files))))]
		r.Views = append(r.Views, view{viewNames[i], "k " + columnType(table.Layout.Key) + ", v " + columnType(table.Layout.Value), files})
	}
	return r
}

func (d *driver) ask(ctx context.Context, r request) (answer reply, err error) {
	line, err := json.Marshal(r)
	if err != nil {
		return answer, err
	}
	_, text, err := d.Ask(ctx, string(line), replyMarker)
	if err == nil {
		err = json.Unmarshal([]byte(text), &answer)
	}
	switch {
	case err != nil || answer.Error == "":
		return answer, err
	case strings.Contains(answer.Error, "SparkOutOfMemoryError"), strings.Contains(answer.Error, "Can't acquire"):
		return answer, fmt.Errorf("%w: %.300s", job.ErrRefused, answer.Error)
	}
	return answer, fmt.Errorf("%.300s", answer.Error)
}

// Measure times a case that is [Peer.Ready], and checks its output.
func (p *Peer) Measure(ctx context.Context, c harness.Case, j *job.Job) (job.Measurement, error) {
	r, err := p.run(ctx, c, j, 1)
	if err != nil {
		return job.Measurement{}, err
	}
	q, settings := planQuery(c, j), p.conf(p.jvmFor(c))
	maps.Copy(settings, q.conf)
	settings["version"], settings["query"], settings["jvm"] = r.Version, q.text, strings.Join(jvmOptions(p.jvmFor(c).cores, p.heap), " ")
	return job.Measurement{
		Memory: p.drivers[p.jvmFor(c)].limits[c.Name()], Settings: settings, Plan: r.Plan,
		Metrics: harness.Metrics{
			harness.WallNs: float64(r.WallNs), harness.CPUNs: float64(r.CPUNs), harness.FetchWaitSec: float64(r.Counts.FetchWaitMs) / 1e3,
			// A map task leaves one data file.
			harness.Files: float64(r.Counts.MapTasks), harness.ShuffleBytes: float64(r.Counts.ShuffleBytes), harness.RemoteBytes: float64(r.Counts.RemoteBytes),
			harness.Spills: float64(r.Counts.SpillingTasks), harness.SpillBytes: float64(r.Counts.SpillBytes),
		},
	}, j.Check(job.Output{Rows: r.Output.Rows, Sum: uint64(r.Output.Digest), Runs: r.Output.Runs, Descents: r.Output.Descents})
}
