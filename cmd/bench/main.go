// Bench measures shuffle implementations, checks their output, and gates CI on their speed.
package main

import "github.com/shufflebench/shufflebench/harness/cli"

func main() { cli.Main(cli.Builtin()) }
