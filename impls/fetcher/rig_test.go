package fetcher_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

const slots = 2

// A setup is how a behaviour's executors differ from the usual ones.
type setup struct {
	share    int64 // of memory, for each task
	timeout  time.Duration
	link     transport.Link
	security shuffle.Security
	fs       vfs.FS
	// proxied sends connections through the rig's proxy, and opaque hides their descriptors.
	proxied, opaque bool
}

// A rig is three executors, of which the first fetches from the others.
type rig struct {
	testing.TB
	design   design
	hosts    []part.Host
	fetchers []part.Fetcher
	addrs    []string
	proxy    *proxy
	random   *rand.ChaCha8
	stored   map[block.ID][]byte
}

func newRig(t testing.TB, d design, s setup) *rig {
	r := &rig{TB: t, design: d, proxy: newProxy(t), random: rand.NewChaCha8([32]byte{}), stored: map[block.ID][]byte{}}
	s.share = cmp.Or(s.share, 64<<20)
	fs := s.fs
	if fs == nil {
		fs = vfs.OS{}
	}
	secret, dir := transport.NewSecret(), t.TempDir()
	var endpoints []*transport.Endpoint
	for id := range 3 {
		env := &shuffle.Env{
			ID: id, Slots: slots, PeerTimeout: s.timeout, Counters: new(shuffle.Counters),
			Memory: memory.NewPool(slots*s.share, memory.Pooled, slots), Scratch: vfs.NewScratch(fs, dir, 8),
		}
		config := transport.Config{ID: id, Secret: secret, Counters: env.Counters, Link: s.link, Security: s.security}
		if s.proxied {
			config.Dial = r.proxy.dial
		}
		endpoint, err := transport.Listen(config)
		r.must(err)
		env.Network = endpoint
		if s.opaque {
			env.Network = opaqueNetwork{endpoint}
		}
		host := part.Host{Env: env, Job: &shuffle.Job{Settings: shuffle.Settings{Executors: 3}}, Store: new(block.Store)}
		f, err := d.Start(t.Context(), host)
		r.must(err)
		t.Cleanup(func() {
			if held := env.Memory.Used(); held != 0 {
				t.Errorf("executor %d still holds %d bytes", id, held)
			}
			r.must(errors.Join(f.Close(), endpoint.Close(), env.Scratch.Close(), env.Memory.Close()))
		})
		r.hosts, r.fetchers = append(r.hosts, host), append(r.fetchers, f)
		endpoints, r.addrs = append(endpoints, endpoint), append(r.addrs, endpoint.Addr())
	}
	for _, endpoint := range endpoints {
		endpoint.SetPeers(r.addrs)
	}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) counters() *shuffle.Counters { return r.hosts[0].Counters }

// frames returns so many frames of random bytes, each of size bytes in all.
func (r *rig) frames(count, size int) []byte {
	data := make([]byte, count*size)
	_, _ = r.random.Read(data)
	for frame := data; len(frame) > 0; frame = frame[size:] {
		block.NewEncoder(shuffle.NoCompression).Seal(frame[:size], 1)
	}
	return data
}

func (r *rig) onDisk(executor int, data []byte) block.Extent {
	const offset = 7
	file, err := r.hosts[executor].Scratch.Create("data")
	r.must(err)
	r.must(file.WriteAt(data, offset))
	return block.Extent{File: file, Offset: offset, Size: int64(len(data))}
}

// put stores a block whose bytes should be want.
func (r *rig) put(executor int, want []byte, extents ...block.Extent) part.Ref {
	ref := part.Ref{ID: block.ID{Map: int32(len(r.stored)), Attempt: 1, Number: 300}, Executor: executor}
	for _, e := range extents {
		ref.Size += e.Size
	}
	r.stored[ref.ID] = want
	r.hosts[executor].Store.AddCopy(ref.ID, extents)
	return ref
}

func (r *rig) inMemory(executor int, data []byte) part.Ref {
	return r.put(executor, data, block.InMemory(data))
}

func (r *rig) inFile(executor int, data []byte) part.Ref {
	return r.put(executor, data, r.onDisk(executor, data))
}

