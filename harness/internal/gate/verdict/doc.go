// Package verdict decides whether benchmarks got slower. It knows names, units
// and numbers, and nothing of what was measured.
//
// A [Rule] says which slowdown matters. To judge samples as they are taken,
// start an [Experiment], add each pair to its [Trial], and ask for the trial's
// [Standing] as often as you like: the error rates allow for that.
// [Experiment.Report] gives the verdict, and [Experiment.Write] saves a side.
//
// [Compare] judges two result files. It repeats the paired verdict for the two
// files of one experiment, and uses a rank test for any others.
//
// Inside the package a change is a slowdown: the logarithm of head over base,
// negated for a unit in which more is better.
package verdict
