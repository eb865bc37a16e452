package batchfile

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/shufflebench/shufflebench/internal/testseed"
	"github.com/shufflebench/shufflebench/shuffle"
)

// sortedFile has records whose keys count from 0.
func sortedFile(t *testing.T, layout shuffle.Layout, records, largest int) (*File, shuffle.Batch) {
	t.Helper()
	random, all, value := testseed.Rand(t), shuffle.Batch{Layout: layout}, make([]byte, largest)
	for i := range records {
		size := layout.Value
		if size < 0 {
			if size = random.IntN(30); random.IntN(2000) == 0 {
				size = largest
			}
		}
		all.Append(binary.BigEndian.AppendUint32(nil, uint32(i)), value[:size])
	}
	info, err := Write(filepath.Join(t.TempDir(), "f"), layout, func(emit func(shuffle.Batch) error) error { return emit(all) })
	if err != nil {
		t.Fatal(err)
	}
	f, err := Open(info)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f, all
}

func TestSplitsCoverTheFileEvenly(t *testing.T) {
	fixed, variable := shuffle.Layout{Key: 4, Value: 9}, shuffle.Layout{Key: shuffle.Variable, Value: shuffle.Variable}
	for _, c := range []struct {
		layout           shuffle.Layout
		records, largest int
	}{{fixed, 30_000, 9}, {fixed, 0, 9}, {shuffle.Layout{Key: 4, Value: 200_000}, 5, 200_000}, {variable, 30_000, 30}, {variable, 9000, 300_000}, {variable, 0, 30}} {
		f, all := sortedFile(t, c.layout, c.records, c.largest)
		for _, maps := range []int{1, 7, 10_000} {
			input, err := f.Input(maps)
			if err != nil {
				t.Fatal(err)
			}
			var data []byte
			for _, split := range input.Splits {
				before := len(data)
				err := split.Read(t.Context(), func(b shuffle.Batch) error {
					n := 0
					for range b.All() {
						n++
					}
					if data = append(data, b.Data...); n != b.Len || len(b.Data) > readSize+markSpacing+c.largest {
						t.Fatalf("%v: a batch of %d bytes has %d records, and says %d", c, len(b.Data), n, b.Len)
					}
					return nil
				})
				if size := len(data) - before; err != nil || size > len(all.Data)/maps+c.largest+10 {
					t.Fatalf("%v in %d maps: a split of %d bytes, %v", c, maps, size, err)
				}
			}
			if !bytes.Equal(data, all.Data) {
				t.Errorf("%v in %d maps: the splits are not the file", c, maps)
			}
		}
	}
}

func TestSampleGivesTheQuantilesOfSortedInput(t *testing.T) {
	for _, layout := range []shuffle.Layout{{Key: 4, Value: 1}, {Key: 4, Value: 5000}, {Key: shuffle.Variable, Value: shuffle.Variable}} {
		const records = 1000
		f, _ := sortedFile(t, layout, 2*records, 5000)
		input, err := f.Input(2)
		if err != nil {
			t.Fatal(err)
		}
		second := input.Splits[1].(*split)
		for _, n := range []int{1, 10, 300, 5000} {
			keys, count, err := second.Sample(t.Context(), n)
			if err != nil || count != f.Records-second.from.record || len(keys) != min(n, int(count)) {
				t.Fatalf("%v: %d keys for %d, of %d records, %v", layout, len(keys), n, count, err)
			}
			for i, key := range keys {
				want := second.from.record + count*int64(2*i+1)/int64(2*len(keys))
				if off := int64(binary.BigEndian.Uint32(key)) - want; max(off, -off) > count/100 {
					t.Fatalf("%v: key %d of %d is %d from its quantile", layout, i, n, off)
				}
			}
		}
	}
}

func TestTruncatedFileIsRefused(t *testing.T) {
	f, _ := sortedFile(t, shuffle.Layout{Key: 4}, 10, 0)
	if err := os.Truncate(f.Path, 8); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(f.Info); err == nil {
		t.Error("it opened")
	}
}
