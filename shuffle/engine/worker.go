package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/group"
	"github.com/shufflebench/shufflebench/internal/scratchdir"
	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// NewWorker returns an executor in this process. Its arguments are those that
// [Run] would be given; only Dir, FS, Listen and Dial may differ from the
// driver's. It holds nothing until it is opened.
func NewWorker(impl shuffle.Implementation, cfg Config, inputs []shuffle.Input, out Output) Worker {
	p, err := newJobSpec(impl, cfg, inputs)
	return &worker{jobSpec: p, invalid: err, out: out}
}

type worker struct {
	*jobSpec
	invalid error
	out     Output

	env      *shuffle.Env
	tracked  *memory.Grant // is charged for the map statuses and the key sample
	endpoint *transport.Endpoint
	executor shuffle.Executor
	stop     context.CancelFunc
	recorder *recorder // is nil unless the job asks for a timeline

	mu    sync.Mutex
	share Metrics
}

func (w *worker) Open(_ context.Context, setup Setup) (addr string, err error) {
	defer recoverPanic(&err)
	if w.invalid != nil {
		return "", w.invalid
	}
	if setup.Shape != w.shape() {
		return "", fmt.Errorf("the driver runs %s, but this worker was made for %s", setup.Shape, w.shape())
	}
	cfg := w.cfg
	inProcess := cfg.Executors
	if cfg.OwnProcess {
		inProcess = 1
	}
	w.env = &shuffle.Env{
		ID:          setup.ID,
		Slots:       setup.Slots,
		Memory:      memory.NewPool(setup.Memory, cfg.MemoryPolicy, setup.Slots),
		Scratch:     vfs.NewScratch(cmp.Or[vfs.FS](cfg.FS, vfs.OS{}), cfg.Dir, scratchdir.DescriptorShare(inProcess)),
		Tracker:     new(shuffle.Tracker),
		Counters:    new(shuffle.Counters),
		PeerTimeout: cfg.Patience,
	}
	w.tracked = w.env.Memory.Reserve(setup.Memory)
	if cfg.Timeline {
		w.recorder = newRecorder(spanLimits{
			tasks: timelineTasks / cfg.Executors, steps: timelineSteps / cfg.Executors,
			stepsPerTask: max(timelineSteps/(cfg.Maps+cfg.Reducers), 1),
		})
	}
	if cfg.Executors == 1 {
		return "", nil
	}
	w.endpoint, err = transport.Listen(transport.Config{
		ID: setup.ID, Secret: setup.Secret, Security: cfg.Security, Counters: w.env.Counters,
		Link: transport.Link{RTT: cfg.RTT, BytesPerSecond: cfg.Bandwidth}, Listen: cfg.Listen, Dial: cfg.Dial,
	})
	if err != nil {
		return "", err
	}
	w.env.Network = w.endpoint
	return w.endpoint.Addr(), nil
}

func (w *worker) Start(ctx context.Context, launch Launch) (err error) {
	defer recoverPanic(&err)
	if w.endpoint != nil {
		w.endpoint.SetPeers(launch.Peers)
	}
	w.job.Partitioning = launch.Partitioning
	w.tracked.Charge(int64(sizeOfKeys(launch.Partitioning.Sample)))
	ctx, w.stop = context.WithCancel(w.recorder.background(ctx))
	executor, err := w.impl.Start(ctx, w.env, &w.job)
	if err == nil {
		w.executor = executor
	}
	return err
}

func (w *worker) checkedSplit(mapID int) *checkedSplit {
	src := w.sources[mapID]
	return &checkedSplit{split: src.split, layout: w.layouts[src.input]}
}

