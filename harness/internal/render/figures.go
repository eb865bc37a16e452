package render

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// Duration writes seconds to three digits: "81.2 ms".
func Duration(seconds float64) string {
	if seconds == 0 {
		return "0"
	}
	if math.Abs(seconds) >= 600 {
		return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
	}
	return scaled(seconds*1e9, 1000, " ns", " µs", " ms", " s")
}

// Bytes writes a size to three digits: "12.5 MiB".
func Bytes(n float64) string {
	if n == 0 {
		return "0"
	}
	return scaled(n, 1024, " B", " KiB", " MiB", " GiB", " TiB", " PiB")
}

// Count writes a number in full: "1,000,000". Only a small one keeps its fraction.
func Count(n float64) string {
	if math.Abs(n) < 100 || math.Abs(n) >= 1e18 {
		return strconv.FormatFloat(n, 'g', 3, 64)
	}
	return humanize.Comma(int64(math.Round(n)))
}

// Counted writes a number with its noun: "3 maps".
func Counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(float64(n)) + " " + noun
}

// Percent writes a change with its sign: 0.05 is "+5.0%".
func Percent(fraction float64) string { return fmt.Sprintf("%+.1f%%", 100*fraction) }

// Ratio writes a factor: "1.25×".
func Ratio(factor float64) string { return threeDigits(factor) + "×" }

func scaled(n, step float64, units ...string) string {
	unit := 0
	for ; math.Abs(n) >= 999.5 && unit < len(units)-1; unit++ {
		n /= step
	}
	if unit == 0 && n == math.Trunc(n) {
		return strconv.Itoa(int(n)) + units[0]
	}
	return threeDigits(n) + units[unit]
}

func threeDigits(n float64) string {
	decimals := 0
	if size := math.Abs(n); size < 9.995 {
		decimals = 2
	} else if size < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(n, 'f', decimals, 64)
}
