package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

var content = bytes.Repeat([]byte("0123456789"), 100)

// fixture returns a store and the span of its one block, which is content so many times.
func fixture(times int) (*block.Store, Span) {
	store := new(block.Store)
	store.AddCopy(block.ID{}, slices.Repeat([]block.Extent{block.InMemory(content)}, times))
	return store, ByPeer([]part.Ref{{Size: int64(times * len(content))}}, math.MaxInt64)[0]
}

// drain returns the headers of the session's ready messages, and their bodies joined.
func drain(t *testing.T, s *Session, limit int) (headers []Header, bodies []byte) {
	c := chunks.Get().(*Chunk)
	defer chunks.Put(c)
	for s.Next(c, limit, false) {
		message := bytes.Join(c.Buffers, nil)
		h, err := ParseHeader(message)
		if err != nil || len(message) != HeaderSize+h.Size {
			t.Fatalf("a message of %d bytes has header %v: %v", len(message), h, err)
		}
		headers, bodies = append(headers, h), append(bodies, message[HeaderSize:]...)
	}
	return headers, bodies
}

func TestRepliesTakeTurnsWithinTheirCredit(t *testing.T) {
	store, span := fixture(1)
	s := NewSession(store)
	for _, step := range []struct {
		send []byte
		want []Header
	}{
		{
			AppendRequest(AppendRequest(nil, 1, span, 250), 2, span, 150),
			[]Header{{KindData, 1, 100}, {KindData, 2, 100}, {KindData, 1, 100}, {KindData, 2, 50}, {KindData, 1, 50}},
		},
		{Header{KindCredit, 2, 30}.Append(nil), []Header{{KindData, 2, 30}}},
		{Header{KindCancel, 1, 0}.Append(Header{KindCredit, 1, 30}.Append(nil)), nil},
		{Header{KindCredit, 1, 30}.Append(nil), nil},
	} {
		for piece := range slices.Chunk(step.send, 2) {
			if err := s.Receive(piece); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := drain(t, s, 100); !slices.Equal(got, step.want) {
			t.Errorf("got %v, want %v", got, step.want)
		}
	}
}

func TestResumePast4GiB(t *testing.T) {
	extent := block.InMemory(bytes.Repeat(content, 1000))
	store := new(block.Store)
	store.AddCopy(block.ID{}, slices.Repeat([]block.Extent{extent}, 5000))
	span := ByPeer([]part.Ref{{Size: 5000 * extent.Size}}, 1)[0]
	span.Advance(span.Size() - 3)
	s := NewSession(store)
	if err := s.Receive(AppendRequest(nil, 0, span, 1<<40)); err != nil {
		t.Fatal(err)
	}
	if _, got := drain(t, s, MaxData); string(got) != "789" {
		t.Errorf("got %q, want the block's last three bytes", got)
	}
}

func TestSessionRefuses(t *testing.T) {
	store, span := fixture(1)
	var tooManyTags []byte
	for tag := range uint32(maxOpenTags + 1) {
		tooManyTags = AppendRequest(tooManyTags, tag, span, 0)
	}
	tooManyBlocks, pastTheEnd := span, span
	tooManyBlocks.order, pastTheEnd.skip = make([]int, MaxBlocks+1), span.Size()
	for name, input := range map[string][]byte{
		"unknown kind":      Header{}.Append(nil),
		"server's message":  Header{KindData, 0, 1}.Append(nil),
		"oversized request": Header{KindRequest, 0, maxRequest + 1}.Append(nil),
		"no blocks":         AppendRequest(nil, 0, Span{}, 1),
		"too many blocks":   AppendRequest(nil, 0, tooManyBlocks, 1),
		"skip past the end": AppendRequest(nil, 0, pastTheEnd, 1),
		"tag in use":        AppendRequest(AppendRequest(nil, 0, span, 1), 0, span, 1),
		"too many tags":     tooManyTags,
	} {
		if err := NewSession(store).Receive(input); !errors.Is(err, ErrProtocol) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestByPeerKeepsLimitsAndVariesOrder(t *testing.T) {
	var refs []part.Ref
	for i := range 40 {
		refs = append(refs, part.Ref{Executor: i % 4, Size: int64(i * 3)})
	}
	firstPeers := map[int]bool{}
	for range 50 {
		spans := ByPeer(refs, 100)
		firstPeers[spans[0].Peer()] = true
		var seen []int
		for _, s := range spans {
			mixed := slices.ContainsFunc(s.order, func(i int) bool { return refs[i].Executor != s.Peer() })
			if mixed || s.Size() > 100 && s.Blocks() > 1 {
				t.Fatalf("a span of %d bytes has blocks %v", s.Size(), s.order)
			}
			seen = append(seen, s.order...)
		}
		if slices.Sort(seen); len(seen) != 39 || len(slices.Compact(seen)) != 39 {
			t.Fatalf("got blocks %v, want 1 to 39", seen)
		}
	}
	if len(firstPeers) == 1 {
		t.Error("every fetch starts on the same peer")
	}
	if spans := ByPeer(slices.Repeat(refs[1:2], MaxBlocks+1), math.MaxInt64); len(spans) != 2 {
		t.Errorf("%d spans for one block more than a request holds", len(spans))
	}
}

func TestInFlight(t *testing.T) {
	for share, want := range map[int64]int64{256 << 10: 64 << 10, 128 << 20: 32 << 20, 1 << 30: 48 << 20} {
		if got := InFlight(memory.NewPool(share, memory.Pooled, 1).Task(t.Context())); got != want {
			t.Errorf("a share of %d has %d in flight, want %d", share, got, want)
		}
	}
}

func FuzzSession(f *testing.F) {
	store, span := fixture(3)
	f.Add(Header{KindCredit, 1, 700}.Append(AppendRequest(nil, 1, span, 10)), uint8(3))
	f.Add(Header{KindCancel, 2, 0}.Append(AppendRequest(nil, 2, span, 1<<40)), uint8(200))
	f.Fuzz(func(t *testing.T, input []byte, step uint8) {
		s := NewSession(store)
		for piece := range slices.Chunk(resealed(input), int(step)+1) {
			if err := s.Receive(piece); err != nil {
				if !errors.Is(err, ErrProtocol) {
					t.Fatal(err)
				}
				return
			}
			drain(t, s, 777)
		}
	})
}

// demux gives input to a mux with one open tag, step bytes at a time.
func demux(input []byte, step int, direct bool) (received []byte, failed bool, err error) {
	_, span := fixture(1)
	pipe := &Pipe{size: span.Size(), ring: make([]byte, 100), counter: new(shuffle.Counter)}
	pipe.granted.Store(100)
	m := newMux(context.Background())
	m.open(span, pipe)
	for err == nil {
		err = m.Step(func(p, overflow []byte) (int, error) {
			if len(input) == 0 {
				return 0, io.EOF
			}
			next := input[:min(step, len(input))]
			n := copy(p, next)
			n += copy(overflow, next[n:])
			input = input[n:]
			return n, nil
		}, direct)
	}
	return pipe.ring[:pipe.received.Load()], pipe.failure.Load() != nil, err
}

func TestMuxRefusesDataPastCredit(t *testing.T) {
	if _, _, err := demux(Header{KindData, 1, 101}.Append(nil), 9, true); !errors.Is(err, ErrProtocol) {
		t.Errorf("got %v", err)
	}
}

// FuzzMux holds the result to be the same however the bytes are cut and read.
func FuzzMux(f *testing.F) {
	data := append(Header{KindData, 1, 60}.Append(nil), content[:60]...)
	f.Add(appendFailure(data, 1, block.ErrMissing), uint8(6))
	f.Add(slices.Concat(append(Header{KindData, 9, 2}.Append(nil), 1, 2), data, data), uint8(40))
	f.Fuzz(func(t *testing.T, input []byte, step uint8) {
		input = resealed(input)
		want, wantFailed, wantErr := demux(input, len(input), false)
		got, failed, err := demux(input, int(step)+1, true)
		if !bytes.Equal(got, want) || failed != wantFailed || err.Error() != wantErr.Error() {
			t.Errorf("got %q, %v, %v; at once, %q, %v, %v", got, failed, err, want, wantFailed, wantErr)
		}
	})
}
