package shuffle

import "encoding/binary"

// An Op says what a reducer does with the records of its partition.
type Op uint8

// An implementation must handle the first four. The engine turns Cogroup into
// Group, and also Join unless [Implementation.Joins] is set.
const (
	// Repartition passes on every record, in any order.
	Repartition Op = iota
	// Combine gives one record per key, its values folded by the job's Combiner.
	Combine
	// Group passes on every record, with those of one key next to each other.
	// One key's records may run over any number of batches.
	Group
	// Sort passes on every record in the order of its key's bytes. The order
	// among equal keys is not defined.
	Sort
	// Join gives a record for each pair, one from either input, with equal keys.
	// See [JoinLayout].
	Join
	// Cogroup is Group over several inputs. Each value that it gives starts
	// with one byte, the number of its input.
	Cogroup
)

func (op Op) String() string {
	names := [...]string{"repartition", "combine", "group", "sort", "join", "cogroup"}
	if int(op) >= len(names) {
		return "unknown"
	}
	return names[op]
}

// JoinLayout is the layout of a join's output. Its value is the left value and
// then the right, after the left's length as a uvarint if that is Variable.
func JoinLayout(left, right Layout) Layout {
	if left.Value == Variable || right.Value == Variable {
		return Layout{left.Key, Variable}
	}
	return Layout{left.Key, left.Value + right.Value}
}

// JoinedLen is the length of the value that joins values of these lengths.
func JoinedLen(left Layout, leftLen, rightLen int) int {
	if left.Value == Variable {
		return uvarintSize(leftLen) + leftLen + rightLen
	}
	return leftLen + rightLen
}

// AppendJoined appends the value that joins two; left is the first input's layout.
func AppendJoined(dst []byte, left Layout, leftValue, rightValue []byte) []byte {
	if left.Value == Variable {
		dst = binary.AppendUvarint(dst, uint64(len(leftValue)))
	}
	return append(append(dst, leftValue...), rightValue...)
}

// SplitJoined undoes [AppendJoined].
func SplitJoined(left Layout, value []byte) (leftValue, rightValue []byte) {
	_, at, end := Layout{Value: left.Value}.Span(value)
	return value[at:end], value[end:]
}

// A Combiner folds two values of one key into one. The fold must be associative
// and commutative, and safe to call from several tasks at once. Set one field.
type Combiner struct {
	// Sum adds 8-byte little-endian integers, wrapping around. Tables inline it.
	Sum bool
	// Word folds 8-byte values, read as little-endian.
	Word func(a, b uint64) uint64
	// Bytes folds values of any size, and appends the result to dst.
	Bytes func(dst, a, b []byte) []byte
}

// IsZero reports whether there is no fold.
func (c Combiner) IsZero() bool { return !c.Sum && c.Word == nil && c.Bytes == nil }

// Fold appends the fold of a and b to dst, which must overlap neither.
func (c Combiner) Fold(dst, a, b []byte) []byte {
	if c.Bytes != nil {
		return c.Bytes(dst, a, b)
	}
	x, y := binary.LittleEndian.Uint64(a), binary.LittleEndian.Uint64(b)
	if c.Sum {
		return binary.LittleEndian.AppendUint64(dst, x+y)
	}
	return binary.LittleEndian.AppendUint64(dst, c.Word(x, y))
}
