package eventlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
)

const (
	bufferSize = 256 << 10
	// maxText is how much of a string is kept.
	maxText = 4 << 10
)

var errLineEnd = errors.New("the line ends inside an event; a log has one whole JSON object on each line")

// A scanner walks JSON Lines through one fixed buffer, so that a line may be of
// any length. encoding/json would hold each whole line, and it cannot stop
// inside one. What is skipped is checked only for its quotes and brackets.
//
// After an error every method returns a zero value, so callers check err once.
type scanner struct {
	r      io.Reader
	buffer []byte
	rest   []byte // the unread part of buffer
	ended  error  // why r has no more
	text   []byte
	err    error
}

func newScanner(r io.Reader) *scanner {
	return &scanner{r: r, buffer: make([]byte, bufferSize), text: make([]byte, 0, maxText)}
}

// fail keeps the first error, and ignores nil.
func (s *scanner) fail(err error) {
	if s.err == nil && err != nil {
		s.err, s.rest = err, nil
	}
}

// more reports whether there is an unread byte.
func (s *scanner) more() bool { return len(s.rest) > 0 || s.refill() }

func (s *scanner) refill() bool {
	for len(s.rest) == 0 && s.ended == nil && s.err == nil {
		var n int
		n, s.ended = s.r.Read(s.buffer)
		s.rest = s.buffer[:n]
	}
	return len(s.rest) > 0
}

// need is more, for places where the input may not end.
func (s *scanner) need() bool { return len(s.rest) > 0 || s.refillOrFail() }

func (s *scanner) refillOrFail() bool {
	switch {
	case s.refill():
		return true
	case errors.Is(s.ended, io.EOF):
		s.fail(io.ErrUnexpectedEOF)
	default:
		s.fail(s.ended)
	}
	return false
}

// skipLine moves past the next line end, and reports whether there was one.
func (s *scanner) skipLine() bool {
	for s.more() {
		if at := bytes.IndexByte(s.rest, '\n'); at >= 0 {
			s.rest = s.rest[at+1:]
			return true
		}
		s.rest = nil
	}
	return false
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

// endOfLine skips blanks, and reports whether nothing else is left on the line.
func (s *scanner) endOfLine() bool {
	for s.more() && isBlank(s.rest[0]) {
		s.rest = s.rest[1:]
	}
	return !s.more() || s.rest[0] == '\n'
}

// peek returns the first byte of the next token.
func (s *scanner) peek() byte {
	if len(s.rest) > 0 && s.rest[0] > ' ' {
		return s.rest[0]
	}
	if !s.endOfLine() {
		return s.rest[0]
	}
	if s.need() {
		s.fail(errLineEnd)
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) expect(c byte) bool {
	if !s.accept(c) && s.err == nil {
		s.fail(fmt.Errorf("damaged JSON: found %q in place of %q", s.rest[:1], string(c)))
	}
	return s.err == nil
}

// null skips a null, which stands for any empty value.
func (s *scanner) null() bool {
	if s.peek() != 'n' {
		return false
	}
	s.skip()
	return true
}

// elements yields once for each value of an array. The caller reads or skips it.
func (s *scanner) elements(yield func() bool) { s.list('[', ']', yield) }

// fields yields each key of an object. The caller reads or skips its value,
// which overwrites the key.
func (s *scanner) fields(yield func(key []byte) bool) {
	s.list('{', '}', func() bool {
		key := s.quoted(maxText)
		return s.expect(':') && yield(key)
	})
}

func (s *scanner) list(open, shut byte, item func() bool) {
	if s.null() || !s.expect(open) || s.accept(shut) {
		return
	}
	for s.err == nil && item() {
		if !s.accept(',') {
			s.expect(shut)
			return
		}
	}
}

// quoted reads a string and returns its first keep bytes, escapes and all.
// They are valid until the next value is read.
func (s *scanner) quoted(keep int) []byte {
	s.text = s.text[:0]
	s.expect('"')
	for escaped := false; s.need(); {
		rest, end := s.rest, 0
		if escaped && rest[0] != '\n' {
			end = 1
		}
		for end < len(rest) && !endsText[rest[end]] {
			end++
		}
		if escaped = end < len(rest) && rest[end] == '\\'; escaped {
			end++
		}
		s.text = append(s.text, rest[:min(end, keep-len(s.text))]...)
		if s.rest = rest[end:]; !escaped && end < len(rest) {
			s.expect('"')
			break
		}
	}
	return s.text
}

var (
	endsText   = [256]bool{'"': true, '\\': true, '\n': true}
	structural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true, '\n': true}
	endsAtom   = [256]bool{',': true, '}': true, ']': true, ' ': true, '\t': true, '\r': true, '\n': true}
)

// raw reads a string that is only to be compared with plain ASCII.
func (s *scanner) raw() []byte {
	if s.null() {
		return nil
	}
	return s.quoted(maxText)
}

// string reads a string, cut to about maxText bytes.
func (s *scanner) string() string {
	text := s.raw()
	if bytes.IndexByte(text, '\\') < 0 {
		return string(text)
	}
	// The cut may have gone through an escape, of which \u0000 is the longest.
	for end := len(text); end >= max(len(text)-len(`\u000`), 0); end-- {
		var decoded string
		if json.Unmarshal([]byte(`"`+string(text[:end])+`"`), &decoded) == nil {
			return decoded
		}
	}
	return string(text)
}

// atom reads a number, true, false or null into text.
func (s *scanner) atom() {
	s.text = s.text[:0]
	for s.need() && !endsAtom[s.rest[0]] {
		if len(s.text) < maxText {
			s.text = append(s.text, s.rest[0])
		}
		s.rest = s.rest[1:]
	}
}

// tryInt reads a value that may be a whole number. Spark quotes those of SQL metrics.
func (s *scanner) tryInt() (int64, bool) {
	if s.null() {
		return 0, true
	}
	if s.peek() == '"' {
		s.quoted(maxText)
	} else {
		s.atom()
	}
	n, err := strconv.ParseInt(string(s.text), 10, 64)
	return n, err == nil
}

func (s *scanner) int() int64 {
	n, ok := s.tryInt()
	if !ok {
		s.fail(fmt.Errorf("damaged JSON: found %.40q in place of a whole number", s.text))
	}
	return n
}

// skip moves past one value.
func (s *scanner) skip() {
	switch s.peek() {
	case '"':
		s.quoted(0)
	case '{', '[':
		s.skipNested(0)
	default:
		s.atom()
	}
}

// skipNested moves to the end of an object or array, from this many levels
// inside it. Most of a log's bytes are read here.
func (s *scanner) skipNested(depth int) {
	for s.need() {
		rest, at := s.rest, 0
		for at < len(rest) {
			c := rest[at]
			if at++; !structural[c] {
				continue
			}
			switch c {
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth == 0 {
					s.rest = rest[at:]
					return
				}
			case '\n':
				s.fail(errLineEnd)
				return
			default:
				end := at
				for end < len(rest) && !endsText[rest[end]] {
					end++
				}
				if end < len(rest) && rest[end] == '"' {
					at = end + 1
					continue
				}
				s.rest = rest[at-1:]
				s.quoted(0)
				rest, at = s.rest, 0
			}
		}
		s.rest = nil
	}
}
