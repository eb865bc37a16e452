package harness

import "slices"

// An Outsider is named like an implementation and takes turns with them, but is
// none of the catalog's. Package peer samples it.
type Outsider struct {
	Name    string
	Kind    OutsiderKind
	Summary string
}

// An OutsiderKind says whether an outsider is ranked.
type OutsiderKind string

const (
	// Peer is another program that does the whole job.
	Peer OutsiderKind = "peer"
	// Limit only moves the job's bytes, and is not ranked.
	Limit OutsiderKind = "limit"
)

// The outsiders' names.
const (
	Spark     = "spark"
	DuckDB    = "duckdb"
	Memcpy    = "memcpy"
	PageCache = "pagecache"
	Loopback  = "loopback"
)

// Outsiders lists the peers, and then the machine's limits.
var Outsiders = []Outsider{
	{Spark, Peer, "Apache Spark SQL in a warm JVM; needs make peers"},
	{DuckDB, Peer, "the DuckDB CLI, warm; needs make peers"},
	{Memcpy, Limit, "only copy the input's bytes in memory"},
	{PageCache, Limit, "only write them to files, read them back and delete them"},
	{Loopback, Limit, "only send them over loopback TCP"},
}

// Unsupported is the status of a workload that a peer has no query for. It is no failure.
const Unsupported Status = "unsupported"

// MemorySetting is the key in a peer's [Result.Settings] of the working memory
// that it had, in bytes. That is above the case's if the peer refused the budget.
const MemorySetting = "memory"

// IsOutsider reports whether impl names a peer or a limit.
func IsOutsider(impl string) bool {
	return slices.ContainsFunc(Outsiders, func(o Outsider) bool { return o.Name == impl })
}

// IsLimit reports whether impl names one of the machine's limits.
func IsLimit(impl string) bool {
	return slices.ContainsFunc(Outsiders, func(o Outsider) bool { return o.Name == impl && o.Kind == Limit })
}
