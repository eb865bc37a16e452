package claims

import (
	"bytes"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/workloads"
)

// A model makes up a case's metrics. Clearing them runs it out of memory.
type model func(c harness.Case, m harness.Metrics)

func when(condition bool, yes, no float64) float64 {
	if condition {
		return yes
	}
	return no
}

// textbook is a model in which every claim is true.
func textbook(c harness.Case, m harness.Metrics) {
	m[harness.Files] = float64(c.Reducers) * when(c.Impl == "hash", float64(c.Maps), float64(c.Cores))
	m[harness.BufferBytes] = float64(c.Cores * c.Reducers * c.BufferSize)
	m[harness.FileWrites] = 1e8 / float64(c.BufferSize)
	m[harness.PeakBytes] = when(c.Impl == "hadoop", 1, 1e8/float64(c.Reducers)+m[harness.BufferBytes])
	m[harness.SpillBytes] = when(c.MemoryPolicy == memory.Static || c.Impl == "hadoop", 2e6, 1e6)
	m[harness.ReduceSec] = when(c.Impl == "consolidated", 2, 1)
	m[harness.WallNs] = (1e8 + 1e5*m[harness.Files]) * when(c.Impl == "hadoop", 4, 1) * when(c.Overlap, 0.5, 1)
	if c.Combine {
		m[harness.WallNs] *= when(c.Input.Distinct > c.Input.Records, 2, 0.5)
	}
	if (c.Impl == "buffered" || c.Impl == "netty" && c.Workload == "group-hot") && c.Input.Records > 1e6 {
		clear(m)
	}
}

// madeUpRun gives the real suite's cases made-up samples, with times that vary by a tenth.
func madeUpRun(t *testing.T, models ...model) *harness.Run {
	t.Helper()
	plan, err := suite.Plan(harness.Catalog{Catalog: impls.Builtin(), Workloads: workloads.Builtin()}, "claims", nil)
	if err != nil {
		t.Fatal(err)
	}
	run := new(harness.Run)
	for _, p := range plan.Cases {
		r := &harness.Result{Case: p.Case, Status: harness.OutOfMemory}
		for i := range 5 {
			m := harness.Metrics{}
			for _, w := range models {
				w(p.Case, m)
			}
			if m[harness.WallNs] *= 1 + 0.025*float64(i); m[harness.WallNs] > 0 {
				r.Status, r.Samples = harness.OK, append(r.Samples, m)
			}
		}
		run.Results = append(run.Results, r)
	}
	return run
}

func TestEveryClaimCanHoldInASavedRun(t *testing.T) {
	var saved bytes.Buffer
	if err := madeUpRun(t, textbook).Write(&saved); err != nil {
		t.Fatal(err)
	}
	run, err := harness.Read(&saved, "saved")
	if err != nil {
		t.Fatal(err)
	}
	findings := Judge(run)
	for _, f := range findings {
		if f.Outcome != Held || !strings.ContainsAny(f.Reason, "0123456789") {
			t.Errorf("%s %s: %s", f.Group, f.Outcome, f.Reason)
		}
	}
	if len(findings) != 10 {
		t.Errorf("%d findings", len(findings))
	}
}

