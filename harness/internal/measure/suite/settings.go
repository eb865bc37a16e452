package suite

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/workloads"
)

// A setting is a flag, a key in a suite file, and a part of a result's name.
type setting struct {
	key, placeholder, usage string
	form                    form
	// usedBy reports whether a workload has a use for the setting. Nil means that all do.
	usedBy func(workloads.Workload) bool

	// These are nil for a setting that chooses cases or belongs to the whole run.
	set   func(*harness.Case, string) error
	get   func(*harness.Case) []string
	clear func(*harness.Case)
}

// A form says what it means to give a setting several values.
type form int

const (
	swept      form = iota // there is a case for each, and commas separate them
	sweptWhole             // there is a case for each, and a comma is part of a value
	repeated               // one case gets them all
	single                 // it is an error
	toggle                 // it is an error, and the flag needs no value
)

// The settings that other code refers to.
const (
	keyImpl, keyWorkload, keyGroup = "impl", "workload", "group"
	keyCount, keyTimeout           = "count", "timeout"
	keyInput, keyOverlap           = "input", "overlap"
	keyFaults                      = "faults"
)

type aCase = harness.Case

// settings is in the order of --help, and of the labels in a name.
var settings = slices.Concat(
	[]*setting{
		{key: keyImpl, placeholder: "a,b", usage: "implementations: names, writer+fetcher+aggregator, all, or own (not built in)"},
		{key: keyWorkload, placeholder: "a,b", usage: "generated, such as sum-zipf, or on --input, such as sum; see bench list"},
		{key: keyGroup, placeholder: "a,b", usage: "only these groups of the suite, such as claim5"},
	},
	generatorSettings, fileSettings, jobSettings,
	[]*setting{
		{key: keyCount, placeholder: "N", form: single, usage: "samples for each case (5)"},
		{key: keyTimeout, placeholder: "D", form: single, usage: "the longest that one sample may take (no limit)"},
	},
)

var generatorSettings = []*setting{
	field("records", counts[int64]("N", 0), func(c *aCase) *int64 { return &c.Input.Records },
		"generated records, such as 20M").on(generates),
	field("distinct", counts[int64]("N", 1), func(c *aCase) *int64 { return &c.Input.Distinct },
		"keys to draw from (a quarter of the records)").on(func(w workloads.Workload) bool { return generates(w) && w.Name != "terasort" }),
	field("key-size", sizes(1), func(c *aCase) *int { return &c.Input.KeySize }, "bytes in a key (8)").on(generates),
	field("key-prefix", sizes(0), func(c *aCase) *int { return &c.Input.KeyPrefix }, "leading bytes that all keys share (0)").on(generates),
	field("value-size", sizes(0), func(c *aCase) *int { return &c.Input.ValueSize }, "bytes in a value (8)").on(generates),
	field("compressible", shares(true), func(c *aCase) *float64 { return &c.Input.Compressible },
		"share of each value that is one repeated byte").on(generates),
	field("zipf", exponents, func(c *aCase) *float64 { return &c.Input.Zipf }, "exponent of zipf keys (1)").on(withKeys("-zipf")),
	field("hot-share", shares(true), func(c *aCase) *float64 { return &c.Input.HotShare }, "share of the records that the hot key holds (0.5)").on(withKeys("-hot")),
	field("reducer-sizes", proportions, func(c *aCase) *[]int64 { return &c.Input.ReducerSizes },
		"relative sizes that shaped keys give to as many reducers (even)").on(withKeys("-shaped")).as(single),
	field("seed", seeds, func(c *aCase) *uint64 { return &c.Input.Seed }, "seeds generated data, --sample and the order of samples (1)"),
}

