package floor

import (
	"bytes"
	"context"
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var floors = map[string]func(context.Context, Work) (time.Duration, error){"copy": Copy, "pagecache": PageCache, "loopback": Loopback}

func TestFloorsLeaveNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, floor := range floors {
		dir := t.TempDir()
		for _, size := range []int64{0, 1, 9*chunkSize + 5} {
			if took, err := floor(t.Context(), Work{size, 2, dir}); err != nil || took <= 0 {
				t.Errorf("%s of %d bytes: %v, %v", name, size, took, err)
			}
		}
		if _, err := floor(cancelled, Work{chunkSize, 2, dir}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, cancelled: %v", name, err)
		}
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("%s left %v, %v", name, left, err)
		}
	}
}

func TestTasksMoveEveryByte(t *testing.T) {
	var moved atomic.Int64
	_, err := Work{Bytes: 1001, Cores: 3}.timeTasks(t.Context(), func(size int64) (task, error) {
		run := func(ctx context.Context) error {
			return inSteps(ctx, size, 64, func(n int) error { moved.Add(int64(n)); return nil })
		}
		return task{run, func() error { return nil }}, nil
	})
	if err != nil || moved.Load() != 1001 {
		t.Errorf("moved %d bytes, %v", moved.Load(), err)
	}
}

func TestReceiveNoticesOtherBytes(t *testing.T) {
	if err := receive(t.Context(), bytes.NewReader(make([]byte, 100)), 100, randomChunk(), randomChunk()); !errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkFloors(b *testing.B) {
	for name, floor := range floors {
		b.Run(name, func(b *testing.B) {
			var total time.Duration
			for b.Loop() {
				took, err := floor(b.Context(), Work{1 << 30, runtime.GOMAXPROCS(0), b.TempDir()})
				if err != nil {
					b.Fatal(err)
				}
				total += took
			}
			b.ReportMetric(float64(total)/float64(b.N), "ns/op")
		})
	}
}
