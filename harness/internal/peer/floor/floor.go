// Package floor times the least that a shuffle could do with its bytes: copy
// them, put them through files, or send them over loopback. [Copy], [PageCache] and
// [Loopback] each take a [Work]. They are hardware floors, so each is done the fastest
// way that we know, and from a source that is in cache.
package floor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/transport"
)

// A Work is what to move, on how many cores, and where files may go.
type Work struct {
	Bytes int64
	Cores int
	Dir   string
}

// chunkSize fits a core's cache, and makes system calls rare.
const chunkSize = 256 << 10

var errDamaged = errors.New("the bytes did not arrive as they were sent")

// A task moves one core's share of the bytes. Setting it up and closing it are not timed.
type task struct {
	run   func(context.Context) error
	close func() error
}

// timeTasks sets up a task for each core, and times them as they run together.
func (w Work) timeTasks(ctx context.Context, open func(size int64) (task, error)) (took time.Duration, err error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(w.Cores))
	var tasks []task
	defer func() {
		for _, t := range tasks {
			err = errors.Join(err, t.close())
		}
	}()
	for i := range int64(w.Cores) {
		t, err := open((w.Bytes + i) / int64(w.Cores))
		if err != nil {
			return 0, err
		}
		tasks = append(tasks, t)
	}
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for _, t := range tasks {
		group.Go(func() error { return t.run(ctx) })
	}
	err = group.Wait()
	return time.Since(start), err
}

// inSteps calls do with lengths of at most step that add up to size.
func inSteps(ctx context.Context, size int64, step int, do func(n int) error) error {
	for ; size > 0 && ctx.Err() == nil; size -= int64(step) {
		if err := do(int(min(size, int64(step)))); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func randomChunk() []byte {
	chunk := make([]byte, chunkSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(chunk) // never fails
	return chunk
}

// Copy copies the bytes between two buffers that are already mapped. Past 512
// MiB, which no cache holds, the buffers are used again.
func Copy(ctx context.Context, w Work) (time.Duration, error) {
	return w.timeTasks(ctx, func(size int64) (task, error) {
		step := int(max(min(size, 512<<20/int64(w.Cores)), 1))
		both, err := unix.Mmap(-1, 0, 2*step, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		adviseHugePages(both)
		for at, chunk := 0, randomChunk(); at < len(both); at += chunkSize {
			copy(both[at:], chunk)
		}
		run := func(ctx context.Context) error {
			return inSteps(ctx, size, step, func(n int) error {
				copy(both[step:], both[:n])
				return nil
			})
		}
		return task{run, func() error { return unix.Munmap(both) }}, err
	})
}

// PageCache writes the bytes to a file for each core, reads them back, and deletes them.
func PageCache(ctx context.Context, w Work) (time.Duration, error) {
	return w.timeTasks(ctx, func(size int64) (task, error) {
		sent, got := randomChunk(), randomChunk()
		run := func(ctx context.Context) error {
			file, err := os.CreateTemp(w.Dir, "floor-")
			if err != nil {
				return err
			}
			reserve(file, size)
			err = write(ctx, file, size, sent)
			if err == nil {
				err = receive(ctx, io.NewSectionReader(file, 0, size), size, sent, got)
			}
			return errors.Join(err, os.Remove(file.Name()), file.Close())
		}
		return task{run, func() error { return nil }}, nil
	})
}

func write(ctx context.Context, to io.Writer, size int64, chunk []byte) error {
	return inSteps(ctx, size, len(chunk), func(n int) error {
		_, err := to.Write(chunk[:n])
		return err
	})
}

// receive reads size bytes, and looks at the start of each chunk.
func receive(ctx context.Context, from io.Reader, size int64, sent, got []byte) error {
	return inSteps(ctx, size, len(got), func(n int) error {
		head := min(n, 8)
		clear(got[:head])
		_, err := io.ReadFull(from, got[:n])
		if err == nil && !bytes.Equal(got[:head], sent[:head]) {
			return errDamaged
		}
		return err
	})
}

// Loopback sends the bytes over a TCP connection for each core, with sendfile.
func Loopback(ctx context.Context, w Work) (time.Duration, error) {
	return w.timeTasks(ctx, func(size int64) (task, error) {
		const sourceSize = 4 * chunkSize
		sent, got := randomChunk(), randomChunk()
		source, err := os.CreateTemp(w.Dir, "floor-")
		if err != nil {
			return task{}, err
		}
		var sender, receiver net.Conn
		if err = errors.Join(os.Remove(source.Name()), write(ctx, source, sourceSize, sent)); err == nil {
			sender, receiver, err = connect()
		}
		if err != nil {
			return task{}, errors.Join(err, source.Close())
		}
		run := func(ctx context.Context) error {
			group, ctx := errgroup.WithContext(ctx)
			context.AfterFunc(ctx, func() { _, _ = sender.SetDeadline(time.Now()), receiver.SetDeadline(time.Now()) })
			group.Go(func() error { return receive(ctx, receiver, size, sent, got) })
			group.Go(func() error {
				return inSteps(ctx, size, sourceSize, func(n int) error {
					_, err := source.Seek(0, io.SeekStart)
					if err == nil {
						_, err = io.CopyN(sender, source, int64(n))
					}
					return err
				})
			})
			return group.Wait()
		}
		return task{run, func() error { return errors.Join(sender.Close(), receiver.Close(), source.Close()) }}, nil
	})
}

func connect() (dialed, accepted net.Conn, err error) {
	listener, err := transport.ListenLoopback()
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close() //nolint:errcheck // the connection does not depend on it
	if dialed, err = transport.DialTCP(context.Background(), listener.Addr().String()); err != nil {
		return nil, nil, err
	}
	if accepted, err = listener.Accept(); err != nil {
		return nil, nil, errors.Join(err, dialed.Close())
	}
	return dialed, accepted, nil
}
