package suite

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/shuffle/faults"
)

// A valueType parses and formats the values of a setting. What it formats, it parses back exactly.
type valueType[T any] struct {
	// placeholder stands for the value in --help.
	placeholder string
	parse       func(string) (T, error)
	format      func(T) string
}

// maxWhole is beyond every limit, and exact in a float64.
const maxWhole = 1 << 53

var countSuffixes = map[string]string{"k": "e3", "m": "e6", "g": "e9", "b": "e9"}

func counts[T int | int64](placeholder string, least T) valueType[T] {
	return valueType[T]{placeholder, func(text string) (T, error) {
		if text != "" {
			if exponent, ok := countSuffixes[strings.ToLower(text[len(text)-1:])]; ok {
				text = text[:len(text)-1] + exponent
			}
		}
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || n != math.Trunc(n) || n < float64(least) || n > maxWhole {
			return 0, fmt.Errorf("give a whole number from %d up, such as 64, 500k or 20M", least)
		}
		return T(n), nil
	}, func(n T) string { return strconv.FormatInt(int64(n), 10) }}
}

func sizes[T int | int64](least T) valueType[T] {
	return valueType[T]{"SIZE", func(text string) (T, error) {
		n, err := humanize.ParseBytes(text)
		if err != nil || n > maxWhole || T(n) < least {
			return 0, fmt.Errorf("give a number of bytes from %d up, such as 100, 32KiB or 64MiB", least)
		}
		return T(n), nil
	}, func(n T) string { return exactSize(int64(n)) }}
}

func exactSize(n int64) string {
	for _, unit := range []struct {
		size int64
		name string
	}{{1 << 30, "GiB"}, {1e9, "GB"}, {1 << 20, "MiB"}, {1e6, "MB"}, {1 << 10, "KiB"}} {
		if n > 0 && n%unit.size == 0 {
			return strconv.FormatInt(n/unit.size, 10) + unit.name
		}
	}
	return strconv.FormatInt(n, 10)
}

// bitRate leaves out a lone "b", which people use for bits and for bytes.
var bitRate = regexp.MustCompile(`(?i:bits?|bit/s|bits/s)$|bps$`)

var rates = valueType[int64]{"RATE", func(text string) (int64, error) {
	size, divisor := strings.TrimSuffix(strings.TrimSuffix(text, "/s"), "ps"), uint64(1)
	if bitRate.MatchString(text) {
		size, divisor = bitRate.ReplaceAllString(text, ""), 8
	}
	n, err := humanize.ParseBytes(size)
	if err != nil || n > maxWhole || n > 0 && n/divisor < 1000 || strings.HasSuffix(size, "b") {
		return 0, errors.New("give bytes or bits a second, from 1kB/s up, such as 100MB/s or 1Gbit/s; 0 is no limit")
	}
	return int64(n / divisor), nil
}, exactSize}

var durations = valueType[time.Duration]{"D", func(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("give a time with its unit, such as 500us, 2ms or 10m")
	}
	return d, nil
}, func(d time.Duration) string { return strings.Replace(d.String(), "µ", "u", 1) }}

func formatFloat(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

var exponents = valueType[float64]{"S", func(text string) (float64, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !(f >= 0) || math.IsInf(f, 0) {
		return 0, errors.New("give a number from 0 up, such as 1.2")
	}
	return f, nil
}, formatFloat}

func shares(mayBeZero bool) valueType[float64] {
	return valueType[float64]{"SHARE", func(text string) (float64, error) {
		if percent, ok := strings.CutSuffix(text, "%"); ok {
			text = strings.TrimSpace(percent) + "e-2"
		}
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || !(f >= 0 && f <= 1) {
			return 0, errors.New("give a share of up to 100%, such as 2% or 0.02")
		}
		if f == 0 && !mayBeZero {
			return 0, errors.New("give a share above 0, such as 2%")
		}
		return f, nil
	}, formatFloat}
}

var seeds = valueType[uint64]{"N", func(text string) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errors.New("give a whole number from 0 up")
	}
	return n, nil
}, func(n uint64) string { return strconv.FormatUint(n, 10) }}

var faultSpecs = valueType[string]{"SPEC", func(text string) (string, error) {
	spec, err := faults.Parse(text)
	return spec.String(), err
}, func(text string) string { return text }}

var switches = valueType[bool]{"on|off", func(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "on", "true":
		return true, nil
	case "off", "false":
		return false, nil
	}
	return false, errors.New("use on or off")
}, func(on bool) string {
	if on {
		return "on"
	}
	return "off"
}}

func choices[T ~string](names ...string) valueType[T] {
	return valueType[T]{strings.Join(names, "|"), func(text string) (T, error) {
		if text = strings.ToLower(text); !slices.Contains(names, text) {
			return "", errors.New("use " + strings.Join(names, " or "))
		}
		return T(text), nil
	}, func(choice T) string { return string(choice) }}
}

func texts(placeholder string) valueType[string] {
	return valueType[string]{placeholder, func(text string) (string, error) { return text, nil }, func(text string) string { return text }}
}

// optional is for a value whose absence differs from every value.
func optional[T any](k valueType[T]) valueType[*T] {
	return valueType[*T]{k.placeholder, func(text string) (*T, error) {
		value, err := k.parse(text)
		return &value, err
	}, func(value *T) string {
		if value == nil {
			return ""
		}
		return k.format(*value)
	}}
}

// proportions are separated by colons, since commas would make a sweep.
var proportions = valueType[[]int64]{"A:B:C", func(text string) ([]int64, error) {
	var parts []int64
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ':' || unicode.IsSpace(r) }) {
		n, err := strconv.ParseUint(field, 10, 63)
		if err != nil {
			return nil, errors.New("give whole numbers with colons or spaces between them, such as 8:1:1:1")
		}
		parts = append(parts, int64(n))
	}
	return parts, nil
}, func(parts []int64) string {
	return strings.Join(slicex.Map(parts, func(n int64) string { return strconv.FormatInt(n, 10) }), ":")
}}
