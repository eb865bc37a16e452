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
// The job runs when you range over the result. It reads the input once, on your
// goroutine, and shuffles it on others, within a memory budget and through
// scratch files past that. When the loop ends, by a break or a panic too, the
// goroutines, memory and files are gone.
//
// Keys and values may be numbers, bools, strings, byte slices, byte arrays or
// struct{}; any other type needs a [Codec]. An [Option] changes the budget, the
// scratch folder or the shuffle design.
package shufflebench
