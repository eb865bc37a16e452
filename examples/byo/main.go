// Byo is the bench command with an implementation, a writer and a workload of its own.
package main

import "github.com/shufflebench/shufflebench/harness/cli"

func main() {
	catalog := cli.Builtin()
	catalog.Implementations = append(catalog.Implementations, resident)
	catalog.Writers = append(catalog.Writers, mine)
	catalog.Workloads = append(catalog.Workloads, clicks)
	cli.Main(catalog)
}
