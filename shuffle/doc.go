// Package shuffle is the interface that every shuffle implements.
//
// Records are bytes. A [Layout] says how keys and values are laid end to end,
// and a [Batch] holds many records, so that no call is made per record.
//
// A [Job] describes one shuffle: its [Op], its shape and its [Partitioning].
// The engine calls [Implementation.Start] once for each executor, with an [Env]
// that holds all that the executor may use: its memory pool, scratch folder,
// network, [Tracker] and [Counters]. Executors share no memory and no files.
//
// The [Executor] that Start returns then runs tasks, several at a time.
// [Executor.Map] reads a [Split], keeps its records as blocks, and returns a
// [MapStatus] that says how large each block is. Once every status has reached
// the tracker, [Executor.Reduce] gathers the blocks of a [ReduceTask] and writes
// their records to a [Sink], in the way that the Op promises.
//
// To write an implementation, build its Executor from the pieces in packages
// block and part, check it with package shuffletest, and run it with package engine.
package shuffle