func TestEveryCheckCanFail(t *testing.T) {
	set := func(u harness.Unit, value func(harness.Case) float64) model {
		return func(c harness.Case, m harness.Metrics) { m[u] = value(c) }
	}
	flat := func(u harness.Unit) model { return set(u, func(harness.Case) float64 { return 1e9 }) }
	scale := func(u harness.Unit, name string, factor float64) model {
		return func(c harness.Case, m harness.Metrics) { m[u] *= when(c.Impl == name, factor, 1) }
	}
	for _, c := range []struct {
		claim  int
		change model
		reason string
	}{
		{1, flat(harness.WallNs), "buffered finished every job too"},
		{1, scale(harness.WallNs, "hash", 0), "hash ran out of memory"},
		{2, flat(harness.WallNs), "hash's time was 1.05 s for 128 files and 1.05 s for 8,192 files"},
		{2, scale(harness.Files, "consolidated", 2), "at 128 maps consolidated made 256 files, where C×R is 128"},
		{2, scale(harness.WallNs, "consolidated", 0.5), "at M = C the time"},
		{3, scale(harness.BufferBytes, "consolidated", 0.5), "buffer memory was 6.25 MiB for consolidated and 12.5 MiB for hash"},
		{3, flat(harness.FileWrites), "the number of writes"},
		{4, set(harness.PeakBytes, reducers), "peak memory was 8 B for R = 8 and 2 B for R = 2"},
		{4, set(harness.PeakBytes, func(c harness.Case) float64 { return 1e6 / reducers(c) }), "peak memory"},
		{4, flat(harness.BufferBytes), "buffer memory"},
		{5, scale(harness.ReduceSec, "nio", 2), "with blocks of"},
		{5, scale(harness.ReduceSec, "netty", 3), "the reduce time was 3.00 s for netty"},
		{6, flat(harness.WallNs), "with 0 keys the time"},
		{6, scale(harness.PeakBytes, "hadoop", 1e9), "peak memory"},
		{6, set(harness.SpillBytes, func(c harness.Case) float64 { return when(c.Impl == "hadoop", 1e9+64, 1e9) }), "what went to disk"},
		{6, scale(harness.WallNs, "consolidated", 0), "with 0 keys the time is unknown for hashing, which ran out of memory"},
		{7, flat(harness.WallNs), "netty finished every job too"},
		{8, flat(harness.SpillBytes), "over 5 budgets, what spilled was 4.66 GiB for the pool (spills: 0) and 4.66 GiB for static"},
		{9, set(harness.WallNs, func(c harness.Case) float64 { return when(c.Combine, 1e9, 2e9) }), "with 0 keys the time was 2.10 s for none"},
		{9, set(harness.WallNs, func(c harness.Case) float64 { return when(c.Combine, 2e9, 1e9) }), "with 0 keys the time was 2.10 s for combine"},
		{10, set(harness.WallNs, func(c harness.Case) float64 { return when(c.Overlap, 0.98e9, 1e9) }),
			"over 125 MB/s the time was 1.03 s for overlap and 1.05 s for none, which is too close to call"},
	} {
		if f := Judge(madeUpRun(t, textbook, c.change))[c.claim-1]; f.Outcome != DidNotHold || !strings.HasPrefix(f.Reason, c.reason) {
			t.Errorf("%s %s: %s\nwant: %s", f.Group, f.Outcome, f.Reason, c.reason)
		}
	}
}

func TestTooFewSamplesDecideOnlyWhatNeedsNoStatistics(t *testing.T) {
	run := madeUpRun(t, textbook)
	for _, r := range run.Results {
		r.Samples = r.Samples[:min(len(r.Samples), stats.FewestSamples-1)]
	}
	for _, f := range Judge(run) {
		want := CannotTell
		if f.Group == "claim1" || f.Group == "claim7" { // these ask only who ran out of memory
			want = Held
		}
		if f.Outcome != want || strings.Contains(f.Reason, "too few samples") != (want == CannotTell) {
			t.Errorf("%s %s: %s", f.Group, f.Outcome, f.Reason)
		}
	}
}

func TestAClaimWithoutItsCasesIsNotMeasured(t *testing.T) {
	run := madeUpRun(t, textbook)
	for _, r := range run.Results {
		if f := Judge(&harness.Run{Results: []*harness.Result{r}}); len(f) != 1 || f[0].Outcome != NotMeasured {
			t.Errorf("from %v alone: %+v", r.Case, f)
		}
		r.Status, r.Samples = harness.Failed, nil
	}
	for _, f := range Judge(run) {
		if f.Outcome != NotMeasured || !strings.HasSuffix(f.Reason, ": failed") {
			t.Errorf("%s %s: %s", f.Group, f.Outcome, f.Reason)
		}
	}
}
