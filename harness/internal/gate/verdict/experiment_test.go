package verdict

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
)

// addPair parses each side's metrics as a line of the benchmark id.
func addPair(t *testing.T, e *Experiment, id ID, base, head string) *Comparison {
	t.Helper()
	var sides [2]*benchfile.Benchmark
	for side, metrics := range []string{base, head} {
		f, err := benchfile.Read(strings.NewReader("Unit files assume=exact\nBenchmarkX 7 "+metrics+"\n"), "pair")
		if err != nil {
			t.Fatal(err)
		}
		e.Declare(f.Units)
		sides[side] = f.Benchmarks[0]
	}
	comparison := e.Comparison(id)
	comparison.Add(sides[Base], sides[Head])
	return comparison
}

func TestPairsToDecide(t *testing.T) {
	for _, c := range []struct {
		name, base, head, accept string
		timeAndCounts            bool
		mostPairs                int
		want                     string
	}{
		{"unchanged", "100 ns/op", "100 ns/op", "", false, 20, "pass; A sec/op pass"},
		{"30% slower", "100 ns/op", "130 ns/op", "", false, 12, "regression; A sec/op regression"},
		{"30% faster", "100 ns/op", "70 ns/op", "", false, 10, "pass; A sec/op improvement"},
		{"1% slower", "100 ns/op", "101 ns/op", "", false, 25, "pass; A sec/op pass"},
		{"accepted", "100 ns/op", "114 ns/op", "A=15%", false, 20, "pass; A sec/op accepted"},
		{"past what was accepted", "100 ns/op", "119 ns/op", "A=15%", false, 35, "regression; A sec/op regression"},
		{"any accepted", "100 ns/op", "900 ns/op", "A=any", false, 10, "pass; A sec/op accepted"},
		{"a file more", "100 ns/op 1024 files", "100 ns/op 1025 files", "", true, 2, "regression; A sec/op inconclusive; A files regression"},
		{"allocations from zero", "100 ns/op 0 allocs/op", "100 ns/op 1 allocs/op", "", false, 5, "regression; A sec/op inconclusive; A allocs/op regression"},
		{"one more allocation among strays", "100 ns/op 100.0002 allocs/op", "100 ns/op 101 allocs/op", "", false, 5, "regression; A sec/op inconclusive; A allocs/op regression"},
		{"larger allocations", "100 ns/op 1024 B/op 1 allocs/op", "100 ns/op 1040 B/op 1 allocs/op", "", false, 5,
			"regression; A sec/op inconclusive; A B/op regression; A allocs/op pass"},
		{"one iteration more allocates", "100 ns/op 3996 B/op 0.999 allocs/op", "100 ns/op 4000 B/op 1 allocs/op", "", false, 20,
			"pass; A sec/op pass; A B/op pass; A allocs/op pass"},
		{"half of them allocate", "100 ns/op 0 allocs/op", "100 ns/op 0.5 allocs/op", "", false, 5, "regression; A sec/op inconclusive; A allocs/op regression"},
		{"spills from zero", "100 ns/op 0 spill-bytes", "100 ns/op 1e6 spill-bytes", "", true, 5, "regression; A sec/op inconclusive; A spill-bytes regression"},
		{"other units only explain", "100 ns/op 1 peak-bytes 0 wait-sec/op", "100 ns/op 9 peak-bytes 1 wait-sec/op", "", true, 20, "pass; A sec/op pass"},
		{"a lower rate", "100 MB/s", "50 MB/s", "", false, 12, "regression; A B/s regression"},
	} {
		t.Run(c.name, func(t *testing.T) {
			rule := Rule{Threshold: DefaultThreshold, TimeAndCounts: c.timeAndCounts}
			if c.accept != "" {
				rule.Accept = mustAccept(t, c.accept)
			}
			e := NewExperiment(rule)
			for pairs := 1; addPair(t, e, ID{Name: "A"}, c.base, c.head).Status().Verdict == Inconclusive; pairs++ {
				if pairs == c.mostPairs {
					t.Fatalf("undecided after %d pairs", pairs)
				}
			}
			if got := digest(e.Report()); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestAllocationsThatVary(t *testing.T) {
	for growth, want := range map[int]Verdict{0: Pass, 1000: Regression} {
		r := rand.New(rand.NewPCG(5, 5))
		e := NewExperiment(Rule{Threshold: DefaultThreshold})
		got := Inconclusive
		for pair := 0; pair < 30 && got == Inconclusive; pair++ {
			got = addPair(t, e, ID{Name: "A"}, fmt.Sprintf("100 ns/op %d B/op", r.IntN(20)), fmt.Sprintf("100 ns/op %d B/op", growth+r.IntN(20))).Status().Verdict
		}
		if got != want {
			t.Errorf("%d more bytes: %s, want %s", growth, got, want)
		}
	}
}

func savedExperiment(t *testing.T) (e *Experiment, base, head string) {
	r := rand.New(rand.NewPCG(7, 7))
	e = NewExperiment(Rule{Threshold: 0.07, Accept: mustAccept(t, "k=1=30%")})
	for i, id := range []ID{{"p", "A/k=1,2/n-8"}, {"p", "B-8"}, {"q", "B-8"}, {"q", "Changed"}} {
		for range 15 + 10*i {
			ns := func(scale float64) float64 { return math.Round(1e6*scale*math.Exp(0.05*r.NormFloat64())) / 10 }
			addPair(t, e, id, fmt.Sprintf("%v ns/op 4 files 1 old/op", ns(1)), fmt.Sprintf("%v ns/op 4 files 2 MB/s", ns(1.2-0.1*float64(i))))
		}
	}
	e.AddFinding(Finding{ID{"q", "Changed"}, NotComparable, "other\ninput"})
	var files [2]strings.Builder
	for side := range files {
		if err := e.Write(&files[side], Side(side)); err != nil {
			t.Fatal(err)
		}
	}
	return e, files[Base].String(), files[Head].String()
}

func TestCompareRepeatsAnExperiment(t *testing.T) {
	e, base, head := savedExperiment(t)
	again, err := compareTexts(t, base, head, Options{})
	if err != nil {
		t.Fatal(err)
	}
	want, _ := json.Marshal(e.Report())
	if got, _ := json.Marshal(again); string(got) != string(want) || !again.Paired {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSavedFilesThatWereChanged(t *testing.T) {
	_, base, head := savedExperiment(t)
	dropLine := func(text string) string { return text[:strings.LastIndex(text, "Benchmark")] }
	for _, files := range [][2]string{{base, dropLine(head)}, {dropLine(base), dropLine(head)}} {
		if _, err := compareTexts(t, files[Base], files[Head], Options{}); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("got %v", err)
		}
	}
	if r, err := compareTexts(t, base, strings.Replace(head, `"run":"`, `"run":"other`, 1), Options{}); err != nil || r.Paired {
		t.Errorf("files of two runs: %+v, %v", r, err)
	}
}
