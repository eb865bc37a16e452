package eventlog

import (
	"errors"
	"fmt"
	"regexp"
)

// The limits are far above what Spark can run.
const (
	maxPartitions = 1 << 24
	maxMetric     = 1 << 50
	maxSum        = 1 << 61
	maxListed     = 1 << 20 // stages in a job, and RDDs in a stage
)

type eventKind int

const (
	unnamed eventKind = iota
	ignored
	logStart
	appStart
	appEnd
	environment
	jobStart
	stageSubmitted
	taskEnd
	sqlPlan
)

const sqlEvents = "org.apache.spark.sql.execution.ui."

var eventKinds = map[string]eventKind{
	"SparkListenerLogStart":                               logStart,
	"DBCEventLoggingListenerMetadata":                     logStart, // starts each file of a Databricks log
	"SparkListenerApplicationStart":                       appStart,
	"SparkListenerApplicationEnd":                         appEnd,
	"SparkListenerEnvironmentUpdate":                      environment,
	"SparkListenerJobStart":                               jobStart,
	"SparkListenerStageSubmitted":                         stageSubmitted,
	"SparkListenerTaskEnd":                                taskEnd,
	sqlEvents + "SparkListenerSQLExecutionStart":          sqlPlan,
	sqlEvents + "SparkListenerSQLAdaptiveExecutionUpdate": sqlPlan,
}

// An event holds the fields of any kind of event that matter here, under the
// names of Spark's JsonProtocol.
type event struct {
	kind         eventKind
	version, app string
	rollover     int64 // how many files of a Databricks log came before, or -1
	properties   properties
	stages       []stageInfo
	task         task
	exchanges    []*exchange
	query        int64
	description  string // of the query
}

type properties struct{ compress, codec, description, query string }

type stageInfo struct {
	id, attempt int64
	name        string
	tasks       int
	parents     []int64
	// The first RDD is the one that the stage computes; the others feed it with no shuffle.
	rdds []rddInfo
}

type rddInfo struct {
	id   int64
	name string
	// operator made it: a node of a query plan, as Exchange, or a method of the RDD API, as groupByKey.
	operator   string
	partitions int
	parents    []int64
}

type volume struct{ bytes, records int64 }

// A measure picks one of a volume's counts.
type measure func(*volume) *int64

func inBytes(v *volume) *int64   { return &v.bytes }
func inRecords(v *volume) *int64 { return &v.records }

type task struct {
	stage, attempt int64
	// index is a place among the attempt's tasks. Spark logs partition from 3.3 on; before, it is -1.
	index, partition int64
	maps, succeeded  bool
	read, written    volume
	metrics          []sqlMetric
}

// event reads an object. It stops early, inside it, once that proves to be of no interest.
func (s *scanner) event(e *event) {
	*e = event{rollover: -1, task: task{partition: -1, metrics: e.task.metrics[:0]}}
	for key := range s.fields {
		switch string(key) {
		case "Event":
			if e.kind = eventKinds[string(s.raw())]; e.kind == unnamed {
				e.kind = ignored
				return
			}
		case "Spark Version":
			e.version = s.string()
		case "Rollover Number":
			e.rollover = s.upTo(maxMetric, "a file's number")
		case "App Name":
			e.app = s.string()
		case "Spark Properties", "Properties":
			e.properties = s.properties()
		case "Stage Infos":
			e.stages = listOf(s, s.stageInfo)
		case "Stage Info":
			e.stages = []stageInfo{s.stageInfo()}
		case "executionId":
			e.query = s.int()
		case "description":
			e.description = s.string()
		case "sparkPlanInfo":
			s.plan(&e.exchanges, "", 0)
		default:
			s.taskField(key, &e.task)
		}
	}
	if e.kind == unnamed {
		s.fail(errors.New(`the object has no "Event"`))
	}
}

func listOf[T any](s *scanner, read func() T) (list []T) {
	for range s.elements {
		if list = append(list, read()); len(list) > maxListed {
			s.fail(fmt.Errorf("a list of over %d stages or RDDs", maxListed))
		}
	}
	return list
}

func (s *scanner) upTo(most int64, what string) int64 {
	n := s.int()
	if n < 0 || n > most {
		s.fail(fmt.Errorf("%s must be from 0 to %d, not %d", what, most, n))
	}
	return n
}

