//go:build !purego

package move

//go:noescape
func scatter(lanes []Lane, data []byte, ids []uint32, width int) int

//go:noescape
func gather(dst []byte, pieces [][]byte, entries []Entry, width int)
