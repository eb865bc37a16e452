package suite

import (
	"slices"
	"strings"
)

// nearest is the choice that takes the fewest edits to reach from name.
func nearest(name string, choices []string) string {
	name = strings.ToLower(name[:min(len(name), 100)])
	return slices.MinFunc(choices, func(a, b string) int { return distance(name, a) - distance(name, b) })
}

func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal += 2 // as a deletion and an insertion, which favours shared letters
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
