// Package fetcher holds designs that move blocks between executors: [OIO], [NIO]
// and [Stream]. A fourth is in package netty.
package fetcher
