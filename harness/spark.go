package harness

import (
	"strconv"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A SparkAPI is the part of Spark whose shuffle a case stands in for, or empty.
type SparkAPI string

// The APIs. They differ in what sets the number of reducers.
const (
	SparkSQL SparkAPI = "sql"
	SparkRDD SparkAPI = "rdd"
)

// A SparkSetting is the Spark configuration that matches a setting's value.
type SparkSetting struct {
	// Label is the setting, as it is in a case's name: reducers=64.
	Label Label `json:"for"`
	// Conf holds arguments of spark-submit's --conf: spark.sql.shuffle.partitions=64.
	Conf []string `json:"conf"`
}

// Settings returns the Spark configuration for this many reducers, and then that for this codec.
func (api SparkAPI) Settings(reducers int, codec shuffle.Codec) []SparkSetting {
	if api == "" {
		return nil
	}
	count, partitions := strconv.Itoa(reducers), "spark.sql.shuffle.partitions="
	if api == SparkRDD {
		partitions = "spark.default.parallelism="
	}
	compress := []string{"spark.shuffle.compress=true", "spark.io.compression.codec=" + string(codec)}
	if codec == shuffle.NoCompression {
		compress = []string{"spark.shuffle.compress=false"}
	}
	return []SparkSetting{
		{Label{"reducers", count}, []string{partitions + count}},
		{Label{"compress", string(codec)}, compress},
	}
}
