package fetcher_test

import (
	"errors"
	"flag"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/shufflebench/shufflebench/impls/fetcher"
	"github.com/shufflebench/shufflebench/impls/fetcher/netty"
	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

var large = flag.Bool("large", false, "also fetch a block past 4 GiB and a frame of 256 MiB")

type design struct {
	part.FetcherDesign
	retries bool
	// perPeer bounds the connections to a peer while every slot fetches.
	perPeer int64
}

var designs = []design{
	{fetcher.OIO, false, 6 * slots},
	{fetcher.NIO, false, 1},
	{netty.Design, true, slots},
	{fetcher.Stream, true, slots},
}

const (
	smallShare = 256 << 10
	// shortTimeout is for behaviours that must pass even if it expires by chance.
	shortTimeout = 100 * time.Millisecond
)

var behaviours = []struct {
	name  string
	setup setup
	run   func(*rig)
}{
	{"right bytes", setup{}, rightBytes},
	{"right bytes in a small budget", setup{share: smallShare}, rightBytes},
	{"right bytes over a link", setup{link: transport.Link{RTT: 2 * time.Millisecond, BytesPerSecond: 200e6}}, rightBytes},
	{"TLS", setup{security: shuffle.TLS}, rightBytes},
	{"TLS in a small budget", setup{security: shuffle.TLS, share: smallShare}, blockPastBudget},
	{"TLS and tiny blocks", setup{security: shuffle.TLS}, tinyBlocks},
	{"TLS over a link", setup{security: shuffle.TLS, link: transport.Link{RTT: 2 * time.Millisecond}}, rightBytes},
	{"TLS and a stalled reducer", setup{security: shuffle.TLS, share: smallShare, timeout: 10 * shortTimeout}, stalledReducer},
	{"TLS and a peer gone", setup{security: shuffle.TLS}, peerGone},
	{"unwelcome callers", setup{share: smallShare}, unwelcomeCallers},
	{"TLS and unwelcome callers", setup{security: shuffle.TLS, share: smallShare}, unwelcomeCallers},
	{"files without descriptors", setup{fs: intercept.Files{FS: vfs.OS{}, Hook: failNothing}}, rightBytes},
	{"connections without descriptors", setup{opaque: true}, opaqueConnections},
	{"zero copy", setup{fs: sendOnlyFS{}}, zeroCopy},
	{"no blocks", setup{}, noBlocks},
	{"tiny blocks", setup{}, tinyBlocks},
	{"many extents", setup{}, manyExtents},
	{"block far past the budget", setup{share: smallShare}, blockPastBudget},
	{"frame past every buffer", setup{share: smallShare}, outsizedFrame},
	{"counters match the wire", setup{share: 4 << 20, proxied: true}, countersMatchWire},
	{"connections are bounded", setup{proxied: true}, boundedConnections},
	{"stalled reducer", setup{share: smallShare, timeout: 10 * shortTimeout}, stalledReducer},
	{"reset mid-block", setup{proxied: true}, resetMidBlock},
	{"reset for ever", setup{proxied: true}, resetForEver},
	{"quiet peer", setup{proxied: true, timeout: shortTimeout}, quietPeer},
	{"byte flipped on the wire", setup{proxied: true}, flippedByte},
	{"peer gone", setup{}, peerGone},
	{"missing block", setup{}, missingBlock},
	{"corrupt block", setup{}, corruptBlocks},
	{"unreadable file", setup{fs: intercept.Files{FS: vfs.OS{}, Hook: failReads}}, unreadableFile},
	{"cancel while waiting", setup{proxied: true}, cancelWhileWaiting},
	{"cancel and abandon", setup{share: smallShare}, cancelAndAbandon},
	{"close while waiting", setup{proxied: true}, closeWhileWaiting},
}

func TestNettyWithTimeout(t *testing.T) {
	r := newRig(t, design{FetcherDesign: netty.WithTimeout(shortTimeout)}, setup{proxied: true})
	ref := r.inMemory(1, r.frames(1, 5000))
	r.proxy.inject(stall, 2500, math.MaxInt)
	if err := r.fetch(ref); !errors.Is(err, os.ErrDeadlineExceeded) || !strings.Contains(err.Error(), shortTimeout.String()) {
		t.Errorf("got %v, want a timeout after %v", err, shortTimeout)
	}
}

func TestStreamAsksForEightRequestsAtATime(t *testing.T) {
	const requests, atOnce = 10, 8
	r := newRig(t, design{FetcherDesign: fetcher.Stream}, setup{})
	ref := r.inMemory(1, r.frames(1, 20))
	r.must(r.fetch(slices.Repeat([]part.Ref{ref}, (requests-1)*wire.MaxBlocks+1)...))
	if c := r.counters(); c.Requests.Load() != requests || c.Connections.Load() > atOnce {
		t.Errorf("%d requests on %d connections, want %d on at most %d", c.Requests.Load(), c.Connections.Load(), requests, atOnce)
	}
}

func TestBehaviours(t *testing.T) {
	for _, d := range designs {
		for _, b := range behaviours {
			t.Run(d.Name+"/"+b.name, func(t *testing.T) {
				before := openDescriptors(t)
				t.Cleanup(func() {
					goleak.VerifyNone(t)
					if after := openDescriptors(t); after != before {
						t.Errorf("%d descriptors are open, and %d were", after, before)
					}
				})
				b.run(newRig(t, d, b.setup))
			})
		}
	}
}
