// Package shape turns shuffles from a Spark event log into a suite.
//
// [Choose] picks shuffles from an [eventlog.Log], [Fit] scales each into a
// [Model], and [Suite] writes those as TOML. [Print] lists a log for people.
package shape

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/spark/eventlog"
	"github.com/shufflebench/shufflebench/internal/shaped"
	"github.com/shufflebench/shufflebench/shuffle"
)

const (
	// maxReducers keeps a suite's lists of sizes within the 1 MiB of a suite file.
	maxReducers = 50_000
	maxChosen   = 100
	maxRecord   = shuffle.MaxRecordSize / 4
	// minLargest is the fewest records that the largest reducer may get, so that rounding moves the skew by 5% at most.
	minLargest  = 20
	sweepFactor = 4
	// guessedCompressible is for data that Spark never tried to compress.
	guessedCompressible = 0.5
)

// Choose returns the shuffles that these stages wrote, or with none given, the largest.
func Choose(log *eventlog.Log, stages []int) ([]*eventlog.Shuffle, error) {
	if len(stages) == 0 {
		all := largestFirst(log)
		at := slices.IndexFunc(all, usable)
		if at < 0 {
			return nil, errors.New("no suite was written, since no shuffle has both records and a known number of reducers")
		}
		stages = []int{all[at].Stage}
	}
	var chosen []*eventlog.Shuffle
	reducers := 0
	for _, stage := range slices.Compact(slices.Sorted(slices.Values(stages))) {
		at := slices.IndexFunc(log.Shuffles, func(s *eventlog.Shuffle) bool { return s.Stage == stage })
		if at < 0 {
			return nil, fmt.Errorf("stage %d wrote no shuffle: give --stage a number from the list", stage)
		}
		s := log.Shuffles[at]
		if !usable(s) {
			return nil, fmt.Errorf("stage %d has no records, or the log lacks its number of reducers: choose another --stage", stage)
		}
		if reducers += s.Reducers; reducers > maxReducers || s.Maps > shuffle.MaxMaps || len(chosen) == maxChosen {
			return nil, fmt.Errorf("stage %d does not fit a suite, which holds %d shuffles, %d reducers in all and %d maps each: choose others with --stage",
				stage, maxChosen, maxReducers, shuffle.MaxMaps)
		}
		chosen = append(chosen, s)
	}
	return chosen, nil
}

func usable(s *eventlog.Shuffle) bool { return s.Records > 0 && s.Reducers > 0 }

func largestFirst(log *eventlog.Log) []*eventlog.Shuffle {
	return slices.SortedStableFunc(slices.Values(log.Shuffles), func(a, b *eventlog.Shuffle) int { return cmp.Compare(b.Bytes, a.Bytes) })
}

// A Model is the generated input that stands in for a shuffle.
type Model struct {
	Shuffle *eventlog.Shuffle `json:"-"`
	Stage   int               `json:"stage"`
	// Scale is Records over the shuffle's own.
	Scale        float64 `json:"scale"`
	Records      int64   `json:"records"`
	KeySize      int     `json:"key_size"`
	ValueSize    int     `json:"value_size"`
	Compressible float64 `json:"compressible"`
	// Skew is what the log's number of reducers gives, after rounding to whole records.
	Skew float64 `json:"skew"`
	// Reducers and Codecs are swept.
	Reducers []int            `json:"reducers"`
	Codecs   []shuffle.Codec  `json:"compress"`
	API      harness.SparkAPI `json:"spark_api"`
	// ReducerSizes are the log's, or equal if it has none.
	ReducerSizes []int64 `json:"reducer_sizes"`
}

