package peer

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer/duckdb"
	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
	"github.com/shufflebench/shufflebench/harness/internal/peer/sqlpeer"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
)

// A bench is a manager that is handed its cases one by one.
type bench struct {
	*Manager
	dir string
}

func planOf(cases ...harness.Case) *measure.Plan {
	plan := new(measure.Plan)
	for _, c := range cases {
		plan.Cases = append(plan.Cases, measure.Planned{Case: c, Entry: measure.Entry{Name: c.Name()}})
	}
	return plan
}

func newBench(t *testing.T, cases ...harness.Case) bench {
	t.Helper()
	s, err := NewManager(planOf(cases...), workloads.Builtin(), nil)
	if err != nil {
		t.Fatal(err)
	}
	// The name must survive SQL, patterns and lists.
	dir := filepath.Join(t.TempDir(), "it's [a], b")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		err := s.Close()
		if left, _ := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("closing: %v, and %v is left", err, left)
		}
	})
	return bench{s, dir}
}

func caseOf(impl, workload string, change func(*harness.Case)) harness.Case {
	w, _ := workloads.Find(workloads.Builtin(), workload)
	c := harness.Case{Impl: impl, Workload: workload, Input: w.Defaults, Ignored: []string{"combine"}, Settings: shuffle.Settings{Maps: 3, Cores: 2, Memory: 256 << 20}}
	c.Input.Records = 20_000
	if change != nil {
		change(&c)
	}
	return c
}

