package engine_test

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

func TestSlotsAndBudgetsAreDealtOut(t *testing.T) {
	for _, test := range []struct {
		executors, slots int
		want             []string
	}{
		{1, 3, []string{"3 slots, 60 MiB, alone"}},
		{2, 5, []string{"3 slots, 36 MiB", "2 slots, 24 MiB"}},
		{3, 2, []string{"1 slots, 20 MiB", "1 slots, 20 MiB", "1 slots, 20 MiB"}},
	} {
		got := make([]string, test.executors)
		var running shuffle.Gauge
		var busy sync.Map
		_, err := stub{
			start: func(env *shuffle.Env, _ *shuffle.Job) error {
				if got[env.ID] = fmt.Sprintf("%d slots, %d MiB", env.Slots, env.Memory.Limit()>>20); env.Network == nil {
					got[env.ID] += ", alone"
				}
				return nil
			},
			onMap: func(_ context.Context, env *shuffle.Env, task shuffle.MapTask, _ shuffle.Split) (shuffle.Index, error) {
				place := [2]int{env.ID, task.Slot}
				if _, taken := busy.Swap(place, true); taken || task.Slot >= env.Slots {
					t.Errorf("map %d has the slot %v", task.Map, place)
				}
				defer busy.Delete(place)
				if task.Map < max(test.slots, test.executors) && place != [2]int{task.Map % test.executors, task.Map / test.executors} {
					t.Errorf("map %d of the first wave has the slot %v", task.Map, place)
				}
				running.Add(1)
				defer running.Add(-1)
				time.Sleep(100 * time.Microsecond)
				return nil, nil
			},
		}.run(t.Context(), config(1, test.executors, test.slots), input(30))
		must(t, err)
		if !slices.Equal(got, test.want) || running.Peak.Load() > int64(test.slots) {
			t.Errorf("got %q with %d tasks at once, want %q with %d", got, running.Peak.Load(), test.want, test.slots)
		}
	}
}

func TestReducersStartLargestFirstUnlessOrdered(t *testing.T) {
	for ordered, want := range map[bool][]int{false: {2, 0, 3, 1}, true: {0, 1, 2, 3}} {
		var got []int
		cfg := config(4, 2, 1)
		cfg.Ordered = ordered
		result, err := stub{
			onMap: func(context.Context, *shuffle.Env, shuffle.MapTask, shuffle.Split) (shuffle.Index, error) {
				return index(20, 0, 30, 10), nil
			},
			reduce: func(_ context.Context, task shuffle.ReduceTask, _ *memory.Grant, out shuffle.Sink) ([]int64, error) {
				got = append(got, task.First)
				return []int64{task.Cost}, out.Write(task.First, onePair())
			},
		}.run(t.Context(), cfg, input(2))
		must(t, err)
		if !slices.Equal(got, want) || !reflect.DeepEqual(result.Summaries, [][]byte{{0}, {1}, {2}, {3}}) {
			t.Errorf("ordered %v: started %v, with summaries %v", ordered, got, result.Summaries)
		}
		m := result.Metrics
		if m.Segments != 6 || m.ShuffleBytes != 120 || m.Rows != 4 || m.Skew != 2 || !slices.Equal(m.Received, []int64{40, 0, 60, 20}) ||
			m.CrossingBytes != 60 || m.PeakBytes == 0 || m.Wall < m.Map+m.Reduce {
			t.Errorf("metrics: %+v", m)
		}
	}
}

// The bubble's clock moves only when something sleeps.
func TestStartAndCloseAreTimedForEveryOperator(t *testing.T) {
	for op := range shuffle.Cogroup + 1 {
		synctest.Test(t, func(t *testing.T) {
			cfg, inputs := config(1, 1, 1), []shuffle.Input{input(1)}
			if cfg.Op, cfg.Combiner.Sum = op, true; op == shuffle.Join {
				inputs = append(inputs, input(1))
			}
			result, err := stub{
				start: func(*shuffle.Env, *shuffle.Job) error { time.Sleep(time.Hour); return nil },
				close: func(*shuffle.Env) error { time.Sleep(time.Minute); return nil },
			}.run(t.Context(), cfg, inputs...)
			must(t, err)
			if m := result.Metrics; m.Map != time.Hour || m.Wall != time.Hour+time.Minute {
				t.Errorf("%v: the map stage took %v, and the job %v", op, m.Map, m.Wall)
			}
		})
	}
}

// Each task waits for the one before it, and meanwhile the later one holds the
// whole budget, as an oversized record can make it.
func TestOrderedTasksMayWaitForTheirTurn(t *testing.T) {
	cfg := config(2, 1, 2)
	cfg.Ordered = true
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	hoarding, firstEnded := make(chan struct{}), make(chan struct{})
	_, err := stub{reduce: func(_ context.Context, task shuffle.ReduceTask, mem *memory.Grant, _ shuffle.Sink) ([]int64, error) {
		if task.Index == 1 {
			mem.Force(int(cfg.Memory))
			close(hoarding)
			<-firstEnded
			return nil, nil
		}
		defer close(firstEnded)
		<-hoarding
		_, err := mem.Alloc(1 << 10)
		return nil, err
	}}.run(ctx, cfg, input(0))
	must(t, err)
}

func TestOrderedTasksDoNotOvertakeOneThatWaitsForASlot(t *testing.T) {
	cfg := config(3, 2, 2)
	cfg.Ordered = true
	started := make(chan int, 3)
	_, err := stub{
		plan: []shuffle.ReduceTask{{Executor: 0}, {Executor: 0}, {Executor: shuffle.AnyExecutor}},
		reduce: func(_ context.Context, task shuffle.ReduceTask, _ *memory.Grant, _ shuffle.Sink) ([]int64, error) {
			if task.Index == 0 {
				time.Sleep(5 * time.Millisecond)
			}
			started <- task.Index
			return nil, nil
		},
	}.run(t.Context(), cfg, input(0))
	must(t, err)
	if first := <-started; first != 0 {
		t.Errorf("task %d ran first", first)
	}
}

func TestStatusesComeEarlyOnlyWithOverlap(t *testing.T) {
	for overlap, want := range map[bool][]int{false: {0, 0, 0}, true: {0, 1, 2}} {
		var got []int
		cfg := config(1, 2, 1)
		cfg.Overlap = overlap
		_, err := stub{onMap: func(_ context.Context, env *shuffle.Env, _ shuffle.MapTask, _ shuffle.Split) (shuffle.Index, error) {
			got = append(got, len(env.Tracker.Statuses()))
			return nil, nil
		}}.run(t.Context(), cfg, input(3))
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("overlap %v: maps saw %v statuses: %v", overlap, got, err)
		}
	}
}

func TestAWideJobDoesNotCostMapsTimesReducers(t *testing.T) {
	const side = 10_000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := stub{onMap: func(_ context.Context, _ *shuffle.Env, task shuffle.MapTask, _ shuffle.Split) (shuffle.Index, error) {
		var b shuffle.IndexBuilder
		b.Add(task.Map, 100)
		return b.Index(), nil
	}}.run(t.Context(), config(side, 2, 2), input(side))
	must(t, err)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > side*side/2 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

// BenchmarkOverhead is the engine's own cost in a job of the default shape.
func BenchmarkOverhead(b *testing.B) {
	cfg, in := config(64, 1, shuffle.DefaultCores()), input(16)
	for b.Loop() {
		_, err := stub{}.run(b.Context(), cfg, in)
		must(b, err)
	}
}