// mixed stores blocks of many sizes and kinds on both peers.
func (r *rig) mixed() (refs []part.Ref) {
	for i, shape := range [][2]int{{1, 17}, {3, 1000}, {9, 4096}, {7, 65_536}, {2, 100_001}, {700, 30}} {
		data := r.frames(shape[0], shape[1])
		peer, other := 1+i%2, 2-i%2
		refs = append(refs, r.inMemory(peer, data), r.inFile(other, data),
			r.put(peer, bytes.Repeat(data, 3), block.InMemory(data), r.onDisk(peer, data), block.InMemory(nil), block.InMemory(data)))
	}
	return refs
}

// A reading is an open fetch that checks each frame against what was stored.
type reading struct {
	rig    *rig
	stream part.Stream
	mem    *memory.Grant
	refs   []part.Ref
	got    []int64
}

func (r *rig) open(ctx context.Context, refs ...part.Ref) *reading {
	mem := r.hosts[0].Memory.Task(ctx)
	return &reading{rig: r, stream: r.fetchers[0].Fetch(ctx, mem, refs), mem: mem, refs: refs, got: make([]int64, len(refs))}
}

// next takes a block to be its stored bytes over and over, so that it can be huge.
func (g *reading) next() error {
	i, frame, err := g.stream.Next()
	if err != nil {
		return err
	}
	want := g.rig.stored[g.refs[i].ID]
	if !bytes.HasPrefix(want[g.got[i]%int64(len(want)):], frame) {
		g.rig.Errorf("%v has the wrong frame at byte %d", g.refs[i].ID, g.got[i])
	}
	g.got[i] += int64(len(frame))
	return nil
}

// finish reads the rest and closes the fetch.
func (g *reading) finish() (err error) {
	defer g.close()
	for err == nil {
		err = g.next()
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	for i, ref := range g.refs {
		if g.got[i] != ref.Size {
			g.rig.Errorf("%v gave %d bytes of %d", ref.ID, g.got[i], ref.Size)
		}
	}
	return nil
}

func (g *reading) close() {
	g.stream.Close()
	if held := g.mem.Held(); held != 0 {
		g.rig.Errorf("a closed fetch holds %d bytes", held)
	}
	g.mem.Close()
}

func (r *rig) fetch(refs ...part.Ref) error { return r.open(r.Context(), refs...).finish() }

// wantFailure checks that err blames one block, and wraps the cause if one is given.
func (r *rig) wantFailure(err error, ref part.Ref, cause error) {
	r.Helper()
	var got *shuffle.FetchError
	if !errors.As(err, &got) || cause != nil && !errors.Is(err, cause) {
		r.Fatalf("got %v, want a FetchError caused by %v", err, cause)
	}
	want := &shuffle.FetchError{Executor: ref.Executor, Map: int(ref.Map), Attempt: int(ref.Attempt), Block: int(ref.Number), Err: got.Err}
	if *got != *want || !bytes.Contains([]byte(err.Error()), fmt.Append(nil, ref.ID)) {
		r.Fatalf("got %v, want it to name %v on executor %d", err, ref.ID, ref.Executor)
	}
}

func openDescriptors(t *testing.T) int {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	names, err := dir.Readdirnames(0)
	if err := errors.Join(err, dir.Close()); err != nil {
		t.Fatal(err)
	}
	return len(names)
}

// An opaqueNetwork's connections have no descriptor.
type opaqueNetwork struct{ shuffle.Network }

type opaqueListener struct{ net.Listener }

func hide(conn net.Conn, err error) (net.Conn, error) { return struct{ net.Conn }{conn}, err }

func (n opaqueNetwork) Listen(service string) net.Listener {
	return opaqueListener{n.Network.Listen(service)}
}

func (n opaqueNetwork) Dial(ctx context.Context, executor int, service string) (net.Conn, error) {
	return hide(n.Network.Dial(ctx, executor, service))
}

func (l opaqueListener) Accept() (net.Conn, error) { return hide(l.Listener.Accept()) }
