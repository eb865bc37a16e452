package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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

// describe says how to print values, and what was skipped.
func (in *input) describe(parsers []*parser) {
	if in.kind == Amounts {
		in.Value.Decimals = in.amounts.decimals
	}
	parsers = slices.DeleteFunc(parsers, func(p *parser) bool { return p.width == 0 })
	names, skipped := parsers[0].valueNames(), int64(0)
	for _, p := range parsers {
		if !slices.Equal(names, p.valueNames()) {
			names = nil
		}
		skipped += int64(p.above) + p.comments.Load()
	}
	if in.kind == Texts {
		in.Value.Names = names
	}
	first := parsers[0]
	note := fmt.Sprintf("%s: columns: %d, separator: %s", first.file.Path, first.width, separatorName(first.separator))
	if first.padded {
		note += " and spaces"
	}
	if first.names == nil {
		note += ", header: none"
	} else {
		note += fmt.Sprint(", header: line ", first.firstLine-1)
	}
	if skipped > 0 {
		note += fmt.Sprint(", comment or title lines skipped: ", skipped)
	}
	in.Notes = []string{note}
}

// submit makes a task of each chunk of the file.
func (p *parser) submit(submit func(source.Task) error) error {
	share := p.in.Share
	skip := !p.in.stream && p.head.Plain && p.file.WorthSkipping(share) && !p.rowsSpanLines()
	from := p.dataOffset()
	p.head.Text = nil
	if skip {
		return p.submitBlocks(from, submit)
	}
	next := 1
	err := p.file.Chunks(p.cut, func(text []byte) error {
		line := next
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

func (p *parser) submitBlocks(from int64, submit func(source.Task) error) error {
	nextLine := func(text []byte) int { return bytes.IndexByte(text, p.newline) }
	err := p.file.Blocks(from, p.in.Share, p.random, nextLine, func(text []byte) error {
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
	for line := range bytes.SplitSeq(p.head.Text, []byte{p.newline}) {
		if _, bad := p.scan(line); bad >= 0 {
			return true
		}
	}
	return false
}

// dataOffset is a place in the file that is past the start of its header.
func (p *parser) dataOffset() int64 {
	const byteOrderMark = 3
	at := 0
	for range p.firstLine - 1 {
		at += bytes.IndexByte(p.head.Text[at:], p.newline) + 1
	}
	return int64(at + byteOrderMark)
}
