package wire

import (
	"errors"
	"net"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A Sender writes a session's replies to a blocking connection: memory by
// writev, and large file extents by sendfile. It sets no deadline, since a
// reducer may take as long as it likes to read.
type Sender struct {
	conn    net.Conn
	raw     syscall.RawConn // nil if the connection has no descriptor
	pending net.Buffers
}

// NewSender returns the sender of one connection.
func NewSender(conn net.Conn) *Sender { return &Sender{conn: conn, raw: Descriptor(conn)} }

// Drain writes chunks of at most limit bytes until the session has none ready.
func (s *Sender) Drain(session *Session, limit int) error {
	c := chunks.Get().(*Chunk)
	defer chunks.Put(c)
	for session.Next(c, limit, s.raw != nil) {
		var err error
		if c.file.Size > 0 {
			err = s.sendExtent(c)
		} else {
			s.pending = c.Buffers
			_, err = s.pending.WriteTo(s.conn)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sendExtent returns the connection's errors, and sends the file's to the client.
func (s *Sender) sendExtent(c *Chunk) error {
	var connErr error
	fileErr := c.file.File.Use(func(file vfs.File) error {
		if raw := Descriptor(file); raw != nil {
			connErr = s.sendZeroCopy(c, file, raw)
		}
		return nil
	})
	for c.file.Size > 0 && fileErr == nil && connErr == nil {
		message := c.gathered[:HeaderSize+min(c.file.Size, gatherSize)]
		body := message[HeaderSize:]
		if fileErr = c.file.File.ReadAt(body, c.file.Offset); fileErr == nil {
			Header{KindData, c.tag, len(body)}.Append(message[:0])
			_, connErr = s.conn.Write(message)
			c.sent(len(body))
		}
	}
	if connErr == nil && fileErr != nil {
		_, connErr = s.conn.Write(appendFailure(c.gathered[:0], c.tag, fileErr))
	}
	return connErr
}

func (c *Chunk) sent(size int) {
	c.file.Offset, c.file.Size = c.file.Offset+int64(size), c.file.Size-int64(size)
}

// sendZeroCopy sends the whole message or, if it cannot start, none of it.
func (s *Sender) sendZeroCopy(c *Chunk, file vfs.File, raw syscall.RawConn) (connErr error) {
	header := c.gathered[:HeaderSize]
	_ = raw.Control(func(from uintptr) {
		connErr = s.raw.Write(func(to uintptr) bool {
			for c.file.Size > 0 {
				var n int
				var err error
				if len(header) > 0 {
					n, err = unix.SendmsgN(int(to), header, nil, nil, moreFollows)
					header = header[max(n, 0):]
				} else {
					offset := c.file.Offset // Linux moves it, and macOS does not
					n, err = unix.Sendfile(int(to), int(from), &offset, int(c.file.Size))
					c.sent(max(n, 0)) // macOS sends some even with an error
				}
				if n <= 0 && !errors.Is(err, unix.EINTR) {
					return !errors.Is(err, unix.EAGAIN)
				}
			}
			return true
		})
	})
	if len(header) == HeaderSize {
		return connErr
	}
	if connErr == nil && len(header) > 0 {
		_, connErr = s.conn.Write(header)
	}
	// If sendfile gave up, plain writes finish the message. The header has already
	// given its size, so bytes that cannot be read are sent as zeros. The client then
	// finds this block corrupt, and can still parse the connection's other replies.
	for c.file.Size > 0 && connErr == nil {
		body := c.gathered[:min(c.file.Size, gatherSize)]
		read, _ := file.ReadAt(body, c.file.Offset)
		clear(body[read:])
		_, connErr = s.conn.Write(body)
		c.sent(len(body))
	}
	return connErr
}