func (s *scanner) partitions() int { return int(s.upTo(maxPartitions, "a number of partitions")) }
func (s *scanner) metric() int64   { return s.upTo(maxMetric, "a task's bytes or records") }

func (s *scanner) properties() (p properties) {
	for key := range s.fields {
		switch string(key) {
		case "spark.shuffle.compress":
			p.compress = s.string()
		case "spark.io.compression.codec":
			p.codec = s.string()
		case "spark.sql.execution.id":
			p.query = s.string()
		case "spark.job.description":
			p.description = s.string()
		default:
			s.skip()
		}
	}
	return p
}

func (s *scanner) stageInfo() (info stageInfo) {
	for key := range s.fields {
		switch string(key) {
		case "Stage ID":
			info.id = s.int()
		case "Stage Attempt ID":
			info.attempt = s.int()
		case "Stage Name":
			info.name = s.string()
		case "Number of Tasks":
			info.tasks = s.partitions()
		case "Parent IDs":
			info.parents = listOf(s, s.int)
		case "RDD Info":
			info.rdds = listOf(s, s.rddInfo)
		default:
			s.skip()
		}
	}
	if len(info.rdds) == 0 {
		s.fail(fmt.Errorf(`stage %d has no "RDD Info"`, info.id))
	}
	return info
}

// scopeName matches the first name in a scope, which is JSON inside a string.
var scopeName = regexp.MustCompile(`name\\": ?\\"(\w{1,64})`)

func (s *scanner) rddInfo() (info rddInfo) {
	for key := range s.fields {
		switch string(key) {
		case "RDD ID":
			info.id = s.int()
		case "Name":
			// A cached table's name is its whole plan, and only class names matter.
			name := s.raw()
			info.name = string(name[:min(len(name), 32)])
		case "Scope":
			if match := scopeName.FindSubmatch(s.raw()); match != nil {
				info.operator = string(match[1])
			}
		case "Number of Partitions":
			info.partitions = s.partitions()
		case "Parent IDs":
			info.parents = listOf(s, s.int)
		default:
			s.skip()
		}
	}
	return info
}

// taskField reads a field of a task's end, and skips any other.
func (s *scanner) taskField(key []byte, t *task) {
	switch string(key) {
	case "Stage ID":
		t.stage = s.int()
	case "Stage Attempt ID":
		t.attempt = s.int()
	case "Task Type":
		t.maps = string(s.raw()) == "ShuffleMapTask"
	case "Task End Reason":
		for key := range s.fields {
			if string(key) == "Reason" {
				t.succeeded = string(s.raw()) == "Success"
			} else {
				s.skip()
			}
		}
	case "Task Info":
		s.taskInfo(t)
	case "Task Metrics":
		for key := range s.fields {
			if string(key) == "Shuffle Read Metrics" || string(key) == "Shuffle Write Metrics" {
				s.shuffleMetrics(t)
			} else {
				s.skip()
			}
		}
	default:
		s.skip()
	}
}

func (s *scanner) taskInfo(t *task) {
	for key := range s.fields {
		switch string(key) {
		case "Index":
			t.index = s.int()
		case "Partition ID":
			t.partition = s.int()
		case "Accumulables":
			for range s.elements {
				if m := s.sqlMetric(); m.kind != otherMetric && len(t.metrics) < maxListed {
					t.metrics = append(t.metrics, m)
				}
			}
		default:
			s.skip()
		}
	}
}

func (s *scanner) shuffleMetrics(t *task) {
	for key := range s.fields {
		switch string(key) {
		case "Remote Bytes Read", "Local Bytes Read":
			t.read.bytes = sum(t.read.bytes, s.metric())
		case "Total Records Read":
			t.read.records = s.metric()
		case "Shuffle Bytes Written":
			t.written.bytes = s.metric()
		case "Shuffle Records Written":
			t.written.records = s.metric()
		default:
			s.skip()
		}
	}
}

// sum stops short of overflow, which only a damaged log comes near.
func sum(a, b int64) int64 { return min(a+b, maxSum) }

func (v *volume) add(w volume) { v.bytes, v.records = sum(v.bytes, w.bytes), sum(v.records, w.records) }
