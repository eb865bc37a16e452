package eventlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The limits are far above what Spark can run.
const (
	maxPartitions = 1 << 24
	maxMetric     = 1 << 50
	maxListed     = 1 << 20 // items in one JSON array, such as the stages of a job
)

// An event holds the fields that matter here from every kind of event, under the names of Spark's JsonProtocol.
type event struct {
	Kind    eventKind `json:"Event"`
	Version string    `json:"Spark Version"`
	App     string    `json:"App Name"`
	// Rollover is how many files of a Databricks log came before this one.
	Rollover        *int64          `json:"Rollover Number"`
	SparkProperties properties      `json:"Spark Properties"`
	StageProperties properties      `json:"Properties"`
	JobStages       list[stageInfo] `json:"Stage Infos"`
	SubmittedStage  *stageInfo      `json:"Stage Info"`
	Query           int64           `json:"executionId"`
	Description     string          `json:"description"`
	Plan            plan            `json:"sparkPlanInfo"`
	task
}

type properties struct {
	Compress    string `json:"spark.shuffle.compress"`
	Codec       string `json:"spark.io.compression.codec"`
	Query       string `json:"spark.sql.execution.id"`
	Description string `json:"spark.job.description"`
}

type stageInfo struct {
	ID      int64       `json:"Stage ID"`
	Attempt int64       `json:"Stage Attempt ID"`
	Name    string      `json:"Stage Name"`
	Tasks   int         `json:"Number of Tasks"`
	Parents list[int64] `json:"Parent IDs"`
	// The first RDD is the one that the stage computes; the others feed it with no shuffle.
	RDDs list[rddInfo] `json:"RDD Info"`
}

type rddInfo struct {
	ID         int64       `json:"RDD ID"`
	Name       rddName     `json:"Name"`
	Operator   operator    `json:"Scope"`
	Partitions int         `json:"Number of Partitions"`
	Parents    list[int64] `json:"Parent IDs"`
}

// A task holds the fields of SparkListenerTaskEnd.
type task struct {
	Stage   int64                   `json:"Stage ID"`
	Attempt int64                   `json:"Stage Attempt ID"`
	Type    string                  `json:"Task Type"`
	End     struct{ Reason string } `json:"Task End Reason"`
	Info    struct {
		// Index is the task's place among those of its stage attempt.
		Index int64
		// Partition is logged from Spark 3.3 on. Before that it stays -1.
		Partition    int64 `json:"Partition ID"`
		Accumulables sqlMetrics
	} `json:"Task Info"`
	Metrics struct {
		Read struct {
			RemoteBytes int64 `json:"Remote Bytes Read"`
			LocalBytes  int64 `json:"Local Bytes Read"`
			Records     int64 `json:"Total Records Read"`
		} `json:"Shuffle Read Metrics"`
		Write struct {
			Bytes   int64 `json:"Shuffle Bytes Written"`
			Records int64 `json:"Shuffle Records Written"`
		} `json:"Shuffle Write Metrics"`
	} `json:"Task Metrics"`
}

func (t *task) read() volume {
	return volume{t.Metrics.Read.RemoteBytes + t.Metrics.Read.LocalBytes, t.Metrics.Read.Records}
}

func (t *task) written() volume { return volume{t.Metrics.Write.Bytes, t.Metrics.Write.Records} }

// decode reads the one event of a line. It returns [io.EOF] for a blank line, and [io.ErrUnexpectedEOF]
// for one that ends inside the event.
func (e *event) decode(dec *jsontext.Decoder) error {
	*e = event{}
	e.Info.Partition = -1
	err := json.UnmarshalDecode(dec, e)
	if errors.Is(err, errIgnored) {
		return nil
	}
	// The library's own messages would name Go types.
	if wrong, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("damaged JSON at %.100q: %w", cmp.Or(wrong.JSONPointer, "/"), wrong.Err)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		kind := strings.NewReplacer("[", "array", "{", "object").Replace(wrong.JSONKind.String())
		cause := cmp.Or(wrong.Err, fmt.Errorf("a JSON %s does not belong here", kind))
		if errors.Is(cause, strconv.ErrSyntax) || errors.Is(cause, strconv.ErrRange) {
			cause = fmt.Errorf("found %.40q in place of a whole number", []byte(wrong.JSONValue))
		}
		return fmt.Errorf("damaged JSON at %.100q: %w", cmp.Or(wrong.JSONPointer, "/"), cause)
	}
	if err != nil {
		return err
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the event; a log has one JSON object on each line")
	}
	return e.check()
}

