package eventlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxTracked bounds the tasks held in memory. A stage, a query or an exchange counts as ten.
const maxTracked = 50_000_000

// A builder makes a [Log] from events: add takes each in turn, and finish gives the log.
type builder struct {
	Log
	conf           properties
	events         int64
	started, ended bool
	nextFile       int64 // the number that the next file of a Databricks log should have
	tracked        int64
	unplaced       int64 // successful tasks that could not be placed
	stages         map[int64]*stage
	outputs        map[outputID]*output
	written        map[int64]*output   // the latest of each source
	exchanges      map[int64]*exchange // by accumulator
	queries        map[string]string   // descriptions, by number
}

// An outputID identifies a shuffle. No event names one, and a job that reuses a shuffle
// gives its map stage a new number and skips it. What stays the same is the RDD that
// the maps compute (source) and the RDD that reads them (reader).
type outputID struct {
	source int64
	// reader is noReader for maps that ran as a job of their own, as under adaptive
	// execution. Their source has one shuffle, and any number of readers.
	reader int64
	// occurrence tells apart the two sides of an RDD's join with itself.
	occurrence int
}

const noReader = -1

// An output is the map side of a shuffle.
type output struct {
	stage   int64
	name    string
	source  rddInfo
	done    partitionSet
	written volume
	metrics metricTotals

	// The rest is set once the log is read.
	readers  []input
	plan     *exchange // empty if the log has none
	rows     int64     // by the exchange's own count, or 0
	batches  bool      // Spark counted batches as records
	inferred bool      // the readers gave a count that the maps lack
}

// An input is a stage's use of an output, through one of the stage's RDDs.
type input struct {
	output *output
	stage  *stage
	rdd    rddInfo
}

type stage struct {
	name   string
	rdd    rddInfo // the one that it computes
	output *output
	// parents counts the shuffles that it reads, and inputs has those whose stage is in the log.
	parents int
	inputs  []input
	done    partitionSet
	reads   []read
	// attempts holds, for logs with no partition numbers, the partition of each
	// task of an attempt. A nil list is all of them; with no entry, they are unknown.
	attempts map[int64][]int32
}

type read struct {
	partition int
	volume
}

// A partitionSet is sparse, so that its size follows the tasks that ran.
type partitionSet struct {
	words map[int]uint64
	count int
}

func (p *partitionSet) has(partition int) bool { return p.words[partition/64]>>(partition%64)&1 == 1 }

// add reports whether the partition is new.
func (p *partitionSet) add(partition int) bool {
	if p.has(partition) {
		return false
	}
	if p.words == nil {
		p.words = map[int]uint64{}
	}
	p.words[partition/64] |= 1 << (partition % 64)
	p.count++
	return true
}

func newBuilder() *builder {
	return &builder{
		stages: map[int64]*stage{}, outputs: map[outputID]*output{}, written: map[int64]*output{},
		exchanges: map[int64]*exchange{}, queries: map[string]string{},
	}
}

func (b *builder) add(e *event) error {
	b.events++
	switch e.Kind {
	case logStart, databricksFile:
		return b.startFile(e)
	case appStart:
		if b.App != "" {
			return fmt.Errorf("a second application, %.40q, starts here; give each log by itself", e.App)
		}
		b.App, b.started = e.App, true
	case appEnd:
		b.ended = true
	case environment:
		b.conf = e.SparkProperties
	case jobStart:
		b.startJob(e.stages())
	case stageSubmitted:
		for _, info := range e.stages() {
			b.submit(info, cmp.Or(title(e.StageProperties.Description), b.queries[e.StageProperties.Query]))
		}
	case taskEnd:
		if e.End.Reason == "Success" && !b.count(&e.task) {
			b.unplaced++
		}
	case queryStart, queryUpdate:
		if e.Description != "" {
			b.queries[fmt.Sprint(e.Query)] = title(e.Description)
		}
		for _, x := range e.Plan {
			b.addExchange(x)
		}
	}
	if b.tracked+10*int64(len(b.stages)+len(b.exchanges)+len(b.queries)) > maxTracked {
		return fmt.Errorf("the log has over %d million tasks; give its first part", maxTracked/1_000_000)
	}
	return nil
}

// startFile checks the order of a Databricks log's files, whose names do not show a gap.
func (b *builder) startFile(e *event) error {
	b.Version = e.Version
	if e.Rollover == nil {
		return nil
	}
	switch {
	case *e.Rollover < b.nextFile:
		return fmt.Errorf("file %d of the rolling log comes after file %d; remove any copies, and other applications' files", *e.Rollover, b.nextFile-1)
	case *e.Rollover > b.nextFile:
		b.Notes = append(b.Notes, missingFiles(b.nextFile, *e.Rollover-1))
	}
	b.nextFile = *e.Rollover + 1
	return nil
}

