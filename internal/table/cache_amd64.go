//go:build !purego

package table

import "github.com/shufflebench/shufflebench/internal/records"

// sumCached is sumCachedPortable, for which the compiler runs out of registers.
//
//go:noescape
func sumCached(slots []records.Entry, data, evicted []byte) (size int)
