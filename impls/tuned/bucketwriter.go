package tuned

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// A bucketWriter scatters records into a lane for each bucket. While keep gives
// it memory, a lane's full chunk is sealed where it is and becomes part of a block.
// After that the lane reuses one buffer, and its frames go to the spill file.
type bucketWriter struct {
	part.Scatter
	codec     shuffle.Codec
	chunkSize int
	// keep returns memory that lasts as long as the blocks, or nil if there is no more.
	keep func(size int) []byte
	file spillFile

	// The rest lasts for one call of write.
	ctx       context.Context
	mem       *memory.Grant
	out       *output
	encoder   *block.Encoder // its buffer grows to the largest record
	buffers   [][]byte       // by lane; nil while the lane writes to memory from keep
	reserved  int            // what reserveBuffers charged, less what has been allocated since
	oversized int            // the lane whose buffer is larger than a chunk, or noLane
}

const noLane = -1

func newBucketWriter(env *shuffle.Env, codec shuffle.Codec, lanes, chunkSize int, keep func(int) []byte) *bucketWriter {
	w := &bucketWriter{codec: codec, chunkSize: chunkSize, keep: keep, file: newSpillFile(env, lanes), buffers: make([][]byte, lanes)}
	w.Scatter = part.Scatter{Lanes: make([]part.Lane, lanes), MakeRoom: w.makeRoom}
	return w
}

// write calls produce, which calls Add, and returns the blocks of those records.
// The room that is left in kept chunks is used by the next call.
func (w *bucketWriter) write(ctx context.Context, mem *memory.Grant, produce func() error) (*output, error) {
	w.ctx, w.mem, w.out, w.encoder, w.oversized = ctx, mem, new(output), block.NewEncoder(w.codec), noLane
	defer w.release()
	if err := produce(); err != nil {
		return nil, err
	}
	for i := range w.Lanes {
		// A lane's last frame is appended: a region would save no entry, and cost a write.
		if err := w.seal(i, w.file.append); err != nil {
			return nil, err
		}
	}
	if err := w.file.Flush(ctx); err != nil {
		return nil, err
	}
	w.out.finish(w.file.Handle(), len(w.Lanes))
	return w.out, nil
}

// Add scatters a batch. A record larger than a chunk is on disk by the time it returns.
func (w *bucketWriter) Add(b shuffle.Batch, lanes []uint32) error {
	if err := w.Scatter.Add(b, lanes); err != nil {
		return err
	}
	return w.flushOversized()
}

// reserveBuffers charges the task for the buffers that this write may come to
// need, so that a combiner's table, which grows until it is refused, leaves room for them.
func (w *bucketWriter) reserveBuffers() {
	w.reserved = len(w.Lanes)*w.chunkSize + w.fileBufferSize()
	if !w.mem.TryCharge(w.reserved) {
		w.mem.Charge(int64(w.reserved))
	}
}

// allocBuffer takes the task's memory, first from what reserveBuffers charged.
func (w *bucketWriter) allocBuffer(size int) []byte {
	covered := min(size, w.reserved)
	w.reserved -= covered
	w.mem.Charge(-int64(covered))
	return w.mem.Force(size)
}

func (w *bucketWriter) fileBufferSize() int { return 4 * w.file.Env.FrameSize() }

// release frees the task's memory, and drops the records of a failed write.
func (w *bucketWriter) release() {
	for i, buf := range w.buffers {
		if buf != nil || w.Lanes[i].Records > 0 {
			w.mem.Free(buf)
			w.Lanes[i], w.buffers[i] = part.Lane{}, nil
		}
	}
	w.file.EndSpill()
	w.mem.Free(w.file.Buffer)
	w.mem.Charge(-int64(w.reserved))
	w.ctx, w.mem, w.out, w.encoder, w.file.Buffer, w.reserved = nil, nil, nil, nil, nil, 0
}

func (w *bucketWriter) makeRoom(i, size int) error {
	if err := w.seal(i, w.file.add); err != nil {
		return err
	}
	lane := &w.Lanes[i]
	// Compression can leave room in a chunk. Under a quarter of one is not worth a frame.
	if cap(lane.Buf)-len(lane.Buf) >= max(size, w.chunkSize/4) {
		return nil
	}
	need := max(block.HeaderSize+size, w.chunkSize)
	if size < w.chunkSize { // whole records of this size, with nothing left over
		need = block.HeaderSize + max((w.chunkSize-block.HeaderSize)/size, 1)*size
	}
	var chunk []byte
	if w.buffers[i] == nil {
		chunk = w.keep(need)
	}
	if chunk == nil {
		if err := w.flushOversized(); err != nil {
			return err
		}
		w.mem.Free(w.buffers[i])
		chunk = w.allocBuffer(max(need, w.chunkSize))
		w.buffers[i] = chunk
		if len(chunk) > w.chunkSize {
			w.oversized = i
		}
	}
	lane.Buf = chunk[:block.HeaderSize]
	return nil
}

// flushOversized writes out and frees the buffer that was made for one large
// record, so that only one such buffer is held at a time.
func (w *bucketWriter) flushOversized() error {
	i := w.oversized
	if i == noLane {
		return nil
	}
	err := w.seal(i, w.file.add)
	w.mem.Free(w.buffers[i])
	w.Lanes[i], w.buffers[i], w.oversized = part.Lane{}, nil, noLane
	return err
}

// seal ends the lane's frame, and starts the next if there is room. A frame that
// is not in kept memory goes to spill.
func (w *bucketWriter) seal(i int, spill func(ctx context.Context, out *output, lane int, frame []byte) error) error {
	lane := &w.Lanes[i]
	if lane.Records == 0 {
		return nil
	}
	frame := w.encoder.Seal(lane.Buf, lane.Records)
	lane.Records = 0
	if w.buffers[i] != nil {
		lane.Buf = w.buffers[i][:block.HeaderSize]
		if w.file.Buffer == nil {
			w.file.Buffer = w.allocBuffer(w.fileBufferSize())[:0]
		}
		return spill(w.ctx, w.out, i, frame)
	}
	w.out.addInMemory(i, frame)
	if rest := lane.Buf[len(frame):cap(lane.Buf)]; len(rest) > block.HeaderSize {
		lane.Buf = rest[:block.HeaderSize]
	} else {
		lane.Buf = nil
	}
	return nil
}
