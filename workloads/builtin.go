package workloads

import (
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/internal/delimited"
	"github.com/shufflebench/shufflebench/workloads/internal/generate"
	"github.com/shufflebench/shufflebench/workloads/internal/words"
)

// An operator is the first half of a workload's name.
type operator struct {
	name, summary string
	op            shuffle.Op
	values        generate.Values
	dimension     generate.Dimension
	column        delimited.Values
}

var operators = []operator{
	{"sum", "reduceByKey", shuffle.Combine, generate.Amounts, generate.NoDimension, delimited.Amounts},
	{"count", "countByKey", shuffle.Combine, generate.Ones, generate.NoDimension, delimited.Ones},
	{"group", "groupByKey", shuffle.Group, generate.Payload, generate.NoDimension, delimited.Texts},
	{"sort", "sortByKey", shuffle.Sort, generate.Payload, generate.NoDimension, delimited.Texts},
	{"join", "inner join", shuffle.Join, generate.Payload, generate.EveryKey, delimited.Texts},
	{"cogroup", "cogroup", shuffle.Cogroup, generate.Payload, generate.MostKeys, delimited.Texts},
	{"repartition", "repartition", shuffle.Repartition, generate.Payload, generate.NoDimension, delimited.Texts},
}

// Builtin lists the workloads that come with shufflebench.
func Builtin() []Workload {
	var list []Workload
	for _, o := range operators {
		for _, keys := range []struct {
			generate.Keys
			summary string
		}{
			{generate.Uniform, "equally likely keys"},
			{generate.Zipf, "keys with a power-law skew (--zipf)"},
			{generate.Hot, "keys of which one is hot (--hot-share)"},
			{generate.Sorted, "keys that arrive in order"},
		} {
			generator := generate.Generator{Keys: keys.Keys, Values: o.values, Dimension: o.dimension}
			list = append(list, generated(o.name+"-"+string(keys.Keys), o.summary+" on "+keys.summary, o.op, generator))
		}
	}

	for _, o := range operators {
		// The keys alone must decide the reducers' sizes. A sort chooses its own ranges, and a second input adds its records.
		if o.op != shuffle.Sort && o.dimension == generate.NoDimension {
			w := generated(o.name+"-shaped", o.summary+" on keys that give reducers these sizes (--reducer-sizes)",
				o.op, generate.Generator{Keys: generate.Shaped, Values: o.values})
			w.Defaults.ReducerSizes = []int64{1}
			list = append(list, w)
		}
	}

	terasort := generated("terasort", "sortByKey on 10 random key bytes and 90 value bytes", shuffle.Sort, generate.Generator{Keys: generate.Random})
	terasort.Defaults.Records, terasort.Defaults.KeySize, terasort.Defaults.ValueSize = 500_000, 10, 90
	terasort.Defaults.Compressible = 0.5

	wide := generated("wide", "repartition of 5M records, 1,000 maps by 1,000 reducers", shuffle.Repartition, generate.Generator{Keys: generate.Uniform})
	wide.Defaults.Records, wide.Shape = 5_000_000, Shape{Maps: 1000, Reducers: 1000, Cores: 2}

	wordcount := newWorkload("wordcount", "how often each word occurs in --input", shuffle.Combine, Text, words.Counts)
	initials := newWorkload("initials", "the words of --input, grouped by first character and counted", shuffle.Group, Text, words.Initials)
	initials.CountGroups = true

	list = append(list, terasort, wide, wordcount, initials)
	for _, o := range operators {
		reader := delimited.Reader{Values: o.column, Pair: o.dimension != generate.NoDimension}
		list = append(list, newWorkload(o.name, o.summary+" on the --key column of --input", o.op, Tables, reader.Sources))
	}
	return list
}

func generated(name, summary string, op shuffle.Op, generator generate.Generator) Workload {
	return newWorkload(name, summary, op, Generated, generator.Sources)
}

func newWorkload(name, summary string, op shuffle.Op, reads Reads, sources func(Spec) ([]*Source, error)) Workload {
	return Workload{
		Name: name, Summary: summary, Op: op, Reads: reads, Sources: sources,
		Combiner: shuffle.Combiner{Sum: op == shuffle.Combine},
		Defaults: Spec{Seed: 1, Records: 2_000_000, KeySize: 8, ValueSize: 8, Zipf: 1, HotShare: 0.5},
	}
}
