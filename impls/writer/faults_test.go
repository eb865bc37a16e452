package writer_test

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/shufflebench/shufflebench/impls/internal/jobtest"
	"github.com/shufflebench/shufflebench/impls/writer"
	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

func TestAbortedBytesEnterNoExtent(t *testing.T) {
	r := newRig(t, writer.Consolidated, roomy, newJob(3))
	a, c := jobtest.Numbered(0, 1000), jobtest.Numbered(9000, 400)
	first := r.mustWrite(a)
	_, err := r.write(t.Context(), followedBy{r.split(jobtest.Numbered(2000, 3000)), func() error { return io.ErrClosedPipe }})
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Fatalf("the aborted attempt gave %v", err)
	}
	third, err := r.write(t.Context(), followedBy{r.split(c), func() error {
		r.mustHold(first, a)
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	r.mustHold(first, a)
	r.mustHold(third, c)
}

func TestTruncatedSpillFailsTheAttempt(t *testing.T) {
	each(t, sorters, func(t *testing.T, design part.WriterDesign) {
		r := newRig(t, design, cramped, newJob(4))
		// The last spill then extends the file, and leaves zeros where the others were.
		truncate := func() error { return os.Truncate(r.files("spill")[0], 5000) }
		_, err := r.write(t.Context(), followedBy{r.split(jobtest.Numbered(0, 10_000)), truncate})
		if !errors.Is(err, block.ErrCorrupt) || len(r.files("")) > 0 {
			t.Fatalf("got %v, and files %v", err, r.files(""))
		}
	})
}

func TestTruncatedOutputFailsTheRead(t *testing.T) {
	each(t, designs, func(t *testing.T, design part.WriterDesign) {
		r := newRig(t, design, roomy, newJob(1))
		status := r.mustWrite(jobtest.Numbered(0, 126))
		const frame = 1 << 10 // of the writers with a buffer per reducer
		for _, size := range []int64{frame + 20, frame, 0} {
			if err := os.Truncate(r.files("")[0], size); err != nil {
				t.Fatal(err)
			}
			if _, err := r.read(status); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("cut to %d bytes: %v", size, err)
			}
		}
	})
}

func TestEveryFlippedByteIsCorrupt(t *testing.T) {
	records := jobtest.Numbered(0, 12)
	for _, codec := range []shuffle.Codec{shuffle.NoCompression, shuffle.LZ4} {
		job := newJob(3)
		job.Codec = codec
		r := newRig(t, writer.Sort, roomy, job)
		status := r.mustWrite(records)
		// The index goes first, since one good read of it is kept.
		for _, kind := range []string{"index", "data"} {
			flipEachByte(t, r.files(kind)[0], func(at int) {
				if _, err := r.read(status); !errors.Is(err, block.ErrCorrupt) {
					t.Errorf("%s: byte %d of the %s file: %v", codec, at, kind, err)
				}
			})
		}
		if err := os.Truncate(r.files("index")[0], 0); err != nil {
			t.Fatal(err)
		}
		r.mustHold(status, records)
	}
}

func flipEachByte(t *testing.T, name string, check func(at int)) {
	data, err := os.ReadFile(name)
	file, openErr := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil || openErr != nil || len(data) == 0 {
		t.Fatalf("%s has %d bytes: %v, %v", name, len(data), err, openErr)
	}
	for at, c := range data {
		_, flipErr := file.WriteAt([]byte{c ^ 0x10}, int64(at))
		check(at)
		_, restoreErr := file.WriteAt([]byte{c}, int64(at))
		err = errors.Join(err, flipErr, restoreErr)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
}

func TestFewDescriptors(t *testing.T) {
	const maxOpen = 4
	each(t, designs[1:], func(t *testing.T, design part.WriterDesign) {
		open, most := 0, 0
		machine := jobtest.Machine{Memory: 32 << 10, MaxOpen: maxOpen, Hook: func(op intercept.FileOp, _ string) error {
			open += map[intercept.FileOp]int{intercept.OpOpen: 1, intercept.OpClose: -1}[op]
			most = max(most, open)
			return nil
		}}
		records := jobtest.Numbered(0, 5000)
		if design.Spills {
			machine.Memory, records = 8<<10, jobtest.Numbered(0, 64_000)
		}
		r := newRig(t, design, machine, newJob(5*maxOpen))
		r.mustHold(r.mustWrite(records), records)
		if spills := r.Counters.Spills.Load(); most > maxOpen || design.Spills && spills < 500 {
			t.Errorf("%d files open at once, in %d spills", most, spills)
		}
	})
}

func TestAnyFailedOperationFailsTheAttemptCleanly(t *testing.T) {
	records := jobtest.Numbered(0, 700)
	each(t, designs, func(t *testing.T, design part.WriterDesign) {
		for failAt := 1; ; failAt++ {
			ops := 0
			var failed intercept.FileOp
			machine := jobtest.Machine{Memory: 32 << 10, Hook: func(op intercept.FileOp, _ string) error {
				if ops++; ops == failAt {
					failed = op
					return syscall.ENOSPC
				}
				return nil
			}}
			r := newRig(t, design, machine, newJob(2))
			_, err := r.write(t.Context(), r.split(records))
			if failed == "" {
				return
			}
			if !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("operation %d (%s) failed, and the attempt gave %v", failAt, failed, err)
			}
			// A slot's files outlive its attempts.
			if left := r.files(""); len(left) > 0 && design.Name != "consolidated" && failed != intercept.OpRemove {
				t.Fatalf("operation %d (%s) failed, and left %v", failAt, failed, left)
			}
			r.mustHold(r.mustWrite(records), records)
		}
	})
}

func TestCancelledWhileWriting(t *testing.T) {
	each(t, designs[1:], func(t *testing.T, design part.WriterDesign) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		machine, writes := cramped, 0
		machine.Hook = func(op intercept.FileOp, name string) error {
			if op == intercept.OpWrite && design.Spills == strings.Contains(name, "/spill-") {
				writes++
				cancel()
			}
			return nil
		}
		r := newRig(t, design, machine, newJob(4))
		if _, err := r.write(ctx, r.split(jobtest.Numbered(0, 20_000))); !errors.Is(err, context.Canceled) || writes > 2 {
			t.Fatalf("got %v after %d writes", err, writes)
		}
	})
}
