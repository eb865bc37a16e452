package source

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

const driftWarning = "These samples were not taken in pairs, so a drift of the machine between the two runs cannot be told from a change. " +
	"bench gate measures both versions in turns."

// CompareFiles judges two result files. If bench run saved both, a case whose
// input or settings differ between them is not comparable.
func CompareFiles(basePath, headPath string, opts verdict.Options) (*verdict.Report, error) {
	var base *benchfile.File
	var baseErr error
	var loading sync.WaitGroup
	loading.Go(func() { base, baseErr = benchfile.Load(basePath) })
	head, headErr := benchfile.Load(headPath)
	loading.Wait()
	if err := cmp.Or(baseErr, headErr); err != nil {
		return nil, err
	}
	opts.NotComparable = changedCases(base, head)
	report, err := verdict.Compare(base, head, opts)
	if err == nil && !report.Paired {
		report.Notes = append(report.Notes, driftWarning)
	}
	return report, err
}

// changedCases says, by name, why cases of two saved runs did not do the same job.
func changedCases(base, head *benchfile.File) map[string]string {
	old, reasons := savedCases(base), map[string]string{}
	for name, now := range savedCases(head) {
		was, ok := old[name]
		if !ok {
			continue
		}
		changes := changedSettings(was.Case, now.Case)
		if was.InputDigest != now.InputDigest && was.InputDigest != "" && now.InputDigest != "" {
			changes = append(changes, "input changed between the runs")
		}
		if was.onCluster != now.onCluster {
			changes = append(changes, "executors were on a cluster in one run only")
		}
		if len(changes) > 0 {
			reasons[name] = "its " + strings.Join(changes, "; its ")
		}
	}
	return reasons
}

type savedCase struct {
	harness.Result
	onCluster bool
}

// savedCases is more lenient than [harness.Read]: the file may hold several runs, or part of one.
func savedCases(file *benchfile.File) map[string]savedCase {
	byName := map[string]savedCase{}
	onCluster := false
	for _, comment := range file.Comments {
		var run harness.Run
		var result harness.Result
		switch {
		case comment.Key == benchfile.RunKey:
			onCluster = json.Unmarshal([]byte(comment.Value), &run) == nil && run.Cluster != nil
		case comment.Key == benchfile.CaseKey && json.Unmarshal([]byte(comment.Value), &result) == nil:
			byName[result.Case.Name()] = savedCase{result, onCluster}
		}
	}
	return byName
}

// changedSettings walks the fields of Case, so that a new setting needs no edit here. A setting that
// either case ignores is no change.
func changedSettings(was, now harness.Case) (changes []string) {
	// The digest stands for the input, whose paths may differ. The others follow from other fields.
	derived := []string{"Input", "SparkSettings", "MemoryShare", "Ignored", "Points"}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[harness.Case]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		key := strings.ReplaceAll(strings.TrimSuffix(name, "_ns"), "_", "-") // as its flag is spelled
		before, after := fmt.Sprint(reflect.ValueOf(was).FieldByIndex(field.Index)), fmt.Sprint(reflect.ValueOf(now).FieldByIndex(field.Index))
		if before != after && !field.Anonymous && !slices.Contains(derived, field.Name) && !was.Ignores(key) && !now.Ignores(key) {
			changes = append(changes, fmt.Sprintf("%s changed from %s to %s", name, cmp.Or(before, "none"), cmp.Or(after, "none")))
		}
	}
	return changes
}
