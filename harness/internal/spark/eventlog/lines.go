package eventlog

import (
	"bufio"
	"errors"
	"io"
)

// maxToken is how many bytes of one JSON string are kept, and the size of the read buffer.
const maxToken = 64 << 10

// A lineReader is an [io.Reader] of one line at a time: Read returns [io.EOF] at the end of the line, and next moves to
// the following one. It never holds a whole line. It also truncates long strings, because a JSON decoder holds each
// string in memory even to skip it, and Spark logs a query plan as one string that may take hundreds of megabytes.
type lineReader struct {
	r      *bufio.Reader
	unread []byte // part of r's buffer
	// err is what followed unread: nil for a newline, [bufio.ErrBufferFull] for more of the line, or the input's error.
	err       error
	truncator truncator
}

func (l *lineReader) continues() bool { return errors.Is(l.err, bufio.ErrBufferFull) }

// next skips what is left of the current line, and reports whether another follows. If none does, err says why.
func (l *lineReader) next() bool {
	for l.continues() {
		_, l.err = l.r.ReadSlice('\n')
	}
	if l.err != nil {
		return false
	}
	// A line that fits the buffer has nothing to truncate.
	if l.unread, l.err = l.r.ReadSlice('\n'); l.continues() {
		l.truncator = truncator{}
		l.unread = l.truncator.filter(l.unread)
	}
	return true
}

func (l *lineReader) Read(p []byte) (int, error) {
	for len(l.unread) == 0 {
		if !l.continues() {
			return 0, io.EOF
		}
		l.unread, l.err = l.r.ReadSlice('\n')
		l.unread = l.truncator.filter(l.unread)
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

// A truncator cuts each token of a JSON text to about maxToken bytes, and never inside an escape sequence.
type truncator struct {
	length            int // bytes since the last quote or comma that was not part of a string
	hexDigits         int // still to come in a \uXXXX
	inString, escaped bool
	dropping          bool
}

// filter takes the next piece of the text, and overwrites it with the bytes that are kept.
func (t *truncator) filter(piece []byte) []byte {
	kept := piece[:0]
	for _, c := range piece {
		switch {
		case t.escaped:
			if t.escaped = false; c == 'u' {
				t.hexDigits = 4
			}
		case t.hexDigits > 0:
			t.hexDigits--
		case c == '"', c == ',' && !t.inString:
			*t = truncator{inString: c == '"' && !t.inString}
		default:
			t.escaped, t.dropping = c == '\\', t.length >= maxToken
		}
		if !t.dropping {
			kept = append(kept, c)
			t.length++
		}
	}
	return kept
}
