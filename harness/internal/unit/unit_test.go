package unit

import "testing"

func TestFormatAsBenchstat(t *testing.T) {
	for _, c := range []struct {
		value      float64
		unit, want string
	}{
		{1.001e-6, "sec/op", "1.001µs"},
		{2, "map-sec/op", "2.000s"},
		{5, "msec/op", "5"}, // not five seconds
		{99_999, "files", "99999"},
		{3 << 20, "B/op", "3.000Mi"},
	} {
		if got := FormatAsBenchstat(c.value, c.unit); got != c.want {
			t.Errorf("%v %s: got %q, want %q", c.value, c.unit, got, c.want)
		}
	}
}
