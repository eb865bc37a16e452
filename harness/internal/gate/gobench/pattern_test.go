package gobench

import "testing"

func TestPatternsSplitAsGoTestDoes(t *testing.T) {
	for text, want := range map[string][2]bool{ // matched, whole
		"":             {false, false},
		"Get":          {true, true},
		"Put":          {false, false},
		"Get/small":    {true, false},
		"Put/Get":      {false, false},
		"Put/a|Get":    {true, true},
		"(Put|Get)/a":  {true, false},
		"Ge[t/|]$":     {true, true},
		`Put\|Get`:     {false, false},
		"/small":       {true, false},
		"(Put/a|Get$)": {true, true},
	} {
		pattern, err := ParsePattern(text)
		if matched, whole := pattern.Match("BenchmarkGet"); err != nil || [2]bool{matched, whole} != want {
			t.Errorf("%q: matched %v, whole %v, %v", text, matched, whole, err)
		}
	}
}

func FuzzLog(f *testing.F) {
	f.Add([]byte("start \"BenchmarkA\"\nstart \"BenchmarkA/b\"\nmetric \"x\" +Inf\nend measured true 1 2 3 4 5 6 \"\"\n"))
	f.Fuzz(func(t *testing.T, log []byte) {
		run := &Run{byName: map[string]*Outcome{}}
		open, err := run.read(log)
		if err == nil && len(open)+len(run.outcomes) < len(run.byName) {
			t.Errorf("of %d benchmarks, %d ended and %d did not", len(run.byName), len(run.outcomes), len(open))
		}
	})
}
