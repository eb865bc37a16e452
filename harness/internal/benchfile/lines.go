package benchfile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode"
	"unicode/utf8"

	"github.com/shufflebench/shufflebench/internal/textio"
)

const (
	maxLine       = 16 << 20
	maxResultLine = bufio.MaxScanTokenSize - 1 // what benchfmt accepts
)

var (
	benchmarkPrefix = []byte("Benchmark")
	// resultStart is how go test starts a result: the name, padding, and a tab.
	resultStart = regexp.MustCompile(`Benchmark([^a-z\s]\S*)? *\t`)
	// resultEnd is the rest of a result, on a line of its own because other output came after the name.
	resultEnd = regexp.MustCompile(`^\s*\d+\s+[\d.]+ ns/op`)
	// runFailed is the end of a run that failed or crashed.
	runFailed = regexp.MustCompile(`^(FAIL$|FAIL[ \t]|panic: |fatal error: )`)
	// quoted is a comment, or a line from b.Log. Either may quote a result.
	quoted = regexp.MustCompile(`^\s*(#|//|\S+\.go:\d+: )`)
)

// lines is the reader that benchfmt parses. It unwraps "go test -json" events, and notes
// the comments, failures and skips that benchfmt ignores. Each Read returns at most one
// line, so that the fields describe the line that benchfmt has just parsed.
type lines struct {
	file *File
	scan *bufio.Scanner

	number        int    // of the line in the file
	text          []byte // the current line, valid until the next Read
	unterminated  bool   // the file ends inside the current line
	headerChanged bool
	// err is what ended the reading. benchfmt would add a line number of its own to it,
	// which does not count the lines that were kept from it.
	err error

	unread  bytes.Buffer
	partial map[string][]byte // by package: JSON output that has no line end yet
	ready   []byte            // whole lines of JSON output
	named   map[string]bool   // failures and skips already noted
}

func newLines(r io.Reader, file *File) *lines {
	l := &lines{file: file, headerChanged: true, partial: map[string][]byte{}, named: map[string]bool{}}
	l.scan = bufio.NewScanner(textio.Decode(r))
	l.scan.Buffer(nil, maxLine)
	l.scan.Split(l.split)
	return l
}

// split ends a line at LF or a lone CR. It takes several CRs before an LF as
// one line end, which is what converting a file to CRLF twice leaves.
func (l *lines) split(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	line := bytes.TrimRight(data[:end], "\r")
	if cr := bytes.IndexByte(line, '\r'); cr >= 0 {
		return cr + 1, data[:cr], nil
	}
	if end < len(data) {
		return end + 1, data[:len(line)], nil
	}
	if !atEOF || len(data) == 0 {
		return 0, nil, nil
	}
	l.unterminated = len(line) == len(data)
	return len(data), data[:len(line)], nil
}

func (l *lines) Read(p []byte) (int, error) {
	for l.unread.Len() == 0 {
		if l.text, l.err = l.next(); l.err == nil {
			l.text, l.err = l.classify(l.text)
		}
		if l.err != nil {
			return 0, l.err
		}
		if l.text != nil {
			l.unread.Write(l.text)
			l.unread.WriteByte('\n')
		}
	}
	return l.unread.Read(p)
}

// next returns the next line of the benchmarks' own output.
func (l *lines) next() (line []byte, err error) {
	for len(l.ready) == 0 {
		if !l.scan.Scan() {
			return nil, l.end()
		}
		l.number++
		// Files joined end to end keep a byte order mark each.
		line = bytes.TrimPrefix(l.scan.Bytes(), []byte("\ufeff"))
		if !bytes.HasPrefix(line, []byte("{")) || !bytes.Contains(line, []byte(`"Action"`)) {
			return line, nil
		}
		if err := l.event(line); err != nil {
			return nil, err
		}
	}
	line, l.ready, _ = bytes.Cut(l.ready, []byte("\n"))
	return line, nil
}

func (l *lines) end() error {
	switch err := l.scan.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		l.number++
		return l.errorf("line is longer than %d MiB; is this a result file?", maxLine>>20)
	case err != nil:
		return fmt.Errorf("%s: %w", l.file.Name, err)
	}
	for _, rest := range l.partial {
		if bytes.HasPrefix(rest, benchmarkPrefix) {
			return l.cutShort()
		}
	}
	return io.EOF
}