// addExchange replaces what an earlier version of the plan said.
func (b *builder) addExchange(x *exchange) {
	for _, id := range x.metrics {
		if old := b.exchanges[id]; old != nil {
			x.read = cmp.Or(x.read, old.read)
		}
		b.exchanges[id] = x
	}
}

// startJob links the stages that no earlier job has listed.
func (b *builder) startJob(infos []stageInfo) {
	var fresh []stageInfo
	for _, info := range infos {
		if b.stages[info.ID] == nil {
			b.stages[info.ID] = &stage{name: title(info.Name), rdd: info.RDDs[0], parents: len(info.Parents), attempts: map[int64][]int32{}}
			fresh = append(fresh, info)
		}
	}
	for _, info := range fresh {
		b.link(info)
	}
}

// link finds the outputs that a stage reads.
func (b *builder) link(info stageInfo) {
	children := map[int64]rddInfo{}
	for _, rdd := range info.RDDs {
		for _, parent := range rdd.Parents {
			if other, ok := children[parent]; !ok || rdd.ID > other.ID {
				children[parent] = rdd
			}
		}
	}
	s, occurrences := b.stages[info.ID], map[int64]int{}
	for _, id := range slices.Sorted(slices.Values(info.Parents)) {
		parent := b.stages[id]
		if parent == nil {
			continue
		}
		source := parent.rdd.ID
		child := children[source]
		if parent.output == nil {
			parent.output = b.output(outputID{source, child.ID, occurrences[source]}, parent.rdd)
		}
		occurrences[source]++
		child.Parents = nil
		s.inputs = append(s.inputs, input{parent.output, s, child})
	}
}

func (b *builder) output(id outputID, source rddInfo) *output {
	o := cmp.Or(b.outputs[outputID{source: id.source, reader: noReader}], b.outputs[id])
	if o == nil {
		o = &output{source: source, metrics: metricTotals{}, plan: new(exchange)}
		b.outputs[id] = o
	}
	return o
}

func (b *builder) submit(info stageInfo, name string) {
	b.startJob([]stageInfo{info})
	s := b.stages[info.ID]
	s.name = cmp.Or(name, s.name)
	// An attempt runs the partitions that are missing, in order.
	switch {
	case info.Tasks == s.rdd.Partitions || info.Attempt == 0 && (s.output == nil || s.output.done.count == 0):
		s.attempts[info.Attempt] = nil
	case info.Tasks == s.rdd.Partitions-s.done.count && info.Tasks > 0:
		missing := make([]int32, 0, info.Tasks)
		for partition := range s.rdd.Partitions {
			if !s.done.has(partition) {
				missing = append(missing, int32(partition))
			}
		}
		s.attempts[info.Attempt] = missing
		b.tracked += int64(s.rdd.Partitions)
	}
}

// title keeps the start of a description, which may be a whole query.
func title(text string) string { return fmt.Sprintf("%.200s", strings.Join(strings.Fields(text), " ")) }

// count adds a successful task, unless its partition was counted before. It returns
// false if the log does not say which stage or partition the task belongs to.
func (b *builder) count(task *task) bool {
	s := b.stages[task.Stage]
	if s == nil {
		return false
	}
	partition, ok := s.partitionOf(task)
	if !ok {
		return s.done.count == s.rdd.Partitions
	}
	if !s.done.add(partition) {
		return true
	}
	b.tracked++
	if s.parents > 0 {
		s.reads = append(s.reads, read{partition, task.read()})
	}
	if task.Type == "ShuffleMapTask" {
		b.countMap(s, partition, task)
	}
	return true
}

func (b *builder) countMap(s *stage, partition int, task *task) {
	if s.output == nil {
		s.output = b.output(outputID{source: s.rdd.ID, reader: noReader}, s.rdd)
	}
	o := s.output
	if o.done.count == 0 {
		o.stage, o.name, b.written[s.rdd.ID] = task.Stage, s.name, o
	}
	if !o.done.add(partition) {
		return
	}
	o.written.add(task.written())
	for _, m := range task.Info.Accumulables {
		total, seen := o.metrics[m.id]
		if !seen {
			b.tracked++
		}
		m.value = sum(m.value, total.value)
		o.metrics[m.id] = m
	}
}

func (s *stage) partitionOf(task *task) (int, bool) {
	partition := task.Info.Partition
	if partition < 0 {
		switch list, known := s.attempts[task.Attempt]; {
		case known && list == nil:
			partition = task.Info.Index
		case task.Info.Index >= 0 && task.Info.Index < int64(len(list)):
			partition = int64(list[task.Info.Index])
		}
	}
	return int(partition), partition >= 0 && partition < int64(s.rdd.Partitions)
}
