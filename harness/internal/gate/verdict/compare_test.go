package verdict

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
)

// samples prints n lines of a benchmark. Each %v of format is a value, which
// wobbles by up to 0.5% from line to line.
func samples(n int, name, format string, values ...float64) string {
	var text strings.Builder
	for i := range n {
		wobbled := make([]any, len(values))
		for j, v := range values {
			wobbled[j] = v * (1 + 0.005*math.Sin(float64(i)+v))
		}
		fmt.Fprintf(&text, "Benchmark%s 1 %s\n", name, fmt.Sprintf(format, wobbled...))
	}
	return text.String()
}

func timed(n int, name string, ns float64) string { return samples(n, name, "%v ns/op", ns) }

func compareTexts(t *testing.T, base, head string, opts Options) (*Report, error) {
	t.Helper()
	var files [2]*benchfile.File
	for side, text := range []string{base, head} {
		var err error
		if files[side], err = benchfile.Read(strings.NewReader(text), Side(side).String()); err != nil {
			t.Fatal(err)
		}
	}
	return Compare(files[Base], files[Head], opts)
}

func mustAccept(t *testing.T, text string) []Acceptance {
	t.Helper()
	a, err := ParseAcceptance(text)
	if err != nil {
		t.Fatal(err)
	}
	return []Acceptance{a}
}

// digest is the verdict, then each row's.
func digest(r *Report) string {
	text := string(r.Verdict)
	for _, row := range r.Rows {
		text += fmt.Sprintf("; %s %s %s", row.Name, row.Unit, row.Verdict)
	}
	return text
}

