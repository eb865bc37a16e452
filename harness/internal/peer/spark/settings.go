package spark

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strconv"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer/job"
	"github.com/shufflebench/shufflebench/shuffle"
)

// docs/peers.md has the alternatives that were tried for the choices in this file.

const loopback = "127.0.0.1"

// heapFor leaves room for what Spark does not count, such as garbage and broadcasts.
func heapFor(budget int64) int64 { return budget + budget/4 + 2<<30 }

func jvmOptions(cores int, heap int64) []string {
	return []string{
		fmt.Sprintf("-Xms%dm", heap>>20), fmt.Sprintf("-Xmx%dm", heap>>20), fmt.Sprintf("-XX:ActiveProcessorCount=%d", cores),
		"-XX:+UseParallelGC", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseTransparentHugePages", "-XX:-UsePerfData",
	}
}

// CodecConf has the settings that apply a codec to shuffles, and to a broadcast that replaces one.
func CodecConf(codec shuffle.Codec) map[string]string {
	compress := codec != "" && codec != shuffle.NoCompression
	conf := map[string]string{"spark.shuffle.compress": strconv.FormatBool(compress), "spark.broadcast.compress": strconv.FormatBool(compress)}
	if compress {
		conf["spark.io.compression.codec"] = string(codec)
	}
	return conf
}

// conf is what a JVM starts with.
func (p *Peer) conf(j jvm) map[string]string {
	conf := map[string]string{
		"spark.master": cmp.Or(p.Master, fmt.Sprintf("local[%d]", j.cores)), "spark.ui.enabled": "false", "spark.local.dir": "spark-scratch",

		"spark.shuffle.spill.compress":   "false",
		"spark.shuffle.checksum.enabled": "false", "spark.shuffle.file.buffer": "256k", "spark.buffer.pageSize": "1m",
		"spark.sql.adaptive.enabled": "false", "spark.sql.ansi.enabled": "false", "spark.sql.autoBroadcastJoinThreshold": "-1",
		"spark.driver.maxResultSize": "0", "spark.sql.files.maxPartitionBytes": "1t",
		"spark.sql.sources.parallelPartitionDiscovery.threshold": strconv.Itoa(math.MaxInt32),
	}
	if p.Master == "" {
		// See Budget.java for the fractions.
		maps.Copy(conf, map[string]string{
			"spark.driver.host": loopback, "spark.driver.bindAddress": loopback,
			"spark.memory.fraction": "1", "spark.memory.storageFraction": "0.999999999",
		})
	} else {
		conf["spark.jars"] = driverJar
	}
	maps.Copy(conf, CodecConf(j.codec))
	maps.Copy(conf, p.Conf)
	return conf
}

var viewNames = []string{"a", "b"}

// columnType has STRING for bytes. Spark compares it bytewise, and does not copy it as it does BINARY.
func columnType(width int) string {
	if width == 8 {
		return "BIGINT"
	}
	return "STRING"
}

// A query is SQL over the views, the check that its keys get, and its settings.
type query struct {
	text, order string
	conf        map[string]string
}

// rowOverhead is about what Spark's tables and sorters keep beside a record.
const rowOverhead = 48

func planQuery(c harness.Case, j *job.Job) query {
	// Unless told, as few partitions as keep the cores busy and fit a task's memory.
	// Past 200, Spark changes to a slower writer.
	need := j.Bytes + rowOverhead*j.Tables[0].Records
	partitions := cmp.Or(c.Reducers, max(4*c.Cores, int(min(need*int64(c.Cores)/c.Memory+1, 200))))
	// Spark packs files into a task for each core, unless each seems dear to open.
	openCost := "0"
	if c.Maps > 0 {
		openCost = "1t"
	}

	q := query{order: "ANY"}
	switch j.Op {
	case shuffle.Combine:
		q.text = "SELECT k, sum(v) FROM (SELECT /*+ REPARTITION(k) */ * FROM a) GROUP BY k"
		if c.Combine || c.Ignores("combine") && combinePays(c, j) {
			q.text = "SELECT k, sum(v) FROM a GROUP BY k"
		}
	case shuffle.Group:
		q.text, q.order = "SELECT * FROM a CLUSTER BY k", "GROUPED"
	case shuffle.Sort:
		q.text, q.order = "SELECT * FROM a ORDER BY k", "SORTED"
	case shuffle.Join:
		q.text = fmt.Sprintf("SELECT /*+ %s */ a.k, a.v, b.v FROM a JOIN b ON a.k = b.k", joinHint(c, j))
	default:
		q.text = fmt.Sprintf("SELECT /*+ REPARTITION(%d, k) */ * FROM a", partitions)
	}
	q.conf = map[string]string{"spark.sql.shuffle.partitions": strconv.Itoa(partitions), "spark.sql.files.openCostInBytes": openCost}
	return q
}

// combinePays reports whether keys repeat enough, and a task's table will not keep spilling.
func combinePays(c harness.Case, j *job.Job) bool {
	return j.Repeats > 0.9 || j.Repeats > 0.5 && c.Memory >= j.Bytes
}

func joinHint(c harness.Case, j *job.Job) string {
	small := 1
	if j.Tables[0].Bytes < j.Tables[1].Bytes {
		small = 0
	}
	// One thread builds a broadcast table, at about twice the cost of shuffling its
	// rows. Spark does not count it against its memory, so we do. It has no reducers.
	t := j.Tables[small]
	if c.Reducers == 0 && 2*int64(c.Cores)*t.Records <= j.Tables[1-small].Records && t.Bytes+rowOverhead*t.Records <= c.Memory {
		return "BROADCAST(" + viewNames[small] + ")"
	}
	return "SHUFFLE_HASH(" + viewNames[small] + ")"
}