// check refuses what only a damaged log holds, so that later sums and lists stay in range.
func (e *event) check() (err error) {
	if e.Kind == "" {
		return errors.New(`the object has no "Event"`)
	}
	inRange := func(what string, most int64, numbers ...int64) {
		for _, n := range numbers {
			if err == nil && (n < 0 || n > most) {
				err = fmt.Errorf("%s must be from 0 to %d, not %d", what, most, n)
			}
		}
	}
	for _, info := range e.stages() {
		if len(info.RDDs) == 0 {
			return fmt.Errorf(`stage %d has no "RDD Info"`, info.ID)
		}
		for _, rdd := range info.RDDs {
			inRange("a number of partitions", maxPartitions, int64(info.Tasks), int64(rdd.Partitions))
		}
	}
	if e.Rollover != nil {
		inRange("a file's number", maxMetric, *e.Rollover)
	}
	read, write := e.Metrics.Read, e.Metrics.Write
	inRange("a task's bytes or records", maxMetric, read.RemoteBytes, read.LocalBytes, read.Records, write.Bytes, write.Records)
	return err
}

func (e *event) stages() []stageInfo {
	if e.SubmittedStage != nil {
		return []stageInfo{*e.SubmittedStage}
	}
	return e.JobStages
}

type eventKind string

const (
	sqlEvents = "org.apache.spark.sql.execution.ui."

	logStart       eventKind = "SparkListenerLogStart"
	databricksFile eventKind = "DBCEventLoggingListenerMetadata" // starts each file of a Databricks log
	appStart       eventKind = "SparkListenerApplicationStart"
	appEnd         eventKind = "SparkListenerApplicationEnd"
	environment    eventKind = "SparkListenerEnvironmentUpdate"
	jobStart       eventKind = "SparkListenerJobStart"
	stageSubmitted eventKind = "SparkListenerStageSubmitted"
	taskEnd        eventKind = "SparkListenerTaskEnd"
	queryStart     eventKind = sqlEvents + "SparkListenerSQLExecutionStart"
	queryUpdate    eventKind = sqlEvents + "SparkListenerSQLAdaptiveExecutionUpdate"
)

var errIgnored = errors.New("the event says nothing about shuffles")

// UnmarshalText fails for an event of no interest. Spark writes the name first, so the rest of the line is not parsed.
func (k *eventKind) UnmarshalText(name []byte) error {
	switch *k = eventKind(name); *k {
	case logStart, databricksFile, appStart, appEnd, environment, jobStart, stageSubmitted, taskEnd, queryStart, queryUpdate:
		return nil
	}
	return errIgnored
}

// An rddName is the start of an RDD's name. Only class names matter, and a cached table is named by its whole query plan.
type rddName string

func (n *rddName) UnmarshalText(name []byte) error {
	*n = rddName(name[:min(len(name), 32)])
	return nil
}

// An operator is what made an RDD: a node of a query plan, such as Exchange, or a method of the RDD API, such as groupByKey.
type operator string

// scopeName matches the first name in an RDD's scope, which is JSON inside a string.
var scopeName = regexp.MustCompile(`name": ?"(\w{1,64})`)

func (o *operator) UnmarshalText(scope []byte) error {
	if match := scopeName.FindSubmatch(scope); match != nil {
		*o = operator(match[1])
	}
	return nil
}

// A list is a JSON array of at most maxListed items.
type list[T any] []T

func (l *list[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return eachItem(dec, '[', func() error {
		if len(*l) == maxListed {
			return fmt.Errorf("a list of over %d items", maxListed)
		}
		*l = append(*l, *new(T))
		return json.UnmarshalDecode(dec, &(*l)[len(*l)-1])
	})
}

// eachItem calls decode for each element of an array if open is '[', or for each field of
// an object if it is '{'. It takes null for an empty one.
func eachItem(dec *jsontext.Decoder, open jsontext.Kind, decode func() error) error {
	token, err := dec.ReadToken()
	switch kind := token.Kind(); {
	case err != nil || kind == 'n':
		return err
	case kind != open:
		return &json.SemanticError{JSONPointer: dec.StackPointer(), JSONKind: kind}
	}
	for kind := dec.PeekKind(); kind != ']' && kind != '}'; kind = dec.PeekKind() {
		if err := decode(); err != nil {
			return err
		}
	}
	_, err = dec.ReadToken()
	return err
}
