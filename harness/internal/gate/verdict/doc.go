// Package verdict decides whether benchmarks got slower. It holds the gate's policy:
// which slowdowns matter, which units decide, and how the error rates are divided. The
// tests themselves are in package stats. It knows nothing of what was measured.
//
// A [Rule] says which slowdown matters. To judge samples as they are taken, start an
// [Experiment], add each pair to its benchmark's [Comparison], and ask for that
// comparison's [Status] as often as you like: the error rates allow for that.
// [Experiment.Report] gives a [Report] with a [Row] for each benchmark and unit, and
// [Experiment.Write] saves one side's samples.
//
// [Compare] judges two result files. It repeats the paired verdict for the two
// files of one experiment, and uses a rank test for any others.
//
// Inside the package a change is a slowdown: the logarithm of head over base,
// negated for a unit in which more is better.
package verdict
