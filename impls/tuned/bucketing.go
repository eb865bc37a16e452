package tuned

import (
	"math/bits"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/shuffle"
)

const (
	// cachedBucket is the size of a bucket that a reducer can work on in the CPU's cache.
	cachedBucket = 512 << 10
	// With more than fastBuckets, scattering loses more time than smaller buckets
	// gain, so only the budget or the number of reducers can call for more.
	fastBuckets = 256
	// With more reducers than directBuckets, scattering twice is faster than giving each a lane.
	directBuckets = 512
	maxBuckets    = 4096
	// minBlock is the size under which a block costs more in metadata than in records.
	minBlock = 2 << 10

	// These are sizes of the chunks that a lane takes its memory in.
	minChunk, goodChunk, maxChunk = 1 << 10, 16 << 10, 64 << 10
)

// A bucketing maps partitions to buckets. It is computed from the job alone, so the
// planner and every executor agree on it.
type bucketing struct {
	// If shift is 0, each partition is cut into this many pieces, and a piece is a
	// bucket. Otherwise pieces is 1, and a bucket is 1<<shift partitions.
	pieces int
	shift  uint
	count  int
	// chunkSize is how much memory a bucket takes at a time.
	chunkSize int
	// workingSet is the memory that each slot's task needs. Blocks may keep the rest.
	workingSet int64
}

func newBucketing(job *shuffle.Job) bucketing {
	share := job.Memory / int64(job.Slots())
	wanted, most := bucketCounts(job, share)
	g := bucketing{pieces: 1}
	switch reducers := job.Reducers(); {
	case reducers > min(most, max(wanted, directBuckets)):
		// A reducer will scatter again, so few buckets will do.
		g.shift = uint(bits.Len(uint((reducers - 1) / min(max(wanted, fastBuckets/4), most))))
	case job.Op != shuffle.Repartition:
		g.pieces = max(min((wanted+reducers/2)/reducers, most/reducers), 1)
	}
	g.count = (job.Reducers()*g.pieces-1)>>g.shift + 1

	// A chunk for each bucket takes up to half a share. Chunks are also small beside the
	// input, since the last one of each lane stays partly empty.
	chunk := share / 2 / int64(g.count)
	if job.Bytes > 0 {
		chunk = min(chunk, job.Bytes/int64(8*job.Cores*g.count))
	}
	g.chunkSize = int(min(max(chunk, minChunk), maxChunk))

	toMap := int64(g.count*g.chunkSize) + share/4
	g.workingSet = min(max(share/2, toMap), share)
	if job.Bytes > 0 {
		toReduce := reduceFootprint(job) / int64(g.count)
		if g.shift > 0 {
			toReduce += 2 * job.Bytes / int64(g.count)
		}
		g.workingSet = min(max(2*toReduce+share/8, toMap), share)
	}
	return g
}

// bucketCounts returns how many buckets would be best, and how many can be afforded.
func bucketCounts(job *shuffle.Job, share int64) (wanted, most int) {
	comfortable := max(share/2/goodChunk, min(share/2/(4*minChunk), fastBuckets), 1)
	if job.Bytes == 0 {
		return int(min(fastBuckets, comfortable)), int(min(maxBuckets, comfortable))
	}
	forCache := min(job.Bytes/cachedBucket, fastBuckets)
	forSlots := min(job.Bytes/maxChunk, int64(4*job.Cores))
	forBudget := reduceFootprint(job)/max(share/3, 1) + 1
	limit := max(comfortable, min(forBudget, share/2/(4*minChunk)))
	limit = min(limit, max(job.Bytes/int64(max(job.Maps, 1))/minBlock, forSlots, 1), maxBuckets)
	return int(min(max(forCache, forSlots, forBudget), limit)), int(limit)
}

// reduceFootprint estimates the memory that reducers would take for all the input.
func reduceFootprint(job *shuffle.Job) int64 {
	if job.Op == shuffle.Repartition {
		return 0
	}
	return footprint(job.Layouts[0], job.Bytes)
}

// footprint estimates the memory that holding and ordering this many bytes of records takes.
func footprint(layout shuffle.Layout, bytes int64) int64 {
	return bytes + bytes/recordSize(layout)*2*records.EntrySize
}

// recordSize guesses low for a variable layout, so that memory is overestimated.
func recordSize(layout shuffle.Layout) int64 {
	if width := layout.Width(); width > 0 {
		return int64(width)
	}
	return int64(max(layout.Key, 8) + max(layout.Value, 8))
}

// partitions returns the first and last partition that a bucket has records of.
func (g bucketing) partitions(bucket, reducers int) (first, last int) {
	first = bucket << g.shift / g.pieces
	return first, min(first+1<<g.shift, reducers) - 1
}
