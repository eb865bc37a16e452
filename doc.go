// Package shufflebench groups, sorts and joins more data than fits in memory.
//
// Each operator takes iterators, and returns an iterator and a function that
// reports its error:
//
//	counts, failure := shufflebench.Count(ctx, strings.FieldsSeq(text))
//	for word, n := range counts {
//		fmt.Println(word, n)
//	}
//	if err := failure(); err != nil {
//		return err
//	}
//
// The operators are [Count], [CountByKey], [ReduceByKey], [SortByKey] and
// [GroupByKey] for one input, and [Join] and [Cogroup] for two. A group's [Values]
// may be larger than memory, and a [Pair] holds something from each input.
//
// The job runs when you range over the result. It reads the input once, on your
// goroutine, and shuffles it on others. What does not fit in the memory budget
// goes to scratch files. When the loop ends, even by a break or a panic, the
// goroutines, memory and files are gone.
//
// Keys and values may be numbers, bools, strings, byte slices, byte arrays or
// struct{}; any other type needs a [Codec], passed with [WithCodec]. Other
// [Option]s set the budget ([WithMemory]), the scratch folder ([WithDir]) or the
// shuffle design ([WithImplementation]).
package shufflebench
