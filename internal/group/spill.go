package group

import (
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A spill is one group in a file. While it lasts, its buffers take the place of
// the memory that the Grouper set aside for them.
type spill struct {
	res    Resources
	layout shuffle.Layout
	frame  int
	file   *vfs.Handle
	writer *block.Writer
	extent [1]block.Extent
}

func newSpill(res Resources, layout shuffle.Layout, frame int) (*spill, error) {
	file, err := res.Scratch.Create("spill")
	if err != nil {
		return nil, err
	}
	res.Memory.Charge(-int64(spillFrames * frame))
	writer := block.NewWriter(file, shuffle.NoCompression, res.Memory, frame)
	return &spill{res: res, layout: layout, frame: frame, file: file, writer: writer}, nil
}

func (s *spill) finish() error {
	track := timeline.Of(s.res.Memory.Context())
	defer track.Begin(timeline.Spill).End()
	s.extent[0] = s.writer.EndBlock()
	track.Add(s.extent[0].Size, 0)
	s.res.Counters.Spills.Add(1)
	s.res.Counters.SpillBytes.Add(s.extent[0].Size)
	defer s.writer.Close()
	return s.writer.Flush()
}

func (s *spill) remove() error {
	s.writer.Close()
	s.res.Memory.Charge(int64(spillFrames * s.frame))
	return s.file.Remove()
}

// read starts one pass over the spill.
func (s *spill) read() *block.BatchReader {
	pass := block.NewBatchReader(s.res.Memory, s.layout, s.frame)
	pass.Reset(s.extent[:])
	return pass
}
