package duckdb

import (
	"fmt"
	"strconv"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer/sqlpeer"
	"github.com/shufflebench/shufflebench/shuffle"
)

// docs/peers.md has the alternatives that were tried for the choices in this file.

func settings(c harness.Case) map[string]string {
	return map[string]string{"threads": strconv.Itoa(c.Cores), "preserve_insertion_order": "false"}
}

// loadScript leaves compression on: a dictionary speeds the grouping of words.
func loadScript(in *sqlpeer.Input) string {
	var script string
	for i, table := range in.Tables {
		script += fmt.Sprintf("CREATE TABLE %c AS FROM '%s/*.parquet';", 'a'+i, table.Name)
	}
	return script + "CHECKPOINT"
}

// operatorQuery returns the SQL for the input's operator, and the columns that it selects.
func operatorQuery(in *sqlpeer.Input) (sql, columns string) {
	switch in.Op {
	case shuffle.Combine:
		return "SELECT k, sum(v)::BIGINT AS v FROM a GROUP BY k", "k, v"
	case shuffle.Join:
		return "SELECT k, a.v, b.v AS w FROM a JOIN b USING (k)", "k, v, w"
	default:
		// A sort is also DuckDB's fastest way to group, and the one that can spill a hot key.
		return "SELECT k, v FROM a ORDER BY k", "k, v"
	}
}

// timedQuery reads every byte of the output at the least cost. It uses xor because a sum of
// the hashes would be done in 128 bits. Checking the order would put the merge on one thread.
func timedQuery(in *sqlpeer.Input) string {
	sql, columns := operatorQuery(in)
	return fmt.Sprintf("SELECT count(*), coalesce(bit_xor(hash(%s)), 0) FROM (%s)", columns, sql)
}

// checkQuery gives the fields of a [sqlpeer.Output].
func checkQuery(in *sqlpeer.Input) string {
	sql, columns := operatorQuery(in)
	order := "0, 0"
	if in.Op == shuffle.Sort || in.Op == shuffle.Group {
		sql = fmt.Sprintf("SELECT *, lag(k) OVER () AS before FROM (%s)", sql)
		order = "count(*) FILTER (before IS DISTINCT FROM k), count(*) FILTER (before > k)"
	}
	return fmt.Sprintf("SELECT count(*), coalesce(sum(hash(%s)) %% (1::HUGEINT << 64), 0), %s FROM (%s)", columns, order, sql)
}
