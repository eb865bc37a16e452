package part

import "github.com/shufflebench/shufflebench/shuffle"

// A Lane is the buffer of one partition.
type Lane struct {
	// Buf is appended to, up to its capacity.
	Buf []byte
	// Records goes up by one for each record appended.
	Records int
}

// A Scatter appends each record to the lane of its partition.
type Scatter struct {
	Lanes []Lane
	// MakeRoom is called when a lane cannot take the next record, which may be
	// of any size. It must leave at least size bytes of spare capacity there.
	MakeRoom func(lane, size int) error
}

// Add appends record i of the batch to lane ids[i].
func (s *Scatter) Add(b shuffle.Batch, ids []uint32) error {
	data, size := b.Data, b.Layout.Width()
	if size == pairSize {
		return s.addPairs(data, ids)
	}
	variable := size == 0
	for _, id := range ids {
		if variable {
			_, _, size = b.Layout.Span(data)
		}
		lane := &s.Lanes[id]
		if cap(lane.Buf)-len(lane.Buf) < size {
			if err := s.MakeRoom(int(id), size); err != nil {
				return err
			}
		}
		at := len(lane.Buf)
		lane.Buf = lane.Buf[:at+size]
		copy(lane.Buf[at:], data[:size])
		lane.Records++
		data = data[size:]
	}
	return nil
}

// pairSize is the width of the commonest record, which moves in one instruction.
const pairSize = 16

func (s *Scatter) addPairs(data []byte, ids []uint32) error {
	for len(ids) > 0 {
		done := scatterPairs(s.Lanes, data, ids)
		data, ids = data[done*pairSize:], ids[done:]
		if len(ids) > 0 {
			if err := s.MakeRoom(int(ids[0]), pairSize); err != nil {
				return err
			}
		}
	}
	return nil
}

// scatterPairs stops at a full lane. With no call in it, its loop stays in registers.
func scatterPairs(lanes []Lane, data []byte, ids []uint32) (done int) {
	for i, id := range ids {
		lane := &lanes[id]
		at := len(lane.Buf)
		if at+pairSize > cap(lane.Buf) {
			return i
		}
		record := [pairSize]byte(data[i*pairSize : (i+1)*pairSize])
		lane.Buf = lane.Buf[:at+pairSize]
		*(*[pairSize]byte)(lane.Buf[at : at+pairSize]) = record
		lane.Records++
	}
	return len(ids)
}