// Fit scales a shuffle that [Choose] returned down to about size bytes, by dropping
// records. The model is larger than that only if fewer records could not show the skew.
func Fit(s *eventlog.Shuffle, size int64) Model {
	record := int(min(max(math.Round(s.RecordSize), shaped.MinKeySize), maxRecord))
	m := Model{
		Shuffle: s, Stage: s.Stage, KeySize: min(record, 8), ValueSize: max(record-8, 0),
		Records: min(s.Records, size/int64(record)), ReducerSizes: s.ReducerSizes(), API: harness.SparkRDD,
		Codecs: []shuffle.Codec{shuffle.NoCompression, shuffle.LZ4, shuffle.Zstd},
	}
	if s.SQL {
		m.API = harness.SparkSQL
	}
	if m.ReducerSizes == nil {
		m.ReducerSizes = slices.Repeat([]int64{1}, s.Reducers)
	}
	m.Records = max(m.Records, int64(math.Ceil(minLargest*float64(s.Reducers)/max(s.Skew, 1))))
	if s.Records < m.Records && math.Abs(m.skewOf(s.Records)-s.Skew) < s.Skew/minLargest {
		m.Records = s.Records
	}
	m.Scale, m.Skew = float64(m.Records)/float64(s.Records), m.skewOf(m.Records)

	switch {
	case m.ValueSize == 0:
	case s.Codec == "none":
		m.Compressible = guessedCompressible
	case s.RawBytes > s.Bytes:
		saved := 1 - float64(s.Bytes)/float64(s.RawBytes)
		m.Compressible = min(math.Round(100*saved*float64(record)/float64(m.ValueSize))/100, 1)
	}

	// Merged tasks may be far fewer than the partitions that the job asked for.
	middle := s.Reducers
	if s.Has(eventlog.Merged) {
		middle = max(middle, s.Planned)
	}
	m.Reducers = slices.DeleteFunc([]int{max(middle/sweepFactor, 1), s.Reducers, s.Planned, middle * sweepFactor},
		func(n int) bool { return n == 0 || n > shuffle.MaxReducers })
	slices.Sort(m.Reducers)
	m.Reducers = slices.Compact(m.Reducers)
	return m
}

func (m Model) skewOf(records int64) float64 {
	return float64(slices.Max(shaped.Apportion(m.ReducerSizes, records))) * float64(len(m.ReducerSizes)) / float64(records)
}

// describe says in sentences how the model differs from its shuffle.
func (m Model) describe() string {
	s, record := m.Shuffle, m.KeySize+m.ValueSize
	share := "as in the log, with no scaling"
	if m.Scale < 1 {
		share = fmt.Sprintf("scaled down %s from the log's %s", render.Ratio(1/m.Scale), render.Count(float64(s.Records)))
	} else if m.Scale > 1 {
		share = fmt.Sprintf("scaled up %s from the log's %s, to show the skew", render.Ratio(m.Scale), render.Count(float64(s.Records)))
	}
	skew := fmt.Sprintf("At reducers=%d its skew is %.2f, against the log's %.2f.", s.Reducers, m.Skew, s.Skew)
	if s.MaxSkew > 0 {
		skew += fmt.Sprintf(" The skew of the job's %d partitions is hidden, and may be up to %.2f.", s.Planned, s.MaxSkew)
	}
	if s.Skew == 0 {
		skew = "Its reducers are given equal sizes."
	}
	compression := "Values do not compress, since the log shows no saving."
	switch {
	case s.Codec == "none":
		compression = "The job did not compress its shuffle, so how well values compress is a guess."
	case s.RawBytes == 0:
		compression = "Values do not compress, since their size is already the compressed one: set value-size and compressible before trusting the sweep of codecs."
	case s.RawBytes > s.Bytes:
		compression = fmt.Sprintf("Spark's %s left %.0f%% of the bytes, so %.0f%% of each value is one repeated byte.",
			s.Codec, 100*float64(s.Bytes)/float64(s.RawBytes), 100*m.Compressible)
	}
	return fmt.Sprintf("Stage %d becomes %s records of %s, %s in all: %s. %s %s",
		s.Stage, render.Count(float64(m.Records)), render.Bytes(float64(record)), render.Bytes(float64(m.Records)*float64(record)), share, skew, compression)
}

// keysNote holds for every log.
const keysNote = "A log holds no keys. The suite assumes that what a reducer has above the median is one heavy key, " +
	"which more reducers cannot split, and that the rest is many light keys."
