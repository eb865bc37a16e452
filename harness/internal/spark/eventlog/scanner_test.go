package eventlog

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func tallyOf(r io.Reader) (*Log, error) {
	t := newTally()
	_, err := t.readEvents(r)
	return t.finish(), err
}

func TestLongLinesAreNotHeld(t *testing.T) {
	before, after, _ := strings.Cut(string(fixture("spark4/plain/app")), `"Properties":{`)
	filler := strings.Repeat(`a \"} \\`, 1<<14)
	pieces := []io.Reader{strings.NewReader(before + `"Properties":{"spark.job.description":"`)}
	for range 128 {
		pieces = append(pieces, strings.NewReader(filler))
	}
	pieces = append(pieces, strings.NewReader(`"`+after))

	var start, end runtime.MemStats
	runtime.ReadMemStats(&start)
	log := must(tallyOf(io.MultiReader(pieces...)))
	runtime.ReadMemStats(&end)
	wantOutline(t, log, "stage 0: 2x2/0, 1000 records, skew 1.60 []")
	if used := end.TotalAlloc - start.TotalAlloc; used > 1<<20 {
		t.Errorf("a line of 16 MiB took %d bytes", used)
	}
}

func TestACutStringKeepsItsStart(t *testing.T) {
	for pad := range 6 {
		text := strings.Repeat("a", pad) + strings.Repeat(`\u00e9`, maxText)
		got := newScanner(strings.NewReader(`"` + text + `"`)).string()
		if strings.Trim(got, "aé") != "" || len(got) < maxText/4 {
			t.Errorf("after %d letters: %.20q, %d bytes", pad, got, len(got))
		}
	}
}

// FuzzScanner holds the scanner to encoding/json, with a refill at every byte and with none.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{`"a\\\"\u00e9\ud83d\ude00"`, `{"a":["}\"",{"b":null}],"\\":-1.5e3}`, `[[], "\\"]`, "true"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !json.Valid([]byte(value)) || !utf8.ValidString(value) || strings.Contains(value, "\n") {
			return
		}
		for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
			s := newScanner(wrap(strings.NewReader(value + ",7,")))
			var want string
			if json.Unmarshal([]byte(value), &want) != nil || len(value) > maxText {
				s.skip()
			} else if got := s.string(); got != want {
				t.Errorf("read %q, want %q", got, want)
			}
			if !s.expect(',') || s.int() != 7 {
				t.Errorf("lost its place: %v", s.err)
			}
		}
	})
}

func FuzzEvents(f *testing.F) {
	// A real log without its bulk, so that changes land on what matters.
	f.Add([]byte(`{"Event":"SparkListenerJobStart","Stage Infos":[{"Stage ID":0,"RDD Info":[{"RDD ID":1,"Number of Partitions":1}]},` +
		`{"Stage ID":1,"Parent IDs":[0],"RDD Info":[{"RDD ID":2,"Scope":"{\"name\":\"AQEShuffleRead\"}","Parent IDs":[1],"Number of Partitions":2}]}]}
{"Event":"` + sqlEvents + `SparkListenerSQLExecutionStart","sparkPlanInfo":{"children":[{"nodeName":"Exchange","simpleString":"Exchange hashpartitioning(k, 4)","metrics":[{"name":"data size","accumulatorId":3}]}]}}
{"Event":"SparkListenerStageSubmitted","Stage Info":{"Stage ID":1,"Number of Tasks":2,"RDD Info":[{"RDD ID":2}]}}
{"Event":"SparkListenerTaskEnd","Stage ID":0,"Task Type":"ShuffleMapTask","Task End Reason":{"Reason":"Success"},"Task Info":{"Partition ID":0,` +
		`"Accumulables":[{"ID":3,"Name":"data size","Update":"90"},{"ID":4,"Name":"output rows","Update":"20"}]},"Task Metrics":{"Shuffle Write Metrics":{"Shuffle Bytes Written":50,"Shuffle Records Written":9}}}
{"Event":"SparkListenerTaskEnd","Stage ID":1,"Task End Reason":{"Reason":"Success"},"Task Info":{"Index":1},"Task Metrics":{"Shuffle Read Metrics":{"Total Records Read":2}}}
`))
	f.Fuzz(func(t *testing.T, text []byte) {
		log, err := tallyOf(bytes.NewReader(text))
		again, errAgain := tallyOf(iotest.OneByteReader(bytes.NewReader(text)))
		if (err == nil) != (errAgain == nil) || len(log.Shuffles) != len(again.Shuffles) || len(log.Shuffles) == 1 && !reflect.DeepEqual(log, again) {
			t.Errorf("whole: %v, %v; by bytes: %v, %v", outline(log), err, outline(again), errAgain)
		}
		for _, s := range log.Shuffles {
			if sizes := s.ReducerSizes(); sizes != nil && !(s.Skew > 0.999 && s.Skew < float64(len(sizes))*1.001) {
				t.Errorf("a skew of %v over %d reducers", s.Skew, len(sizes))
			}
		}
	})
}

// FuzzBlocks checks that no stream panics or hangs, and that what an lz4 checksum passes is the original.
func FuzzBlocks(f *testing.F) {
	lz4, snappy := fixture("spark3/unfinished/app.lz4.inprogress"), fixture("spark4/join/app.snappy")
	original := must(unpack(lz4))
	f.Add(uint16(9), []byte{1})
	f.Add(uint16(16), []byte{0xff, 0xff})
	f.Fuzz(func(t *testing.T, at uint16, damage []byte) {
		for _, stream := range [][]byte{lz4, snappy} {
			stream = bytes.Clone(stream)
			copy(stream[len(lz4Magic)+int(at)%(len(stream)-len(lz4Magic)):], damage)
			if text, _ := unpack(stream); stream[0] == lz4Magic[0] && !bytes.HasPrefix(original, text) {
				t.Error("a damaged lz4 block was read")
			}
		}
	})
}

func BenchmarkEvents(b *testing.B) {
	text := textOf("spark4/adaptive/app.zstd")
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		must(tallyOf(strings.NewReader(text)))
	}
}
