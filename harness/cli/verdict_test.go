package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// A judgement is what a verdict command printed.
type judgement struct {
	t              *testing.T
	args           []string
	stdout, stderr string
}

// judge runs a command, which must exit with code.
func judge(t *testing.T, code int, args ...string) judgement {
	t.Helper()
	var stdout, stderr strings.Builder
	if got := Execute(t.Context(), Builtin(), args, &stdout, &stderr); got != code {
		t.Fatalf("%q: exit %d, want %d\n%s%s", args, got, code, &stdout, &stderr)
	}
	return judgement{t, args, stdout.String(), stderr.String()}
}

// says looks for each text in either stream, however its lines are wrapped.
func (j judgement) says(texts ...string) judgement {
	j.t.Helper()
	flat := strings.Join(strings.Fields(j.stdout+j.stderr), " ")
	for _, text := range texts {
		if !strings.Contains(flat, text) {
			j.t.Errorf("%q does not say %q:\n%s%s", j.args, text, j.stdout, j.stderr)
		}
	}
	return j
}

type judgedRow struct {
	Name, Unit, Verdict   string
	Base, Head, Change, P float64
	N                     int
}

func (j judgement) rows() []judgedRow {
	j.t.Helper()
	var report struct{ Results []judgedRow }
	if err := json.Unmarshal([]byte(j.stdout), &report); err != nil {
		j.t.Fatalf("%q: %v\n%s", j.args, err, j.stdout)
	}
	return report.Results
}

// hasRows wants exactly these rows in that unit, each as "name verdict".
func (j judgement) hasRows(unit string, want ...string) judgement {
	j.t.Helper()
	var got []string
	for _, row := range j.rows() {
		if row.Unit == unit {
			got = append(got, row.Name+" "+row.Verdict)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		j.t.Errorf("%q, %s:\ngot  %q\nwant %q", j.args, unit, got, want)
	}
	return j
}

func TestVerdictCommandsRefuseBadUsage(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"compare a":                           "two result files",
		"compare a b":                         "open a: no such file",
		"compare a b --threshold 5":           "such as 5%",
		"compare a b --accept Encode":         "write REGEXP=15%",
		"gate":                                "inside a git repository",
		"gate --base=":                        "--base is empty",
		"gate --budget 0s":                    "above zero",
		"gate --layouts 0":                    "--layouts must be",
		"gate --bench (":                      "--bench: error parsing",
		"gate --base-cmd true":                "give both",
		"gate --go-test . --suite ci":         "--suite does not go with --go-test",
		"gate --go-test ./a ./b":              "quote a list",
		"gate --base-cmd : --head-cmd :":      "the output of --",
		"calibrate --base-cmd a --head-cmd b": "against itself",
		"bisect":                              "--good",
	} {
		if j := judge(t, exitUsage, strings.Fields(args)...).says(want); j.stdout != "" {
			t.Errorf("%s printed %q", args, j.stdout)
		}
	}
}