var fileSettings = []*setting{
	list(keyInput, "FILE", func(c *aCase) *[]string { return &c.Input.Inputs }, "a text, a table or a folder of them; repeatable").on(readsFiles),
	list("key", "COL[,COL]", func(c *aCase) *[]string { return &c.Input.Keys }, "key columns, by name or from 1; once for each input of a join").on(readsTables),
	list("value", "COL", func(c *aCase) *[]string { return &c.Input.Values }, "the value column (the whole row)").on(readsTables),
	headerSetting,
	field("skip-lines", counts("N", 0), func(c *aCase) *int { return &c.Input.SkipLines }, "lines to pass over at the start of each file (0)").on(readsTables).as(single),
	field("comment", texts("CHAR"), func(c *aCase) *string { return &c.Input.Comment },
		"starts a comment line, or none (# and %, on lines that cannot be rows)").on(readsTables).as(single),
	field("separator", texts("CHAR"), func(c *aCase) *string { return &c.Input.Separator },
		"a character, tab, space or none (from the first rows)").on(readsTables).as(single),
	field("no-quotes", switches, func(c *aCase) *bool { return &c.Input.NoQuotes }, "a double quote is an ordinary character").on(readsTables).as(toggle),
	field("escape", texts("quote|backslash"), func(c *aCase) *string { return &c.Input.Escape },
		"what comes before a quote in a quoted field (from the rows)").on(readsTables).as(single),
	field("decimal-mark", texts("CHAR"), func(c *aCase) *string { return &c.Input.DecimalMark },
		"a point or a comma (from the first rows)").on(readsTables).as(single),
	field("decimals", optional(counts("N", 0)), func(c *aCase) **int { return &c.Input.Decimals },
		"round values to N decimal places before summing").on(readsTables).as(single),
	field("sample", shares(false), func(c *aCase) *float64 { return &c.Input.Sample },
		"use this share of the input, with the budget scaled to match").on(readsFiles),
}

// headerSetting has three states: on, off, and left to the file.
var headerSetting = &setting{
	key: "header", form: toggle, usedBy: readsTables, usage: "the first row holds names, or with =false does not (from the first rows)",
	set: func(c *aCase, text string) error {
		on, err := switches.parse(text)
		c.Input.Header, c.Input.NoHeader = on, !on
		return err
	},
	get: func(c *aCase) []string {
		if c.Input.Header == c.Input.NoHeader {
			return nil
		}
		return []string{switches.format(c.Input.Header)}
	},
}

// jobSettings has a row for each field of [shuffle.Settings], and for a few more of a case.
// A peer ignores a row unless peer.All lists its key.
var jobSettings = []*setting{
	field("maps", counts("M", 1), func(c *aCase) *int { return &c.Maps }, "map tasks (16)"),
	field("reducers", counts("R", 1), func(c *aCase) *int { return &c.Reducers }, "reduce partitions (64)"),
	field("executors", counts("E", 1), func(c *aCase) *int { return &c.Executors }, "executors, which fetch from each other over TCP (2)"),
	field("cores", counts("C", 1), func(c *aCase) *int { return &c.Cores }, "task slots in total (one for each CPU, up to 16)"),
	field("memory", sizes[int64](1), func(c *aCase) *int64 { return &c.Memory }, "the budget in total (128MiB for each slot)"),
	field("memory-share", shares(true), func(c *aCase) *float64 { return &c.MemoryShare }, "unless --memory is given, the budget as a share of the input"),
	field("memory-policy", choices[memory.Policy]("pool", "static"), func(c *aCase) *memory.Policy { return &c.MemoryPolicy }, "how tasks share the budget (pool)"),
	field("combine", switches, func(c *aCase) *bool { return &c.Combine }, "map-side combine (on, where there is a combiner)"),
	field("compress", choices[shuffle.Codec]("none", "lz4", "zstd"), func(c *aCase) *shuffle.Codec { return &c.Codec }, "compression of blocks (none)"),
	field("buffer-size", sizes(1), func(c *aCase) *int { return &c.BufferSize }, "the write buffer for each reducer (100KiB)"),
	field(keyOverlap, switches, func(c *aCase) *bool { return &c.Overlap }, "fetch while maps still run (as the design does)"),
	field("rtt", durations, func(c *aCase) *time.Duration { return &c.RTT }, "round trip of an emulated link between executors"),
	field("bandwidth", rates, func(c *aCase) *int64 { return &c.Bandwidth }, "bandwidth of the emulated link, such as 100MB/s or 1Gbit/s"),
	field(keyFaults, faultSpecs, func(c *aCase) *string { return &c.Faults },
		"seeded faults, such as reset=1%,stall=0.5%,corrupt=1%,fail=2%; repeat it to compare, also with none").as(sweptWhole),
	field("spark-api", choices[harness.SparkAPI]("sql", "rdd"), func(c *aCase) *harness.SparkAPI { return &c.Spark },
		"also name the Spark settings that match reducers and compress").as(single),
}

