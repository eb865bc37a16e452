package impls

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shufflebench/shufflebench/impls/internal/jobtest"
	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

func smallJob(t *testing.T) engine.Config {
	return engine.Config{Dir: t.TempDir(), Settings: shuffle.Settings{Reducers: 4, Executors: 2, Cores: 2, Memory: 64 << 20}}
}

// measure runs a job whose output is the same records as its input.
func measure(t *testing.T, name string, cfg engine.Config, records []jobtest.Record, maps int) engine.Metrics {
	t.Helper()
	got, metrics, err := jobtest.Run(t.Context(), lookup(t, name), cfg, jobtest.Input(jobtest.Pairs, records, maps))
	if err != nil || !jobtest.Same(got, records) {
		t.Fatalf("%s gave %d records for %d: %v", name, len(got), len(records), err)
	}
	return metrics
}

func TestCountsMatchTheDisk(t *testing.T) {
	const perReducer = 2 * 4 * shuffle.DefaultBufferSize
	for _, c := range []struct {
		impl                 string
		maps, files, buffers int64
	}{
		{"buffered", 4, 16, 0}, {"hash", 4, 16, perReducer}, {"consolidated", 4, 8, perReducer},
		{"hash", 2, 8, perReducer}, {"consolidated", 2, 8, perReducer},
		{"sort", 4, 8, 0}, {"hadoop", 4, 8, 0}, {"push", 4, 8 + 4, 0},
	} {
		var files, blockBytes atomic.Int64
		cfg := smallJob(t)
		cfg.FS = intercept.Files{FS: vfs.OS{}, Hook: func(op intercept.FileOp, dir string) error {
			if op != intercept.OpRemoveAll {
				return nil
			}
			for _, name := range jobtest.Files(t, dir, "") {
				info, err := os.Stat(name)
				if err != nil {
					return err
				}
				files.Add(1)
				if kind, _, _ := strings.Cut(filepath.Base(name), "-"); kind == "bucket" || kind == "data" {
					blockBytes.Add(info.Size())
				}
			}
			return nil
		}}
		m := measure(t, c.impl, cfg, jobtest.Numbered(0, 2000), int(c.maps))
		if files.Load() != c.files || m.Files.Load() != c.files || m.Segments.Load() != 4*c.maps || m.ShuffleBytes.Load() != blockBytes.Load() || c.buffers > 0 && m.Buffers.Peak.Load() != c.buffers {
			t.Errorf("%+v: the disk has %d files with %d bytes of blocks, and the counts are %+v", c, files.Load(), blockBytes.Load(), m.Counters)
		}
	}
}

// A tap is a dialer that relays each connection over loopback, and counts it.
type tap struct {
	connections, bytes atomic.Int64
	relays             sync.WaitGroup
}

func (p *tap) dial(ctx context.Context, addr string) (net.Conn, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	near, err := dialer.DialContext(ctx, "tcp", listener.Addr().String())
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	middle, err := listener.Accept()
	if err = errors.Join(err, listener.Close()); err != nil {
		return nil, errors.Join(err, near.Close())
	}
	far, err := dialer.DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, errors.Join(err, near.Close(), middle.Close())
	}
	p.connections.Add(1)
	for _, way := range [][2]net.Conn{{middle, far}, {far, middle}} {
		p.relays.Go(func() {
			n, _ := io.Copy(way[0], way[1])
			p.bytes.Add(n)
			_ = way[0].Close()
		})
	}
	return near, nil
}

func TestCountsMatchTheWire(t *testing.T) {
	records := jobtest.Numbered(0, 40_000)
	for _, impl := range Builtin().Implementations {
		var wire tap
		cfg := smallJob(t)
		cfg.Dial = wire.dial
		m := measure(t, impl.Name, cfg, records, 4)
		wire.relays.Wait()
		// Handshakes, requests and the headers of replies are on the wire too.
		extra := wire.bytes.Load() - m.RemoteBytes.Load()
		if extra <= 0 || extra > m.RemoteBytes.Load()/100 || m.Connections.Load() != wire.connections.Load() {
			t.Errorf("%s: %d bytes on %d connections, and the counts are %+v", impl.Name, wire.bytes.Load(), wire.connections.Load(), m.Counters)
		}
	}
}

func TestWhoFinishesAGroupLargerThanTheBudget(t *testing.T) {
	records := jobtest.Numbered(0, 50_000)
	for i := range records {
		records[i].Key = "one key!"
	}
	cfg := smallJob(t)
	cfg.Op, cfg.Memory, cfg.BufferSize = shuffle.Group, 512<<10, 4<<10
	if _, _, err := jobtest.Run(t.Context(), lookup(t, "netty"), cfg, jobtest.Input(jobtest.Pairs, records, 4)); !errors.Is(err, memory.ErrOutOfMemory) {
		t.Errorf("netty gave %v, want out of memory", err)
	}
	for _, name := range []string{"extsort", "sort", "hadoop", "push"} {
		if m := measure(t, name, cfg, records, 4); m.Spills.Load() == 0 || m.PeakBytes.Load() > cfg.Memory {
			t.Errorf("%s made %d spills, with a peak of %d bytes", name, m.Spills, m.PeakBytes)
		}
	}
}

func TestCombineWritesEachKeyOncePerMap(t *testing.T) {
	const maps, keys = 4, 100
	records := make([]jobtest.Record, 8000)
	for i := range records {
		records[i] = jobtest.Record{Key: jobtest.Word(uint64(i % keys)), Value: jobtest.Word(1)}
	}
	cfg := smallJob(t)
	cfg.Op, cfg.Combiner = shuffle.Combine, shuffle.Combiner{Sum: true}
	for _, name := range []string{"hash", "sort", "hadoop", "push", "hash+oio+merge"} {
		for combine, written := range map[bool]int{true: maps * keys, false: len(records)} {
			cfg.Combine = combine
			_, m, err := jobtest.Run(t.Context(), lookup(t, name), cfg, jobtest.Input(jobtest.Pairs, records, maps))
			if want := 16 * (int64(written) + m.Segments.Load()); err != nil || m.Rows != keys || m.ShuffleBytes.Load() != want {
				t.Errorf("%s, combine %v: %d rows and %d bytes, want %d bytes: %v", name, combine, m.Rows, m.ShuffleBytes, want, err)
			}
		}
	}
}
