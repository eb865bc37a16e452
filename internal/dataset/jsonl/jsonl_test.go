package jsonl

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"slices"
	"testing"
)

// Packed columns sort as their texts do, and print without loss.
func FuzzColumns(f *testing.F) {
	f.Add("a", "b", "a\x00", "")
	f.Add("a\x01", "\"\\\n\t", "a", "\xff")
	f.Add("a", "z", "a b", "a")
	f.Fuzz(func(t *testing.T, a, b, c, d string) {
		pack := func(x, y string) []byte { return AppendColumn(AppendColumn(nil, 0, x), 1, y) }
		if got, want := bytes.Compare(pack(a, b), pack(c, d)), slices.Compare([]string{a, b}, []string{c, d}); got != want {
			t.Errorf("they compare as %d, want %d", got, want)
		}
		var printed []any
		if err := json.Unmarshal(Field{Kind: Columns}.Append(nil, pack(c, d)), &printed); err != nil {
			t.Fatal(err)
		}
		for i, want := range []string{c, d} {
			if object, ok := printed[i].(map[string]any); ok {
				printed[i], want = object["hex"], hex.EncodeToString([]byte(want))
			}
			if printed[i] != want {
				t.Errorf("got %q, want %q", printed[i], want)
			}
		}
	})
}
