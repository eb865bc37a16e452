package jsonl

import (
	"bufio"
	"bytes"
	"io"
	"strconv"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A Format is all that is needed to print a job's output.
type Format struct {
	Op  shuffle.Op
	Key Field
	// Values has a field for each input.
	Values []Field
	// Left is the layout of a join's first input.
	Left shuffle.Layout
	// CountGroups prints a group as its size.
	CountGroups bool
}

// A Writer prints a line for each row, and holds no more than a record or two.
//
//	{"key":K,"value":V}          a record, a sum, or a group's size
//	{"key":K,"value":[V,…]}      a group
//	{"key":K,"value":[L,R]}      a joined pair
//	{"key":K,"value":[[L,…],[R,…]]}  a cogroup
type Writer struct {
	format Format
	out    *bufio.Writer
	park   Parker

	open  bool // whether a group is being printed
	key   []byte
	count [2]int64 // the group's values from each input
}

// A Parker holds a cogroup's right values until its left ones have all come.
type Parker interface {
	io.Writer
	// WriteTo writes out, and forgets, what is held.
	io.WriterTo
}

// NewWriter returns a writer to out. Only a cogroup uses park.
func NewWriter(out io.Writer, format Format, park Parker) *Writer {
	return &Writer{format: format, out: bufio.NewWriterSize(out, 64<<10), park: park}
}

// Write prints the next records. A group may run on into the next call.
func (w *Writer) Write(b shuffle.Batch) error {
	for key, value := range b.All() {
		var err error
		if w.format.Op == shuffle.Group || w.format.Op == shuffle.Cogroup {
			err = w.member(key, value)
		} else {
			err = w.record(key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close ends the last row, and flushes.
func (w *Writer) Close() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	return w.out.Flush()
}

func (w *Writer) start(key []byte) []byte {
	return append(w.format.Key.Append(append(w.out.AvailableBuffer(), `{"key":`...), key), `,"value":`...)
}

func (w *Writer) put(text []byte) error {
	_, err := w.out.Write(text)
	return err
}

func (w *Writer) record(key, value []byte) error {
	line, fields := w.start(key), w.format.Values
	if w.format.Op == shuffle.Join {
		left, right := shuffle.SplitJoined(w.format.Left, value)
		line = fields[0].Append(append(line, '['), left)
		line = append(fields[1].Append(append(line, ','), right), ']')
	} else {
		line = fields[0].Append(line, value)
	}
	return w.put(append(line, "}\n"...))
}

func (w *Writer) member(key, value []byte) error {
	if !w.open || !bytes.Equal(key, w.key) {
		if err := w.startGroup(key); err != nil {
			return err
		}
	}
	side := 0
	if w.format.Op == shuffle.Cogroup {
		side, value = int(value[0]), value[1:]
	}
	if w.count[side]++; w.format.CountGroups {
		return nil
	}
	text := w.out.AvailableBuffer()
	if w.count[side] > 1 {
		text = append(text, ',')
	}
	text = w.format.Values[side].Append(text, value)
	if side == 0 {
		return w.put(text)
	}
	_, err := w.park.Write(text)
	return err
}

func (w *Writer) startGroup(key []byte) error {
	if err := w.endGroup(); err != nil {
		return err
	}
	w.open, w.key, w.count = true, append(w.key[:0], key...), [2]int64{}
	switch line := w.start(key); {
	case w.format.CountGroups:
		return w.put(line)
	case w.format.Op == shuffle.Cogroup:
		return w.put(append(line, "[["...))
	default:
		return w.put(append(line, '['))
	}
}

func (w *Writer) endGroup() error {
	switch {
	case !w.open:
		return nil
	case w.format.CountGroups:
		return w.put(append(strconv.AppendInt(w.out.AvailableBuffer(), w.count[0]+w.count[1], 10), "}\n"...))
	case w.format.Op == shuffle.Group:
		return w.put([]byte("]}\n"))
	}
	if err := w.put([]byte("],[")); err != nil {
		return err
	}
	if _, err := w.park.WriteTo(w.out); err != nil {
		return err
	}
	return w.put([]byte("]]}\n"))
}
