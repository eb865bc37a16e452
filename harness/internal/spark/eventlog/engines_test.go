package eventlog

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
)

type object = map[string]any

func line(event string, fields object) string {
	return fmt.Sprintf(`{"Event":%q,%s`+"\n", event, must(json.Marshal(fields))[1:])
}

var appStarts = line("SparkListenerApplicationStart", object{"App Name": "app"})

// A fakeStage computes one RDD, which its operator made. Its tasks write or read these volumes.
type fakeStage struct {
	id, rdd  int
	operator string
	parents  []fakeStage
	writes   []volume
	reads    []volume
	metrics  string // of each task, as "1=output rows=500"
}

func (s fakeStage) as(id int) fakeStage {
	s.id = id
	return s
}

func (s fakeStage) info() object {
	tasks := max(len(s.writes), len(s.reads))
	rdd := func(id int, parents []int) object {
		return object{"RDD ID": id, "Name": "AnyRDD", "Scope": `{"id":"1","name":"` + s.operator + `"}`, "Number of Partitions": tasks, "Parent IDs": parents}
	}
	var stages, readers []int
	var below []object
	for i, parent := range s.parents {
		stages, readers = append(stages, parent.id), append(readers, s.rdd-1-i)
		below = append(below, rdd(readers[i], []int{parent.rdd}))
	}
	return object{"Stage ID": s.id, "Number of Tasks": tasks, "Parent IDs": stages, "RDD Info": append([]object{rdd(s.rdd, readers)}, below...)}
}

// job starts a job that ends in s, and runs the given parents and then s. The other parents are skipped.
func (s fakeStage) job(parents ...fakeStage) string {
	infos := []object{s.info()}
	for _, parent := range s.parents {
		infos = append(infos, parent.info())
	}
	text := line("SparkListenerJobStart", object{"Stage Infos": infos})
	for _, stage := range append(parents, s) {
		text += stage.run()
	}
	return text
}

func (s fakeStage) run() string {
	text, kind := line("SparkListenerStageSubmitted", object{"Stage Info": s.info()}), "ResultTask"
	if s.writes != nil {
		kind = "ShuffleMapTask"
	}
	var accumulables []object
	for metric := range strings.SplitSeq(s.metrics, ",") {
		if parts := strings.Split(metric, "="); len(parts) == 3 {
			accumulables = append(accumulables, object{"ID": json.Number(parts[0]), "Name": parts[1], "Update": parts[2]})
		}
	}
	for i, v := range slices.Concat(s.writes, s.reads) {
		metrics := object{"Shuffle Read Metrics": object{"Local Bytes Read": v[inBytes], "Total Records Read": v[inRecords]}}
		if s.writes != nil {
			metrics = object{"Shuffle Write Metrics": object{"Shuffle Bytes Written": v[inBytes], "Shuffle Records Written": v[inRecords]}}
		}
		text += line("SparkListenerTaskEnd", object{
			"Stage ID": s.id, "Task Type": kind, "Task End Reason": object{"Reason": "Success"},
			"Task Info": object{"Partition ID": i, "Accumulables": accumulables}, "Task Metrics": metrics,
		})
	}
	return text
}

// planOf has a chain of nodes, from the root down. The last has the metrics.
func planOf(metrics string, nodes ...string) string {
	var own []string
	for metric := range strings.SplitSeq(metrics, ",") {
		id, name, _ := strings.Cut(metric, "=")
		own = append(own, fmt.Sprintf(`{"name":%q,"accumulatorId":%s}`, name, id))
	}
	var tree string
	for _, text := range slices.Backward(nodes) {
		tree = fmt.Sprintf(`{"nodeName":%q,"simpleString":%q,"children":[%s],"metrics":[%s]}`, strings.Fields(text)[0], text, tree, strings.Join(own, ","))
		own = nil
	}
	return line(sqlEvents+"SparkListenerSQLAdaptiveExecutionUpdate", object{"sparkPlanInfo": json.RawMessage(tree)})
}

// writer has two maps, and writes 10,000 bytes.
func writer(id int, operator string, recordsEach int64, metrics string) fakeStage {
	return fakeStage{id: id, rdd: 10 * (id + 1), operator: operator, writes: []volume{{5000, recordsEach}, {5000, recordsEach}}, metrics: metrics}
}

func readerOf(id int, operator string, reads []volume, parents ...fakeStage) fakeStage {
	return fakeStage{id: id, rdd: 10 * (id + 1), operator: operator, reads: reads, parents: parents}
}

