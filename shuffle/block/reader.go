package block

import (
	"io"

	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A Splitter cuts a stream of bytes into verified frames. Its buffer grows to
// hold a frame that is larger than it.
type Splitter struct {
	mem        *memory.Grant
	size       int
	buf        []byte
	start, end int
}

// NewSplitter returns a splitter that takes a buffer of about size bytes from
// mem when it first needs one.
func NewSplitter(mem *memory.Grant, size int) *Splitter {
	return &Splitter{mem: mem, size: max(size, HeaderSize)}
}

// Next returns the next frame of a block that has left bytes to go. The frame is
// valid until the next call. When short of bytes Next calls fill, which must
// read at least need bytes into p; bytes past this block are kept for the next.
func (s *Splitter) Next(left int64, fill func(p []byte, need int) (int, error)) (Frame, error) {
	if err := s.ensure(int(min(left, HeaderSize)), fill); err != nil {
		return nil, err
	}
	size, err := FrameSize(s.buf[s.start:s.end], left)
	if err != nil {
		return nil, err
	}
	if err := s.ensure(size, fill); err != nil {
		return nil, err
	}
	frame := Frame(s.buf[s.start : s.start+size])
	s.start += size
	return frame, frame.Verify()
}

func (s *Splitter) ensure(size int, fill func([]byte, int) (int, error)) error {
	have := s.end - s.start
	if have >= size {
		return nil
	}
	old := s.buf
	if len(old) < size {
		s.buf = s.mem.Force(max(s.size, size+size/8))
		defer s.mem.Free(old)
	}
	s.start, s.end = 0, copy(s.buf, old[s.start:s.end])
	n, err := fill(s.buf[have:], size-have)
	s.end += n
	return err
}

// Reset drops the bytes read ahead.
func (s *Splitter) Reset() { s.start, s.end = 0, 0 }

// Close frees the buffer.
func (s *Splitter) Close() {
	s.mem.Free(s.buf)
	s.buf = nil
	s.Reset()
}

// A Reader reads the frames of a list of extents. Frames from a file are verified.
// Those in memory never left the process, and are returned without a check or a copy.
type Reader struct {
	splitter *Splitter
	extents  []Extent
	current  Extent // what is not yet returned
	unread   Extent // what is not yet in the splitter
}

// NewReader returns a reader that reads files bufferSize bytes at a time.
func NewReader(mem *memory.Grant, bufferSize int) *Reader {
	return &Reader{splitter: NewSplitter(mem, bufferSize)}
}

// Reset starts on a list of extents, which must not change while it is read.
func (r *Reader) Reset(extents []Extent) {
	r.extents, r.current = extents, Extent{}
	r.splitter.Reset()
}

// Next returns a frame that is valid until the next call, or [io.EOF].
func (r *Reader) Next() (Frame, error) {
	for r.current.Size == 0 {
		if len(r.extents) == 0 {
			return nil, io.EOF
		}
		r.current, r.unread, r.extents = r.extents[0], r.extents[0], r.extents[1:]
	}
	if r.current.File != nil {
		frame, err := r.splitter.Next(r.current.Size, r.readFile)
		r.current.Size -= int64(len(frame))
		return frame, err
	}
	size, err := FrameSize(r.current.Memory, r.current.Size)
	if err != nil {
		return nil, err
	}
	frame := Frame(r.current.Memory[:size])
	r.current = InMemory(r.current.Memory[size:])
	return frame, nil
}

// Lent reports whether the last frame lies in its extent's own memory, and so
// stays valid as long as that does.
func (r *Reader) Lent() bool { return r.current.File == nil }

func (r *Reader) readFile(p []byte, _ int) (int, error) {
	n := min(int64(len(p)), r.unread.Size)
	if err := r.unread.File.ReadAt(p[:n], r.unread.Offset); err != nil {
		return 0, err
	}
	r.unread.Offset, r.unread.Size = r.unread.Offset+n, r.unread.Size-n
	return int(n), nil
}

// Close frees the buffer.
func (r *Reader) Close() { r.splitter.Close() }
