package part

import (
	"bytes"
	"errors"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
)

var variableLayouts = []shuffle.Layout{{Key: -1, Value: -1}, {Key: 2, Value: -1}, {Key: -1, Value: 0}}

// A batch that passes is just what encoding its records would give.
func FuzzCheckRecords(f *testing.F) {
	for _, data := range []string{"\x01\x01kv", "\x01\x02kv", "\x01", "\x80", "\x81\x00\x00k", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00", "\x00\x00\x00\x00"} {
		f.Add([]byte(data), 1)
	}
	f.Fuzz(func(t *testing.T, data []byte, n int) {
		for _, layout := range variableLayouts {
			b, again := shuffle.Batch{Layout: layout, Data: data[:len(data):len(data)], Len: n}, shuffle.Batch{Layout: layout}
			if err := checkRecords(b); errors.Is(err, block.ErrCorrupt) {
				continue
			}
			for key, value := range b.All() {
				again.Append(key, value)
			}
			if again.Len != n || !bytes.Equal(again.Data, data) {
				t.Errorf("%+v: %d records of %q passed", layout, n, data)
			}
		}
	})
}
