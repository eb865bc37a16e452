//go:build !amd64 || purego

package move

func scatter(lanes []Lane, data []byte, ids []uint32, width int) int {
	return scatterPortable(lanes, data, ids, width)
}

func gather(dst []byte, pieces [][]byte, entries []Entry, width int) {
	gatherPortable(dst, pieces, entries, width)
}
