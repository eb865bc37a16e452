package suite

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
)

func catalog() harness.Catalog {
	return harness.Catalog{Catalog: impls.Builtin(), Workloads: workloads.Builtin()}
}

func plan(c harness.Catalog, suite string, args ...string) (*measure.Plan, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	layer := AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	return Plan(c, suite, layer)
}

func mustPlan(t *testing.T, suite string, args ...string) []measure.Planned {
	t.Helper()
	p, err := plan(catalog(), suite, args...)
	if err != nil {
		t.Fatal(err)
	}
	return p.Cases
}

func names(cases []measure.Planned) string {
	return strings.Join(slicex.Map(cases, func(p measure.Planned) string { return p.Case.String() }), "; ")
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFlagsNarrowOverrideAndSweep(t *testing.T) {
	for args, want := range map[string]string{
		"quick --impl hash": "hash on sum-uniform; hash on sum-zipf; hash on group-hot; hash on terasort",
		"quick --impl HASH,hash --impl sort+nio+merge --workload wide": "hash on wide; sort+nio+merge on wide",
		"quick --impl hash --workload sum-zipf --reducers 16,1k,1000":  "hash on sum-zipf reducers=16; hash on sum-zipf reducers=1000",
		"quick --impl hash --workload sum-zipf,sum-hot --zipf 0,1.5":   "hash on sum-zipf zipf=0; hash on sum-zipf zipf=1.5; hash on sum-hot",
		"quick --impl hash --workload terasort --cores 1,4":            "hash on terasort cores=1; hash on terasort cores=4",
		"ci --impl tuned,push":                                               "push on repartition-zipf; tuned on sum-uniform; tuned on join-zipf",
		"ci --workload group-hot --impl netty,hash+oio+merge":                "netty on group-hot; hash+oio+merge on group-hot",
		"claims --group claim1 --records 5 --impl hash --memory 1MB,1048576": "hash on repartition-uniform memory=1MB (claim1); hash on repartition-uniform memory=1MiB (claim1)",
	} {
		fields := strings.Fields(args)
		if got := names(mustPlan(t, fields[0], fields[1:]...)); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", args, got, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	for _, p := range mustPlan(t, "quick", "--cores", "3", "--workload", "sum-zipf,group-hot") {
		c, sum := p.Case, p.Case.Workload == "sum-zipf"
		if c.Maps != 16 || c.Reducers != 64 || c.Executors != 2 || c.Memory != 384<<20 || c.Combine != sum ||
			c.Overlap != (c.Impl == "hadoop") || c.Input.Records != map[bool]int64{true: 2e6, false: 1e6}[sum] {
			t.Errorf("%s", p.Entry.Case)
		}
	}
	if c := mustPlan(t, "quick", "--workload", "wide")[0].Case; c.Maps != 1000 || c.Reducers != 1000 || c.Cores != 2 {
		t.Errorf("wide is %d by %d on %d slots", c.Maps, c.Reducers, c.Cores)
	}
}

func TestAnEntrysFlagsRepeatItsCase(t *testing.T) {
	table := write(t, "t.csv", "k;v\na;1,5\n")
	cases := mustPlan(t, "quick", "--workload", "sum", "--input", table, "--key", "k", "--value", "v",
		"--header", "--decimals", "0", "--separator", ";", "--decimal-mark", ",", "--sample", "7%")
	cases = append(cases, mustPlan(t, "quick", "--workload", "count", "--input", table, "--key", "1",
		"--header=false", "--separator", ";", "--comment", "#", "--escape", "backslash", "--skip-lines", "1")...)
	for _, name := range []string{"quick", "ci", "full", "claims"} {
		cases = append(cases, mustPlan(t, name)...)
	}
	for _, p := range cases {
		again := mustPlan(t, "quick", p.Entry.Flags...)
		if p.Case.Group, p.Case.Labels = "", nil; len(again) != 1 || !reflect.DeepEqual(again[0].Case, p.Case) {
			t.Errorf("%q gives\n%s, not\n%s", p.Entry.Flags, again[0].Entry.Case, p.Entry.Case)
		}
	}
}

func TestCICoversEveryImplementationAndAUsersOwn(t *testing.T) {
	c := catalog()
	c.Writers = append(c.Writers, c.Writers[0])
	c.Writers[len(c.Writers)-1].Name = "mine"
	p, err := plan(c, "ci")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range append(slicex.Map(c.Implementations, implName), "sort+stream+external", "mine+netty+external") {
		if !slices.ContainsFunc(p.Cases, func(p measure.Planned) bool { return p.Case.Impl == name && p.Case.Cores == 2 }) {
			t.Errorf("ci lacks %s", name)
		}
	}
	c.Writers[len(c.Writers)-1].Name = "Hash"
	if _, err := plan(c, "ci"); err == nil || !strings.Contains(err.Error(), `more than one writer named "hash"`) {
		t.Errorf("a hidden name gave %v", err)
	}
}

func TestEveryFieldOfSettingsHasARow(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[shuffle.Settings]()) {
		var c aCase
		switch value := reflect.ValueOf(&c.Settings).Elem().FieldByIndex(field.Index); {
		case value.CanInt(), value.CanUint(), value.CanFloat():
			value.Set(reflect.ValueOf(1).Convert(field.Type))
		case value.Kind() == reflect.Bool:
			value.SetBool(true)
		case value.Kind() == reflect.String:
			value.SetString("x")
		default:
			t.Fatalf("this test cannot set %s, of type %v", field.Name, field.Type)
		}
		rows := slicex.Where(jobSettings, func(s *setting) bool { return s.text(&c) != s.text(new(aCase)) })
		if len(rows) != 1 {
			t.Errorf("shuffle.Settings.%s needs one row in jobSettings, and has %d", field.Name, len(rows))
		}
	}
}

