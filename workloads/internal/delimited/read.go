package delimited

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/shufflebench/shufflebench/internal/dataset/batchfile"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/internal/parallel"
	"github.com/shufflebench/shufflebench/workloads/internal/textfile"
)

// errBadBlock says that a sampled block did not parse. The block may have started inside a quoted
// field, so the file is read again from the top, which also finds the line of a real fault.
var errBadBlock = errors.New("a block of the sample did not parse")

func (in *input) read(ctx context.Context, emit func(shuffle.Batch) error) error {
	var parsers []*parser
	err := in.ReadFiles(ctx, "rows", func(file textfile.File, submit parallel.Submit) error {
		p, err := in.parser(file)
		if err != nil {
			return err
		}
		parsers = append(parsers, p)
		return p.submit(submit)
	}, func(b shuffle.Batch) error {
		if !in.amounts.exact() {
			return nil // Only the number of decimals is still wanted.
		}
		return emit(b)
	})
	switch {
	case errors.Is(err, errBadBlock):
		in.readAll = true
		return batchfile.ErrRestart
	case in.mayEscape(err):
		in.dialect.backslash = true
		return batchfile.ErrRestart
	case err != nil:
		return err
	case !in.amounts.exact():
		in.amounts.decimals = int(in.amounts.needed.Load())
		return batchfile.ErrRestart
	}
	in.describe(parsers)
	return nil
}

// describe says how to print values, and how the files were read.
func (in *input) describe(parsers []*parser) {
	if in.kind == Amounts {
		in.Value.Decimals = in.amounts.decimals
	}
	in.Notes = append(in.Notes, notes(parsers)...)
	parsers = slices.DeleteFunc(parsers, func(p *parser) bool { return p.width == 0 })
	names := parsers[0].valueNames()
	if in.kind == Texts && !slices.ContainsFunc(parsers, func(p *parser) bool { return !slices.Equal(names, p.valueNames()) }) {
		in.Value.Names = names
	}
}

// submit makes a task of each chunk of the file.
func (p *parser) submit(submit parallel.Submit) error {
	share := p.in.Share
	byBlocks := !p.in.readAll && p.head.Plain && p.file.SuitsBlocks(share) && !p.rowsSpanLines()
	p.head.Text = nil
	if byBlocks {
		return p.submitBlocks(submit)
	}
	// Only the first chunk has lines above the data.
	start, next := p.start, p.firstLine
	cut := func(text []byte) int {
		if len(text) < start {
			return 0
		}
		return start + p.cut(text[start:])
	}
	err := p.file.Chunks(cut, func(c textfile.Chunk) error {
		text, line := c.Text[start:], next
		start, next = 0, next+p.lines(text)
		return submit(func(b *shuffle.Batch) error { return p.locate(p.parse(b, text, line, share)) })
	})
	if errors.Is(err, textfile.ErrTooLong) {
		return p.locate(&rowError{next, errLongRow})
	}
	return err
}

func (p *parser) submitBlocks(submit parallel.Submit) error {
	nextLine := func(text []byte) int { return bytes.IndexByte(text, p.newline) }
	const byteOrderMark = 3
	// p.start is an offset in the text, which lacks the file's byte order mark if it has one.
	// A block starts after a line end, so starting this much later never takes in the header.
	err := p.file.Blocks(int64(p.start+byteOrderMark), p.in.Share, nextLine, func(text []byte) error {
		return submit(func(b *shuffle.Batch) error {
			if p.parse(b, text, p.firstLine, 1) != nil {
				return errBadBlock
			}
			return nil
		})
	})
	if errors.Is(err, textfile.ErrTooLong) {
		return errBadBlock
	}
	return err
}

// rowsSpanLines reports whether a quoted field near the start holds a line end,
// so that the start of a line may not be the start of a row.
func (p *parser) rowsSpanLines() bool {
	return p.rows(p.head.Text[p.start:], p.firstLine, func(r row) error {
		if r.lastLine > r.line {
			return errEnough
		}
		return nil
	}) != nil
}