// skewed divides bytes among four reducers with a skew of 2.8.
func skewed(bytes, largestRecords, otherRecords int64) []volume {
	return append([]volume{{bytes * 7 / 10, largestRecords}}, slices.Repeat([]volume{{bytes / 10, otherRecords}}, 3)...)
}

// adaptive runs the maps as a job of their own, and lists them again under a new number for the readers.
func adaptive(w fakeStage, operator string, reads []volume) string {
	return w.job() + readerOf(2, operator, reads, w.as(1)).job()
}

func oneJob(reads []volume, writers ...fakeStage) string {
	return readerOf(5, writers[0].operator, reads, writers...).job(writers...)
}

func TestLogsOfOtherEngines(t *testing.T) {
	const gpu, comet, gluten = "GpuColumnarExchange", "CometExchange", "ColumnarExchange"
	rows, batches := skewed(10_000, 700, 100), skewed(10_000, 2, 2)
	plain, rdd := writer(0, "Exchange", 500, ""), writer(0, "map", 500, "")
	merged := []volume{{5000, 500}, {2500, 250}, {2500, 250}}
	for name, c := range map[string]struct{ log, want string }{
		"photon": {
			adaptive(writer(0, "PhotonShuffleMapStage", 500, ""), "PhotonShuffleMapStage", rows),
			"stage 0: 2x4/0, 1000 records, skew 2.80 [compressed] SQL",
		},
		"photon, merged, with only the plan to say so": {
			planOf("3=num uncompressed bytes written", "AQEShuffleRead coalesced", "PhotonShuffleMapStage", "PhotonShuffleExchangeSink hashpartitioning(k#1, 200)") +
				adaptive(writer(0, "PhotonShuffleMapStage", 500, "3=num uncompressed bytes written=8000"), "PhotonResultStage", merged),
			"stage 0: 2x3/200, 1000 records, skew 1.50 [merged] SQL, 16000 raw, skew up to 100",
		},
		"merged, with no plan": {
			adaptive(plain, "AQEShuffleRead", merged),
			"stage 0: 2x3/0, 1000 records, skew 1.50 [merged compressed] SQL",
		},
		"gpu, with no plan": {
			oneJob(batches, writer(0, gpu, 4, "1=output rows=500,2=output columnar batches=4,30=output rows=9000,31=output columnar batches=1")),
			"stage 0: 2x4/0, 1000 records, skew 2.80 [batches compressed] SQL",
		},
		"gpu, split": {
			planOf("7=output rows,8=data size", "GpuCustomShuffleReader skewed", gpu+" gpuhashpartitioning(k#2, 3, Murmur3Mode), ENSURE_REQUIREMENTS") +
				adaptive(writer(0, gpu, 4, "1=output rows=9000,7=output rows=500,8=data size=6000"), "GpuCustomShuffleReader", batches),
			"stage 0: 2x4/3, 1000 records, skew 2.80 [split batches] SQL, 12000 raw",
		},
		"gpu, with no rows": {
			oneJob(batches, writer(0, gpu, 4, "")),
			"stage 0: 2x4/0, 8 records, skew 2.80 [batches uncounted compressed] SQL",
		},
		"gluten writes rows and reads batches": {
			planOf("1=shuffle records written", gluten+" hashpartitioning(k#1, 4), ENSURE_REQUIREMENTS, [hash(k#1, 42)]") +
				oneJob(batches, writer(0, gluten, 500, "1=shuffle records written=500")),
			"stage 0: 2x4/0, 1000 records, skew 2.80 [batches compressed] SQL",
		},
		"an unknown plug-in that writes batches": {
			oneJob(batches, writer(0, "NewExchange", 4, "1=number of input rows=500,3=number of input batches=4")),
			"stage 0: 2x4/0, 1000 records, skew 2.80 [batches compressed] SQL",
		},
		"a scan's batches are not the shuffle's": {
			oneJob([]volume{{10_000, 2}}, writer(0, "Exchange", 1, "1=number of output rows=500,2=number of input batches=1")),
			"stage 0: 2x1/0, 2 records, skew 1.00 [compressed] SQL",
		},
		"maps that log no records": {
			oneJob(rows, writer(0, comet, 0, "")),
			"stage 0: 2x4/0, 1000 records, skew 2.80 [inferred compressed] SQL",
		},
		"those, joined with maps that do": {
			oneJob(skewed(20_000, 840, 120), writer(0, comet, 0, ""), writer(1, "Exchange", 100, "")),
			"stage 0: 2x4/0, 1000 records, skew 2.80 [shared inferred compressed] SQL; stage 1: 2x4/0, 200 records, skew 2.80 [shared compressed] SQL",
		},
		"those, read twice by one stage": {
			oneJob(skewed(20_000, 1400, 200), writer(0, comet, 0, "")),
			"stage 0: 2x4/0, 1000 records, skew 2.80 [inferred compressed] SQL",
		},
		"readers that log no records": {
			oneJob(skewed(10_000, 0, 0), writer(0, comet, 500, "")),
			"stage 0: 2x4/0, 1000 records, skew 2.80 [batches compressed] SQL",
		},
		"no records on either side": {
			oneJob(skewed(10_000, 0, 0), writer(0, comet, 0, "")),
			"stage 0: 2x4/0, 0 records, skew 2.80 [batches uncounted compressed] SQL",
		},
		"a reuse, after a reader that took a few rows": {
			oneJob([]volume{{100, 10}, {}, {}, {}}, plain) + readerOf(7, "Exchange", rows, plain.as(6)).job(),
			"stage 0: 2x4/0, 1000 records, skew 2.80 [compressed] SQL",
		},
		"one RDD, shuffled in two ways": {
			oneJob(rows, rdd) + readerOf(7, "groupByKey", merged, rdd.as(6)).job(rdd.as(6)),
			"stage 0: 2x4/0, 1000 records, skew 2.80 [compressed]; stage 6: 2x3/0, 1000 records, skew 1.50 [compressed]",
		},
		"a broadcast by a shuffle": {
			strings.ReplaceAll(adaptive(plain, "PhotonShuffleMapStage", []volume{{10_000, 1000}, {}, {10_000, 1000}}),
				`"Number of Partitions":3,"Parent IDs":[10]`, `"Number of Partitions":1,"Parent IDs":[10]`),
			"stage 0: 2x1/0, 1000 records, skew 1.00 [compressed] SQL",
		},
	} {
		t.Run(name, func(t *testing.T) {
			log := must(readAs(t, "app", appStarts+c.log+`{"Event":"SparkListenerApplicationEnd"}`))
			got := outline(log)
			for i, s := range log.Shuffles {
				if s.SQL {
					got[i] += " SQL"
				}
				if s.RawBytes > 0 {
					got[i] += fmt.Sprintf(", %d raw", s.RawBytes)
				}
				if s.MaxSkew > 0 {
					got[i] += fmt.Sprintf(", skew up to %v", s.MaxSkew)
				}
			}
			if text := strings.Join(got, "; "); text != c.want || len(log.Notes) > 0 {
				t.Errorf(" got %s %q\nwant %s", text, log.Notes, c.want)
			}
		})
	}
}

