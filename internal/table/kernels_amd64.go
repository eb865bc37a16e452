//go:build !purego

package table

import (
	"github.com/shufflebench/shufflebench/internal/keys"
	"github.com/shufflebench/shufflebench/internal/records"
)

// These do the same as the portable versions, with conditional moves in place of branches.

//go:noescape
func sumCached(slots []records.Entry, data, evicted []byte) (size int)

//go:noescape
func sumAtProbe(slots []records.Entry, data, missed []byte, seed, probe uint64) (taken, size, added int)

//go:noescape
func placeAtProbe(slots []records.Entry, data, missed []byte, seed, probe uint64, hits []hit) (taken, size, found int)

const mixMultiplier = keys.MixMultiplier //nolint:unused // the assembly reads it
