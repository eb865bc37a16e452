// Package measure takes samples of shuffles, each in a fresh process.
//
// Package suite turns a suite and flags into a [Plan]. A [Runner] prepares each
// input of the plan once, samples the cases in interleaved rounds, and returns a [harness.Run].
//
// The work itself is done by a [Worker]: a bench binary, this one or another
// commit's, called through a hidden subcommand that package worker serves.
// [Worker.Cases] lists a suite as [Entry] values, [Worker.Prepare] makes an
// entry's input, and [Worker.Sample] measures it once.
package measure
