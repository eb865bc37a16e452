package shuffletest

import (
	"bytes"
	"cmp"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

var properties = []struct {
	name  string
	check func(suite) error
}{
	{"Repartition", operator(shuffle.Repartition)},
	{"Combine", operator(shuffle.Combine)},
	{"Group", operator(shuffle.Group)},
	{"Sort", operator(shuffle.Sort)},
	{"Join", operator(shuffle.Join)},
	{"Cogroup", operator(shuffle.Cogroup)},
	{"Combiners", suite.combiners},
	{"UnlikeInputs", suite.unlikeInputs},
	{"EmptyKeysAndValues", suite.emptyKeysAndValues},
	{"OutsizedRecords", suite.outsizedRecords},
	{"Shapes", suite.shapes},
	{"Codecs", suite.codecs},
	{"Overlap", suite.overlap},
	{"OrderedConsumer", suite.orderedConsumer},
	{"NoRecords", suite.noRecords},
	{"FewRecordsManyReducers", suite.fewRecordsManyReducers},
	{"PastTheBudget", suite.pastTheBudget},
	{"HotKey", suite.hotKey},
	{"HotKeyJoin", suite.hotKeyJoin},
	{"Cancellation", suite.cancellation},
	{"FailedTask", suite.failedTask},
	{"OneAttemptWins", suite.oneAttemptWins},
	{"LostOutput", suite.lostOutput},
	{"DamagedFiles", suite.damagedFiles},
	{"EveryFileOperation", suite.everyFileOperation},
	{"FullDisk", suite.fullDisk},
	{"EverySocketOperation", suite.everySocketOperation},
	{"EveryStall", suite.everyStall},
	{"ErrorsReported", suite.errorsReported},
	{"WithinBudget", suite.withinBudget},
	{"OverTheNetwork", suite.overTheNetwork},
	{"NothingKept", suite.nothingKept},
}

func operator(op shuffle.Op) func(suite) error {
	return func(s suite) error {
		local := s.roomy(op, random(shuffle.Layout{Key: 10, Value: 21}, 3, 600, 400), random(shuffle.Layout{Key: 10, Value: 3}, 1, 300, 500))
		local.Config.Executors = 1
		return s.check(
			local,
			s.roomy(op, random(pairs, 4, 2000, 900), random(pairs, 2, 500, 1200)),
			s.roomy(op, random(variable, 4, 800, 300), random(variable, 2, 300, 400)),
		)
	}
}

func (s suite) combiners() error {
	words := random(shuffle.Layout{Key: shuffle.Variable, Value: 8}, 3, 1000, 200)
	multiply := shuffle.Combiner{Word: func(a, b uint64) uint64 { return a + b + 2*a*b }}
	with := func(fold shuffle.Combiner, mapSide bool, in shuffle.Input) Case {
		c := s.roomy(shuffle.Combine, in)
		c.Config.Combiner, c.Config.Combine = fold, mapSide
		return c
	}
	return s.check(
		with(shuffle.Combiner{Sum: true}, true, random(pairs, 3, 1500, 300)),
		with(shuffle.Combiner{Sum: true}, true, words),
		with(multiply, false, words),
		with(multiply, true, random(pairs, 3, 1500, 300)),
		with(shuffle.Combiner{Bytes: addBytes}, true, random(pairs, 3, 600, 100)),
		with(shuffle.Combiner{Bytes: addBytes}, true, random(variable, 3, 600, 100)),
	)
}

func (s suite) unlikeInputs() error {
	fixed := random(pairs, 2, 200, 50)
	loose := NewInput(variable, 2, 200, func(i int) (key, value []byte) {
		return filled(7+i%3, uint64(i%50)), filled(i%5, uint64(i))
	})
	keysOnly := random(shuffle.Layout{Key: 8}, 1, 100, 70)
	return s.check(
		s.roomy(shuffle.Join, fixed, loose),
		s.roomy(shuffle.Join, loose, keysOnly),
		s.roomy(shuffle.Join, keysOnly, fixed),
		s.roomy(shuffle.Cogroup, fixed, loose, keysOnly),
	)
}

// Keys that differ only in trailing zeros, or are all ones, trip sorters and
// tables that work on words.
func (s suite) emptyKeysAndValues() error {
	edges := NewInput(variable, 2, 120, func(i int) (key, value []byte) {
		return bytes.Repeat([]byte{byte(-(i / 10 % 2))}, i%10), filled(i%3, uint64(i))
	})
	words := NewInput(pairs, 2, 40, func(i int) (key, value []byte) {
		return bytes.Repeat([]byte{byte(i%3 - 1)}, 8), make([]byte, 8)
	})
	cases := []Case{
		s.roomy(shuffle.Combine, words),
		s.roomy(shuffle.Group, words),
		s.roomy(shuffle.Sort, random(shuffle.Layout{Key: 3}, 2, 200, 80)),
		s.roomy(shuffle.Combine, random(shuffle.Layout{Value: 8}, 2, 200, 1)),
	}
	for _, op := range everyOp {
		cases = append(cases, s.roomy(op, edges, edges))
	}
	return s.check(cases...)
}

func (s suite) outsizedRecords() error {
	const size = 300 << 10
	in := NewInput(variable, 2, 40, func(i int) (key, value []byte) {
		switch i {
		case 7:
			return filled(size/2, 7), nil
		case 25:
			return filled(4, 5), filled(size, 25)
		}
		return filled(4, uint64(i%20)), filled(9, uint64(i))
	})
	var tight []Case
	for _, op := range []shuffle.Op{shuffle.Combine, shuffle.Sort, shuffle.Join} {
		tight = append(tight, s.tight(op, 2, 2, in, in))
	}
	return cmp.Or(s.check(s.roomy(shuffle.Repartition, in), s.roomy(shuffle.Group, in)), s.checkTight(16*size, tight...))
}

func (s suite) shapes() error {
	shaped := func(op shuffle.Op, maps, reducers, executors, slots int) Case {
		c := s.roomy(op, random(pairs, maps, 600, 250))
		c.Config.Reducers, c.Config.Executors, c.Config.Cores = reducers, executors, slots
		return c
	}
	return s.check(
		shaped(shuffle.Sort, 1, 1, 1, 1),
		shaped(shuffle.Group, 5, 1, 3, 1),
		shaped(shuffle.Combine, 1, 7, 3, 5),
		shaped(shuffle.Sort, 12, 7, 3, 2),
	)
}

func (s suite) codecs() error {
	in := random(variable, 3, 800, 300)
	lz4, zstd := s.roomy(shuffle.Sort, in), s.roomy(shuffle.Group, in)
	lz4.Config.Codec, zstd.Config.Codec = shuffle.LZ4, shuffle.Zstd
	return s.check(lz4, zstd)
}

func (s suite) overlap() error {
	small := s.roomy(shuffle.Combine, random(pairs, 8, 2000, 500))
	large := s.tight(shuffle.Sort, 2, 2, random(shuffle.Layout{Key: 10, Value: 500}, 8, 2000, 2000))
	small.Config.Overlap, large.Config.Overlap = !s.impl.Overlaps, true
	return cmp.Or(s.check(small), s.checkTight(0, large))
}

func (s suite) orderedConsumer() error {
	c := s.tight(shuffle.Sort, 2, 4, random(shuffle.Layout{Key: 10, Value: 500}, 4, 3000, 3000))
	c.Config.Ordered, c.Config.Reducers = true, 8
	return s.checkTight(0, c)
}

func (s suite) noRecords() error {
	noMaps, emptyMaps := random(pairs, 0, 0, 1), random(pairs, 4, 0, 1)
	return s.check(
		s.roomy(shuffle.Combine, noMaps), s.roomy(shuffle.Sort, noMaps),
		s.roomy(shuffle.Group, emptyMaps), s.roomy(shuffle.Sort, emptyMaps),
		s.roomy(shuffle.Join, random(pairs, 1, 10, 10), noMaps),
	)
}

func (s suite) fewRecordsManyReducers() error {
	c := s.roomy(shuffle.Group, random(pairs, 1, 10, 1000))
	c.Config.Reducers = 2001
	return s.check(c)
}

func (s suite) pastTheBudget() error {
	wide := random(shuffle.Layout{Key: shuffle.Variable, Value: 400}, 2, 4000, 3000)
	var cases []Case
	for i, op := range []shuffle.Op{shuffle.Repartition, shuffle.Combine, shuffle.Group, shuffle.Sort} {
		c := s.tight(op, 1+i/2, 2, wide)
		c.Config.Reducers, c.Config.Combine = 2, op == shuffle.Combine
		c.Config.MemoryPolicy = []memory.Policy{memory.Static, memory.Pooled}[i%2]
		cases = append(cases, c)
	}
	sum := s.tight(shuffle.Combine, 1, 1, random(pairs, 2, 20_000, 30_000))
	sum.Config.Reducers, sum.Config.Codec = 1, shuffle.LZ4
	return s.checkTight(0, append(cases, sum)...)
}

// hot returns records of which all but every eighth have the same key.
func hot(maps, n, valueSize int) shuffle.Input {
	return NewInput(shuffle.Layout{Key: 8, Value: valueSize}, maps, n, func(i int) (key, value []byte) {
		id := 0
		if i%8 == 7 {
			id = i
		}
		return filled(8, uint64(id)), filled(valueSize, uint64(n+i))
	})
}

// The key holds 14 times the memory of a slot.
func (s suite) hotKey() error {
	in := hot(4, 4200, 1000)
	return s.checkTight(0, s.tight(shuffle.Group, 2, 2, in), s.tight(shuffle.Sort, 1, 1, in))
}

// The output is the product of the sides, so their values are few and large.
func (s suite) hotKeyJoin() error {
	const size = 16 << 10
	return s.checkTight(16*size, s.tight(shuffle.Join, 1, 1, hot(2, 20, size), hot(2, 21, size)))
}
