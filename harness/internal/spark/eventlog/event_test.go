package eventlog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

func logOf(r io.Reader) (*Log, error) {
	t := newBuilder()
	_, err := t.readEvents(context.Background(), r)
	return t.finish(), err
}

func TestLongLinesAreNotHeld(t *testing.T) {
	for name, c := range map[string]struct{ after, open, filler, end string }{
		"a string that is read":    {`"Properties":{`, `"spark.job.description":"`, `a \"} \\`, `"`},
		"a string that is skipped": {`"Task Info":{`, `"x":"`, `\u00e9, `, `",`},
		"an object":                {`"Task Info":{`, `"x":{`, `"a":[1],`, `"b":2},`},
		"an accumulator's list":    {`"Accumulables":[{`, `"Update":[`, `"block",`, `0]},{`},
		"spaces":                   {`"Task Info":{`, `"x":0,`, `        `, `"y":0,`},
		"an event that is ignored": {"}\n", `{"Event":"Other","x":"`, `12345678`, "\"}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			text := string(fixture("spark4/plain/app"))
			at := strings.LastIndex(text, c.after) + len(c.after)
			if strings.HasPrefix(text[at:], `"`) && c.end == `"` {
				c.end += ","
			}
			filler := strings.Repeat(c.filler, 1<<14)
			pieces := []io.Reader{strings.NewReader(text[:at] + c.open)}
			for range 128 {
				pieces = append(pieces, strings.NewReader(filler))
			}
			pieces = append(pieces, strings.NewReader(c.end+text[at:]))

			var start, end runtime.MemStats
			runtime.ReadMemStats(&start)
			log := must(logOf(io.MultiReader(pieces...)))
			runtime.ReadMemStats(&end)
			wantOutline(t, log, "stage 0: 2x2/0, 1000 records, skew 1.60 []")
			if used := end.TotalAlloc - start.TotalAlloc; used > 1<<20 {
				t.Errorf("a line of 16 MiB took %d bytes", used)
			}
		})
	}
}

// The cut may fall on any byte of an escape sequence.
func TestACutStringKeepsItsStart(t *testing.T) {
	for pad := range 6 {
		name := strings.Repeat("a", pad) + strings.Repeat(`\u00e9`, maxToken)
		log := must(logOf(strings.NewReader(`{"Event":"SparkListenerApplicationStart","App Name":"` + name + `"}`)))
		if strings.Trim(log.App, "aé") != "" || len(log.App) < maxToken/4 || len(log.App) > maxToken {
			t.Errorf("after %d letters: %.20q, %d bytes", pad, log.App, len(log.App))
		}
	}
}

func TestAnEventCutAtAnyByteIsCutShort(t *testing.T) {
	text := planOf("7=output rows", "AQEShuffleRead é", "Exchange hashpartitioning(k, 4)") + writer(0, "Exchange", 5, "7=output rows=5").job()
	for end := 1; end < len(text); end++ {
		whole := text[end] == '\n' || text[end-1] == '\n'
		if _, err := logOf(strings.NewReader(text[:end])); whole && err != nil || !whole && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("after %q: %v", text[max(end-40, 0):end], err)
		}
	}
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
		log, err := logOf(bytes.NewReader(text))
		again, errAgain := logOf(iotest.OneByteReader(bytes.NewReader(text)))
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

// BenchmarkEvents gives the speed of parsing, without decompression, on a log that Spark wrote.
func BenchmarkEvents(b *testing.B) {
	text := textOf("spark4/adaptive/app.zstd")
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		must(logOf(strings.NewReader(text)))
	}
}