func TestShippedSuitesTakeEnoughSamplesToCompare(t *testing.T) {
	documented, err := filepath.Glob("../../../../docs/suites/*.toml")
	if err != nil || len(documented) == 0 {
		t.Fatal(documented, err)
	}
	for _, name := range append(documented, Builtin...) {
		p, err := plan(catalog(), name)
		if err != nil {
			t.Fatal(err)
		}
		if p.Count < stats.FewestSamples {
			t.Errorf("%s takes %d samples", name, p.Count)
		}
	}
}

func TestACaseWithNoWorkloadKeepsItsSettings(t *testing.T) {
	path := write(t, "s.toml", "version = 1\n[[case]]\ngroup = \"small\"\nimpl = \"hash\"\nreducers = [2, 3]\n")
	const want = "hash on sum-zipf reducers=2 (small); hash on sum-zipf reducers=3 (small)"
	if got := names(mustPlan(t, path, "--workload", "sum-zipf", "--group", "small")); got != want {
		t.Errorf("got %s", got)
	}
}

func TestValues(t *testing.T) {
	for input, want := range map[string]string{
		"records 20M": "20000000", "records 1.5k": "1500", "records 1.1m": "1100000", "records 2e6": "2000000", "records 1_000": "1000",
		"records 1.5": "", "records -1": "", "records NaN": "", "records 1e99": "", "maps 0": "",
		"memory 64MiB": "64MiB", "memory 64 mb": "64MB", "memory 1024KiB": "1MiB", "memory 0": "", "memory -1": "", "memory 99EiB": "",
		"bandwidth 1Gbit/s": "125MB", "bandwidth 800Mbps": "100MB", "bandwidth 100MB/s": "100MB", "bandwidth 100MBps": "100MB",
		"bandwidth 100Mb/s": "", "bandwidth 100": "", "bandwidth 0": "0",
		"rtt 500µs": "500us", "rtt 5": "", "rtt -1ms": "", "sample 7%": "0.07", "sample 0": "", "sample 2": "", "zipf Inf": "",
		"combine OFF": "off", "combine maybe": "", "compress LZ4": "lz4", "compress gzip": "",
	} {
		key, text, _ := strings.Cut(input, " ")
		var c aCase
		got := ""
		if s := findSetting(key); s.set(&c, text) == nil {
			got = s.text(&c)
		}
		if got != want {
			t.Errorf("%s is %q, want %q", input, got, want)
		}
	}
}

const goodSuite = `version = 1
impl = "hash"
count = 3

[[case]]
workload = "sum-zipf"
records = 1_000

[[case]]
workload = "sum-zipf" # the same but for its size
records = ["2k"]
`

func TestSuiteFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(goodSuite)
	for _, text := range []string{goodSuite, "\ufeff" + strings.ReplaceAll(goodSuite, "\n", "\r\n"), utf16} {
		p, err := plan(catalog(), write(t, "s.toml", text))
		if err != nil {
			t.Fatal(err)
		}
		if got := names(p.Cases); p.Count != 3 || got != "hash on sum-zipf records=1000; hash on sum-zipf records=2000" {
			t.Errorf("%d samples of %s", p.Count, got)
		}
	}
}

func TestBadSuiteFiles(t *testing.T) {
	thousand := "[" + strings.Repeat("1,", 1000) + "]"
	for _, c := range [][3]string{
		{"records = 1_000", "reducer = 4", `s.toml:7: unknown key "reducer"; did you mean "reducers"?`},
		{"records = 1_000", "Memory_Policy = 4", `did you mean "memory-policy"?`},
		{"records = 1_000", `records = "many"`, `s.toml:7: records "many": give a whole number`},
		{"records = 1_000", "records = 2M", "s.toml:7: not valid TOML"},
		{"records = 1_000", "records = []", "s.toml:7: records is an empty list"},
		{"records = 1_000", "records = {a = 1}", "s.toml:7: records takes text"},
		{"records = 1_000", "records = 1\nrecords = 2", "s.toml:8: not valid TOML"},
		{"records = 1_000", "count = 1", "s.toml:7: count belongs to the whole suite"},
		{"records = 1_000", "maps = " + thousand + "\nreducers = " + thousand, "more than 10000 cases"},
		{"[[case]]", "[[cases]]", `s.toml:5: "cases" cannot start a table`},
		{`workload = "sum-zipf"`, "", "case 1 has no workload"},
		{`"hash"`, `"hsah"`, `s.toml:2: impl: unknown implementation "hsah"`},
		{"count = 3", "count = [1, 2]", "s.toml:3: count takes one value"},
		{"version = 1", "version = 2", `s.toml:1: version "2": this bench reads version 1`},
		{"version = 1", "", "start the file with the line: version = 1"},
	} {
		_, err := plan(catalog(), write(t, "s.toml", strings.Replace(goodSuite, c[0], c[1], 1)))
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %.40q: got %v, want %s", c[1], err, c[2])
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(goodSuite)
	f.Add("version = 1\n\"a\".'b' = [[1], {c = 2}]\n[case]\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse("f", []byte(text)); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
