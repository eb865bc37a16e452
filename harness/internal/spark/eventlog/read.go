package eventlog

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Read reads the log at path: a file, plain or compressed; a rolling log's
// folder; or a zip or a folder that holds one of those. A log that ends early,
// even inside a line or a compressed block, is read as far as it goes.
func Read(ctx context.Context, path string) (*Log, error) {
	b := newBuilder()
	if err := b.readPath(ctx, path); err != nil {
		return nil, err
	}
	if b.events == 0 {
		return nil, fmt.Errorf("%s holds no whole event; give a file or a folder from spark.eventLog.dir, once the application has written to it", path)
	}
	return b.finish(), nil
}

func (b *builder) readParts(ctx context.Context, parts ...part) error {
	for i, p := range parts {
		if err := b.readPart(ctx, p, i == len(parts)-1); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) readPart(ctx context.Context, p part, last bool) (err error) {
	file, err := p.open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	text, err := openText(file)
	if err != nil {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	line, err := b.readEvents(ctx, text)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF) && last:
		if !b.ended {
			b.Notes = append(b.Notes, fmt.Sprintf("The log breaks off in line %d of %s.", line, p.name))
		}
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s:%d: the file is cut short, though others follow it; copy it again", p.name, line)
	case b.events == 0 && ctx.Err() == nil:
		return fmt.Errorf("%s:%d: not a Spark event log: %w", p.name, line, err)
	}
	return fmt.Errorf("%s:%d: %w", p.name, line, err)
}

// readEvents also returns the number of the line at which it stopped.
func (b *builder) readEvents(ctx context.Context, r io.Reader) (line int64, err error) {
	// Neither check would change a figure, and to find duplicates the decoder would have to hold every name.
	options := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	lines := &lineReader{r: bufio.NewReaderSize(r, maxToken)}
	var dec jsontext.Decoder
	var e event
	for lines.next() {
		if line++; ctx.Err() != nil {
			return line, ctx.Err()
		}
		dec.Reset(lines, options)
		switch err := e.decode(&dec); {
		case errors.Is(err, io.EOF): // a blank line
		case errors.Is(err, io.ErrUnexpectedEOF) && lines.err == nil:
			return line, errors.New("the line ends inside an event; a log has one whole JSON object on each line")
		case errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(lines.err, io.EOF):
			return line, lines.err
		case err != nil:
			return line, err
		default:
			if err := b.add(&e); err != nil {
				return line, err
			}
		}
	}
	if errors.Is(lines.err, io.EOF) {
		return line, nil
	}
	return line, lines.err
}
