package suite

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/summary"
)

func TestNoPeerCarriesASettingThatItIgnores(t *testing.T) {
	// Each flag is followed by the peers that get a row for each of its values.
	for flag, takers := range map[string]string{
		"--cores=2,4": "spark duckdb memcpy", "--memory=64MiB,1GiB": "spark duckdb", "--memory-share=10%,50%": "spark duckdb",
		"--compress=lz4,zstd": "spark", "--maps=2,3": "spark", "--reducers=2,3": "spark", "--combine=on,off": "spark",
		"--executors=1,2": "", "--memory-policy=pool,static": "", "--buffer-size=4KiB,8KiB": "", "--overlap=on,off": "",
	} {
		key, _, _ := strings.Cut(flag[2:], "=")
		for _, impl := range []string{peer.Spark, peer.DuckDB, peer.Memcpy} {
			p, err := plan(catalog(), "quick", "--impl", impl, "--workload=sum-zipf", flag)
			if err != nil {
				t.Fatal(err)
			}
			c, s := p.Cases[0].Case, findSetting(key)
			ignored := len(p.Cases) == 1 && c.Labels[0].Value == "any" && s.text(&c) == s.text(new(aCase)) &&
				slices.Contains(p.Notes, impl+" has no use for --"+key)
			if taken := len(p.Cases) == 2 && !c.Ignores(key); taken == ignored || taken != strings.Contains(takers, impl) {
				t.Errorf("%s: %s, with %+v and %q", flag, names(p.Cases), c, p.Notes)
			}
		}
	}
}

func TestPeersAreComparedWithEachOfOurs(t *testing.T) {
	for want, planned := range map[string][]measure.Planned{
		"duckdb[reducers=4] duckdb[reducers=8]; ranked 0":  mustPlan(t, "quick", "--impl=tuned,duckdb", "--workload=sum-zipf", "--reducers=4,8"),
		"spark[executors=2] duckdb[executors=1]; ranked 4": mustPlan(t, "peers", "--workload=terasort", "--group=in-memory"),
	} {
		run := new(harness.Run)
		for _, p := range planned {
			run.Results = append(run.Results, &harness.Result{Case: p.Case, Status: harness.OK, Samples: []harness.Metrics{{harness.WallNs: 1}}})
		}
		var leads []string
		for _, race := range summary.Ratios(run) {
			for _, lead := range race.Speedups {
				leads = append(leads, race.Against+fmt.Sprint(lead.Labels))
			}
		}
		ranked := slices.DeleteFunc(ranking.Sections(run.Results)[0], func(r ranking.Row) bool { return r.Ratio == 0 })
		if got := fmt.Sprintf("%s; ranked %d", strings.Join(leads, " "), len(ranked)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
