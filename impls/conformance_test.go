package impls

import (
	"testing"

	"github.com/shufflebench/shufflebench/shuffle/shuffletest"
)

func TestConformance(t *testing.T) {
	for _, impl := range Builtin().Implementations {
		t.Run(impl.Name, func(t *testing.T) { shuffletest.Run(t, impl) })
	}
}
