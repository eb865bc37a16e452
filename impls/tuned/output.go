package tuned

import (
	"math"
	"sort"
	"unsafe"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// An output lists where the frames of one [bucketWriter.write] are. It is a [block.Output].
type output struct {
	entries  []entry // by bucket, once finished
	inMemory [][]byte
	file     *vfs.Handle
}

// An entry locates one frame, or several that follow each other in the file.
type entry struct {
	bucket, size uint32
	// at is an offset in the file, or the complement of an index of inMemory.
	at int64
}

const entrySize = int64(unsafe.Sizeof(entry{}))

func (o *output) addOnDisk(bucket int, offset int64, size int) {
	o.entries = append(o.entries, entry{uint32(bucket), uint32(size), offset})
}

// extendOnDisk adds a frame to entry i if it follows that entry in the file, and
// otherwise to a new entry. It returns the index of the entry that has it.
func (o *output) extendOnDisk(i, bucket int, offset int64, size int) int {
	if i < len(o.entries) {
		e := &o.entries[i]
		if int(e.bucket) == bucket && e.at >= 0 && e.at+int64(e.size) == offset && int64(e.size)+int64(size) <= math.MaxUint32 {
			e.size += uint32(size)
			return i
		}
	}
	o.addOnDisk(bucket, offset, size)
	return len(o.entries) - 1
}

func (o *output) addInMemory(bucket int, sealed []byte) {
	o.entries = append(o.entries, entry{uint32(bucket), uint32(len(sealed)), ^int64(len(o.inMemory))})
	o.inMemory = append(o.inMemory, sealed)
}

// finish orders the entries by bucket.
func (o *output) finish(file *vfs.Handle, buckets int) {
	starts := make([]int32, buckets+1)
	for _, e := range o.entries {
		starts[e.bucket+1]++
	}
	for i := range buckets {
		starts[i+1] += starts[i]
	}
	ordered := make([]entry, len(o.entries))
	for _, e := range o.entries {
		ordered[starts[e.bucket]] = e
		starts[e.bucket]++
	}
	o.entries, o.file = ordered, file
}

func (o *output) index() shuffle.Index {
	var index shuffle.IndexBuilder
	var size int64
	for i, e := range o.entries {
		size += int64(e.size)
		if i+1 == len(o.entries) || o.entries[i+1].bucket != e.bucket {
			index.Add(int(e.bucket), size)
			size = 0
		}
	}
	return index.Index()
}

// footprint is the size of the lists themselves.
func (o *output) footprint() int64 {
	return int64(cap(o.entries))*entrySize + int64(cap(o.inMemory))*int64(unsafe.Sizeof([]byte{}))
}

func (o *output) Extents(dst []block.Extent, bucket int) ([]block.Extent, error) {
	first := sort.Search(len(o.entries), func(i int) bool { return int(o.entries[i].bucket) >= bucket })
	for _, e := range o.entries[first:] {
		switch {
		case int(e.bucket) != bucket:
			return dst, nil
		case e.at < 0:
			dst = append(dst, block.InMemory(o.inMemory[^e.at]))
		default:
			dst = append(dst, block.Extent{File: o.file, Offset: e.at, Size: int64(e.size)})
		}
	}
	return dst, nil
}
