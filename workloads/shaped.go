package workloads

import (
	"github.com/shufflebench/shufflebench/internal/generate"
	"github.com/shufflebench/shufflebench/shuffle"
)

// shaped leaves out the operators whose reducer sizes the keys alone do not
// decide: a sort chooses its own ranges, and a second input adds its records.
func shaped() (list []Workload) {
	for _, o := range operators() {
		if o.op == shuffle.Sort || o.dimension != generate.NoDimension {
			continue
		}
		w := generated(o.name+"-"+string(generate.Shaped), o.summary+" on keys that give reducers these sizes (--reducer-sizes)",
			o.op, generate.Recipe{Keys: generate.Shaped, Values: o.values})
		w.Defaults.ReducerSizes = []int64{1}
		list = append(list, w)
	}
	return list
}