// defaultCase has the values that the usage lines above give in parentheses. That of memory
// follows from other settings, and is filled in later.
func defaultCase(w workloads.Workload) harness.Case {
	settings := shuffle.Settings{
		Maps: cmp.Or(w.Shape.Maps, 16), Reducers: cmp.Or(w.Shape.Reducers, 64), Executors: 2,
		Cores: cmp.Or(w.Shape.Cores, shuffle.DefaultCores()), Combine: !w.Combiner.IsZero(),
	}
	return harness.Case{Workload: w.Name, Input: w.Defaults, Settings: settings.WithDefaults()}
}

// field makes the row of a setting that is one field of a case, to which at points.
func field[T any](key string, k valueType[T], at func(*aCase) *T, usage string) *setting {
	return &setting{
		key: key, placeholder: k.placeholder, usage: usage,
		set: func(c *aCase, text string) (err error) {
			*at(c), err = k.parse(text)
			return err
		},
		get:   func(c *aCase) []string { return []string{k.format(*at(c))} },
		clear: func(c *aCase) { *at(c) = *new(T) },
	}
}

// list makes the row of a setting whose values all go into one slice.
func list(key, placeholder string, at func(*aCase) *[]string, usage string) *setting {
	return &setting{
		key: key, placeholder: placeholder, usage: usage, form: repeated,
		set: func(c *aCase, text string) error {
			*at(c) = append(slices.Clip(*at(c)), text)
			return nil
		},
		get: func(c *aCase) []string { return *at(c) },
	}
}

func (s *setting) on(usedBy func(workloads.Workload) bool) *setting {
	s.usedBy = usedBy
	return s
}

func (s *setting) as(f form) *setting {
	s.form = f
	return s
}

// appliesTo reports whether the setting is part of a case of this workload.
func (s *setting) appliesTo(w workloads.Workload) bool {
	return s.set != nil && (s.usedBy == nil || s.usedBy(w))
}

// text is the setting's value in a case, on one line.
func (s *setting) text(c *aCase) string { return strings.Join(s.get(c), " ") }

// unset reports whether the case holds a value that no flag could give, such as 0 distinct
// keys. Such a value means that the default applies.
func (s *setting) unset(c *aCase) bool {
	text := s.text(c)
	return text == "" || s.set(new(aCase), text) != nil
}

func generates(w workloads.Workload) bool   { return w.Reads == workloads.Generated }
func readsFiles(w workloads.Workload) bool  { return w.Reads != workloads.Generated }
func readsTables(w workloads.Workload) bool { return w.Reads == workloads.Tables }

var builtinWorkloads = sync.OnceValue(workloads.Builtin)

// withKeys matches the built-in workloads with one distribution of keys, and any generator that a user added.
func withKeys(suffix string) func(workloads.Workload) bool {
	return func(w workloads.Workload) bool {
		_, notBuiltin := workloads.Find(builtinWorkloads(), w.Name)
		return generates(w) && (notBuiltin != nil || strings.HasSuffix(w.Name, suffix))
	}
}

func findSetting(key string) *setting {
	for _, s := range settings {
		if s.key == key {
			return s
		}
	}
	return nil
}
