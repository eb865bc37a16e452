package table

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/internal/textfile"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// errLost says that a sampled block did not parse. It may have started within a
// quoted field; reading from the top settles that, and finds the line.
var errLost = errors.New("a block of the sample did not parse")

func (in *input) read(ctx context.Context, emit func(shuffle.Batch) error) error {
	var parsers []*parser
	found := false
	err := source.Parallel(ctx, in.Layout, func(submit func(source.Task) error) error {
		for i, file := range in.files {
			p, err := in.parser(file)
			if err != nil {
				return err
			}
			p.random = source.Random(in.spec.Seed).At(uint64(i))
			parsers = append(parsers, p)
			if err := p.submit(submit); err != nil {
				return err
			}
		}
		return nil
	}, func(b shuffle.Batch) error {
		if found = true; !in.amounts.exact() {
			return nil // Only the number of decimals is still wanted.
		}
		return emit(b)
	})
	switch {
	case errors.Is(err, errLost):
		in.stream = true
		return source.ErrAgain
	case in.mayEscape(err):
		in.dialect.backslash = true
		return source.ErrAgain
	case err != nil:
		return err
	case !in.amounts.exact():
		in.amounts.decimals = int(in.amounts.needed.Load())
		return source.ErrAgain
	case !found:
		return textfile.NothingIn(in.paths, "rows", in.Share)
	}
	in.describe(parsers)
	return nil
}

// describe says how to print values, and how the files were read.
func (in *input) describe(parsers []*parser) {
	if in.kind == Amounts {
		in.Value.Decimals = in.amounts.decimals
	}
	in.Notes = slices.Concat(in.listing, notes(parsers))
	parsers = slices.DeleteFunc(parsers, func(p *parser) bool { return p.width == 0 })
	names := parsers[0].valueNames()
	if in.kind == Texts && !slices.ContainsFunc(parsers, func(p *parser) bool { return !slices.Equal(names, p.valueNames()) }) {
		in.Value.Names = names
	}
}

// submit makes a task of each chunk of the file.
func (p *parser) submit(submit func(source.Task) error) error {
	share := p.in.Share
	skip := !p.in.stream && p.head.Plain && p.file.WorthSkipping(share) && !p.rowsSpanLines()
	p.head.Text = nil
	if skip {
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
	err := p.file.Chunks(cut, func(text []byte) error {
		line := next
		text, start = text[start:], 0
		next += p.lines(text)
		return submit(func(b *shuffle.Batch) error {
			if err := p.parse(b, text, line, share); err != nil {
				return p.locate(err)
			}
			return nil
		})
	})
	if errors.Is(err, textfile.ErrTooLong) {
		return p.locate(&rowError{next, errLongRow})
	}
	return err
}

func (p *parser) submitBlocks(submit func(source.Task) error) error {
	nextLine := func(text []byte) int { return bytes.IndexByte(text, p.newline) }
	const byteOrderMark = 3
	// A block starts after a line end, so this is past the start of any header.
	err := p.file.Blocks(int64(p.start+byteOrderMark), p.in.Share, p.random, nextLine, func(text []byte) error {
		return submit(func(b *shuffle.Batch) error {
			if p.parse(b, text, p.firstLine, 1) != nil {
				return errLost
			}
			return nil
		})
	})
	if errors.Is(err, textfile.ErrTooLong) {
		return errLost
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
