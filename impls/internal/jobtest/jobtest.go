// Package jobtest holds what the tests of impls and its parts share: records
// that are easy to compare, a host to run one part on, and a way to run a job.
package jobtest

import (
	"cmp"
	"encoding/binary"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/internal/testgen"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A Record is a key and a value.
type Record = testgen.Record

// Pairs is the layout of [Numbered] records.
var Pairs = shuffle.Layout{Key: 8, Value: 8}

// Word encodes a number as a combiner reads it.
func Word(n uint64) string { return string(binary.LittleEndian.AppendUint64(nil, n)) }

// Numbered returns n records whose keys and values count up from first.
func Numbered(first, n int) []Record {
	records := make([]Record, n)
	for i := range records {
		word := Word(uint64(first + i))
		records[i] = Record{Key: word, Value: word}
	}
	return records
}

// Split encodes records as one batch.
func Split(layout shuffle.Layout, records []Record) shuffle.Batches {
	return shuffle.Batches{testgen.Batch(layout, records)}
}

// Input divides records evenly among the given number of maps.
func Input(layout shuffle.Layout, records []Record, maps int) shuffle.Input {
	in := shuffle.Input{Layout: layout}
	for m := range maps {
		in.Splits = append(in.Splits, Split(layout, records[m*len(records)/maps:(m+1)*len(records)/maps]))
	}
	return in
}

// Append decodes a batch.
func Append(dst []Record, b shuffle.Batch) []Record { return append(dst, testgen.Decode(b)...) }

// Same reports whether two lists hold the same records, in any order.
func Same(a, b []Record) bool { return slices.Equal(testgen.Sorted(a), testgen.Sorted(b)) }

// InKeyOrder reports whether the keys ascend.
func InKeyOrder(records []Record) bool {
	return slices.IsSortedFunc(records, func(a, b Record) int { return cmp.Compare(a.Key, b.Key) })
}

// A Machine describes a host with one slot.
type Machine struct {
	Memory int64
	// Hook, if set, sees each file operation first.
	Hook func(op intercept.FileOp, name string) error
	// MaxOpen bounds the open files; 0 is 64.
	MaxOpen int
}

// Host returns executor 0 of a job, and the folder that its scratch folder will
// be in. The test's end closes it.
func (m Machine) Host(t testing.TB, job *shuffle.Job) (host part.Host, dir string) {
	var files vfs.FS = vfs.OS{}
	if m.Hook != nil {
		files = intercept.Files{FS: files, Hook: m.Hook}
	}
	dir = t.TempDir()
	env := &shuffle.Env{
		Slots: 1, Memory: memory.NewPool(m.Memory, memory.Pooled, 1), Scratch: vfs.NewScratch(files, dir, cmp.Or(m.MaxOpen, 64)),
		Tracker: new(shuffle.Tracker), Counters: new(shuffle.Counters),
	}
	t.Cleanup(func() {
		// An injected fault may fail these, and t.TempDir removes what is left.
		_, _ = env.Scratch.Close(), env.Memory.Close()
	})
	return part.Host{Env: env, Job: job, Store: new(block.Store)}, dir
}

// Files lists the files under a folder whose names start with a prefix.
func Files(t testing.TB, dir, prefix string) (names []string) {
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, path)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return names
}
