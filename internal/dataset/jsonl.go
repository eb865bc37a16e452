package dataset

import (
	"bufio"
	"bytes"
	"strconv"

	"github.com/shufflebench/shufflebench/internal/dataset/tempfile"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A rowWriter prints a line of JSON for each row, and holds no more than a record or two.
//
//	{"key":K,"value":V}          a record, a sum, or a group's size
//	{"key":K,"value":[V,…]}      a group
//	{"key":K,"value":[L,R]}      a joined pair
//	{"key":K,"value":[[L,…],[R,…]]}  a cogroup
type rowWriter struct {
	*Dataset
	out *bufio.Writer
	// right holds a cogroup's values from the second input, until those from the first have all come.
	right *tempfile.Buffer

	inGroup bool // whether a group is being printed
	key     []byte
	count   [2]int64 // the group's values from each input
}

// write prints the next records. A group may run on into the next call.
func (w *rowWriter) write(b shuffle.Batch) error {
	for key, value := range b.All() {
		var err error
		if w.Op == shuffle.Group || w.Op == shuffle.Cogroup {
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

// finish ends the last row, and flushes.
func (w *rowWriter) finish() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	return w.out.Flush()
}

func (w *rowWriter) start(key []byte) []byte {
	return append(w.Files[0].Key.AppendJSON(append(w.out.AvailableBuffer(), `{"key":`...), key), `,"value":`...)
}

func (w *rowWriter) put(text []byte) error {
	_, err := w.out.Write(text)
	return err
}

func (w *rowWriter) record(key, value []byte) error {
	line := w.start(key)
	if w.Op == shuffle.Join {
		left, right := shuffle.SplitJoined(w.Files[0].Layout, value)
		line = w.Files[0].Value.AppendJSON(append(line, '['), left)
		line = append(w.Files[1].Value.AppendJSON(append(line, ','), right), ']')
	} else {
		line = w.Files[0].Value.AppendJSON(line, value)
	}
	return w.put(append(line, "}\n"...))
}

func (w *rowWriter) member(key, value []byte) error {
	if !w.inGroup || !bytes.Equal(key, w.key) {
		if err := w.startGroup(key); err != nil {
			return err
		}
	}
	side := 0
	if w.Op == shuffle.Cogroup {
		side, value = int(value[0]), value[1:]
	}
	if w.count[side]++; w.CountGroups {
		return nil
	}
	text := w.out.AvailableBuffer()
	if w.count[side] > 1 {
		text = append(text, ',')
	}
	text = w.Files[side].Value.AppendJSON(text, value)
	if side == 0 {
		return w.put(text)
	}
	return w.right.Add(text)
}

func (w *rowWriter) startGroup(key []byte) error {
	if err := w.endGroup(); err != nil {
		return err
	}
	w.inGroup, w.key, w.count = true, append(w.key[:0], key...), [2]int64{}
	switch line := w.start(key); {
	case w.CountGroups:
		return w.put(line)
	case w.Op == shuffle.Cogroup:
		return w.put(append(line, "[["...))
	default:
		return w.put(append(line, '['))
	}
}

func (w *rowWriter) endGroup() error {
	switch {
	case !w.inGroup:
		return nil
	case w.CountGroups:
		return w.put(append(strconv.AppendInt(w.out.AvailableBuffer(), w.count[0]+w.count[1], 10), "}\n"...))
	case w.Op == shuffle.Group:
		return w.put([]byte("]}\n"))
	}
	if err := w.put([]byte("],[")); err != nil {
		return err
	}
	if err := w.right.Drain(w.out); err != nil {
		return err
	}
	return w.put([]byte("]]}\n"))
}
