package spark

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strconv"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer/sqlpeer"
	"github.com/shufflebench/shufflebench/shuffle"
)

// docs/peers.md has the alternatives that were tried for the choices in this file.

const loopback = "127.0.0.1"

func (p *Peer) jvmOptions(key jvmKey) []string {
	// The heap has room for what Spark does not count, such as garbage and broadcasts.
	heap := p.MaxBudget + p.MaxBudget/4 + 2<<30
	return []string{
		fmt.Sprintf("-Xms%dm", heap>>20), fmt.Sprintf("-Xmx%dm", heap>>20), fmt.Sprintf("-XX:ActiveProcessorCount=%d", key.cores),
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
func (p *Peer) conf(key jvmKey) map[string]string {
	conf := map[string]string{
		"spark.master": cmp.Or(p.Master, fmt.Sprintf("local[%d]", key.cores)), "spark.ui.enabled": "false", "spark.local.dir": "spark-scratch",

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
	maps.Copy(conf, CodecConf(key.codec))
	maps.Copy(conf, p.Conf)
	return conf
}

var viewNames = []string{"a", "b"}

// columnType uses STRING for bytes. Spark compares it bytewise, and does not copy it as it does BINARY.
func columnType(width int) string {
	if width == 8 {
		return "BIGINT"
	}
	return "STRING"
}

// rowOverhead is about what Spark's tables and sorters keep beside a record.
const rowOverhead = 48

// planQuery chooses the SQL for a case, the order that its keys must come in, and its settings.
func planQuery(c harness.Case, in *sqlpeer.Input) request {
	// Unless the case gives reducers, use as few partitions as keep the cores busy and fit a task's memory.
	// Past 200, Spark changes to a slower writer.
	need := in.Bytes + rowOverhead*in.Tables[0].Records
	partitions := cmp.Or(c.Reducers, max(4*c.Cores, int(min(need*int64(c.Cores)/c.Memory+1, 200))))
	// Spark packs files into one task for each core. A huge cost for opening a file makes it run one for each file.
	openCost := "0"
	if c.Maps > 0 {
		openCost = "1t"
	}

	q := request{Order: "ANY"}
	switch in.Op {
	case shuffle.Combine:
		q.Query = "SELECT k, sum(v) FROM (SELECT /*+ REPARTITION(k) */ * FROM a) GROUP BY k"
		if c.Combine || c.Ignores("combine") && combinePays(c, in) {
			q.Query = "SELECT k, sum(v) FROM a GROUP BY k"
		}
	case shuffle.Group:
		q.Query, q.Order = "SELECT * FROM a CLUSTER BY k", "GROUPED"
	case shuffle.Sort:
		q.Query, q.Order = "SELECT * FROM a ORDER BY k", "SORTED"
	case shuffle.Join:
		q.Query = fmt.Sprintf("SELECT /*+ %s */ a.k, a.v, b.v FROM a JOIN b ON a.k = b.k", joinHint(c, in))
	default:
		q.Query = fmt.Sprintf("SELECT /*+ REPARTITION(%d, k) */ * FROM a", partitions)
	}
	q.Conf = map[string]string{"spark.sql.shuffle.partitions": strconv.Itoa(partitions), "spark.sql.files.openCostInBytes": openCost}
	return q
}

// combinePays reports whether map-side combine is worth its cost: keys repeat enough,
// and a task's table will not keep spilling.
func combinePays(c harness.Case, in *sqlpeer.Input) bool {
	return in.Repeats > 0.9 || in.Repeats > 0.5 && c.Memory >= in.Bytes
}

func joinHint(c harness.Case, in *sqlpeer.Input) string {
	small := 1
	if in.Tables[0].Bytes < in.Tables[1].Bytes {
		small = 0
	}
	// One thread builds a broadcast table, at about twice the cost of shuffling its
	// rows. Spark does not count it against its memory, so we do. A case that asks for
	// reducers is not broadcast, since it would have none.
	t := in.Tables[small]
	if c.Reducers == 0 && 2*int64(c.Cores)*t.Records <= in.Tables[1-small].Records && t.Bytes+rowOverhead*t.Records <= c.Memory {
		return "BROADCAST(" + viewNames[small] + ")"
	}
	return "SHUFFLE_HASH(" + viewNames[small] + ")"
}
