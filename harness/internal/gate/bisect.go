package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// A Bisection is a search for the commit that brought a regression.
type Bisection struct {
	// Name and Unit are those of the regression that was followed.
	Name  string `json:"name,omitempty"`
	Unit  string `json:"unit,omitempty"`
	Steps []Step `json:"steps"`
	// Culprits holds the first slow commit. If skipped commits come right
	// before it, they are there too. It is empty if the two ends could not be
	// told apart.
	Culprits []checkout.Commit `json:"culprits"`
	Why      []Explanation     `json:"why,omitempty"`
	// LastGood is the commit before Culprits. Confirmed says that the last of Culprits was slower in a
	// direct comparison with it.
	LastGood  *checkout.Commit `json:"last_good,omitempty"`
	Confirmed bool             `json:"confirmed"`
}

// A Step is one commit compared with the good end.
type Step struct {
	checkout.Commit
	Verdict verdict.Verdict `json:"verdict"` // Pass, Regression, or Skipped if it could not be built or judged
	Change  verdict.Number  `json:"change"`
	Note    string          `json:"note,omitempty"`
}

type bisector struct {
	Bisection
	repo   *checkout.Repo
	source Source
	opts   Options
}

// Bisect searches the commits from goodRef to badRef. It follows the benchmark that
// regressed most between those two. opts apply to each step.
func Bisect(ctx context.Context, repo *checkout.Repo, goodRef, badRef string, source Source, opts Options) (*Bisection, error) {
	first, err := repo.Resolve(ctx, goodRef)
	if err != nil {
		return nil, fmt.Errorf("--good: %w", err)
	}
	last, err := repo.Resolve(ctx, badRef)
	if err != nil {
		return nil, fmt.Errorf("--bad: %w", err)
	}
	commits, err := repo.Between(ctx, first, last)
	if err != nil {
		return nil, err
	}
	b := &bisector{repo: repo, source: source, opts: opts}
	b.opts.ProfileTime = 0 // until the culprit is known
	b.Culprits = []checkout.Commit{}
	ends, err := b.measure(ctx, first, last)
	switch {
	case err != nil:
		return nil, err
	case ends.Verdict == verdict.Pass:
		return nil, fmt.Errorf("%s is not slower than %s by %s; choose other commits, or lower --threshold",
			last.Short(), first.Short(), verdict.Percent(opts.Rule.Threshold))
	case ends.Verdict == verdict.Inconclusive:
		b.record(last, ends, nil)
		return &b.Bisection, nil
	}
	worst := worstRow(ends.Rows)
	b.Name, b.Unit, b.opts.Select = worst.Name, worst.Unit, ends.scheduler.plan.Narrow(worst.ID)
	b.record(last, ends, nil)

	good, bad, err := search(len(commits), func(i int) (verdict.Verdict, error) {
		outcome, err := b.measure(ctx, first, commits[i])
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		return b.record(commits[i], outcome, err), nil
	})
	if err != nil {
		return nil, err
	}
	b.Culprits, b.LastGood = commits[good+1:bad+1], &commits[good]
	// Comparing the culprit with its neighbour exposes a wrong step in the search,
	// and a slowdown that crept in over several commits.
	b.opts.ProfileTime = opts.ProfileTime
	outcome, err := b.measure(ctx, commits[good], commits[bad])
	if err != nil {
		return nil, err
	}
	b.Confirmed, b.Why = b.followed(outcome).Verdict == verdict.Regression, outcome.Why
	return &b.Bisection, nil
}

// search narrows n commits down to a good and a bad one with only skipped ones
// between. The first is good and the last is bad.
func search(n int, judge func(int) (verdict.Verdict, error)) (good, bad int, err error) {
	good, bad = 0, n-1
	var open []int
	for i := 1; i < bad; i++ {
		open = append(open, i)
	}
	for len(open) > 0 {
		mid := len(open) / 2
		switch v, err := judge(open[mid]); {
		case err != nil:
			return 0, 0, err
		case v == verdict.Pass:
			good, open = open[mid], open[mid+1:]
		case v == verdict.Regression:
			bad, open = open[mid], open[:mid]
		default:
			open = slices.Delete(open, mid, mid+1)
		}
	}
	return good, bad, nil
}

// measure copies both commits each time, since a source may edit the base's copy to match the head.
func (b *bisector) measure(ctx context.Context, base, head checkout.Commit) (outcome *Outcome, err error) {
	export := func(side verdict.Side) (*checkout.Tree, error) {
		return b.repo.Export(ctx, [...]checkout.Commit{base, head}[side])
	}
	err = WithTrees(export, func(trees Trees) (err error) {
		outcome, err = Run(ctx, b.source, trees, b.opts)
		return err
	})
	return outcome, err
}

// followed is the row of the regression being followed, if the outcome has it.
func (b *bisector) followed(o *Outcome) verdict.Row {
	for _, row := range o.Rows {
		if (row.Name == b.Name || row.ID.Qualified() == b.Name) && (row.Unit == b.Unit || row.N == 0) {
			return row
		}
	}
	return verdict.Row{Change: verdict.Unknown}
}

func (b *bisector) record(commit checkout.Commit, o *Outcome, err error) verdict.Verdict {
	step := Step{Commit: commit, Verdict: verdict.Skipped, Change: verdict.Unknown}
	if err != nil {
		step.Note = err.Error()
	} else {
		row := b.followed(o)
		step.Change, step.Note = row.Change, row.Note
		switch {
		case row.Verdict != "" && row.Verdict != verdict.Skipped && row.Verdict.Overall() != verdict.Inconclusive:
			step.Verdict = row.Verdict.Overall()
		case o.Verdict == verdict.Regression:
			step.Note = "another unit regressed first"
		case o.NeedsSeconds > 0:
			step.Note = fmt.Sprintf("inconclusive; needs about --budget %v", o.NeedsBudget())
		case step.Note == "":
			step.Note = "the benchmark is missing or not comparable"
		}
	}
	b.opts.log("%s: %s %s", commit.Short(), step.Verdict, step.Note)
	b.Steps = append(b.Steps, step)
	return step.Verdict
}

// worstRow prefers a regression that needs no statistics, which makes each
// step short and sure, and otherwise the largest.
func worstRow(rows []verdict.Row) (worst verdict.Row) {
	most := -1.0
	for _, row := range rows {
		size := float64(max(row.Change, -row.Change))
		if row.Exact || !row.Change.Finite() {
			size = 1e9
		}
		if row.Verdict == verdict.Regression && size > most {
			worst, most = row, size
		}
	}
	return worst
}
