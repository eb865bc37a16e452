package eventlog

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// maxZstdWindow is what zstd's highest level needs.
const maxZstdWindow = 128 << 20

var errLZF = errors.New("lzf logs cannot be read; set spark.eventLog.compression.codec to zstd, lz4 or snappy, and run the job again")

// decompress picks the codec by a file's first bytes, since logs get renamed.
// Reading a stream that was cut short ends in [io.ErrUnexpectedEOF].
func decompress(file io.Reader) (io.ReadCloser, error) {
	r := bufio.NewReaderSize(file, bufferSize)
	head, _ := r.Peek(len(lz4Magic)) // the next read repeats an error
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts(lz4Magic):
		return io.NopCloser(&blockStream{r: r, next: (*blockStream).nextLZ4}), nil
	case starts(snappyMagic):
		return io.NopCloser(&blockStream{r: r, next: (*blockStream).nextSnappy}), nil
	case starts("\x28\xb5\x2f\xfd"):
		d, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	case starts("\x1f\x8b"):
		return gzip.NewReader(r)
	case starts("\x04\x22\x4d\x18"):
		return io.NopCloser(lz4.NewReader(r)), nil
	case starts("ZV\x00"), starts("ZV\x01"):
		return nil, errLZF
	}
	return io.NopCloser(r), nil
}
