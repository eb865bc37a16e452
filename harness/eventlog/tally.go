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
	conf      properties
	events    int64
	ended     bool
	tracked   int64
	strays    int64 // successful tasks that could not be placed
	stages    map[int64]*stage
	outputs   map[outputID]*output
	exchanges map[int64]exchange // by sizeMetric
	queries   map[string]string  // descriptions, by number
}

type outputID struct {
	source int64
	// reader is -1 in SQL, where a source has one shuffle, and any number of readers.
	reader int64
	// twin tells apart the sides of an RDD's join with itself.
	twin int
}

// An output is the map side of a shuffle.
type output struct {
	stage      int64
	name       string
	python     bool
	maps       int
	done       partitionSet
	written    volume
	rawBytes   int64
	sizeMetric int64
	readers    []reader
}

// A reader is a stage's use of an output, through one of its RDDs.
type reader struct {
	stage *stage
	rdd   rddInfo
}

type stage struct {
	partitions int
	output     *output
	inputs     []*output
	done       partitionSet
	reads      []read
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
	return &tally{stages: map[int64]*stage{}, outputs: map[outputID]*output{}, exchanges: map[int64]exchange{}, queries: map[string]string{}}
}

func (t *tally) add(e *event) error {
	t.events++
	switch e.kind {
	case logStart:
		t.Version = e.version
	case appStart:
		if t.App != "" {
			return fmt.Errorf("a second application, %.40q, starts here; give each log by itself", e.app)
		}
		t.App = e.app
	case appEnd:
		t.ended = true
	case environment:
		t.conf = e.properties
	case jobStart:
		t.startJob(e.stages)
	case stageSubmitted:
		for _, info := range e.stages {
			t.submit(info, cmp.Or(title(e.properties.description), t.queries[e.properties.query], title(info.name)))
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
			x.read = cmp.Or(x.read, t.exchanges[x.sizeMetric].read)
			t.exchanges[x.sizeMetric] = x
		}
	default:
	}
	if t.tracked+10*int64(len(t.stages)+len(t.exchanges)+len(t.queries)) > maxTracked {
		return fmt.Errorf("the log has over %d million tasks; give its first part", maxTracked/1_000_000)
	}
	return nil
}

// startJob links the stages that no earlier job has listed.
func (t *tally) startJob(infos []stageInfo) {
	byID := map[int64]*stageInfo{}
	var fresh []*stageInfo
	for i := range infos {
		info := &infos[i]
		if byID[info.id] = info; t.stages[info.id] == nil {
			t.stages[info.id] = &stage{partitions: info.rdds[0].partitions}
			fresh = append(fresh, info)
		}
	}
	for _, info := range fresh {
		t.link(info, byID)
	}
}

func (t *tally) link(info *stageInfo, job map[int64]*stageInfo) {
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
		if job[id] == nil {
			continue
		}
		parent, source := t.stages[id], job[id].rdds[0].id
		child := children[source]
		if parent.output == nil {
			key := outputID{source, child.id, twins[source]}
			if child.name == sqlReader {
				key = outputID{source: source, reader: -1}
			}
			parent.output = t.output(key, job[id])
		}
		twins[source]++
		child.parents = nil
		s.inputs = append(s.inputs, parent.output)
		parent.output.readers = append(parent.output.readers, reader{s, child})
	}
}

// sqlReader is the class of RDD by which a query reads a shuffle.
const sqlReader = "ShuffledRowRDD"

func (t *tally) output(id outputID, info *stageInfo) *output {
	if t.outputs[id] == nil {
		source := info.rdds[0]
		t.outputs[id] = &output{stage: info.id, maps: source.partitions, python: source.name == "PairwiseRDD", sizeMetric: -1}
	}
	return t.outputs[id]
}

func (t *tally) submit(info stageInfo, name string) {
	if t.stages[info.id] == nil {
		t.startJob([]stageInfo{info})
	}
	s := t.stages[info.id]
	// Adaptive execution runs a map stage as a job of its own, with no reader in
	// sight. Any stage may be one: an output that no map task writes is dropped.
	if s.output == nil {
		s.output = t.output(outputID{source: info.rdds[0].id, reader: -1}, &info)
	}
	if o := s.output; o.done.count == 0 {
		o.stage, o.name = info.id, name
	}
	if s.attempts == nil {
		s.attempts = map[int64][]int32{}
	}
	// An attempt runs the partitions that are missing, in order.
	switch {
	case info.tasks == s.partitions || info.attempt == 0 && s.output.done.count == 0:
		s.attempts[info.attempt] = nil
	case info.tasks == s.partitions-s.done.count && info.tasks > 0:
		missing := make([]int32, 0, info.tasks)
		for partition := range s.partitions {
			if !s.done.has(partition) {
				missing = append(missing, int32(partition))
			}
		}
		s.attempts[info.attempt] = missing
		t.tracked += int64(s.partitions)
	}
}

// title keeps the start of a description, which may be a whole query.
func title(text string) string { return fmt.Sprintf("%.200s", strings.Join(strings.Fields(text), " ")) }

// count takes the first success of each partition. It reports whether it could tell which that is.
func (t *tally) count(task *task) bool {
	s := t.stages[task.stage]
	if s == nil || s.output == nil {
		return false
	}
	partition, ok := s.partitionOf(task)
	if !ok {
		return s.done.count == s.partitions
	}
	if !s.done.add(partition) {
		return true
	}
	t.tracked++
	if len(s.inputs) > 0 {
		s.reads = append(s.reads, read{partition, task.read})
	}
	if o := s.output; task.maps && o.done.add(partition) {
		o.written.add(task.written)
		o.rawBytes = sum(o.rawBytes, task.rawBytes)
		o.sizeMetric = max(o.sizeMetric, task.sizeMetric)
	}
	return true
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
	return int(partition), partition >= 0 && partition < int64(s.partitions)
}
