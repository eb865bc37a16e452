package benchfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const clean = `goos: linux
pkg: example.com/m
BenchmarkA/size=1,2/x-8-4   	10	  2000 ns/op	0 MB/s
BenchmarkB-4	5	3.5 ns/op
BenchmarkA/size=1,2/x-8-4	10	4000 ns/op	2 MB/s
PASS
`

func asJSON(text string) string {
	var out bytes.Buffer
	for line := range strings.Lines(text) {
		for _, part := range strings.SplitAfterN(line, "\t", 2) {
			event, _ := json.Marshal(map[string]string{"Action": "output", "Package": "example.com/m", "Output": part})
			out.Write(append(event, '\n'))
			out.WriteString(`{"Action":"output","Package":"other","Output":"chatter\n"}` + "\n")
		}
	}
	return out.String()
}

func asUTF16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestSavedForms(t *testing.T) {
	config := map[string]string{"goos": "linux", "pkg": "example.com/m"}
	ns := 1e-9
	want := []*Benchmark{
		{"A/size=1,2/x-8-4", config, 10, []Series{{Time, "ns/op", []float64{2000 * ns, 4000 * ns}}, {"B/s", "MB/s", []float64{0, 2e6}}}},
		{"B-4", config, 5, []Series{{Time, "ns/op", []float64{3.5 * ns}}}},
	}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean":                       clean,
		"BOM and CRLF":                "\ufeff" + crlf,
		"CR":                          strings.ReplaceAll(clean, "\n", "\r"),
		"CRLF twice":                  strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"trailing spaces":             strings.ReplaceAll(clean, "\n", " \t\n\n"),
		"UTF-16LE":                    asUTF16(unicode.LittleEndian, crlf),
		"UTF-16BE":                    asUTF16(unicode.BigEndian, clean),
		"JSON":                        asJSON(clean),
		"JSON in UTF-16":              asUTF16(unicode.LittleEndian, asJSON(clean)),
		"titles":                      "Benchmark results for 2 May\nBenchmarks: nightly\nUnit tests passed\n" + clean,
		"a quoted failure":            "# last time: --- FAIL: BenchmarkB\n" + clean,
		"indented":                    strings.ReplaceAll(clean, "\nBenchmark", "\n    Benchmark"),
		"verbose":                     strings.ReplaceAll(clean, "BenchmarkB-4", "BenchmarkB\n    m_test.go:9: hello\nBenchmarkB-4"),
		"no line end before a result": strings.ReplaceAll(clean, "BenchmarkB-4", "BenchmarkB\nloading...BenchmarkB-4"),
		"logs that start with a name": "BenchmarkB-4 is warming up\nBenchmarkB: 10 items\nBenchmarkB 10 items read\n" + clean,
		"a quoted result":             "# BenchmarkB-4\t5\t9 ns/op\n    m_test.go:9: BenchmarkB-4\t5\t9 ns/op\n" + clean,
		"a ratio over zero":           strings.ReplaceAll(clean, "3.5 ns/op", "3.5 ns/op +Inf ratio NaN hits/op"),
		"long log line":               strings.Repeat("x", 100_000) + "\n" + clean,
		"no last newline":             strings.TrimSuffix(clean, "\nPASS\n"),
	} {
		f, err := Read(strings.NewReader(text), name)
		if err != nil || f.Check() != nil || !reflect.DeepEqual(f.Benchmarks, want) {
			t.Errorf("%s: got %+v, %v", name, f, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	const one = "BenchmarkA 1 5 ns/op 8 B/op\n"
	for text, want := range map[string]string{
		"":                                      "f: no benchmark results",
		"PASS\n--- SKIP: BenchmarkA\n":          "f: no benchmark results (skipped: A)",
		one + "BenchmarkA 1 NaN ns/op\n":        "f:2: NaN ns/op is not a measurement",
		one + "BenchmarkA 1 +Inf ns/op\n":       "f:2: +Inf ns/op is not a measurement",
		one + "BenchmarkA 1 5,5 ns/op\n":        "plain number",
		"\nBenchmarkA\tcache warm\n1 5 ns/op\n": `f:2: "BenchmarkA\tcache warm" is not a whole result`,
		one + "loading...BenchmarkB  \tloading...  1\t5 ns/op\n":                   "f:2: \"BenchmarkB  ",
		one + "BenchmarkB    cache warm\n  1  5 ns/op\n":                           "f:3: \"1  5 ns/op\" is a result without its name",
		asJSON(one + "BenchmarkA\tcache warm\n"):                                   "f:5: ",
		asJSON(one + "BenchmarkA\t"):                                               "ends in the middle",
		asJSON(one)[:30]:                                                           "f:1: broken go test -json event",
		one + `{"Action":"fail"}`:                                                  "f:2: the run failed",
		one + "panic: boom\n":                                                      "f:2: the run failed",
		one + "FAIL\tm [build failed]\n":                                           "f:2: the run failed",
		"Unit x a=1\nUnit x a=2\n":                                                 "f:2: bad Unit line",
		one + "BenchmarkC-2\t--- FAIL: BenchmarkC-2\n--- SKIP: BenchmarkB\nFAIL\n": "f:2: BenchmarkC-2 failed (skipped: B)",
		strings.Repeat("x", maxLine+1):                                             "f:1: line is longer",
	} {
		f, err := Read(strings.NewReader(text), "f")
		if err == nil {
			err = f.Check()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestEveryCutOfARecordIsLocated(t *testing.T) {
	const line = "BenchmarkA-8\t100\t1234.5 ns/op\t64 B/op"
	for cut := len("BenchmarkA"); cut < len(line); cut++ {
		_, err := Read(strings.NewReader(line+"\n"+line[:cut]), "f")
		if err == nil || !strings.HasPrefix(err.Error(), "f:2: the file ends in the middle") {
			t.Errorf("%q: %v", line[:cut], err)
		}
	}
}

func TestHeadersSeparateBenchmarks(t *testing.T) {
	f, err := Read(strings.NewReader("pkg: a\nBenchmarkX 1 1 s/op\npkg: b\nBenchmarkX 1 2 s/op\npkg: a\nBenchmarkX 1 500 ms/op\n"), "f")
	if err != nil || len(f.Benchmarks) != 2 || !reflect.DeepEqual(f.Benchmarks[0].Find(Time).Values, []float64{1, 0.5}) {
		t.Errorf("got %+v, %v", f, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, asJSON(clean), asUTF16(unicode.LittleEndian, clean), "--- FAIL: x\rUnit a b=c"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Read(bytes.NewReader(data), "f")
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("error does not name the file: %v", err)
			}
			return
		}
		for _, b := range file.Benchmarks {
			if len(b.Series) == 0 || len(b.Series[0].Values) == 0 {
				t.Fatalf("%s has no samples", b.Name)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	var text bytes.Buffer
	for i := range 100_000 {
		fmt.Fprintf(&text, "BenchmarkCase/n=%d-8\t1000\t%d.5 ns/op\t64 B/op\t2 allocs/op\n", i/100, 1000+i%97)
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		if _, err := Read(bytes.NewReader(text.Bytes()), "f"); err != nil {
			b.Fatal(err)
		}
	}
}
