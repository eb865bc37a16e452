package worker

import (
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/rss"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

func TestCheckUsage(t *testing.T) {
	const mib = 1 << 20
	blocks := func(size shuffle.Counter) engine.Metrics {
		return engine.Metrics{Counters: shuffle.Counters{ShuffleBytes: size}}
	}
	for name, test := range map[string]struct {
		metrics engine.Metrics
		usage   unit.Usage
		rtt     time.Duration
		want    string
	}{
		"blocks in the budget":  {metrics: blocks(16 * mib)},
		"blocks in files":       {metrics: blocks(300 * mib), usage: unit.Usage{FileBytes: 290 * mib}},
		"blocks in neither":     {metrics: blocks(300 * mib), usage: unit.Usage{FileBytes: 200 * mib}, want: "of blocks, with a budget"},
		"blocks made again":     {metrics: engine.Metrics{Counters: shuffle.Counters{ShuffleBytes: 30 * mib}, Retries: 8}},
		"growth":                {usage: unit.Usage{RSSGrowth: 298 * mib}, want: "the process grew"},
		"growth of bookkeeping": {metrics: engine.Metrics{Counters: shuffle.Counters{Segments: 1e6}}, usage: unit.Usage{RSSGrowth: 298 * mib}},
		"growth of a record":    {metrics: engine.Metrics{LargestBatch: 64 * mib}, usage: unit.Usage{RSSGrowth: 298 * mib}},
		"growth on a link":      {metrics: blocks(300 * mib), usage: unit.Usage{FileBytes: 300 * mib, RSSGrowth: 298 * mib}, rtt: time.Second},
		"no connection":         {metrics: engine.Metrics{CrossingBytes: 1}, want: "no connection"},
	} {
		t.Run(name, func(t *testing.T) {
			if test.usage.RSSGrowth > 0 && rss.Instrumented() {
				t.Skip("growth is not judged in this build")
			}
			err := checkUsage(shuffle.Settings{Memory: 16 * mib, Cores: 2, Executors: 2, RTT: test.rtt}, test.metrics, test.usage)
			if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}
