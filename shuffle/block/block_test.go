package block_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/shufflebench/shufflebench/internal/testgen"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

var codecs = []shuffle.Codec{shuffle.NoCompression, shuffle.LZ4, shuffle.Zstd}

type bench struct {
	mem     *memory.Grant
	scratch *vfs.Scratch
}

func newBench(t testing.TB) bench {
	pool, scratch := memory.NewPool(1<<20, memory.Pooled, 1), vfs.NewScratch(vfs.OS{}, t.TempDir(), 4)
	t.Cleanup(func() {
		if err := errors.Join(scratch.Close(), pool.Close()); err != nil {
			t.Error(err)
		}
	})
	return bench{pool.Task(context.Background()), scratch}
}

func (b bench) write(codec shuffle.Codec, bufferSize int, blocks ...shuffle.Batch) (extents []block.Extent, _ error) {
	file, err := b.scratch.Create("data")
	if err != nil {
		return nil, err
	}
	w := block.NewWriter(file, codec, b.mem, bufferSize)
	defer w.Close()
	for _, batch := range blocks {
		if err := w.Write(batch); err != nil {
			return nil, err
		}
		extents = append(extents, w.EndBlock())
	}
	return extents, w.Flush()
}

func (b bench) read(layout shuffle.Layout, bufferSize int, extents ...block.Extent) (records []testgen.Record, _ error) {
	r, d := block.NewReader(b.mem, bufferSize), block.NewDecoder(b.mem)
	defer r.Close()
	defer d.Close()
	for r.Reset(extents); ; {
		frame, err := r.Next()
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		batch, err := d.Decode(frame, layout)
		if err != nil {
			return nil, err
		}
		records = append(records, testgen.Decode(batch)...)
	}
}

func TestBlocksRoundTrip(t *testing.T) {
	b := newBench(t)
	testgen.Check(t, func(t *rapid.T) {
		layout, sizes := testgen.Layout(t), rapid.IntRange(block.HeaderSize, 2000)
		want := [][]testgen.Record{testgen.Records(t, layout, 100), nil, testgen.Records(t, layout, 100)}
		extents, err := b.write(rapid.SampledFrom(codecs).Draw(t, "codec"), sizes.Draw(t, "write buffer"),
			testgen.Batch(layout, want[0]), testgen.Batch(layout, want[1]), testgen.Batch(layout, want[2]))
		if err != nil {
			t.Fatal(err)
		}
		for i, extent := range extents {
			if got, err := b.read(layout, sizes.Draw(t, "read buffer"), extent); err != nil || !slices.Equal(got, want[i]) {
				t.Fatalf("block %d: %d records of %d, error %v", i, len(got), len(want[i]), err)
			}
		}
		if b.mem.Held() != 0 {
			t.Fatalf("%d bytes still held", b.mem.Held())
		}
	})
}

func TestEveryFlippedByteAndCutIsCaught(t *testing.T) {
	b, layout := newBench(t), shuffle.Layout{Key: 1, Value: shuffle.Variable}
	records := slices.Repeat([]testgen.Record{{Key: "k", Value: strings.Repeat("v", 40)}}, 6)
	for _, codec := range codecs {
		extents, err := b.write(codec, 150, testgen.Batch(layout, records))
		if err != nil {
			t.Fatal(err)
		}
		whole := extents[0]
		good := make([]byte, whole.Size)
		if err := whole.File.ReadAt(good, 0); err != nil {
			t.Fatal(err)
		}
		if compressed := block.Frame(good).Compressed(); compressed != (codec != shuffle.NoCompression) {
			t.Errorf("%s: compressed is %v", codec, compressed)
		}
		for at := range good {
			bad := slices.Clone(good)
			bad[at] ^= 0x41
			if err := whole.File.WriteAt(bad, 0); err != nil {
				t.Fatal(err)
			}
			if _, err := b.read(layout, 64, whole); !errors.Is(err, block.ErrCorrupt) {
				t.Errorf("%s, byte %d flipped: %v", codec, at, err)
			}
			short, err := b.scratch.Create("data")
			if err = errors.Join(err, short.WriteAt(good[:at], 0)); err != nil {
				t.Fatal(err)
			}
			if _, err := b.read(layout, 64, block.Extent{File: short, Size: whole.Size}); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%s, cut to %d bytes: %v", codec, at, err)
			}
		}
	}
}

func TestStoreNamesAMissingBlock(t *testing.T) {
	var store block.Store
	_, err := store.Extents(nil, block.ID{Map: 3, Number: 7})
	if !errors.Is(err, block.ErrMissing) || !strings.Contains(err.Error(), "block 7 of map 3") {
		t.Errorf("got %v", err)
	}
}

// Frames in memory skip the checksum, so this reaches the decoder with any bytes.
func FuzzDecode(f *testing.F) {
	b, layout := newBench(f), shuffle.Layout{Key: 2, Value: 2}
	for _, codec := range codecs {
		f.Add([]byte(block.NewEncoder(codec).Seal(make([]byte, block.HeaderSize+400), 100)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := b.read(layout, 64, block.InMemory(data)); err != nil && !errors.Is(err, block.ErrCorrupt) {
			t.Errorf("an error of another kind: %v", err)
		}
	})
}
