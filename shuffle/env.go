package shuffle

import (
	"context"
	"net"
	"time"

	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// An Env is all that one executor may use.
type Env struct {
	// ID is the executor's number, from 0.
	ID int
	// Slots is how many tasks it runs at once.
	Slots    int
	Memory   *memory.Pool
	Scratch  *vfs.Scratch
	Tracker  *Tracker
	Counters *Counters
	// Network is nil when the job has one executor.
	Network Network
	// PeerTimeout is how long to wait for a peer that sends nothing; 0 leaves that to the design.
	PeerTimeout time.Duration
}

// FrameSize is a size for frames and their buffers at which a task can hold a
// few dozen of them.
func (e *Env) FrameSize() int {
	const least, most = 2 << 10, 64 << 10
	size := most
	for size > least && int64(size)*64 > e.Memory.Limit()/int64(e.Slots) {
		size /= 2
	}
	return size
}

// A Network links the executors of one job. Both ends of a connection have
// proved that they know the job's secret. A connection in plain text also
// implements [syscall.Conn].
type Network interface {
	// Listen accepts the connections that peers dial for a service. Call it in
	// [Implementation.Start].
	Listen(service string) net.Listener
	// Dial connects to a service of another executor, and counts the connection.
	Dial(ctx context.Context, executor int, service string) (net.Conn, error)
}

// Security says whether a Network's connections are encrypted. Either way, both ends prove
// that they know the secret.
type Security int

// The choices. All executors of a job must come to the same one.
const (
	// TLSOffLoopback is TLS unless the executor listens on loopback.
	TLSOffLoopback Security = iota
	TLS
	PlainText
)
