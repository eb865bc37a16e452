// Package push is the writer of Magnet and Celeborn: blocks travel to their
// reducer's executor while maps run, and are merged there into a file per partition.
//
// A map task first writes its output as [writer.Sort] does. That costs two files
// whatever the number of reducers, is read back in one sequential pass, and stays
// as the copy to fetch if a push fails. The task then pushes its blocks, and waits
// for each executor's answer, so that a slow receiver slows the maps and a job's
// counts are the same in every run.
//
// A merged file is a sequence of labelled blocks, and so is a push:
//
//	push    = opening byte, { label, frames }, label of size 0
//	answer  = the opening byte, once the blocks are merged
//	label   = a frame of uvarints: map, attempt, partition, size of the frames
//
// A reducer reads its merged file once, and takes the blocks that the accepted
// map statuses list. It fetches the others the usual way.
package push

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/impls/writer"
	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

const (
	service = "push"
	opening = 'P'
	// defaultPeerTimeout is how long a peer may make no progress.
	defaultPeerTimeout = 10 * time.Second
)

// Design is the push writer.
var Design = part.WriterDesign{
	Name:    "push",
	Summary: "like sort, then sends blocks to their reducer's executor to be merged",
	Spills:  true,
	Start:   start,
}

// A pusher is a [part.Writer], and through its merger a [part.Holder].
type pusher struct {
	*merger
	local       part.Writer
	server      *transport.Group
	peers       [][]peer // by slot, then executor
	peerTimeout time.Duration
}

func start(ctx context.Context, host part.Host) (part.Writer, error) {
	local, err := writer.Sort.Start(ctx, host)
	if err != nil {
		return nil, err
	}
	p := &pusher{
		merger: newMerger(host), local: local, server: transport.NewGroup(),
		peerTimeout: cmp.Or(host.PeerTimeout, defaultPeerTimeout),
	}
	for range host.Slots {
		p.peers = append(p.peers, slices.Repeat([]peer{{timeout: p.peerTimeout}}, host.Job.Executors))
	}
	if host.Network != nil {
		p.server.Serve(host.Network.Listen(service), p.serve)
	}
	return p, nil
}

func (p *pusher) Write(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (part.Written, error) {
	written, err := p.local.Write(ctx, task, mem, split)
	if err != nil {
		return part.Written{}, err
	}
	if err := p.push(ctx, task, mem, written); err != nil {
		return part.Written{}, err
	}
	return written, nil
}

func (p *pusher) Close() error {
	for _, peers := range p.peers {
		for i := range peers {
			peers[i].hangUp()
		}
	}
	p.server.Close()
	p.buffers.Close()
	return p.local.Close()
}
