// Package harness measures shuffles, each sample in a fresh process.
//
// Package suite resolves a suite and flags into cases. A [Case] is one
// implementation on one workload in one shape. A [Runner] prepares each input
// once, has the cases take turns, and returns a [Run], which [Run.Write] saves
// in Go's benchmark format and [Read] loads again. Package summary prints a
// Run, and package claims judges the claims in it.
//
// The work itself is done by a [Worker]: a bench binary, this one or another
// commit's, called through a hidden subcommand that package worker serves.
// [Worker.Cases] lists a suite as [Entry] values, [Worker.Prepare] makes an
// entry's input, and [Worker.Sample] measures it once.
package harness
