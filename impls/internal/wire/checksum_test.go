package wire

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// A frame does not say whose it is. A flipped bit in a request or a tag would
// otherwise give a reducer the sound frames of another block.
func TestEveryFlippedBitOfAMessageIsRefused(t *testing.T) {
	span := NewSpan([]part.Ref{{ID: block.ID{Map: 2, Number: 4}, Size: 100}})
	span.Add(0)
	for _, message := range [][]byte{AppendRequest(nil, 1, span, 100), Header{KindCredit, 1, 60}.Append(nil)} {
		for bit := range 8 * len(message) {
			flipped := slices.Clone(message)
			flipped[bit/8] ^= 1 << (bit % 8)
			if err := NewSession(new(block.Store)).Receive(flipped); !errors.Is(err, ErrProtocol) {
				t.Errorf("kind %d, bit %d: got %v", message[0], bit, err)
			}
		}
	}
}

// resealed corrects the checksums of messages, so that a fuzzer gets past them.
func resealed(data []byte) []byte {
	data = slices.Clone(data)
	for rest := data; len(rest) >= HeaderSize; {
		seal(rest[:HeaderSize-checksumSize], 0)
		kind, size := Kind(rest[0]), int(binary.LittleEndian.Uint32(rest[5:]))
		if rest = rest[HeaderSize:]; kind == KindCredit || size > len(rest) {
			continue
		}
		if kind == KindRequest && size >= checksumSize {
			seal(rest[:size-checksumSize], 0)
		}
		rest = rest[size:]
	}
	return data
}
