package worker

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

func TestTimelineFile(t *testing.T) {
	origin, task, path := time.Now(), timeline.Task{Number: 7, Attempt: 1}, filepath.Join(t.TempDir(), "timeline.json")
	if err := saveTimeline(path, []*timeline.Log{
		{Origin: origin.Add(time.Millisecond), Spans: []timeline.Span{
			{Kind: timeline.Map, Task: task, Start: 900, End: 5100, Records: 3, Failed: true},
			{Kind: timeline.Spill, Task: task, Start: 1000, End: 5000, Bytes: 48},
		}},
		{Origin: origin, Omitted: 2, Spans: []timeline.Span{{Kind: timeline.Fetch, Task: timeline.Task{Slot: timeline.Background}, End: 2000}}},
	}); err != nil {
		t.Fatal(err)
	}
	const want = `{"traceEvents":[
{"name":"process_name","ph":"M","pid":1,"tid":1,"ts":0,"dur":0,"args":{"name":"executor 0"}},
{"name":"thread_name","ph":"M","pid":1,"tid":3,"ts":0,"dur":0,"args":{"name":"slot 0"}},
{"name":"map 7","cat":"map","ph":"X","pid":1,"tid":3,"ts":1000,"dur":5,"args":{"attempt":1,"failed":true,"records":3,"task":7}},
{"name":"spill","cat":"spill","ph":"X","pid":1,"tid":3,"ts":1001,"dur":4,"args":{"attempt":1,"bytes":48,"task":7}},
{"name":"process_name","ph":"M","pid":2,"tid":2,"ts":0,"dur":0,"args":{"name":"executor 1 (2 spans omitted)"}},
{"name":"thread_name","ph":"M","pid":2,"tid":4,"ts":0,"dur":0,"args":{"name":"background"}},
{"name":"fetch","cat":"fetch","ph":"X","pid":2,"tid":4,"ts":0,"dur":2,"args":{}}
]}`
	if got, err := os.ReadFile(path); err != nil || !json.Valid(got) || strings.TrimSpace(string(got)) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
