package push_test

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/impls/aggregator"
	"github.com/shufflebench/shufflebench/impls/fetcher"
	"github.com/shufflebench/shufflebench/impls/internal/jobtest"
	"github.com/shufflebench/shufflebench/impls/internal/push"
	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const maps, reducers = 12, 6

// A trial is a job whose pushes may go wrong.
type trial struct {
	records     int
	peerTimeout time.Duration
	// wrap stands between a pusher and each connection that it dials.
	wrap func(net.Conn) (net.Conn, error)
	hook func(intercept.FileOp, string) error
}

// run checks the job's output, and returns how many blocks were fetched.
func (tr trial) run(t *testing.T) (fetched int64, metrics engine.Metrics) {
	w := push.Design
	if tr.wrap != nil {
		w.Start = func(ctx context.Context, host part.Host) (part.Writer, error) {
			env := *host.Env
			env.Network, env.PeerTimeout, host.Env = wrappedNetwork{env.Network, tr.wrap}, tr.peerTimeout, &env
			return push.Design.Start(ctx, host)
		}
	}
	var count atomic.Int64
	f := part.FetcherDesign{Start: func(ctx context.Context, host part.Host) (part.Fetcher, error) {
		fetcher, err := fetcher.OIO.Start(ctx, host)
		return countingFetcher{fetcher, &count}, err
	}}
	cfg := engine.Config{Dir: t.TempDir(), Settings: shuffle.Settings{Reducers: reducers, Executors: 2, Cores: 4, Memory: 64 << 20}}
	if tr.hook != nil {
		cfg.FS = intercept.Files{FS: vfs.OS{}, Hook: tr.hook}
	}
	want := jobtest.Numbered(0, tr.records)
	got, metrics, err := jobtest.Run(t.Context(), impls.Compose("push", "", w, f, aggregator.HashMap), cfg, jobtest.Input(jobtest.Pairs, want, maps))
	if err != nil || !jobtest.Same(got, want) {
		t.Fatalf("%d records came out, not the %d that went in: %v", len(got), len(want), err)
	}
	return count.Load(), metrics
}

type wrappedNetwork struct {
	shuffle.Network
	wrap func(net.Conn) (net.Conn, error)
}

func (n wrappedNetwork) Dial(ctx context.Context, executor int, service string) (net.Conn, error) {
	conn, err := n.Network.Dial(ctx, executor, service)
	if err != nil {
		return nil, err
	}
	return n.wrap(conn)
}

type countingFetcher struct {
	part.Fetcher
	blocks *atomic.Int64
}

func (f countingFetcher) Fetch(ctx context.Context, mem *memory.Grant, refs []part.Ref) part.Stream {
	f.blocks.Add(int64(len(refs)))
	return f.Fetcher.Fetch(ctx, mem, refs)
}

func TestAReducerMakesOneRead(t *testing.T) {
	var merged, data atomic.Int64
	fetched, metrics := trial{records: 6000, hook: func(op intercept.FileOp, name string) error {
		if op == intercept.OpRead && strings.Contains(name, "/merged-") {
			merged.Add(1)
		} else if op == intercept.OpRead && strings.Contains(name, "/data-") {
			data.Add(1)
		}
		return nil
	}}.run(t)
	if fetched != 0 || merged.Load() != reducers || data.Load() != maps || metrics.Requests != maps {
		t.Errorf("%d blocks fetched, %d reads of merged files, %d of data files, %d requests", fetched, merged.Load(), data.Load(), metrics.Requests)
	}
}

// A faultyConn lets fault handle every write from a byte on.
type faultyConn struct {
	net.Conn
	left  int
	fault func(conn net.Conn, rest []byte) error
}

func (c *faultyConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p[:min(len(p), c.left)])
	if c.left -= n; err != nil || n == len(p) {
		return n, err
	}
	return len(p), c.fault(c.Conn, p[n:])
}

