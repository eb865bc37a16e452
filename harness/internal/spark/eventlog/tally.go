package eventlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxTracked bounds the tasks held in memory. A stage, a query or an exchange counts as ten.
const maxTracked = 50_000_000

// A tally folds events into shuffles.
//
// No event names a shuffle, and a job that reuses one gives its map stage a new
// number and skips it. What stays the same is the RDD that the maps compute and
// the RDD that reads it, so an outputID is made of those.
type tally struct {
	Log
	conf           properties
	events         int64
	started, ended bool
	nextFile       int64 // the number that the next file of a Databricks log should have
	tracked        int64
	strays         int64 // successful tasks that could not be placed
	stages         map[int64]*stage
	outputs        map[outputID]*output
	written        map[int64]*output   // the latest of each source
	exchanges      map[int64]*exchange // by accumulator
	queries        map[string]string   // descriptions, by number
}

type outputID struct {
	source int64
	// reader is noReader for maps that ran as a job of their own, as under adaptive
	// execution. Their source has one shuffle, and any number of readers.
	reader int64
	// twin tells apart the sides of an RDD's join with itself.
	twin int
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
	readers []reader
	plan    *exchange // empty if the log has none
	rows    int64     // by the exchange's own count, or 0
	// batches says that Spark counted batches as records, and filled that the readers gave a count that the maps lack.
	batches, filled bool
}