func TestDatabricksRollingLogs(t *testing.T) {
	first, second := writer(0, "Exchange", 500, ""), writer(3, "Exchange", 500, "")
	rows, dir := skewed(10_000, 700, 100), t.TempDir()
	write := func(name string, number int, events string) string {
		text := line("DBCEventLoggingListenerMetadata", object{"Spark Version": "3.5.0", "Rollover Number": number}) + events
		if strings.HasSuffix(name, ".gz") {
			text = packed(text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
		}
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
		return filepath.Join(dir, name)
	}
	write("eventlog-2025-12-31--23-00.gz", 0, appStarts+first.job())
	middle := write("eventlog-2026-01-01--00-00.gz", 1, readerOf(2, "Exchange", rows, first.as(1)).job()+second.job())
	last := write("eventlog", 2, readerOf(5, "Exchange", rows, second.as(4)).job())

	log := must(Read(t.Context(), dir))
	wantOutline(t, log, "stage 0: 2x4/0, 1000 records, skew 2.80 [compressed]", "stage 3: 2x4/0, 1000 records, skew 2.80 [compressed]")
	if log.Version != "3.5.0" || strings.Contains(fmt.Sprint(log.Notes), "missing") {
		t.Errorf("version %q, notes %q", log.Version, log.Notes)
	}
	wantText(t, must(Read(t.Context(), last)).Notes, "Files 0 to 1 of the rolling log are missing. The start of the log is missing")
	wantText(t, must(Read(t.Context(), "testdata/spark4/rolling/eventlog_v2_app/events_7_app.zstd")).Notes, "The start of the log is missing")

	unpacked := write("eventlog-2026-01-01--00-00", 1, "")
	_, err := Read(t.Context(), dir)
	wantText(t, err, middle+":1: file 1 of the rolling log comes after file 1")

	must(0, os.Remove(unpacked))
	must(0, os.Remove(middle))
	log = must(Read(t.Context(), dir))
	wantOutline(t, log, "stage 0: 2x0/0, 1000 records, skew 0.00 [unread compressed]")
	wantText(t, log.Notes, "File 1 of the rolling log is missing")
	wantText(t, log.Notes, "since the log lacks its maps: 1, from stage 5")
}
