package shufflebench_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench"
)

// Word count.
func Example() {
	words := strings.FieldsSeq("to be or not to be")
	counts, failure := shufflebench.Count(context.Background(), words)
	for word, n := range counts {
		fmt.Println(word, n)
	}
	if err := failure(); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// to 2
	// be 2
	// or 1
	// not 1
}

// readings yields temperatures by city.
func readings(yield func(city string, celsius float64) bool) {
	_ = yield("Oslo", -3.5) && yield("Lima", 22) && yield("Oslo", 4) && yield("Lima", 19.5) && yield("Pune", 31)
}

var countries = maps.All(map[string]string{"Oslo": "Norway", "Lima": "Peru", "Bern": "Switzerland"})

func ExampleReduceByKey() {
	highs, failure := shufflebench.ReduceByKey(context.Background(), readings,
		func(a, b float64) float64 { return max(a, b) }, shufflebench.WithMemory(64<<20))
	fmt.Println(maps.Collect(highs), failure())
	// Output: map[Lima:22 Oslo:4 Pune:31] <nil>
}

func ExampleCountByKey() {
	counts, failure := shufflebench.CountByKey(context.Background(), readings)
	fmt.Println(maps.Collect(counts), failure())
	// Output: map[Lima:2 Oslo:2 Pune:1] <nil>
}

func ExampleGroupByKey() {
	groups, failure := shufflebench.GroupByKey(context.Background(), readings)
	for city, values := range groups {
		fmt.Println(city, slices.Sorted(values.All()))
	}
	if err := failure(); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// Lima [19.5 22]
	// Oslo [-3.5 4]
	// Pune [31]
}

// One job's output is the next one's input, and each has its own error.
func ExampleSortByKey() {
	ctx := context.Background()
	counts, countFailure := shufflebench.Count(ctx, strings.FieldsSeq("a b a c a b"))
	ranked, sortFailure := shufflebench.SortByKey(ctx, func(yield func(int64, string) bool) {
		counts(func(word string, n int64) bool { return yield(-n, word) })
	})
	for n, word := range ranked {
		fmt.Println(word, -n)
	}
	fmt.Println(countFailure(), sortFailure())
	// Output:
	// a 3
	// b 2
	// c 1
	// <nil> <nil>
}

func ExampleJoin() {
	joined, failure := shufflebench.Join(context.Background(), countries, readings)
	for city, pair := range joined {
		fmt.Println(city, pair.Left, pair.Right)
	}
	if err := failure(); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// Lima Peru 19.5
	// Lima Peru 22
	// Oslo Norway -3.5
	// Oslo Norway 4
}

func ExampleCogroup() {
	groups, failure := shufflebench.Cogroup(context.Background(), countries, readings)
	for city, sides := range groups {
		fmt.Println(city, slices.Collect(sides.Left.All()), sides.Right.Len())
	}
	if err := failure(); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// Bern [Switzerland] 0
	// Lima [Peru] 2
	// Oslo [Norway] 2
	// Pune [] 1
}

func ExampleWithCodec() {
	days := shufflebench.Codec[time.Time]{
		Append: func(dst []byte, t time.Time) ([]byte, error) { return t.AppendFormat(dst, time.DateOnly), nil },
		Decode: func(data []byte) (time.Time, error) { return time.Parse(time.DateOnly, string(data)) },
	}
	visits := []time.Time{time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC), time.Date(2026, 3, 1, 17, 0, 0, 0, time.UTC)}
	counts, failure := shufflebench.Count(context.Background(), slices.Values(visits), shufflebench.WithCodec(days))
	for day, n := range counts {
		fmt.Println(day.Weekday(), n)
	}
	if err := failure(); err != nil {
		log.Fatal(err)
	}
	// Output: Sunday 2
}
