// Package fetcher holds designs that move blocks between executors: [OIO], [NIO]
// and [Stream]. A fourth is in package netty. All speak one protocol, so they
// differ only in how they use connections and goroutines.
//
// Each is a [part.FetcherDesign]. Pass one to impls.Compose, with a writer and an
// aggregator, to make an implementation. An implementation of your own can instead
// call the design's Start once for each executor, hand the [part.Fetcher] to a
// [part.Gatherer], and close it with the executor.
package fetcher
