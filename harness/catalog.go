package harness

import (
	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/workloads"
)

// A Catalog is all that a binary can measure: implementations, parts and workloads.
type Catalog struct {
	impls.Catalog
	Workloads []workloads.Workload
}