func (l *lines) event(line []byte) error {
	var e struct{ Action, Package, Output string }
	if err := json.Unmarshal(line, &e); err != nil {
		return l.errorf("broken go test -json event (%v); save the run again", err)
	}
	switch e.Action {
	case "fail", "build-fail":
		l.fail("")
	case "output":
		text := l.partial[e.Package]
		text = append(text, e.Output...)
		whole := 0
		if last := bytes.LastIndexByte(text[len(text)-len(e.Output):], '\n'); last >= 0 {
			whole = len(text) - len(e.Output) + last + 1
		}
		l.ready, l.partial[e.Package] = text[:whole], text[whole:]
	}
	return nil
}

// classify returns the part of a line that benchfmt should see, or nil.
func (l *lines) classify(line []byte) ([]byte, error) {
	// Output with no line end runs into the result that follows it.
	if bytes.LastIndex(line, benchmarkPrefix) > 0 && !bytes.Contains(line, []byte("--- ")) && !quoted.Match(line) {
		if at := resultStart.FindIndex(line); at != nil && len(bytes.TrimSpace(line[:at[0]])) > 0 {
			line = line[at[0]:]
		}
	}
	trimmed := bytes.TrimLeft(line, " \t")
	if rest, ok := bytes.CutPrefix(trimmed, benchmarkPrefix); ok {
		switch {
		case l.outcome(trimmed), isProse(rest, len(trimmed) < len(line)):
			return nil, nil
		case len(trimmed) > maxResultLine:
			return nil, l.errorf("result line is longer than 64 KiB")
		case l.unterminated && len(bytes.Fields(trimmed)) < 4:
			return nil, l.cutShort()
		}
		return trimmed, nil
	}
	switch {
	case bytes.HasPrefix(trimmed, []byte("--- ")) && l.outcome(trimmed):
	case runFailed.Match(line):
		l.fail("")
	case resultEnd.Match(line):
		return nil, l.errorf("%.60q is a result without its name; %s", trimmed, tornAdvice)
	case bytes.HasPrefix(line, []byte("# ")):
		if key, value, ok := bytes.Cut(line[2:], []byte(": ")); ok {
			l.file.Comments = append(l.file.Comments, Comment{l.number, string(key), string(value)})
		}
	case len(line) <= maxResultLine:
		l.headerChanged = true
		return bytes.TrimRight(line, " \t"), nil
	}
	return nil, nil
}

// isProse tells a title or a log line from a result, given what follows "Benchmark". A line
// that could be a sentence ("Benchmarks: nightly") is a result only if a count follows the name.
func isProse(rest []byte, indented bool) bool {
	first, _ := utf8.DecodeRune(rest)
	if !indented && !unicode.IsLower(first) && !unicode.IsSpace(first) && first != ':' {
		return false
	}
	afterName := bytes.IndexFunc(rest, unicode.IsSpace)
	if afterName < 0 {
		return true
	}
	fields := bytes.Fields(rest[afterName:])
	return len(fields) < 3 || len(bytes.Trim(fields[0], "0123456789")) > 0
}

// outcome notes a "--- FAIL" or "--- SKIP" line, which may follow the name
// that "go test" had already printed.
func (l *lines) outcome(line []byte) bool {
	_, rest, _ := bytes.Cut(line, []byte("--- "))
	fields := bytes.Fields(rest)
	if len(fields) < 2 {
		return false
	}
	switch name := string(fields[1]); string(fields[0]) {
	case "FAIL:":
		l.fail(name)
	case "SKIP:":
		if short, ok := bytes.CutPrefix(fields[1], benchmarkPrefix); ok && !l.named["skip "+name] {
			l.named["skip "+name] = true
			l.file.Skipped = append(l.file.Skipped, string(short))
		}
	default:
		return false
	}
	return true
}

func (l *lines) fail(name string) {
	if !l.named[name] {
		l.named[name] = true
		l.file.Failures = append(l.file.Failures, name)
		l.file.failedAt = cmp.Or(l.file.failedAt, l.number)
	}
}

func (l *lines) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", l.file.Name, l.number, fmt.Sprintf(format, args...))
}

const tornAdvice = "if other output tore the line, send it elsewhere or run go test -v"

func (l *lines) cutShort() error {
	return l.errorf("the file ends in the middle of a result; save the whole run again")
}