// An input is an output that a stage reads, and the RDD that it reads it by.
type input struct {
	output *output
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

func newTally() *tally {
	return &tally{
		stages: map[int64]*stage{}, outputs: map[outputID]*output{}, written: map[int64]*output{},
		exchanges: map[int64]*exchange{}, queries: map[string]string{},
	}
}

func (t *tally) add(e *event) error {
	t.events++
	switch e.kind {
	case logStart:
		return t.startFile(e)
	case appStart:
		if t.App != "" {
			return fmt.Errorf("a second application, %.40q, starts here; give each log by itself", e.app)
		}
		t.App, t.started = e.app, true
	case appEnd:
		t.ended = true
	case environment:
		t.conf = e.properties
	case jobStart:
		t.startJob(e.stages)
	case stageSubmitted:
		for _, info := range e.stages {
			t.submit(info, cmp.Or(title(e.properties.description), t.queries[e.properties.query]))
		}
	case taskEnd:
		if e.task.succeeded && !t.count(&e.task) {
			t.strays++
		}
	case sqlPlan:
		if e.description != "" {
			t.queries[fmt.Sprint(e.query)] = title(e.description)
		}
		for _, x := range e.exchanges {
			t.addExchange(x)
		}
	default:
	}
	if t.tracked+10*int64(len(t.stages)+len(t.exchanges)+len(t.queries)) > maxTracked {
		return fmt.Errorf("the log has over %d million tasks; give its first part", maxTracked/1_000_000)
	}
	return nil
}

// startFile checks the order of a Databricks log's files, whose names do not show a gap.
func (t *tally) startFile(e *event) error {
	t.Version = e.version
	switch {
	case e.rollover < 0:
		return nil
	case e.rollover < t.nextFile:
		return fmt.Errorf("file %d of the rolling log comes after file %d; remove any copies, and other applications' files", e.rollover, t.nextFile-1)
	case e.rollover > t.nextFile:
		t.Notes = append(t.Notes, missingFiles(t.nextFile, e.rollover-1))
	}
	t.nextFile = e.rollover + 1
	return nil
}

// addExchange replaces what an earlier version of the plan said.
func (t *tally) addExchange(x *exchange) {
	for _, id := range x.metrics {
		if old := t.exchanges[id]; old != nil {
			x.read = cmp.Or(x.read, old.read)
		}
		t.exchanges[id] = x
	}
}

// startJob links the stages that no earlier job has listed.
func (t *tally) startJob(infos []stageInfo) {
	var fresh []stageInfo
	for _, info := range infos {
		if t.stages[info.id] == nil {
			t.stages[info.id] = &stage{name: title(info.name), rdd: info.rdds[0], parents: len(info.parents)}
			fresh = append(fresh, info)
		}
	}
	for _, info := range fresh {
		t.link(info)
	}
}

func (t *tally) link(info stageInfo) {
	children := map[int64]rddInfo{}
	for _, rdd := range info.rdds {
		for _, parent := range rdd.parents {
			if other, ok := children[parent]; !ok || rdd.id > other.id {
				children[parent] = rdd
			}
		}
	}
	s, twins := t.stages[info.id], map[int64]int{}
	for _, id := range slices.Sorted(slices.Values(info.parents)) {
		parent := t.stages[id]
		if parent == nil {
			continue
		}
		source := parent.rdd.id
		child := children[source]
		if parent.output == nil {
			parent.output = t.output(outputID{source, child.id, twins[source]}, parent.rdd)
		}
		twins[source]++
		child.parents = nil
		s.inputs = append(s.inputs, input{parent.output, child})
	}
}

func (t *tally) output(id outputID, source rddInfo) *output {
	o := cmp.Or(t.outputs[outputID{source: id.source, reader: noReader}], t.outputs[id])
	if o == nil {
		o = &output{source: source, metrics: metricTotals{}, plan: new(exchange)}
		t.outputs[id] = o
	}
	return o
}

func (t *tally) submit(info stageInfo, name string) {
	t.startJob([]stageInfo{info})
	s := t.stages[info.id]
	s.name = cmp.Or(name, s.name)
	if s.attempts == nil {
		s.attempts = map[int64][]int32{}
	}
	// An attempt runs the partitions that are missing, in order.
	switch {
	case info.tasks == s.rdd.partitions || info.attempt == 0 && (s.output == nil || s.output.done.count == 0):
		s.attempts[info.attempt] = nil
	case info.tasks == s.rdd.partitions-s.done.count && info.tasks > 0:
		missing := make([]int32, 0, info.tasks)
		for partition := range s.rdd.partitions {
			if !s.done.has(partition) {
				missing = append(missing, int32(partition))
			}
		}
		s.attempts[info.attempt] = missing
		t.tracked += int64(s.rdd.partitions)
	}
}

// title keeps the start of a description, which may be a whole query.
func title(text string) string { return fmt.Sprintf("%.200s", strings.Join(strings.Fields(text), " ")) }

// count takes the first success of each partition. It reports whether it could tell which that is.
func (t *tally) count(task *task) bool {
	s := t.stages[task.stage]
	if s == nil {
		return false
	}
	partition, ok := s.partitionOf(task)
	if !ok {
		return s.done.count == s.rdd.partitions
	}
	if !s.done.add(partition) {
		return true
	}
	t.tracked++
	if s.parents > 0 {
		s.reads = append(s.reads, read{partition, task.read})
	}
	if task.maps {
		t.countMap(s, partition, task)
	}
	return true
}

func (t *tally) countMap(s *stage, partition int, task *task) {
	if s.output == nil {
		s.output = t.output(outputID{source: s.rdd.id, reader: noReader}, s.rdd)
	}
	o := s.output
	if o.done.count == 0 {
		o.stage, o.name, t.written[s.rdd.id] = task.stage, s.name, o
	}
	if !o.done.add(partition) {
		return
	}
	o.written.add(task.written)
	for _, m := range task.metrics {
		total, seen := o.metrics[m.id]
		if !seen {
			t.tracked++
		}
		m.value = sum(m.value, total.value)
		o.metrics[m.id] = m
	}
}

func (s *stage) partitionOf(task *task) (int, bool) {
	partition := task.partition
	if partition < 0 {
		switch list, known := s.attempts[task.attempt]; {
		case known && list == nil:
			partition = task.index
		case task.index >= 0 && task.index < int64(len(list)):
			partition = int64(list[task.index])
		}
	}
	return int(partition), partition >= 0 && partition < int64(s.rdd.partitions)
}
