package records

import (
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A Packer collects single records into batches. After an error from emit it
// drops what it is given, so a loop need only look at Err now and then.
type Packer struct {
	mem   *memory.Grant
	batch shuffle.Batch
	size  int
	emit  func(shuffle.Batch) error
	err   error
}

// NewPacker returns a packer that passes batches of up to size bytes to emit.
// A larger record travels alone.
func NewPacker(mem *memory.Grant, layout shuffle.Layout, size int, emit func(shuffle.Batch) error) *Packer {
	return &Packer{mem: mem, batch: shuffle.Batch{Layout: layout}, size: size, emit: emit}
}

// Extend adds n records that take size bytes, and returns those bytes to fill.
func (p *Packer) Extend(n, size int) []byte {
	if len(p.batch.Data)+size > min(p.size, cap(p.batch.Data)) {
		p.makeRoom(size)
	}
	at := len(p.batch.Data)
	p.batch.Data = p.batch.Data[:at+size]
	p.batch.Len += n
	return p.batch.Data[at:]
}

// Retract takes back n records and size bytes of what Extend last added.
func (p *Packer) Retract(n, size int) {
	p.batch.Data, p.batch.Len = p.batch.Data[:len(p.batch.Data)-size], p.batch.Len-n
}

func (p *Packer) makeRoom(size int) {
	if p.Flush(); cap(p.batch.Data) < size {
		p.mem.Free(p.batch.Data)
		p.batch.Data = p.mem.Force(max(size, p.size))[:0]
	}
}

// Add adds one record.
func (p *Packer) Add(key, value []byte) {
	layout := p.batch.Layout
	layout.Append(p.Extend(1, layout.Size(len(key), len(value)))[:0], key, value)
}

// AddAll adds a batch. One that is large enough is passed on without a copy.
func (p *Packer) AddAll(b shuffle.Batch) {
	if len(b.Data) < p.size/2 {
		copy(p.Extend(b.Len, len(b.Data)), b.Data)
	} else if p.Flush(); p.err == nil {
		p.err = p.emit(b)
	}
}

// Flush passes on the records so far.
func (p *Packer) Flush() {
	if p.batch.Len > 0 && p.err == nil {
		p.err = p.emit(p.batch)
	}
	p.batch.Reset()
}

// Err is emit's first error.
func (p *Packer) Err() error { return p.err }

// Finish frees the buffer, and returns the first error. It flushes first, unless
// err says that making the records failed.
func (p *Packer) Finish(err error) error {
	defer p.Discard()
	if err != nil {
		return err
	}
	p.Flush()
	return p.err
}

// Discard frees the buffer, with any records in it.
func (p *Packer) Discard() {
	p.mem.Free(p.batch.Data)
	p.batch.Data, p.batch.Len = nil, 0
}
