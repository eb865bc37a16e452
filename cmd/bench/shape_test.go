package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/shufflebench/shufflebench/harness"
)

func TestShape(t *testing.T) {
	logs, err := filepath.Abs("../../harness/internal/spark/eventlog/testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:   "testdata/shape",
		Setup: func(env *testscript.Env) error { env.Setenv("LOGS", logs); return nil },
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "clean": clean, "skewed": skewed},
	})
}

// skewed wants a saved run to have measured the skew that the skewed job's reducers counted for themselves.
func skewed(ts *testscript.TestScript, _ bool, args []string) {
	const want = 67_360.0 / (200_000 / 16)
	f, err := os.Open(ts.MkAbs(args[0]))
	ts.Check(err)
	run, err := harness.Read(f, args[0])
	ts.Check(f.Close())
	ts.Check(err)
	for _, r := range run.Results {
		if got := r.Median(harness.Skew); got < 0.9*want || got > 1.1*want {
			ts.Fatalf("%v has a skew of %v, want %v", r.Case, got, want)
		}
		if len(r.Case.SparkSettings) != 2 {
			ts.Fatalf("%v was saved with the Spark settings %v", r.Case, r.Case.SparkSettings)
		}
	}
}