func TestBlocksThatDoNotArriveAreFetched(t *testing.T) {
	faults := map[string]func(net.Conn, []byte) error{
		"reset":   func(net.Conn, []byte) error { return syscall.ECONNRESET },
		"stalled": func(net.Conn, []byte) error { return nil },
		"flipped": func(conn net.Conn, rest []byte) error {
			_, err := conn.Write(append([]byte{rest[0] ^ 1}, rest[1:]...))
			return err
		},
	}
	// Small blocks are merged through a buffer, and large ones in a claimed range.
	for _, size := range []struct{ records, faultAt int }{{1200, 500}, {200_000, 66_000}} {
		for name, fault := range faults {
			fetched, _ := trial{records: size.records, peerTimeout: 100 * time.Millisecond, wrap: func(conn net.Conn) (net.Conn, error) {
				return &faultyConn{conn, size.faultAt, fault}, nil
			}}.run(t)
			if fetched == 0 {
				t.Errorf("%s, %d records: no block was fetched", name, size.records)
			}
		}
	}
}

func TestAnUnreachablePeerLeavesAllItsBlocksToBeFetched(t *testing.T) {
	fetched, _ := trial{records: 6000, peerTimeout: time.Minute, wrap: func(conn net.Conn) (net.Conn, error) {
		return nil, errors.Join(syscall.ECONNREFUSED, conn.Close())
	}}.run(t)
	if fetched != maps*reducers/2 {
		t.Errorf("%d blocks were fetched", fetched)
	}
}

func TestBlocksThatCannotBeMergedAreFetched(t *testing.T) {
	for _, records := range []int{6000, 200_000} {
		var ops atomic.Int64
		fetched, _ := trial{records: records, hook: func(op intercept.FileOp, name string) error {
			if (op == intercept.OpOpen || op == intercept.OpWrite) && strings.Contains(name, "/merged-") && ops.Add(1)%3 == 0 {
				return syscall.ENOSPC
			}
			return nil
		}}.run(t)
		if fetched == 0 {
			t.Errorf("%d records: no block was fetched", records)
		}
	}
}

func TestOnlyTheAcceptedAttemptIsRead(t *testing.T) {
	job := &shuffle.Job{Layouts: []shuffle.Layout{jobtest.Pairs}, Partitioning: shuffle.Partitioning{Reducers: 1}, Settings: shuffle.Settings{Executors: 1}}
	host, dir := jobtest.Machine{Memory: 1 << 20}.Host(t, job)
	mem := host.Memory.Task(t.Context())
	w, err := push.Design.Start(t.Context(), host)
	if err != nil {
		t.Fatal(err)
	}
	var statuses []shuffle.MapStatus
	for _, attempt := range []int{0, 1, 1, 2} {
		written, err := w.Write(t.Context(), shuffle.MapTask{Attempt: attempt}, mem, jobtest.Split(jobtest.Pairs, jobtest.Numbered(100*attempt, 10)))
		if err != nil {
			t.Fatal(err)
		}
		host.Store.Commit(0, attempt, written.Output)
		statuses = append(statuses, shuffle.MapStatus{Attempt: attempt, Blocks: written.Blocks})
	}
	read := func() error {
		var got []jobtest.Record
		err := part.Gatherer{Host: host, Holder: w.(part.Holder)}.Gather(t.Context(), mem, part.Refs(statuses[1:2], 0), func(_ part.Origin, b shuffle.Batch) error {
			got = jobtest.Append(got, b)
			return nil
		})
		if err == nil && !jobtest.Same(got, jobtest.Numbered(100, 10)) {
			t.Errorf("read %q", got)
		}
		return err
	}
	if err := read(); err != nil {
		t.Fatal(err)
	}

	// A damaged merged file fails one read. The next uses the map's own copy.
	if err := os.WriteFile(jobtest.Files(t, dir, "merged")[0], make([]byte, 1000), 0o600); err != nil {
		t.Fatal(err)
	}
	if first, second := read(), read(); !errors.Is(first, block.ErrCorrupt) || second != nil {
		t.Errorf("the reads gave %v, and then %v", first, second)
	}
	if mem.Close(); w.Close() != nil || host.Memory.Used() != 0 {
		t.Errorf("closing leaves %d bytes granted", host.Memory.Used())
	}
}
