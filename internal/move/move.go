// Package move copies records of one width to and from scattered places.
//
// Such loops wait on memory, and Go has no way to prefetch. On amd64 they are in
// assembly, which does. Tests check it against the portable loops here.
package move

// A Lane is a buffer that records are scattered to.
type Lane struct {
	// Buf is appended to, up to its capacity.
	Buf []byte
	// Records goes up by one for each record appended.
	Records int
}

// An Entry stands for a record. For [Gather], its Ref is a piece's index in the
// high half, and an offset in that piece in the low half.
type Entry struct{ Word, Ref uint64 }

// The assembly moves 16 bytes at a time. Go's own copy is as good past maxWidth.
const minWidth, maxWidth = 16, 512

// Scatter appends record i of data to lane ids[i]. It stops at a lane that has
// no room, and returns how many records it has appended.
func Scatter(lanes []Lane, data []byte, ids []uint32, width int) int {
	if width < minWidth || width > maxWidth {
		return scatterPortable(lanes, data, ids, width)
	}
	return scatter(lanes, data[:len(ids)*width], ids, width)
}

// Gather copies the entries' records to dst, in order. Each must lie within its piece.
func Gather(dst []byte, pieces [][]byte, entries []Entry, width int) {
	if width < minWidth || width > maxWidth {
		gatherPortable(dst, pieces, entries, width)
		return
	}
	gather(dst[:len(entries)*width], pieces, entries, width)
}

func scatterPortable(lanes []Lane, data []byte, ids []uint32, width int) int {
	for i, id := range ids {
		lane := &lanes[id]
		at := len(lane.Buf)
		if at+width > cap(lane.Buf) {
			return i
		}
		lane.Buf = lane.Buf[:at+width]
		lane.Records++
		Short(lane.Buf[at:], data[i*width:], width)
	}
	return len(ids)
}

func gatherPortable(dst []byte, pieces [][]byte, entries []Entry, width int) {
	for i, e := range entries {
		Short(dst[i*width:len(entries)*width:len(entries)*width], pieces[e.Ref>>32][uint32(e.Ref):], width)
	}
}

// Short copies size bytes, with no call or branch on the size if it is small.
// It may overwrite dst up to its capacity.
func Short(dst, src []byte, size int) {
	const word = 32
	if size <= word && cap(dst) >= word && len(src) >= word {
		record := [word]byte(src)
		*(*[word]byte)(dst[:word]) = record
		return
	}
	copy(dst[:size], src)
}
