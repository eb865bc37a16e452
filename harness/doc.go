// Package harness holds what a run of bench found.
//
// [Read] loads a file that `bench run --out` saved, as a [Run]. A Run has a [Result]
// for each [Case], which is one implementation on one workload with one set of
// settings. If its [Status] is [OK], a Result has the [Metrics] of every sample,
// and [Result.Median] sums them up for one [Unit]:
//
//	run, err := harness.Read(file, "quick.txt")
//	...
//	for _, r := range run.Results {
//		fmt.Println(r.Case, r.Status, time.Duration(r.Median(harness.WallNs)))
//	}
//
// Package summary compares two results, or a Run's designs with its peers, and says whether
// a difference is real. To take measurements, pass a [Catalog] to package cli.
package harness