func TestCompare(t *testing.T) {
	const exact = "Unit files assume=exact\n"
	constant := func(n int, metrics string) string { return strings.Repeat("BenchmarkA 1 "+metrics+"\n", n) }
	a := timed(10, "A", 100)
	for _, c := range []struct {
		name, base, head, accept, want string
	}{
		{"five of 80 against five of 115", constant(5, "80 ns/op"), constant(5, "115 ns/op"), "", "regression; A sec/op regression"},
		{"all equal", constant(5, "80 ns/op"), constant(5, "80 ns/op"), "", "pass; A sec/op pass"},
		{"ties and unequal sizes", constant(5, "80 ns/op"), constant(9, "115 ns/op"), "", "regression; A sec/op regression"},
		{"faster", a, timed(10, "A", 80), "", "pass; A sec/op improvement"},
		{"sure, but under the threshold", a, timed(10, "A", 103), "", "pass; A sec/op pass"},
		{"a new header", a, "commit: abc\n" + timed(10, "A", 120), "", "regression; A sec/op regression"},
		{"runs appended under new dates", "date: 1\n" + timed(3, "A", 100) + "date: 2\n" + timed(3, "A", 100), timed(6, "A", 120), "", "regression; A sec/op regression"},
		{"half the rate, twice the time", samples(10, "A", "%v ns/op %v MB/s", 100, 50), samples(10, "A", "%v ns/op %v MB/s", 200, 25), "",
			"regression; A sec/op regression; A B/s regression"},
		{"twice the rate", samples(10, "A", "%v rows/s", 50), samples(10, "A", "%v rows/s", 100), "", "pass; A rows/s improvement"},
		{"a declared direction", "Unit hits/op better=higher\n" + samples(10, "A", "%v hits/op", 50), samples(10, "A", "%v hits/op", 25), "", "regression; A hits/op regression"},
		{"no direction, nothing judged", samples(10, "A", "%v score", 50), samples(10, "A", "%v score", 25), "", "inconclusive; A sec/op not-comparable"},
		{"more of an unknown unit", samples(10, "A", "%v ns/op %v hits/op", 100, 5), samples(10, "A", "%v ns/op %v hits/op", 100, 9), "", "pass; A sec/op pass"},
		{"skipped in the base", a + "--- SKIP: BenchmarkB\n", a + timed(10, "B/x-8", 1), "", "inconclusive; A sec/op pass; B/x-8 sec/op not-comparable"},
		{"a reason for accepting", a, timed(10, "A", 114), "A=15% (needs validation, was B=3%)", "pass; A sec/op accepted"},
		{"no spills", constant(5, "0 spill-bytes"), constant(5, "0 spill-bytes"), "", "pass; A spill-bytes pass"},
		{"spills from zero", constant(3, "0 spill-bytes"), samples(3, "A", "%v spill-bytes", 1e6), "", "regression; A spill-bytes regression"},
		{"one more file", exact + constant(1, "1024 files"), constant(1, "1025 files"), "", "regression; A files regression"},
		{"accepted files", exact + constant(1, "100 files"), constant(1, "110 files"), "A=10%", "pass; A files accepted"},
		{"accepted from zero", exact + constant(1, "0 files"), constant(1, "1 files"), "A=any", "pass; A files accepted"},
		{"one more allocation", constant(3, "100 allocs/op"), constant(3, "101 allocs/op"), "", "regression; A allocs/op regression"},
		{"one sample is not a constant", constant(1, "100 B/op"), constant(1, "101 B/op"), "", "inconclusive; A B/op inconclusive"},
		{"three samples, twice as slow", timed(3, "A", 100), timed(3, "A", 200), "", "inconclusive; A sec/op inconclusive"},
		{"three samples, unchanged", timed(3, "A", 100), timed(3, "A", 100), "", "inconclusive; A sec/op inconclusive"},
		{"five samples do not cover three comparisons", timed(5, "A", 100) + timed(5, "B", 100) + timed(5, "C", 100), timed(5, "A", 200) + timed(5, "B", 100) + timed(5, "C", 100), "",
			"inconclusive; A sec/op inconclusive; B sec/op pass; C sec/op pass"},
		{"added", a, a + timed(10, "B", 1), "", "pass; A sec/op pass; B sec/op added"},
		{"a unit removed", samples(10, "A", "%v ns/op 0 B/op", 100), a, "", "inconclusive; A sec/op pass; A B/op removed"},
		{"within the accepted bound", a, timed(10, "A", 114), "^BenchmarkA$=15%", "pass; A sec/op accepted"},
		{"past the accepted bound", a, timed(10, "A", 117), "A=15%", "regression; A sec/op regression"},
		{"another benchmark accepted", a, timed(10, "A", 110), "impl=B=15%", "regression; A sec/op regression"},
		{"two implementations", timed(10, "W/impl=a", 1) + timed(10, "W/impl=b", 2), timed(10, "W/impl=a", 2) + timed(10, "W/impl=b", 1), "",
			"regression; W/impl=a sec/op regression; W/impl=b sec/op improvement"},
		{"two implementations in headers", "impl: a\n" + a + "impl: b\n" + timed(10, "A", 200), "impl: a\n" + timed(10, "A", 200) + "impl: b\n" + a, "",
			"regression; A impl=a sec/op regression; A impl=b sec/op improvement"},
		{"two packages", "pkg: p\n" + a + "pkg: q\n" + a, "pkg: p\n" + a + "pkg: q\n" + timed(10, "A", 200), "", "regression; p.A sec/op pass; q.A sec/op regression"},
		{"odd names", timed(10, "A/k=1,2/n-8", 1) + timed(10, "A/k=1,2/n-16", 1), timed(10, "A/k=1,2/n-8", 1) + timed(10, "A/k=1,2/n-16", 2), "",
			"regression; A/k=1,2/n-8 sec/op pass; A/k=1,2/n-16 sec/op regression"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var opts Options
			if c.accept != "" {
				opts.Rule.Accept = mustAccept(t, c.accept)
			}
			report, err := compareTexts(t, c.base, c.head, opts)
			if err != nil {
				t.Fatal(err)
			}
			if got := digest(report); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if _, err := json.Marshal(report); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestFigures(t *testing.T) {
	report := func(base, head string) *Report {
		r, err := compareTexts(t, base, head, Options{})
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	if row := report("BenchmarkA 1 900 ms/op\n", "BenchmarkA 1 1.1 s/op\n").Rows[0]; math.Abs(float64(row.Change)-2.0/9) > 1e-9 || row.Needs != 5 {
		t.Errorf("900 ms against 1.1 s: %+v", row)
	}
	zeros := strings.Repeat("BenchmarkA 1 0 spill-bytes\n", 5)
	if text, _ := json.Marshal(report(zeros, zeros)); !strings.Contains(string(text), `"change":null,"low":null,"high":null,"p":1,`) {
		t.Errorf("zero against zero: %s", text)
	}
	fast := timed(10, "Fast", 10)
	if r := report(fast+timed(10, "Slow", 1000), fast); r.Geomean != 0 || digest(r) != "inconclusive; Fast sec/op pass; Slow sec/op removed" {
		t.Errorf("without the slowest case: geomean %v, %s", r.Geomean, digest(r))
	}
	if r := report(fast+timed(10, "Slow", 1000), fast+"--- SKIP: BenchmarkSlow\n"); r.Verdict != Inconclusive || r.Notes[0] != "Slow was skipped in head." {
		t.Errorf("with a skipped case: %+v", r)
	}
}

func TestFilesThatDoNotBelongTogether(t *testing.T) {
	for _, head := range []string{"cpu: y\n" + timed(10, "A-8", 1), "cpu: x\n" + timed(10, "A-16", 1), timed(10, "A", 1)} {
		base := "cpu: x\n" + timed(10, "A-8", 1)
		if _, err := compareTexts(t, base, head, Options{}); err == nil || !strings.Contains(err.Error(), "different machines") {
			t.Errorf("%.30q: got %v", head, err)
		}
		if r, err := compareTexts(t, base, head, Options{IgnoreMachine: true}); err != nil || r.Verdict != Pass {
			t.Errorf("%.30q, ignoring the machine: got %+v, %v", head, r, err)
		}
	}
	if _, err := compareTexts(t, timed(5, "A", 1), timed(5, "B", 1), Options{}); err == nil || !strings.Contains(err.Error(), "no benchmark in common") {
		t.Errorf("got %v", err)
	}
}

func TestParsing(t *testing.T) {
	for _, bad := range []string{"5", "0.05", "0%", "-5%", "NaN%", "inf%", "%"} {
		if _, err := ParsePercent(bad); err == nil {
			t.Errorf("ParsePercent(%q) succeeded", bad)
		}
	}
	for _, bad := range []string{"A", "(=5%", "A=5"} {
		if _, err := ParseAcceptance(bad); err == nil {
			t.Errorf("ParseAcceptance(%q) succeeded", bad)
		}
	}
	for _, good := range []string{"impl=hash=7%", "a|b=any", ".=0.5%"} {
		if got := mustAccept(t, good)[0].String(); got != good {
			t.Errorf("%q came back as %q", good, got)
		}
	}
}
