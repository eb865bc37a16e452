package source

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
		if err := json.Unmarshal(Field{Kind: Columns}.AppendJSON(nil, pack(c, d)), &printed); err != nil {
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

func TestAppendJSON(t *testing.T) {
	for _, c := range []struct {
		field       Field
		bytes, want string
	}{
		{Field{}, "a\t\"<é\x01", `"a\t\"<é\u0001"`},
		{Field{}, "a\xe9", `{"hex":"61e9"}`},
		{Field{Kind: Hex}, "a", `"61"`},
		{Field{Kind: Number, Decimals: 3}, "\xce\xff\xff\xff\xff\xff\xff\xff", "-0.05"},
		{Field{Kind: Number}, "short", `"73686f7274"`},
		{Field{Kind: Columns, Names: []string{"caf\xe9", "b"}}, "x\x00y", "{\"caf\ufffd\":\"x\",\"b\":\"y\"}"},
	} {
		if got := string(c.field.AppendJSON([]byte("="), []byte(c.bytes))); got != "="+c.want {
			t.Errorf("%+v of %q: %s, want %s", c.field, c.bytes, got, c.want)
		}
	}
}
