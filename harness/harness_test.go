package harness

import (
	"bytes"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/shuffle"
)

func TestNamesRoundTrip(t *testing.T) {
	for _, text := range []string{"a=b", "a,b", "a/impl=b", "a b\u3000c\n", "mine-8", "100%2F", "hash+netty+external", "鯨"} {
		c := Case{Group: text, Workload: text, Impl: text, Labels: []Label{{"key", text}}, Settings: shuffle.Settings{Cores: 1}}
		reader := benchfmt.NewReader(bytes.NewReader(Metrics{WallNs: 1}.appendLine(nil, c.Name())), "")
		reader.Scan()
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			t.Fatalf("%q: %v", text, reader.Result())
		}
		_, parts := result.Name.Parts()
		var got []string
		for _, part := range parts {
			plain, _ := url.PathUnescape(string(part))
			got = append(got, plain)
		}
		if want := []string{"/group=" + text, "/workload=" + text, "/key=" + text, "/impl=" + text, "-1"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func savedText(t *testing.T, run *Run) string {
	t.Helper()
	var text strings.Builder
	if err := run.Write(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func exampleRun() *Run {
	ok := &Result{Case: Case{Impl: "a", Workload: "w", Settings: shuffle.Settings{Cores: 2, RTT: 5}}, InputDigest: "d", InputBytes: 7, Status: OK}
	ok.Samples = append(ok.Samples, Metrics{WallNs: 81234567, Throughput: 12.5, Files: 3, Segments: 1, MapSec: 0})
	ok.Samples = append(ok.Samples, Metrics{WallNs: 2000, Throughput: 0.25, Files: 3, Segments: 2, MapSec: 0.5})
	return &Run{Suite: "s", Count: 2, Build: Build{Commit: "abc"}, Machine: Machine{OS: "linux", FileSystem: "tmpfs"}, Results: []*Result{
		{Case: Case{Impl: "b", Workload: "w", Settings: shuffle.Settings{Cores: 2}}, Status: OutOfMemory, Detail: "--- FAIL: x\nBenchmarkX 1 1 ns/op"}, ok,
	}}
}

func TestSavedRunReadsBack(t *testing.T) {
	want := exampleRun()
	want.Results = append(want.Results, &Result{Case: Case{Impl: "c", Workload: "w", Settings: shuffle.Settings{Cores: 2}}, Status: WrongOutput})
	text := savedText(t, want)
	for _, form := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		got, err := Read(strings.NewReader(form), "f")
		if err != nil {
			t.Fatal(err)
		}
		for _, sample := range got.Results[1].Samples {
			sample[WallNs] = math.Round(sample[WallNs]) // it has been through seconds
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("read back as:\n%s\nwant:\n%s", savedText(t, got), text)
		}
	}
	if !strings.Contains(text, "Unit files better=lower assume=exact\n") || !strings.Contains(text, "Unit segments better=lower\n") {
		t.Errorf("only a count that did not vary is exact:\n%s", text)
	}
	file, err := benchfile.Read(strings.NewReader(text), "f")
	if err != nil || len(file.Benchmarks) != 1 || len(file.Failures) != 1 || !slices.Equal(file.Skipped, []string{"Shuffle/workload=w/impl=b-2"}) {
		t.Errorf("compare would see %+v, %v", file, err)
	}
}

func TestDamagedRunsAreRefused(t *testing.T) {
	text := savedText(t, exampleRun())
	for damaged, want := range map[string]string{
		text[:strings.LastIndex(text, "Benchmark")]: "has 1 of its 2 samples",
		text[:strings.LastIndex(text, "# case")]:    "has 1 of its 2 cases",
		text + text:                                 "a second run",
		strings.Replace(text, "-v1", "-v2", 1):      "f:4: a second run, or one that a newer bench",
		strings.Replace(text, `{"case"`, "{", 1):    "damaged comment",
		"BenchmarkX 1 1 ns/op\n":                    "not saved by bench run",
	} {
		if _, err := Read(strings.NewReader(damaged), "f"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
