package source

import (
	"slices"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/shuffle"
)

func TestASettingThatEitherCaseIgnoresIsNoChange(t *testing.T) {
	kept := harness.Case{Settings: shuffle.Settings{Maps: 2, BufferSize: 100, RTT: time.Millisecond}}
	cleared := harness.Case{
		Settings: shuffle.Settings{Maps: 3},
		Ignored:  []string{"buffer-size", "rtt"},
		Points:   [][]harness.Label{{{Key: "rtt", Value: "1ms"}}},
	}
	got := slices.Concat(changedSettings(kept, cleared), changedSettings(cleared, kept))
	if want := []string{"maps changed from 2 to 3", "maps changed from 3 to 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
