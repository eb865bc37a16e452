package source

import (
	"context"
	"slices"

	"github.com/shufflebench/shufflebench/harness/internal/gate/gobench"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// A scope says which earlier benchmarks run in the same process as a benchmark. It may read what they
// wrote, as a Get reads a Put, and would measure nothing without them.
type scope int

const (
	alone scope = iota
	withFunction
	withPackage
	// noScope is for a benchmark that depends on one that works on only one side.
	noScope
)

// group names the process that a benchmark shares in this scope.
func (s scope) group(name string) string {
	return [...]string{name, gobench.Function(name), ""}[s]
}

const (
	// sameCost is the ratio within which two runs of a benchmark did the same work.
	sameCost = 1.25
	// scopeTries runs must all differ, so that noise is not taken for a dependence on other
	// benchmarks.
	scopeTries = 4
)

// A cost is what one iteration took in one run.
type cost struct{ ns, allocs float64 }

func (c cost) matches(other cost) bool {
	near := func(a, b, slack float64) bool { return max(a, b) <= sameCost*min(a, b)+slack }
	return near(c.ns, other.ns, 0) && near(c.allocs, other.allocs, 0.5)
}

// costs holds each benchmark's runs.
type costs map[string][]cost

func (c costs) add(run *gobench.Run) {
	for _, o := range run.Results() {
		values := o.Values()
		c[o.Name] = append(c[o.Name], cost{values["ns/op"], values["allocs/op"]})
	}
}

// request runs the group of the benchmark last, up to the end of last's function.
// names are in the order in which they run.
func (s scope) request(names []string, last string, counts map[string]int) gobench.Request {
	request := gobench.Request{Counts: map[string]int{}}
	end := slices.Index(names, last)
	for i, name := range names {
		if s.group(name) == s.group(last) && (i <= end || gobench.Function(name) == gobench.Function(last)) {
			request.Counts[name] = counts[name]
		}
	}
	return request
}

// findScopes gives each benchmark the narrowest scope in which, on both sides,
// it costs what it does in go test's own order.
func (s *survey) findScopes(ctx context.Context, names []string) (map[string]scope, error) {
	scopes := map[string]scope{}
	for _, side := range []verdict.Side{verdict.Head, verdict.Base} {
		check := scopeCheck{survey: s, side: side, names: names, inOrder: costs{}}
		check.inOrder.add(s.runs[side])
		for in := alone; in < noScope; in++ {
			pending := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return scopes[name] != in })
			differing, err := check.differing(ctx, in, pending)
			if err != nil {
				return nil, err
			}
			for _, name := range differing {
				scopes[name] = in + 1
			}
		}
	}
	return scopes, nil
}

// A scopeCheck compares one side's runs in a narrow scope with its runs of all benchmarks in order.
type scopeCheck struct {
	*survey
	side    verdict.Side
	names   []string
	inOrder costs
	repeats int // of the run in order
}

// differing returns those of pending that fail in this scope, or cost something else there.
func (c *scopeCheck) differing(ctx context.Context, in scope, pending []string) ([]string, error) {
	// If the scope includes all that ran before a benchmark, its cost cannot differ. It only has to
	// succeed.
	sameAsInOrder := map[string]bool{}
	ran := c.runs[c.side].Results()
	for _, o := range ran {
		if !slices.Contains(c.names, o.Name) || in.group(o.Name) != in.group(ran[0].Name) {
			break
		}
		sameAsInOrder[o.Name] = true
	}
	inScope := costs{}
	for try := 0; try < scopeTries && len(pending) > 0; try++ {
		if try > c.repeats {
			run, err := c.runners[c.side].runAll(ctx, c.counts, 1)
			if err != nil {
				return nil, err
			}
			c.inOrder.add(run)
			c.repeats++
		}
		for i, name := range pending {
			if i+1 < len(pending) && in.group(pending[i+1]) == in.group(name) {
				continue // the run for the last of a group covers the rest
			}
			run, err := c.runners[c.side].runSome(ctx, in.request(c.names, name, c.counts))
			if err != nil {
				return nil, err
			}
			if run.Failure() == nil {
				inScope.add(run)
			}
		}
		pending = slices.DeleteFunc(pending, func(name string) bool {
			// A shared machine has fast and slow spells, so any two runs that agree will do.
			return slices.ContainsFunc(inScope[name], func(got cost) bool {
				return sameAsInOrder[name] || slices.ContainsFunc(c.inOrder[name], got.matches)
			})
		})
	}
	return pending, nil
}
