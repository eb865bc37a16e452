package delimited

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/internal/textfile"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// A parser makes records of one file's rows. Goroutines may share it.
type parser struct {
	format
	in   *input
	file textfile.File
	head textfile.Chunk
	// start is the offset of firstLine in the text.
	start        int
	key, value   []int
	numberFormat numberFormat
	counts       [lineKinds]atomic.Int64
}

func (in *input) parser(file textfile.File) (*parser, error) {
	p := &parser{in: in, file: file}
	var err error
	p.head, err = file.Head(func(text []byte) int { return bytes.LastIndexAny(text, "\r\n") + 1 })
	if errors.Is(err, textfile.ErrTooLong) {
		return nil, p.locate(&rowError{1, errLongRow})
	}
	if err != nil {
		return nil, err
	}
	return p, p.locate(p.detectFormat())
}

var errLongRow = fmt.Errorf("the row is %w, or a quote is left open", textfile.ErrTooLong)

// locate puts the file's name, and line if there is one, before an error.
func (p *parser) locate(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*rowError](err); ok {
		return fmt.Errorf("%s:%w", p.file.Path, err)
	}
	return fmt.Errorf("%s: %w", p.file.Path, err)
}

func (p *parser) detectFormat() error {
	in := p.in
	r, err := in.guessSeparator(p.head.Text)
	if err != nil {
		return err
	}
	header, err := in.findHeader(r, p.file)
	if err != nil {
		return err
	}
	p.format, in.dialect.backslash = r.format(header), r.backslash
	p.start = p.offset(p.head.Text, p.firstLine)
	p.counts[commentLine].Store(int64(p.above))
	if len(r.rows) == 0 {
		return nil
	}
	rows := slices.DeleteFunc(r.rows, func(row row) bool { return row.line < p.firstLine || !row.fits(p.width) })
	switch {
	case len(in.keys) > 0:
	case p.names != nil:
		return fmt.Errorf("choose a column with --key: they are %s", quoteAll(p.names))
	case len(rows) > 0:
		return fmt.Errorf("choose a column with --key, by name or from 1 to %d: the first row is %s", p.width, quoteAll(rows[0].fields))
	}
	if p.key, err = p.columns("--key", in.keys); err != nil {
		return err
	}
	if p.value, err = p.columns("--value", in.values); err != nil {
		return err
	}
	if len(p.value) == 0 {
		for column := range p.width {
			p.value = append(p.value, column)
		}
	}
	if in.kind == Amounts {
		var values []string
		for _, row := range rows {
			values = append(values, row.fields[p.value[0]])
		}
		if p.numberFormat = numberFormatOf(in.spec.DecimalMark, p.separator, values); p.numberFormat.sure {
			in.numberFormat = p.numberFormat
		} else if in.numberFormat.sure {
			p.numberFormat = in.numberFormat
		}
	}
	return nil
}

// parse appends a share of the rows of text, which starts at line.
func (p *parser) parse(b *shuffle.Batch, text []byte, line int, share float64) error {
	var key, value []byte
	var counts [lineKinds]int64
	defer func() {
		for kind, n := range counts {
			p.counts[kind].Add(n)
		}
	}()
	return p.rows(text, line, func(r row) error {
		switch {
		case p.isComment(r):
			counts[commentLine]++
			return nil
		case r.empty():
			counts[emptyRow]++
			return nil
		case p.looksLikeComment(r):
			counts[commentLikeRow]++
		}
		if err := p.check(r); err != nil {
			return &rowError{r.line, err}
		}
		if len(r.fields) > p.width {
			counts[longRow]++
		}
		if share < 1 {
			if random := p.file.Random.At(uint64(r.line)); random.Float() >= share {
				return nil
			}
		}
		key = pack(key[:0], r.fields, p.key, p.in.Key.Kind)
		switch p.in.kind {
		case Texts:
			value = pack(value[:0], r.fields, p.value, p.in.Value.Kind)
		case Ones:
			value = binary.LittleEndian.AppendUint64(value[:0], 1)
		case Amounts:
			cell := r.fields[p.value[0]]
			if !filled(cell) {
				counts[emptyCell]++
				cell = "0"
			}
			amount, err := p.in.amounts.parse(p.numberFormat, cell)
			if err != nil {
				return &rowError{r.line, p.suggestHeader(r.line, err)}
			}
			value = binary.LittleEndian.AppendUint64(value[:0], uint64(amount))
		}
		b.Append(key, value)
		return nil
	})
}

func pack(dst []byte, fields []string, columns []int, as source.Kind) []byte {
	if as != source.Columns {
		return append(dst, fields[columns[0]]...)
	}
	for i, column := range columns {
		dst = source.AppendColumn(dst, i, fields[column])
	}
	return dst
}

// isComment reports whether a line among the rows is a comment. "#a,1,2" in a table of two
// columns is more likely a damaged row. So is any line that does not fit, if real rows start with #.
func (p *parser) isComment(r row) bool {
	return r.fields == nil || p.looksLikeComment(r) && !p.commentLikeRows && !r.fits(p.width) && (len(r.fields) < p.width || p.looksLikeNote(r))
}

// check refuses a row that does not fit, or that may be something else.
func (p *parser) check(r row) error {
	switch {
	case p.width == 0:
		return errors.New("the first row must be within 512 KiB of the start")
	case r.lastLine > r.line && p.in.spec.Escape == "" && p.holdsRows(r):
		return fmt.Errorf("a quote joins lines %d to %d, which could be rows: pass --no-quotes if they are, or --escape quote if they are one", r.line, r.lastLine)
	case !r.fits(p.width):
		return p.suggestHeader(r.line, fmt.Errorf("the table has %d columns, but this row has %d: correct it, or set --separator (now %s), --comment or --skip-lines",
			p.width, len(r.fields), separatorName(p.separator)))
	case p.looksLikeComment(r) && (textIn(r.fields, p.numbers) || len(p.numbers) == 0 && p.looksLikeNote(r)):
		return errCommentOrRow
	case p.width > 1 && p.names != nil && slices.Equal(r.fields[:p.width], p.names):
		return errors.New("this repeats the header: give each table its own --input, or pass --header=false to read both lines as rows")
	}
	return nil
}

// holdsRows reports whether a row that spans lines may instead be several rows with stray
// quotes: nearly every one of its lines fits the table.
func (p *parser) holdsRows(r row) bool {
	misfits := 0
	for line := range strings.SplitSeq(r.text, "\n") {
		if plain := (row{fields: p.split(nil, line)}); filled(line) && (!plain.fits(p.width) || textIn(plain.fields, p.numbers)) {
			misfits++
		}
	}
	return misfits*10 <= r.lastLine-r.line
}

func (p *parser) suggestHeader(line int, err error) error {
	if p.names == nil && line == p.firstLine {
		return fmt.Errorf("%w; if it is a header or a title above one, pass --header", err)
	}
	return err
}

// valueNames returns the names of the value's columns, if each has its own.
func (p *parser) valueNames() []string {
	var names []string
	for _, column := range p.value {
		if p.names != nil {
			names = append(names, p.names[column])
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return nil
	}
	return names
}
