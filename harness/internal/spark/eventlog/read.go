package eventlog

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read reads the log at path: a file, plain or compressed; a rolling log's
// folder; or a zip or a folder that holds one of those. A log that ends early,
// even inside a line or a compressed block, is read as far as it goes.
func Read(ctx context.Context, path string) (*Log, error) {
	src, err := locate(path)
	if err != nil {
		return nil, err
	}
	t := newTally()
	t.Notes = src.notes
	for i, p := range src.parts {
		if err = t.readPart(ctx, p, i == len(src.parts)-1); err != nil {
			break
		}
	}
	if err = errors.Join(err, src.close()); err != nil {
		return nil, err
	}
	if t.events == 0 {
		return nil, fmt.Errorf("%s holds no whole event; give a file or a folder from spark.eventLog.dir, once the application has written to it", path)
	}
	return t.finish(), nil
}

func (t *tally) readPart(ctx context.Context, p part, last bool) (err error) {
	file, err := p.open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	plain, err := decompress(file)
	if err != nil {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	// Closing a decoder only repeats the error of its last read.
	defer func() { _ = plain.Close() }()

	line, err := t.readEvents(transform.NewReader(stoppable{ctx, plain}, unicode.BOMOverride(transform.Nop)))
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF) && last:
		if !t.ended {
			t.Notes = append(t.Notes, fmt.Sprintf("The log breaks off in line %d of %s.", line, p.name))
		}
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s:%d: the file is cut short, though others follow it; copy it again", p.name, line)
	case t.events == 0 && ctx.Err() == nil:
		return fmt.Errorf("%s:%d: not a Spark event log: %w", p.name, line, err)
	}
	return fmt.Errorf("%s:%d: %w", p.name, line, err)
}

// readEvents also returns the line at which it stopped.
func (t *tally) readEvents(r io.Reader) (line int64, err error) {
	s := newScanner(r)
	var e event
	for line = 1; ; line++ {
		if !s.endOfLine() {
			s.event(&e)
			if e.kind != ignored && !s.endOfLine() {
				s.fail(errors.New("text follows the event; a log has one JSON object on each line"))
			}
			if s.err == nil {
				s.fail(t.add(&e))
			}
		}
		if s.skipLine() {
			continue
		}
		if s.err == nil && !errors.Is(s.ended, io.EOF) {
			return line, s.ended
		}
		return line, s.err
	}
}

type stoppable struct {
	ctx context.Context
	r   io.Reader
}

func (s stoppable) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.r.Read(p)
}
