package api

import (
	"slices"
	"strings"
	"testing"
)

// Each rule names folders, and those that they may not import, even through other packages.
// "x/..." is a folder and all below it, as for the go command.
var importRules = []struct{ why, from, never string }{
	{"a design can be built without the others", "shuffle/...", ". impls/... workloads/... harness/... internal/dataset/..."},
	{"a design knows no workload", "impls/...", ". workloads/... harness/... internal/dataset/..."},
	{"the library links no harness", ".", "workloads/... harness/... internal/dataset/..."},
	{"the right answer owes nothing to a design", "workloads/... internal/dataset/...", ". impls/... harness/... internal/table internal/runs"},
	{"a saved run can be read without the means to take one", "harness", "harness/cli harness/internal/measure/... harness/internal/peer/..."},
	{"the gate's core suits any benchmark", "harness/internal/gate harness/internal/gate/verdict", "shuffle/... workloads/... harness"},
	{"the harness's plumbing knows no product",
		"harness/internal/stats harness/internal/proc harness/internal/benchfile harness/internal/render harness/internal/output",
		"shuffle/... harness harness/internal/gate/... harness/internal/report/..."},
	{"measuring depends on nothing that uses it", "harness/internal/measure/... harness/internal/peer/...",
		"harness/cli harness/internal/gate/... harness/internal/report/... harness/internal/spark/..."},
	{"users' programs hold no test code", ". cmd/bench", "internal/testcheats internal/testgen internal/testrepo impls/internal/jobtest"},
}

func TestImportsPointOneWay(t *testing.T) {
	imports := map[string][]string{}
	for _, p := range allPackages(t) {
		imports[folderOf(p.PkgPath)] = nil
		for path := range p.Imports {
			if strings.HasPrefix(path, module) {
				imports[folderOf(p.PkgPath)] = append(imports[folderOf(p.PkgPath)], folderOf(path))
			}
		}
	}
	matching := func(patterns string) (folders []string) {
		for pattern := range strings.FieldsSeq(patterns) {
			before := len(folders)
			for folder := range imports {
				if root, isTree := strings.CutSuffix(pattern, "/..."); folder == root || isTree && strings.HasPrefix(folder, root+"/") {
					folders = append(folders, folder)
				}
			}
			if len(folders) == before {
				t.Errorf("no package matches %s", pattern)
			}
		}
		return folders
	}
	for _, rule := range importRules {
		never := matching(rule.never)
		for _, from := range matching(rule.from) {
			if chain := importChain(imports, from, never, map[string]bool{}); chain != nil {
				t.Errorf("%s, but %s", rule.why, strings.Join(chain, " imports "))
			}
		}
	}
}

// importChain leads from a folder to one of the targets, or is nil.
func importChain(imports map[string][]string, from string, targets []string, seen map[string]bool) []string {
	if slices.Contains(targets, from) {
		return []string{from}
	}
	if seen[from] {
		return nil
	}
	seen[from] = true
	for _, next := range imports[from] {
		if chain := importChain(imports, next, targets, seen); chain != nil {
			return append([]string{from}, chain...)
		}
	}
	return nil
}
