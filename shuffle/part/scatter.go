package part

import (
	"github.com/shufflebench/shufflebench/internal/move"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A Lane is the buffer of one partition. Records are appended to its Buf, up to
// that slice's capacity, and counted in its Records.
type Lane = move.Lane

// A Scatter appends each record to the lane of its partition.
type Scatter struct {
	Lanes []Lane
	// MakeRoom is called when a lane cannot take the next record, which may be
	// of any size. It must leave at least size bytes of spare capacity there.
	MakeRoom func(lane, size int) error
}

// Add appends record i of the batch to lane ids[i].
func (s *Scatter) Add(b shuffle.Batch, ids []uint32) error {
	data, width := b.Data, b.Layout.Width()
	if width == 0 {
		return s.addVariable(b, ids)
	}
	for {
		done := move.Scatter(s.Lanes, data, ids, width)
		if data, ids = data[done*width:], ids[done:]; len(ids) == 0 {
			return nil
		}
		if err := s.MakeRoom(int(ids[0]), width); err != nil {
			return err
		}
	}
}

func (s *Scatter) addVariable(b shuffle.Batch, ids []uint32) error {
	data := b.Data
	for _, id := range ids {
		_, _, size := b.Layout.Span(data)
		lane := &s.Lanes[id]
		if cap(lane.Buf)-len(lane.Buf) < size {
			if err := s.MakeRoom(int(id), size); err != nil {
				return err
			}
		}
		at := len(lane.Buf)
		lane.Buf = lane.Buf[:at+size]
		lane.Records++
		move.Short(lane.Buf[at:], data, size)
		data = data[size:]
	}
	return nil
}