func (w *worker) Map(ctx context.Context, task shuffle.MapTask) (status shuffle.MapStatus, err error) {
	ctx, end := w.recorder.begin(ctx, timeline.Map, timeline.Task{Number: task.Map, Attempt: task.Attempt, Slot: task.Slot})
	defer end(&err)
	defer recoverPanic(&err)
	mem := w.env.Memory.Task(ctx)
	defer mem.Close()

	checked := w.checkedSplit(task.Map)
	var split shuffle.Split = checked
	if layout := w.job.Layouts[task.Input]; w.tagged || layout != checked.layout {
		recoded := &recodedSplit{split: checked, layout: layout, buf: mem.Force(w.env.FrameSize())}
		if w.tagged {
			recoded.tag = []byte{byte(w.sources[task.Map].input)}
		}
		split = recoded
	}
	status, err = w.executor.Map(ctx, task, mem, split)
	if err = cmp.Or(err, checked.err); checked.faulty {
		err = Permanent(err)
	}
	if err != nil {
		return shuffle.MapStatus{}, err
	}
	w.mu.Lock()
	w.share.LargestBatch = max(w.share.LargestBatch, int64(checked.largest))
	w.mu.Unlock()
	status.Records = checked.records
	status.Map, status.Attempt, status.Input, status.Executor = task.Map, task.Attempt, task.Input, w.env.ID
	w.env.Counters.Segments.Add(int64(status.Blocks.Len()))
	size := status.Blocks.Bytes()
	w.env.Counters.ShuffleBytes.Add(size)
	timeline.Of(ctx).Add(size, int(status.Records))
	return status, nil
}

func (w *worker) Publish(_ context.Context, statuses []shuffle.MapStatus) error {
	var size int64
	for _, s := range statuses {
		size += int64(unsafe.Sizeof(s)) + int64(len(s.Blocks))
	}
	w.tracked.Charge(size)
	w.env.Tracker.Publish(statuses...)
	return nil
}

func (w *worker) Reduce(ctx context.Context, task shuffle.ReduceTask) (result Reduced, err error) {
	ctx, end := w.recorder.begin(ctx, timeline.Reduce, timeline.Task{Number: task.Index, Attempt: task.Attempt, Slot: task.Slot})
	defer end(&err)
	defer recoverPanic(&err)
	attempt, err := w.out.Open(task)
	if err != nil {
		return Reduced{}, Permanent(err)
	}
	committing := false
	defer func() {
		if !committing {
			attempt.Abort()
		}
	}()
	sink := &checkedSink{ctx: ctx, out: attempt, layout: OutputLayout(w.cfg.Op, w.layouts...), first: task.First, last: task.Last}
	received, err := w.reduce(ctx, task, sink)
	if err = cmp.Or(Permanent(sink.err), err); err != nil {
		return Reduced{}, err
	}
	if partitions := task.Last - task.First + 1; len(received) > partitions {
		return Reduced{}, Permanent(fmt.Errorf("it counted the records of %d partitions, and has %d", len(received), partitions))
	}
	committing = true
	w.mu.Lock()
	w.share.Rows += sink.rows
	w.mu.Unlock()
	summary, err := attempt.Commit()
	timeline.Of(ctx).Add(0, int(sum(received)))
	return Reduced{Summary: summary, Received: received}, Permanent(err)
}

func (w *worker) reduce(ctx context.Context, task shuffle.ReduceTask, sink *checkedSink) (received []int64, err error) {
	mem := w.env.Memory.Task(ctx)
	defer mem.Close()
	if w.cfg.Op != shuffle.Join || !w.tagged {
		return w.executor.Reduce(ctx, task, mem, sink)
	}

	sides := withCommonKey(w.layouts)
	joiner := group.NewJoiner(ctx, w.env, mem, sides[0], sides[1], sink)
	defer func() { err = cmp.Or(err, joiner.Close()) }()
	groups := &checkedSink{ctx: ctx, out: joiner, layout: w.job.Layouts[0], first: task.First, last: task.Last}
	received, err = w.executor.Reduce(ctx, task, mem, groups)
	if err = cmp.Or(groups.err, err); err != nil {
		return nil, err
	}
	return received, joiner.Flush()
}

// Close unmaps the pool last, since everything else may point into it.
func (w *worker) Close() (Metrics, error) {
	if w.env == nil {
		return Metrics{}, nil
	}
	err := w.closeExecutor()
	if w.endpoint != nil {
		err = cmp.Or(err, w.endpoint.Close())
	}
	err = cmp.Or(err, w.env.Scratch.Close())
	w.tracked.Close()
	w.share.Add(w.env.Counters)
	w.share.PeakBytes = shuffle.Counter(w.env.Memory.Peak())
	w.share.Timelines = w.recorder.logs()
	return w.share, cmp.Or(err, w.env.Memory.Close())
}

func (w *worker) closeExecutor() (err error) {
	defer recoverPanic(&err)
	if w.stop != nil {
		w.stop()
	}
	if w.executor == nil {
		return nil
	}
	if err := w.executor.Close(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
