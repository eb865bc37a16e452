package impls

import (
	"github.com/shufflebench/shufflebench/impls/aggregator"
	"github.com/shufflebench/shufflebench/impls/fetcher"
	"github.com/shufflebench/shufflebench/impls/fetcher/netty"
	"github.com/shufflebench/shufflebench/impls/internal/push"
	"github.com/shufflebench/shufflebench/impls/tuned"
	"github.com/shufflebench/shufflebench/impls/writer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// Builtin returns a new catalog of the implementations and parts in this module.
// From buffered to sort, each implementation changes one part of the one before.
func Builtin() Catalog {
	hadoop := Compose("hadoop", "Hadoop MapReduce: sorted blocks, fetched while maps run, then merged", writer.MergeSort, fetcher.OIO, aggregator.Merge)
	hadoop.Overlaps = true
	pushing := Compose("push", "Magnet, Celeborn: blocks are pushed and merged into a file per reducer", push.Design, netty.Design, aggregator.External)
	pushing.Spills = false // its parts spill, but the design does not promise that every job fits
	return Catalog{
		Implementations: []shuffle.Implementation{
			Compose("buffered", "Spark before 0.8: a map's whole output is held, then written", writer.Buffered, fetcher.OIO, aggregator.HashMap),
			Compose("hash", "Spark 0.8: records stream to a file per map and reducer", writer.Hash, fetcher.OIO, aggregator.HashMap),
			Compose("consolidated", "Spark 0.8.1: the maps of a slot share a file per reducer", writer.Consolidated, fetcher.OIO, aggregator.HashMap),
			Compose("nio", "consolidated, fetched by early Spark's readiness loop", writer.Consolidated, fetcher.NIO, aggregator.HashMap),
			Compose("netty", "consolidated, fetched as Spark has since 1.2: multiplexed, zero copy", writer.Consolidated, netty.Design, aggregator.HashMap),
			Compose("extsort", "netty, with Spark 0.9's aggregator that spills", writer.Consolidated, netty.Design, aggregator.External),
			Compose("sort", "Spark since 1.2: one data file and one index per map", writer.Sort, netty.Design, aggregator.External),
			hadoop,
			pushing,
			tuned.Implementation,
		},
		Writers:     []part.WriterDesign{writer.Buffered, writer.Hash, writer.Consolidated, writer.Sort, writer.MergeSort, push.Design},
		Fetchers:    []part.FetcherDesign{fetcher.OIO, fetcher.NIO, netty.Design, fetcher.Stream},
		Aggregators: []part.AggregatorDesign{aggregator.HashMap, aggregator.External, aggregator.Merge},
	}
}
