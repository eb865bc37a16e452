package eventlog

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/pierrec/lz4/v4"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop")) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture(name string) []byte { return must(os.ReadFile("testdata/" + name)) }

func unpack(packed []byte) ([]byte, error) {
	r, err := openText(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func textOf(name string) string { return string(must(unpack(fixture(name)))) }

func readAs(t *testing.T, name, content string) (*Log, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return Read(t.Context(), path)
}

func outline(log *Log) (lines []string) {
	for _, s := range log.Shuffles {
		lines = append(lines, fmt.Sprintf("stage %d: %dx%d/%d, %d records, skew %.2f %v", s.Stage, s.Maps, s.Reducers, s.Planned, s.Records, s.Skew, s.Caveats))
	}
	return lines
}

func wantOutline(t *testing.T, log *Log, want ...string) {
	t.Helper()
	if got := outline(log); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantText(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("%q does not say %q", fmt.Sprint(got), want)
	}
}

// The jobs are in testdata/record.
var retried = []string{
	"stage 0: 3x4/0, 1000 records, skew 2.80 [compressed]",
	"stage 2: 3x2/0, 1000 records, skew 1.60 [compressed]",
}

func TestLogsThatSparkWrote(t *testing.T) {
	for pattern, want := range map[string][]string{
		"spark[34]/skewed":  {"stage 0: 4x16/0, 200000 records, skew 5.39 []"},
		"spark[34]/retried": retried,
		"spark[34]/join":    {"stage 0: 4x8/0, 200000 records, skew 2.99 [shared]", "stage 1: 2x8/0, 5002 records, skew 2.99 [shared]"},
		"spark[34]/adaptive": {
			"stage 0: 4x1/8, 12008 records, skew 1.00 [merged]",
			"stage 3: 4x12/8, 200000 records, skew 1.13 [split shared]",
			"stage 4: 2x12/8, 5002 records, skew 1.13 [split shared]",
		},
		// The hung reducer gets what the others left. In the lz4 log, a second reducer's end was still in the codec's buffer.
		"spark4/unfinished": {"stage 0: 3x4/0, 1000 records, skew 2.80 [partial compressed]"},
		"spark3/unfinished": {"stage 0: 3x4/0, 1000 records, skew 1.60 [partial compressed]"},
		"spark4/plain":      {"stage 0: 2x2/0, 1000 records, skew 1.60 []"},
		"spark4/python":     {"stage 0: 2x4/0, 128 records, skew 2.78 [batches compressed]"},
		"spark4/compacted":  {"stage 6: 2x4/0, 1000 records, skew 2.80 [compressed]"},
		"spark4/rolling": {
			"stage 0: 2x1/0, 1000 records, skew 1.00 [compressed]", "stage 2: 2x2/0, 1000 records, skew 1.60 [compressed]",
			"stage 4: 2x3/0, 1000 records, skew 2.40 [compressed]", "stage 6: 2x4/0, 1000 records, skew 2.80 [compressed]",
		},
	} {
		paths := must(filepath.Glob("testdata/" + pattern))
		if len(paths) == 0 {
			t.Errorf("no log is %s", pattern)
		}
		for _, path := range paths {
			t.Run(path, func(t *testing.T) {
				log := must(Read(t.Context(), path))
				wantOutline(t, log, want...)
				if incomplete := strings.HasSuffix(path, "unfinished") || strings.HasSuffix(path, "compacted"); incomplete != (len(log.Notes) > 0) {
					t.Errorf("notes: %q", log.Notes)
				}
			})
		}
	}
}

func TestSizesAreThoseThatTheReducersCounted(t *testing.T) {
	for _, version := range []string{"spark3", "spark4"} {
		var counted []int64
		if err := json.Unmarshal(fixture(version+"/skewed.json"), &counted); err != nil {
			t.Fatal(err)
		}
		s := must(Read(t.Context(), "testdata/"+version+"/skewed")).Shuffles[0]
		// A row is a null mask, two 8-byte slots and 32 characters.
		if !slices.Equal(s.ReducerSizes(), counted) || s.RecordSize != 56 || !s.SQL || s.Codec != "lz4" {
			t.Errorf("%s: %+v, want sizes %v", version, s, counted)
		}
	}
}

func TestQueriesNameAdaptiveStages(t *testing.T) {
	s := must(Read(t.Context(), "testdata/spark4/adaptive")).Shuffles[0]
	wantText(t, s.Name, "save at Jobs.java")
	wantText(t, s.Partitioning, "hashpartitioning(key#")
}

func TestEachPartitionCountsOnce(t *testing.T) {
	text := textOf("spark4/retried/app.lz4")
	for _, event := range []string{"ExceptionFailure", "FetchFailed", `"Stage Attempt ID":1`} {
		wantText(t, strings.Contains(text, event), "true")
	}
	for name, edited := range map[string]string{
		"speculative twins": regexp.MustCompile(`(?m)^\{"Event":"SparkListenerTaskEnd".*\n`).ReplaceAllString(text, "$0$0"),
		"before Spark 3.3":  regexp.MustCompile(`"Partition ID":\d+,`).ReplaceAllString(text, ""),
	} {
		t.Run(name, func(t *testing.T) {
			log := must(readAs(t, "app", edited))
			wantOutline(t, log, retried...)
			if sizes := log.Shuffles[0].ReducerSizes(); !slices.Equal(sizes, []int64{700, 100, 100, 100}) || len(log.Notes) > 0 {
				t.Errorf("sizes %v, notes %q", sizes, log.Notes)
			}
		})
	}
}

func packed(text string, open func(io.Writer) io.WriteCloser) string {
	var b strings.Builder
	w := open(&b)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return b.String()
}

func TestOtherWaysToSaveALog(t *testing.T) {
	text := string(fixture("spark4/plain/app"))
	want := must(readAs(t, "app", text))
	for name, content := range map[string]string{
		"crlf":         strings.ReplaceAll(text, "\n", "\r\n\r\n"),
		"bom":          "\ufeff" + strings.TrimSuffix(text, "\n"),
		"spaced":       strings.NewReplacer(`,"`, `, "`, `":{`, `": { `, "}\n", "} \n").Replace(text),
		"utf16":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
		"app.gz":       packed(text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
		"an lz4 frame": packed(text, func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) }),
	} {
		if got, err := readAs(t, name, content); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestRollingLogs(t *testing.T) {
	const whole = "testdata/spark4/rolling"
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	must(0, errors.Join(w.AddFS(os.DirFS(whole)), w.Close()))
	wantOutline(t, must(readAs(t, "eventLogs.zip", archive.String())), outline(must(Read(t.Context(), whole)))...)

	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS(whole+"/eventlog_v2_app")))
	file := func(n int) string { return filepath.Join(dir, fmt.Sprintf("events_%d_app.zstd", n)) }
	must(0, os.Remove(file(3)))
	log := must(Read(t.Context(), dir))
	wantText(t, log.Notes, "File 3 of the rolling log is missing")
	wantText(t, outline(log), "stage 0: 2x1/0, 1000 records, skew 0.00 [unread compressed]")

	must(0, os.Truncate(file(2), 1000))
	_, err := Read(t.Context(), dir)
	wantText(t, err, "events_2_app.zstd:")

	// Compaction deletes the files that it replaces only after it has renamed its own.
	must(0, os.WriteFile(file(10)+".compact", fixture("spark4/compacted/eventlog_v2_app/events_10_app.zstd.compact"), 0o666))
	wantOutline(t, must(Read(t.Context(), dir)), "stage 6: 2x4/0, 1000 records, skew 2.80 [compressed]")
}

func TestALogCutAnywhereIsReadSoFar(t *testing.T) {
	seen := map[Caveat]bool{}
	for _, name := range []string{"spark4/plain/app", "spark3/skewed/app.lz4", "spark3/retried/app.snappy", "spark4/adaptive/app.zstd"} {
		content := string(fixture(name))
		for end := 100; end < len(content)-500; end += len(content) / 29 {
			log, err := readAs(t, "app.inprogress", content[:end])
			if err != nil {
				wantText(t, err, "holds no whole event")
				continue
			}
			wantText(t, log.Notes, "has no end")
			for _, s := range log.Shuffles {
				for _, c := range s.Caveats {
					seen[c] = true
				}
			}
		}
	}
	if !seen[Unfinished] || !seen[Unread] || !seen[Partial] {
		t.Errorf("the cuts gave only %v", seen)
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	text := string(fixture("spark4/plain/app"))
	flipped := fixture("spark3/skewed/app.lz4")
	flipped[30] ^= 1 // a literal, which only the checksum can tell
	for _, c := range []struct{ content, want string }{
		{"", "app holds no whole event"},
		{"27/01/02 INFO SparkContext: Running", "app:1: not a Spark event log"},
		{"{\n  \"Event\": \"SparkListenerLogStart\"\n}\n", "one whole JSON object on each line"},
		{`[{"Event":"SparkListenerLogStart"}]`, "a JSON array does not belong here"},
		{`{"level":"info"}`, `no "Event"`},
		{strings.Replace(text, "\"}\n", "\"}", 1), "text follows the event"},
		{strings.Replace(text, `"Number of Tasks":2`, `"Number of Tasks":2x`, 1), `app:7: damaged JSON at "/Stage Infos/0": invalid character 'x'`},
		{strings.Replace(text, `"Number of Tasks":2`, `"Number of Tasks":2.5`, 1), `Number of Tasks": found "2.5" in place of a whole number`},
		{strings.Replace(text, `"RDD Info":[`, `"RDD Info":7,"x":[`, 1), `RDD Info": a JSON number does not belong here`},
		{strings.Replace(text, `"RDD Info":[`, `"RDD Info":null,"x":[`, 1), `has no "RDD Info"`},
		{strings.Replace(text, `"RDD Info":[`, `"RDD Info":[`+"\n", 1), "app:7: the line ends inside an event"},
		{strings.Replace(text, `"Total Records Read":0`, `"Total Records Read":-1`, 1), "not -1"},
		{text + text, "a second application"},
		{string(flipped), "damaged lz4 block"},
		{string(fixture("spark4/lzf/app.lzf")), "lzf logs cannot be read"},
	} {
		_, err := readAs(t, "app", c.content)
		wantText(t, err, c.want)
	}
	_, err := Read(t.Context(), "testdata/spark4")
	wantText(t, err, "name one log, such as testdata/spark4/adaptive")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, "testdata/spark4/rolling"); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: %v", err)
	}
}