func (b bench) prepare(t *testing.T, c harness.Case) (*dataset.Dataset, measure.SampleRequest) {
	t.Helper()
	w, err := workloads.Find(b.workloads, c.Workload)
	if err != nil {
		t.Fatal(err)
	}
	d, err := dataset.Prepare(t.Context(), w, c.Input, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal(d)
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	return d, measure.SampleRequest{Entry: measure.Entry{Name: c.Name(), Case: encoded}, Dir: b.dir, Input: measure.Prepared{Bytes: d.Bytes, Dataset: text}}
}

func (b bench) expect(t *testing.T, request measure.SampleRequest, want harness.Status) measure.Sample {
	t.Helper()
	sample, err := b.Sample(t.Context(), request)
	if err != nil || sample.Status != want {
		t.Fatalf("%s: %s: %s, %v; want %s", request.Entry.Name, sample.Status, sample.Detail, err, want)
	}
	return sample
}

func (b bench) input(t *testing.T, d *dataset.Dataset, c harness.Case) *sqlpeer.Input {
	t.Helper()
	if err := b.open(b.dir); err != nil {
		t.Fatal(err)
	}
	in, err := b.export(t.Context(), d, c.Maps)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestHardwareFloors(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{Memcpy, PageCache, Loopback} {
		_, request := b.prepare(t, caseOf(name, "cogroup-hot", nil))
		if m := b.expect(t, request, harness.OK).Metrics; m[harness.WallNs] <= 0 || m[harness.Throughput] <= 0 {
			t.Errorf("%s: %v", name, m)
		}
	}
}

func TestUnsupportedNeedsNoPeer(t *testing.T) {
	b := newBench(t)
	for _, c := range []harness.Case{caseOf(DuckDB, "repartition-zipf", nil), caseOf(Spark, "cogroup-zipf", nil)} {
		_, request := b.prepare(t, c)
		b.expect(t, request, harness.Unsupported)
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", "")
	for _, home := range []string{"", t.TempDir()} {
		t.Setenv("SPARK_HOME", home)
		for c, advice := range map[*harness.Case]string{
			{Impl: Spark}: "make peers", {Impl: DuckDB}: "make peers", {Impl: Loopback, Settings: shuffle.Settings{RTT: time.Second}}: "--rtt",
		} {
			if _, err := NewManager(planOf(*c), nil, nil); err == nil || !strings.Contains(err.Error(), advice) {
				t.Errorf("%s: %v", c.Impl, err)
			}
		}
	}
}

func TestSparkOnAClusterHasOneSetOfSettings(t *testing.T) {
	with := func(codec shuffle.Codec, labels ...harness.Label) harness.Case {
		return harness.Case{Impl: Spark, Labels: labels, Settings: shuffle.Settings{Memory: 1, Codec: codec}}
	}
	for advice, plan := range map[string]*measure.Plan{
		"give --compress one value": planOf(with(shuffle.LZ4), with(shuffle.Zstd)),
		"give --memory one value":   planOf(with(shuffle.LZ4, harness.Label{Key: "memory", Value: "1GiB"})),
	} {
		if err := new(Manager).UseCluster(plan, "spark://master", map[string]string{}); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("got %v, want %q", err, advice)
		}
	}
	s, plan := new(Manager), planOf(with(shuffle.Zstd), harness.Case{Impl: "tuned", Settings: shuffle.Settings{Codec: shuffle.LZ4}})
	err := s.UseCluster(plan, "spark://master", map[string]string{})
	if c := plan.Cases[0].Case; err != nil || s.spark.Conf["spark.io.compression.codec"] != "zstd" || c.Memory != 0 || !c.Ignores("cores") {
		t.Errorf("%v, with %v for %+v", err, s.spark.Conf, c)
	}
}

// A shape is a case, and what each peer's plan must hold for the work to be done.
type shape struct {
	workload      string
	change        func(*harness.Case)
	duckdb, spark string
}

func shapes() map[string]shape {
	oddSizes := func(c *harness.Case) { c.Input.KeySize, c.Input.KeyPrefix, c.Input.ValueSize = 19, 9, 3 }
	const sorted, ranged = `(?s)ORDER_BY.*SEQ_SCAN.*"k",\s*"v"`, `(?s)Sort \[k.*Exchange rangepartitioning\(k.*FileScan parquet \[k#\w+,v#`
	const summed = `(?s)HASH_GROUP_BY.*sum`
	return map[string]shape{
		"sum":      {"sum-uniform", func(c *harness.Case) { c.Input.Distinct = 1e6 }, summed, `(?s)partial_sum.*Exchange hashpartitioning\(k`},
		"words":    {"wordcount", func(c *harness.Case) { c.Input.Inputs = []string{"manager_test.go"} }, summed, `(?s)sum.*Exchange hashpartitioning\(k`},
		"group":    {"group-hot", nil, sorted, `(?s)Sort \[k.*Exchange hashpartitioning\(k`},
		"numbers":  {"sort-uniform", nil, sorted, ranged},
		"bytes":    {"sort-zipf", oddSizes, sorted, ranged},
		"join":     {"join-zipf", oddSizes, "HASH_JOIN", "BroadcastHashJoin"},
		"big-join": {"join-zipf", func(c *harness.Case) { c.Input.Distinct = 20_000 }, "HASH_JOIN", `(?s)ShuffledHashJoin.*Exchange.*Exchange`},
		"spread":   {"repartition-zipf", func(c *harness.Case) { c.Reducers = 5 }, "", `Exchange hashpartitioning\(k#\w+, 5\)`},
		"empty":    {"sort-uniform", func(c *harness.Case) { c.Input.Records = 0 }, ".", "."},
	}
}

func TestDuckDB(t *testing.T) {
	if _, err := duckdb.Find(); err != nil {
		t.Skip(err)
	}
	testPeer(t, DuckDB, func(s shape) string { return s.duckdb })
}

func TestSpark(t *testing.T) {
	if os.Getenv("SHUFFLEBENCH_PEERS") != "1" {
		t.Skip("slow: set SHUFFLEBENCH_PEERS=1")
	}
	if _, err := spark.Find(); err != nil {
		t.Skip(err)
	}
	testPeer(t, Spark, func(s shape) string { return s.spark })
}

func testPeer(t *testing.T, impl string, planOf func(shape) string) {
	b := newBench(t, caseOf(impl, "terasort", nil))
	named := func(t *testing.T, workload string, change func(*harness.Case)) harness.Case {
		c := caseOf(impl, workload, change)
		c.Group = t.Name()
		return c
	}
	for name, s := range shapes() {
		if planOf(s) == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			c := named(t, s.workload, s.change)
			d, request := b.prepare(t, c)
			sample := b.expect(t, request, harness.OK)
			if sample.Metrics[harness.WallNs] <= 0 || sample.Settings["version"] == "" {
				t.Errorf("got %+v", sample)
			}
			m, err := b.engines[impl].Measure(t.Context(), c, b.input(t, d, c))
			if err != nil || !regexp.MustCompile(planOf(s)).MatchString(m.Plan) {
				t.Errorf("%v; want %s in the plan:\n%s", err, planOf(s), m.Plan)
			}
		})
	}

	t.Run("another input is wrong", func(t *testing.T) {
		c := named(t, "sort-uniform", nil)
		d, request := b.prepare(t, c)
		other := c
		other.Input.Seed++
		otherData, _ := b.prepare(t, other)
		b.input(t, d, c).Tables = b.input(t, otherData, c).Tables
		b.expect(t, request, harness.WrongOutput)
	})

	t.Run("past the budget", func(t *testing.T) {
		c := named(t, "group-hot", func(c *harness.Case) { c.Input.Records, c.Input.ValueSize, c.Memory = 200_000, 92, 512<<10 })
		_, request := b.prepare(t, c)
		sample := b.expect(t, request, harness.OK)
		if memory, _ := strconv.ParseInt(sample.Settings[MemorySetting], 10, 64); memory <= c.Memory || memory > 64<<20 {
			t.Errorf("it ran with %d bytes", memory)
		}
		m := sample.Metrics
		if impl == Spark && (m[harness.Spills] == 0 || m[harness.SpillBytes] == 0 || m[harness.ShuffleBytes] < float64(request.Input.Bytes)) {
			t.Errorf("counts: %v", m)
		}
	})

	t.Run("codecs", func(t *testing.T) {
		if impl != Spark {
			t.Skip("it takes no codec")
		}
		var sizes []float64
		for _, codec := range []shuffle.Codec{shuffle.NoCompression, shuffle.LZ4, shuffle.Zstd} {
			_, request := b.prepare(t, named(t, "group-zipf", func(c *harness.Case) { c.Codec = codec }))
			sizes = append(sizes, b.expect(t, request, harness.OK).Metrics[harness.ShuffleBytes])
		}
		if sizes[1] > 0.9*sizes[0] || sizes[2] > 0.9*sizes[1] {
			t.Errorf("none, lz4 and zstd shuffled %v bytes", sizes)
		}
	})

	t.Run("timeout", func(t *testing.T) {
		_, request := b.prepare(t, named(t, "sort-uniform", nil))
		request.Timeout = time.Nanosecond
		b.expect(t, request, harness.TimedOut)
	})
}

func TestOwnCombinerIsUnsupported(t *testing.T) {
	s := Manager{workloads: []workloads.Workload{{Name: "max", Op: shuffle.Combine, Combiner: shuffle.Combiner{Word: func(a, b uint64) uint64 { return max(a, b) }}}}}
	if s.unsupported(harness.Case{Impl: Spark, Workload: "max"}) == "" {
		t.Error("it would be run as a sum")
	}
}
