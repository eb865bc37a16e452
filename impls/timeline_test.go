package impls

import (
	"testing"

	"github.com/shufflebench/shufflebench/impls/internal/jobtest"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

type spanTotal struct{ spans, bytes, records int64 }

// totalSpans fails unless each task has its slot to itself, and each step lies within its task.
func totalSpans(t *testing.T, logs []*timeline.Log) map[timeline.Kind]spanTotal {
	t.Helper()
	totals := map[timeline.Kind]spanTotal{}
	for _, log := range logs {
		open := map[int][]timeline.Span{}
		for _, s := range log.Spans {
			stack := open[s.Slot]
			for len(stack) > 0 && stack[len(stack)-1].End <= s.Start && stack[len(stack)-1].End < s.End {
				stack = stack[:len(stack)-1]
			}
			isTask := s.Kind == timeline.Map || s.Kind == timeline.Reduce
			if n := len(stack); n > 0 && (isTask || s.End > stack[n-1].End || s.Task != stack[n-1].Task) {
				t.Fatalf("%+v does not nest in %+v", s, stack[n-1])
			} else if n == 0 && !isTask && s.Slot != timeline.Background {
				t.Fatalf("%+v is in no task", s)
			}
			open[s.Slot] = append(stack, s)
			sum := totals[s.Kind]
			totals[s.Kind] = spanTotal{sum.spans + 1, sum.bytes + s.Bytes, sum.records + s.Records}
		}
	}
	return totals
}

func TestTimelineAgreesWithTheCounters(t *testing.T) {
	const records, maps = 120_000, 4
	input := jobtest.Input(jobtest.Pairs, jobtest.Numbered(0, records), maps)
	for _, impl := range Builtin().Implementations {
		t.Run(impl.Name, func(t *testing.T) {
			cfg := smallJob(t)
			cfg.Op, cfg.Timeline, cfg.Overlap = shuffle.Sort, true, impl.Overlaps
			if impl.Spills {
				cfg.Memory = 2 * shuffle.MinSlotMemory
			}
			_, m, err := jobtest.Run(t.Context(), impl, cfg, input)
			if err != nil {
				t.Fatal(err)
			}
			totals := totalSpans(t, m.Timelines)
			if got, want := totals[timeline.Map], (spanTotal{maps, m.ShuffleBytes.Load(), records}); got != want {
				t.Errorf("map spans total %+v, not %+v", got, want)
			}
			reduce, fetch := totals[timeline.Reduce], totals[timeline.Fetch]
			if reduce.records != records || reduce.bytes < m.ShuffleBytes.Load() || fetch.records < records || fetch.bytes < reduce.bytes {
				t.Errorf("reduce spans total %+v and fetches %+v, for %d records in %d bytes", reduce, fetch, records, m.ShuffleBytes.Load())
			}
			spill, merge := totals[timeline.Spill], totals[timeline.Merge]
			if spill.bytes+merge.bytes != m.SpillBytes.Load() || spill.spans < m.Spills.Load() || impl.Spills && m.Spills.Load() == 0 {
				t.Errorf("spill spans total %+v and merges %+v, for %d spills of %d bytes", spill, merge, m.Spills, m.SpillBytes)
			}
			if (impl.Name == "sort" || impl.Name == "hadoop") && merge.spans <= maps {
				t.Errorf("%d merges, though both sides spill", merge.spans)
			}
		})
	}
}
