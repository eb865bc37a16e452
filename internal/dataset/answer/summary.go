package answer

import (
	"encoding/binary"
	"errors"
)

// A summary is all that is kept of one task's output. As a message, it is nine
// 8-byte numbers and then its three strings.
type summary struct {
	Answer
	firstPartition, lastPartition int
	firstKey, lastKey             []byte
	problem                       string
}

const summaryHeader = 9 * 8

func (s *summary) encode() []byte {
	message := make([]byte, 0, summaryHeader+len(s.firstKey)+len(s.lastKey)+len(s.problem))
	for _, n := range [...]uint64{
		uint64(s.Records.Count), s.Records.Digest, uint64(s.Groups.Count), s.Groups.Digest,
		uint64(s.firstPartition), uint64(s.lastPartition),
		uint64(len(s.firstKey)), uint64(len(s.lastKey)), uint64(len(s.problem)),
	} {
		message = binary.LittleEndian.AppendUint64(message, n)
	}
	return append(append(append(message, s.firstKey...), s.lastKey...), s.problem...)
}

var errSummary = errors.New("a reduce task's summary is damaged")

func decodeSummary(message []byte) (summary, error) {
	if len(message) < summaryHeader {
		return summary{}, errSummary
	}
	number := func(i int) uint64 { return word(message[8*i:]) }
	var texts [3][]byte
	rest := message[summaryHeader:]
	for i := range texts {
		size := number(6 + i)
		if size > uint64(len(rest)) {
			return summary{}, errSummary
		}
		texts[i], rest = rest[:size], rest[size:]
	}
	return summary{
		Answer{Checksum{int64(number(0)), number(1)}, Checksum{int64(number(2)), number(3)}},
		int(number(4)), int(number(5)), texts[0], texts[1], string(texts[2]),
	}, nil
}
