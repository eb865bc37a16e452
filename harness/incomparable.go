package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
)

// Incomparable says, by name, why cases of two saved runs did not do the same
// job. Files that bench run did not save do not tell, and give none.
func Incomparable(base, head *benchfile.File) map[string]string {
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
	*Result
	onCluster bool
}

// savedCases reads comments only, so a file that holds several runs, or a part of one, tells too.
func savedCases(file *benchfile.File) map[string]savedCase {
	byName := map[string]savedCase{}
	var run Run
	for _, line := range file.Comments {
		if body, ok := strings.CutPrefix(line, runComment); ok {
			run = Run{}
			_ = json.Unmarshal([]byte(body), &run) // a damaged comment tells nothing
		} else if body, ok := strings.CutPrefix(line, caseComment); ok {
			if result := new(Result); json.Unmarshal([]byte(body), result) == nil {
				byName[result.Case.Name()] = savedCase{result, run.Cluster != nil}
			}
		}
	}
	return byName
}

// changedSettings goes by the fields of Case, so that it misses no new setting.
func changedSettings(was, now Case) (changes []string) {
	// The digest stands for the input, whose paths may differ. The others follow from other fields.
	derived := []string{"Input", "SparkSettings", "MemoryShare"}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Case]()) {
		before, after := fmt.Sprint(reflect.ValueOf(was).FieldByIndex(field.Index)), fmt.Sprint(reflect.ValueOf(now).FieldByIndex(field.Index))
		if before != after && !field.Anonymous && !slices.Contains(derived, field.Name) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			changes = append(changes, fmt.Sprintf("%s changed from %s to %s", name, cmp.Or(before, "none"), cmp.Or(after, "none")))
		}
	}
	return changes
}
