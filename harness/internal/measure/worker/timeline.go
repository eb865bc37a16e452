package worker

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

// A traceEvent is in the Trace Event format, which Perfetto opens. Times are microseconds.
type traceEvent struct {
	Name     string         `json:"name"`
	Category timeline.Kind  `json:"cat,omitempty"`
	Phase    string         `json:"ph"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	Start    int64          `json:"ts"`
	Duration int64          `json:"dur"`
	Args     map[string]any `json:"args"`
}

const phaseComplete, phaseMetadata = "X", "M"

// saveTimeline writes the executors' logs, an event to a line. It gives no two
// processes or threads the same number, and none 0, as on Linux.
func saveTimeline(path string, logs []*timeline.Log) error {
	var lines [][]byte
	emit := func(e traceEvent) {
		line, _ := json.Marshal(e) // it holds only strings, integers and booleans
		lines = append(lines, line)
	}
	origin := slices.MinFunc(logs, func(a, b *timeline.Log) int { return a.Origin.Compare(b.Origin) }).Origin
	lastThread := len(logs)
	for executor, log := range logs {
		process, name := executor+1, fmt.Sprint("executor ", executor)
		if log.Omitted > 0 {
			name += fmt.Sprintf(" (%d spans omitted)", log.Omitted)
		}
		emit(traceEvent{Name: "process_name", Phase: phaseMetadata, Process: process, Thread: process, Args: map[string]any{"name": name}})
		threads := map[int]int{}
		for _, span := range log.Spans {
			if threads[span.Slot] == 0 {
				lastThread++
				threads[span.Slot] = lastThread
				emit(traceEvent{Name: "thread_name", Phase: phaseMetadata, Process: process, Thread: lastThread, Args: map[string]any{"name": slotName(span.Slot)}})
			}
			e := spanEvent(span, log.Origin.Sub(origin))
			e.Process, e.Thread = process, threads[span.Slot]
			emit(e)
		}
	}
	return os.WriteFile(path, fmt.Appendf(nil, "{\"traceEvents\":[\n%s\n]}\n", bytes.Join(lines, []byte(",\n"))), 0o666)
}

func slotName(slot int) string {
	if slot == timeline.Background {
		return "background"
	}
	return fmt.Sprint("slot ", slot)
}

// spanEvent rounds the two ends and not the length, so that spans still nest.
func spanEvent(span timeline.Span, offset time.Duration) traceEvent {
	start, end := (offset + span.Start).Microseconds(), (offset + span.End).Microseconds()
	e := traceEvent{Name: string(span.Kind), Category: span.Kind, Phase: phaseComplete, Start: start, Duration: end - start, Args: map[string]any{}}
	if span.Kind == timeline.Map || span.Kind == timeline.Reduce {
		e.Name = fmt.Sprint(span.Kind, " ", span.Number)
	}
	if span.Slot != timeline.Background {
		e.Args["task"], e.Args["attempt"] = span.Number, span.Attempt
	}
	for name, count := range map[string]int64{"bytes": span.Bytes, "records": span.Records, "omitted": int64(span.Omitted)} {
		if count > 0 {
			e.Args[name] = count
		}
	}
	if span.Failed {
		e.Args["failed"] = true
	}
	return e
}
