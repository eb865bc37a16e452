package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A reader gives a file's text, decompressed, and decoded if it starts with a
// byte order mark. Other bytes pass as they are, so none are merged or lost.
type reader struct {
	io.Reader
	file     *os.File
	buffered *bufio.Reader
	zstd     *zstd.Decoder
	// plain says that the text can be read from any offset in the file.
	plain bool
}

func open(f File) (*reader, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	r := &reader{file: file, buffered: bufio.NewReaderSize(file, int(min(f.Size, 64<<10)))}
	var text io.Reader = r.buffered
	switch magic, _ := r.buffered.Peek(4); { // A later Read reports the error.
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		text, err = gzip.NewReader(text)
	case string(magic) == "\x28\xb5\x2f\xfd", string(magic) == "\x50\x2a\x4d\x18": // pzstd starts with the second.
		r.zstd, err = zstd.NewReader(text, zstd.WithDecoderConcurrency(1))
		text = r.zstd
	default:
		r.plain = len(magic) > 0 && magic[0] < 0xfe
	}
	if err != nil {
		r.close()
		return nil, fmt.Errorf("%s is damaged: %w", f.Path, err)
	}
	r.Reader = transform.NewReader(text, unicode.BOMOverride(transform.Nop))
	return r, nil
}

// consumed is how many of the file's bytes made the text so far.
func (r *reader) consumed() (int64, error) {
	offset, err := r.file.Seek(0, io.SeekCurrent)
	return offset - int64(r.buffered.Buffered()), err
}

func (r *reader) close() {
	if r.zstd != nil {
		r.zstd.Close()
	}
	_ = r.file.Close() // Nothing was written.
}
