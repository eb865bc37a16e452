package benchfile

import (
	"bytes"
	"slices"
	"testing"
)

func TestWhatIsWrittenReadsBack(t *testing.T) {
	sample := []Measurement{{81234567, "ns/op"}, {0.007, "MB/s"}, {1.0 / 3, "hits/op"}, {1 << 60, "bytes"}}
	text, err := AppendComment(AppendHeader(nil, "cpu", "two\nlines"), "note", "--- FAIL: BenchmarkX")
	if err != nil {
		t.Fatal(err)
	}
	text = AppendUnit(text, "hits/op", "better=higher", "assume=exact")
	text = AppendNoResult(AppendResult(text, "A-2", 7, sample), "SKIP", "B", "no input")
	f, err := Read(bytes.NewReader(text), "f")
	if err != nil || f.Check() != nil {
		t.Fatalf("%v, %+v", err, f)
	}
	b := f.Benchmarks[0]
	var got []Measurement
	for _, s := range b.Series {
		got = append(got, Measurement{Untidy(s.Values[0], s.Written), s.Written})
	}
	if !slices.Equal(got, sample) || b.Name != "A-2" || b.Iters != 7 || b.Config["cpu"] != "two lines" {
		t.Errorf("read %v from %+v", got, b)
	}
	if want := []Comment{{2, "note", `"---\u0020FAIL: BenchmarkX"`}}; !slices.Equal(f.Comments, want) || !f.Skips("B") || f.Units.GetBetter("hits/op") != 1 {
		t.Errorf("read %+v", f)
	}
}
