package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

const (
	// DefaultTimeout is how long a reducer waits on a peer that sends nothing.
	DefaultTimeout = 30 * time.Second
	// Retries is how often a design that retries asks again for the same frame.
	Retries = 3

	retryPause = 50 * time.Millisecond
)

// A Span is the undelivered part of some of a fetch's blocks, end to end.
// Advancing a copy does not move the original.
type Span struct {
	refs     []part.Ref
	order    []int // indexes refs
	skip     int64 // of the first block
	size     int64
	failures int // since the last frame
}

// NewSpan returns an empty span, to which blocks of refs can be added.
func NewSpan(refs []part.Ref) Span { return Span{refs: refs} }

// Add appends one of the fetch's blocks, unless it is empty.
func (s *Span) Add(index int) {
	if size := s.refs[index].Size; size > 0 {
		s.order = append(s.order, index)
		s.size += size
	}
}

// Size is how many bytes are left.
func (s *Span) Size() int64 { return s.size }

// Blocks is how many blocks are left.
func (s *Span) Blocks() int { return len(s.order) }

// Peer is the executor that holds the first block.
func (s *Span) Peer() int { return s.refs[s.order[0]].Executor }

// BlockLeft is how many bytes of the first block are left.
func (s *Span) BlockLeft() int64 { return s.refs[s.order[0]].Size - s.skip }

// First is the span of the first block alone.
func (s *Span) First() Span {
	return Span{refs: s.refs, order: s.order[:1:1], skip: s.skip, size: s.BlockLeft()}
}

// Advance drops bytes of the first block, and returns its index in the fetch.
func (s *Span) Advance(size int64) int {
	index := s.order[0]
	s.size, s.skip, s.failures = s.size-size, s.skip+size, 0
	if s.skip == s.refs[index].Size {
		s.order, s.skip = s.order[1:], 0
	}
	return index
}

// Retry handles a failure to get the next frame. It returns nil, perhaps after a
// pause, if the caller should ask again, and otherwise the fetch's error.
func (s *Span) Retry(ctx context.Context, cause error, retries int) error {
	retryable := !errors.Is(cause, block.ErrMissing) && !errors.Is(cause, block.ErrCorrupt)
	if retryable && s.failures < retries {
		select {
		case <-time.After(time.Duration(s.failures) * retryPause):
		case <-ctx.Done():
		}
		s.failures++
		return Cancelled(ctx)
	}
	if err := Cancelled(ctx); err != nil {
		return err
	}
	if errors.Is(cause, io.EOF) { // callers take io.EOF for success
		cause = fmt.Errorf("the peer closed the connection: %w", io.ErrUnexpectedEOF)
	}
	ref := &s.refs[s.order[0]]
	return &shuffle.FetchError{Executor: ref.Executor, Map: int(ref.Map), Attempt: int(ref.Attempt), Block: int(ref.Number), Err: cause}
}

// ByPeer divides a fetch into spans of one executor each, with at most
// MaxBlocks and, unless one block is larger, at most maxSize bytes. The peers
// take turns in a random order, so that reducers do not all start on one.
func ByPeer(refs []part.Ref, maxSize int64) []Span {
	byPeer := map[int][]Span{}
	for i := range refs {
		if refs[i].Size <= 0 {
			continue
		}
		spans := byPeer[refs[i].Executor]
		if n := len(spans); n == 0 || spans[n-1].Blocks() == MaxBlocks || refs[i].Size > maxSize-spans[n-1].size {
			spans = append(spans, NewSpan(refs))
			byPeer[refs[i].Executor] = spans
		}
		spans[len(spans)-1].Add(i)
	}
	peers := slices.Collect(maps.Values(byPeer))
	rand.Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
	var turns []Span
	for len(peers) > 0 {
		for i, spans := range peers {
			turns, peers[i] = append(turns, spans[0]), spans[1:]
		}
		peers = slices.DeleteFunc(peers, func(spans []Span) bool { return len(spans) == 0 })
	}
	return turns
}

// Cancelled is nil until the context ends, and then matches both its error and its cause.
func Cancelled(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

// TimeoutError is the error for a peer that has sent nothing for the whole timeout.
func TimeoutError(timeout time.Duration) error {
	return fmt.Errorf("the peer sent nothing for %v: %w", timeout, os.ErrDeadlineExceeded)
}
