package shape

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/spark/eventlog"
	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/workloads"
)

func read(t *testing.T, name string) *eventlog.Log {
	t.Helper()
	log, err := eventlog.Read(t.Context(), "../eventlog/testdata/"+name)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// plan gives a model's suite to the code that bench run reads it with.
func plan(t *testing.T, log *eventlog.Log, m Model) []measure.Planned {
	t.Helper()
	path := filepath.Join(t.TempDir(), "shape.toml")
	if err := os.WriteFile(path, []byte(Suite(log, []Model{m})), 0o666); err != nil {
		t.Fatal(err)
	}
	p, err := suite.Plan(harness.Catalog{Catalog: impls.Builtin(), Workloads: workloads.Builtin()}, path, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Cases
}

func TestSuitesKeepTheShape(t *testing.T) {
	for _, name := range []string{"spark3/skewed", "spark4/adaptive", "spark4/join", "spark4/python", "spark4/plain", "spark4/unfinished"} {
		log := read(t, name)
		for _, s := range log.Shuffles {
			for _, size := range []int64{1 << 10, 1 << 30} {
				m := Fit(s, size)
				cases := plan(t, log, m)
				at := slices.IndexFunc(cases, func(p measure.Planned) bool { return p.Case.Reducers == s.Reducers })
				c := cases[at].Case
				if len(cases) != 2*3*len(m.Reducers) || c.Maps != s.Maps || !slices.Equal(c.Input.ReducerSizes, s.ReducerSizes()) ||
					math.Abs(float64(c.Input.KeySize+c.Input.ValueSize)-s.RecordSize) > 0.5 || math.Abs(m.Skew/s.Skew-1) > 0.05 ||
					size == 1<<30 && c.Input.Records != s.Records {
					t.Errorf("%s in %d bytes: %d cases such as %+v, of skew %v, for %+v", name, size, len(cases), c, m.Skew, s)
				}
			}
		}
	}
}

func TestFit(t *testing.T) {
	s := &eventlog.Shuffle{
		SQL: true, Codec: "lz4", Maps: 9000, Reducers: maxReducers, Planned: 60_000,
		Records: 1e10, Bytes: 4e11, RawBytes: 1e12, RecordSize: 100,
	}
	m := Fit(s, 1e9)
	// Spark saved 60 of a record's 100 bytes, and a value has 92.
	if m.Records != 1e7 || m.Scale != 1e-3 || m.Compressible != 0.65 || !slices.Equal(m.Reducers, []int{12_500, 50_000, 60_000, 200_000}) {
		t.Errorf("%d records, scale %v, compressible %v, reducers %v", m.Records, m.Scale, m.Compressible, m.Reducers)
	}
	m.ReducerSizes, m.Reducers, m.Codecs = slices.Repeat([]int64{1 << 40}, maxReducers), m.Reducers[:1], m.Codecs[:1]
	if got := plan(t, &eventlog.Log{}, m)[0].Case.Input.ReducerSizes; len(got) != maxReducers {
		t.Errorf("the largest suite has %d sizes", len(got))
	}
	s.Reducers++
	if _, err := Choose(&eventlog.Log{Shuffles: []*eventlog.Shuffle{s}}, nil); err == nil || !strings.Contains(err.Error(), "50000 reducers") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestMergedPartitionsAreTheJobsOwn(t *testing.T) {
	s := &eventlog.Shuffle{
		SQL: true, Maps: 2, Reducers: 3, Planned: 200, Records: 1e4, RecordSize: 16, MaxSkew: 100, Caveats: []eventlog.Caveat{eventlog.Merged},
	}
	log := &eventlog.Log{Shuffles: []*eventlog.Shuffle{s, {Stage: 7, Bytes: 1}}, Notes: []string{"File 3 is missing."}}
	m := Fit(s, 1<<20)
	if !slices.Equal(m.Reducers, []int{3, 50, 200, 800}) {
		t.Errorf("the sweep is %v", m.Reducers)
	}
	var out strings.Builder
	out.WriteString(Suite(log, []Model{m}))
	Print(render.NewPrinter(&out, render.Text), log, 0)
	for _, want := range []string{"partitions=3\n", "partitions=200 (as the job ran)", "# File 3 is missing.", "(≤100)", "Stage 7 is the largest, but makes no suite"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
	if s.Planned = 0; strings.Contains(Suite(log, []Model{m}), "partitions=3 (as the job ran)") {
		t.Error("with no plan, the tasks were taken for the setting")
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "<b>|\x1b[2J\x7f\xff\"\"\"\r\nmaps = 7\n"
	log := read(t, "spark4/plain")
	s := log.Shuffles[0]
	log.App, log.Version, s.Name, s.Partitioning = name, name, name, name
	if c := plan(t, log, Fit(s, 1<<20))[0].Case; c.Maps != 2 {
		t.Errorf("a name set maps to %d", c.Maps)
	}
	for format, want := range map[render.Format]string{render.Text: "<b>|[2J", render.Markdown: `&lt;b&gt;\|\[2J`} {
		var out strings.Builder
		Print(render.NewPrinter(&out, format), log, 0)
		if strings.Count(out.String(), want) != 3 || strings.ContainsAny(out.String(), "\x1b\r") {
			t.Errorf("%s:\n%s", format, &out)
		}
	}
}
