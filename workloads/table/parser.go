package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/internal/textfile"
	"github.com/shufflebench/shufflebench/workloads/jsonl"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// A parser makes records of one file's rows. Goroutines may share it.
type parser struct {
	format
	in         *input
	file       textfile.File
	head       textfile.Head
	key, value []int
	notation   notation
	random     source.Random
	comments   atomic.Int64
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
	if err := p.study(); err != nil {
		return nil, p.locate(err)
	}
	return p, nil
}

var errLongRow = fmt.Errorf("the row is %w, or a quote is left open", textfile.ErrTooLong)

// locate puts the file's name, and line if there is one, before an error.
func (p *parser) locate(err error) error {
	if _, ok := errors.AsType[*rowError](err); ok {
		return fmt.Errorf("%s:%w", p.file.Path, err)
	}
	return fmt.Errorf("%s: %w", p.file.Path, err)
}

func (p *parser) study() error {
	in, names := p.in, p.in.names()
	r, err := guess(p.head.Text, in.spec, names)
	if err != nil {
		return err
	}
	if p.format, err = r.format(in.spec.Header || len(names) > 0, names); err != nil || len(r.rows) == 0 {
		return err
	}
	rows := slices.DeleteFunc(r.rows, func(row row) bool { return row.line < p.firstLine || len(row.fields) != p.width })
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
		p.notation = notationOf(in.spec.DecimalMark, p.separator, values)
	}
	return nil
}

// parse appends a share of the rows of text, which starts at line.
func (p *parser) parse(b *shuffle.Batch, text []byte, line int, share float64) error {
	var key, value []byte
	return p.rows(text, line, func(line int, fields []string) error {
		switch {
		case line < p.firstLine:
			return nil
		case p.comment(fields):
			p.comments.Add(1)
			return nil
		case len(fields) != p.width:
			return &rowError{line, p.ragged(line, len(fields))}
		case share < 1:
			if random := p.random.At(uint64(line)); random.Float() >= share {
				return nil
			}
		}
		key = pack(key[:0], fields, p.key, p.in.Key.Kind)
		switch p.in.kind {
		case Texts:
			value = pack(value[:0], fields, p.value, p.in.Value.Kind)
		case Ones:
			value = binary.LittleEndian.AppendUint64(value[:0], 1)
		case Amounts:
			amount, err := p.in.amounts.parse(p.notation, fields[p.value[0]])
			if err != nil {
				return &rowError{line, p.perhapsHeader(line, err)}
			}
			value = binary.LittleEndian.AppendUint64(value[:0], uint64(amount))
		}
		b.Append(key, value)
		return nil
	})
}

func pack(dst []byte, fields []string, columns []int, as jsonl.Kind) []byte {
	if as != jsonl.Columns {
		return append(dst, fields[columns[0]]...)
	}
	for i, column := range columns {
		dst = jsonl.AppendColumn(dst, i, fields[column])
	}
	return dst
}

func (p *parser) ragged(line, fields int) error {
	err := fmt.Errorf("the table has %d columns, but this row has %d (--separator is %s)", p.width, fields, separatorName(p.separator))
	return p.perhapsHeader(line, err)
}

func (p *parser) perhapsHeader(line int, err error) error {
	if p.names == nil && line == p.firstLine {
		return fmt.Errorf("%w: if it is a header or a title above one, pass --header", err)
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
