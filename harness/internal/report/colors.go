package report

import (
	"math"

	"github.com/shufflebench/shufflebench/harness/internal/peer"
)

// shade grows with the logarithm of a ratio, and is full at 16 times.
func shade(ratio float64) float64 { return math.Log2(ratio) / 4 }

// colorsOf gives the built-in names the same colour in every report. All have a
// contrast of 3 to 1 on both backgrounds.
func colorsOf(sources []Source) map[string]string {
	known := map[string]string{
		"buffered": "#a9744f", "hash": "#d1495b", "consolidated": "#1a9a85", "nio": "#8c8c1e", "netty": "#9b6bdf",
		"extsort": "#d15fb4", "sort": "#d57500", "hadoop": "#4c9f38", "push": "#6f8799", "tuned": accent,
		peer.Spark: "#e2531c", peer.DuckDB: "#ad8a00", peer.Memcpy: grey, peer.PageCache: grey, peer.Loopback: grey,
	}
	spare := []string{"#1597b8", "#e0457f", "#7376ee", "#74953c", "#b9695f", "#ad52c9"}
	colors, others := map[string]string{}, 0
	for _, s := range sources {
		if s.run == nil {
			continue
		}
		for _, r := range s.run.Results {
			if name := r.Case.Impl; colors[name] == "" {
				if colors[name] = known[name]; colors[name] == "" {
					colors[name], others = spare[others%len(spare)], others+1
				}
			}
		}
	}
	return colors
}

const accent, grey = "#2f7de1", "#858d96"
