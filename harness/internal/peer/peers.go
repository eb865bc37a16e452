package peer

import (
	"context"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/peer/floor"
)

// A Peer is something that --impl can name beside our implementations. It is not in the catalog.
type Peer struct {
	Name    string
	Summary string
	// Applies has the keys of the job's settings that it follows. It follows those
	// of Optional only if they are given, and otherwise chooses its own.
	Applies, Optional []string
	// floor is set for a hardware floor, which only moves the job's bytes and is not ranked.
	floor func(context.Context, floor.Work) (time.Duration, error)
}

// The peers' names.
const (
	Spark     = "spark"
	DuckDB    = "duckdb"
	Memcpy    = "memcpy"
	PageCache = "pagecache"
	Loopback  = "loopback"
)

// All lists the programs that do the whole job, and then the hardware floors.
var All = []Peer{
	{Spark, "Apache Spark SQL in a warm JVM; needs make peers", []string{"cores", "memory", "memory-share", "compress"}, []string{"maps", "reducers", "combine"}, nil},
	{DuckDB, "the DuckDB CLI, warm; needs make peers", []string{"cores", "memory", "memory-share"}, nil, nil},
	{Memcpy, "only copy the input's bytes in memory", []string{"cores"}, nil, floor.Copy},
	{PageCache, "only write them to files, read them back and delete them", []string{"cores"}, nil, floor.PageCache},
	{Loopback, "only send them over loopback TCP", []string{"cores"}, nil, floor.Loopback},
}

// MemorySetting is the key in a peer's [harness.Result.Settings] of the working memory
// that it had, in bytes. That is above the case's if the peer refused the budget.
const MemorySetting = "memory"

// Find returns the peer that impl names.
func Find(impl string) (Peer, bool) {
	if at := slices.IndexFunc(All, func(p Peer) bool { return p.Name == impl }); at >= 0 {
		return All[at], true
	}
	return Peer{}, false
}

// Is reports whether impl names a peer, which may be a hardware floor.
func Is(impl string) bool {
	_, ok := Find(impl)
	return ok
}

// IsFloor reports whether impl names a hardware floor.
func IsFloor(impl string) bool {
	p, _ := Find(impl)
	return p.floor != nil
}

// Takes reports whether a setting of the job stays in the peer's case. Faults and an
// emulated link stay, so that [NewManager] sees them and refuses the run.
func (p Peer) Takes(key string, given bool) bool {
	return slices.Contains(p.Applies, key) || given && slices.Contains(p.Optional, key) || key == "faults" || key == "rtt" || key == "bandwidth"
}
