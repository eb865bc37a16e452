package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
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
	// err is the first error, after which nothing is printed.
	err error
	// A cogroup's values from the second input wait until those from the first have all come:
	// the last mebibyte of their text in right, and the rest in spilled.
	right   []byte
	spilled tempfile.List

	inGroup bool // whether a group is being printed
	key     []byte
	count   [2]int64 // the group's values from each input
}

// write prints the next records. A group may run on into the next call.
func (w *rowWriter) write(b shuffle.Batch) error {
	for key, value := range b.All() {
		if w.Op == shuffle.Group || w.Op == shuffle.Cogroup {
			w.member(key, value)
		} else {
			w.record(key, value)
		}
	}
	return w.err
}

// finish ends the last row, and flushes.
func (w *rowWriter) finish() error {
	if w.endGroup(); w.err != nil {
		return w.err
	}
	return w.out.Flush()
}

func (w *rowWriter) start(key []byte) []byte {
	return append(w.Files[0].Key.AppendJSON(append(w.out.AvailableBuffer(), `{"key":`...), key), `,"value":`...)
}

func (w *rowWriter) put(text []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(text)
	}
}

func (w *rowWriter) record(key, value []byte) {
	line := w.start(key)
	if w.Op == shuffle.Join {
		left, right := shuffle.SplitJoined(w.Files[0].Layout, value)
		line = w.Files[0].Value.AppendJSON(append(line, '['), left)
		line = append(w.Files[1].Value.AppendJSON(append(line, ','), right), ']')
	} else {
		line = w.Files[0].Value.AppendJSON(line, value)
	}
	w.put(append(line, "}\n"...))
}

func (w *rowWriter) member(key, value []byte) {
	if !w.inGroup || !bytes.Equal(key, w.key) {
		w.startGroup(key)
	}
	side := 0
	if w.Op == shuffle.Cogroup {
		side, value = int(value[0]), value[1:]
	}
	if w.count[side]++; w.CountGroups {
		return
	}
	text := w.out.AvailableBuffer()
	if w.count[side] > 1 {
		text = append(text, ',')
	}
	text = w.Files[side].Value.AppendJSON(text, value)
	if side == 0 {
		w.put(text)
	} else if w.right = append(w.right, text...); len(w.right) >= 1<<20 {
		w.err = cmp.Or(w.err, w.spilled.Add(shuffle.Batch{Data: w.right}))
		w.right = w.right[:0]
	}
}

func (w *rowWriter) startGroup(key []byte) {
	w.endGroup()
	w.inGroup, w.key, w.count = true, append(w.key[:0], key...), [2]int64{}
	switch line := w.start(key); {
	case w.CountGroups:
		w.put(line)
	case w.Op == shuffle.Cogroup:
		w.put(append(line, "[["...))
	default:
		w.put(append(line, '['))
	}
}

func (w *rowWriter) endGroup() {
	switch {
	case !w.inGroup:
	case w.CountGroups:
		w.put(append(strconv.AppendInt(w.out.AvailableBuffer(), w.count[0]+w.count[1], 10), "}\n"...))
	case w.Op == shuffle.Group:
		w.put([]byte("]}\n"))
	default:
		w.put([]byte("],["))
		err := w.spilled.Read(context.Background(), func(b shuffle.Batch) error {
			w.put(b.Data)
			return w.err
		})
		w.err = cmp.Or(w.err, err)
		w.right = append(w.right, "]]}\n"...)
		w.put(w.right)
		w.right, w.spilled = w.right[:0], tempfile.List{File: w.spilled.File}
	}
}
