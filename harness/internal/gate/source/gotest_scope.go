package source

import (
	"context"
	"slices"

	"github.com/shufflebench/shufflebench/harness/internal/gate/gobench"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// A scope says which of the benchmarks before it run in a benchmark's process.
// One may read what another wrote, and alone would measure nothing.
type scope int

const (
	alone scope = iota
	withFunction
	withPackage
	// noScope is for one that needs code which runs well on one side only.
	noScope
)

// group names the process that a benchmark shares in this scope.
func (s scope) group(name string) string {
	return [...]string{name, gobench.Function(name), ""}[s]
}

const (
	// sameCost is the ratio within which two runs of a benchmark did the same work.
	sameCost = 1.25
	// scopeTries keep noise from passing for a need of other benchmarks.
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

// request runs the members' group, up to the end of the last one's function.
// names are in the order in which they run.
func (s scope) request(names, members []string, counts map[string]int) gobench.Request {
	last := members[len(members)-1]
	request := gobench.Request{Counts: map[string]int{}}
	end := slices.Index(names, last)
	for i, name := range names {
		if s.group(name) == s.group(last) && (i <= end || gobench.Function(name) == gobench.Function(last)) {
			request.Counts[name] = counts[name]
		}
	}
	return request
}

// groups splits names by the process that they share, and keeps their order.
func (s scope) groups(names []string) (groups [][]string) {
	at := map[string]int{}
	for _, name := range names {
		i, ok := at[s.group(name)]
		if !ok {
			i, groups = len(groups), append(groups, nil)
			at[s.group(name)] = i
		}
		groups[i] = append(groups[i], name)
	}
	return groups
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

// A scopeCheck holds one side's runs in a scope against its runs in order.
type scopeCheck struct {
	*survey
	side    verdict.Side
	names   []string
	inOrder costs
	repeats int // of the run in order
}

func (c *scopeCheck) differing(ctx context.Context, in scope, pending []string) ([]string, error) {
	// A scope that holds all that ran before a benchmark need only run well.
	whole := map[string]bool{}
	ran := c.runs[c.side].Results()
	for _, o := range ran {
		if !slices.Contains(c.names, o.Name) || in.group(o.Name) != in.group(ran[0].Name) {
			break
		}
		whole[o.Name] = true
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
		for _, members := range in.groups(pending) {
			run, err := c.runners[c.side].runSome(ctx, in.request(c.names, members, c.counts))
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
				return whole[name] || slices.ContainsFunc(c.inOrder[name], got.matches)
			})
		})
	}
	return pending, nil
}
