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

// sameWork tells whether an iteration cost about as much in both.
func sameWork(a, b *gobench.Outcome) bool {
	near := func(x, y, slack float64) bool { return max(x, y) <= sameCost*min(x, y)+slack }
	x, y := a.Values(), b.Values()
	return near(x["ns/op"], y["ns/op"], 0) && near(x["allocs/op"], y["allocs/op"], 0.5)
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
		s.inOrder[side] = []*gobench.Run{s.runs[side]}
		for in := alone; in < noScope; in++ {
			pending := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return scopes[name] != in })
			differing, err := s.differing(ctx, side, in, names, pending)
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

// differing returns those of pending that fail in this scope on one side, or cost something else than
// when all benchmarks run in order.
func (s *survey) differing(ctx context.Context, side verdict.Side, in scope, names, pending []string) ([]string, error) {
	// If the scope includes all that ran before a benchmark, its cost cannot differ. It only has to
	// succeed.
	sameAsInOrder := map[string]bool{}
	ran := s.runs[side].Results()
	for _, o := range ran {
		if !slices.Contains(names, o.Name) || in.group(o.Name) != in.group(ran[0].Name) {
			break
		}
		sameAsInOrder[o.Name] = true
	}
	inScope := map[string][]*gobench.Outcome{}
	for try := 0; try < scopeTries && len(pending) > 0; try++ {
		if try >= len(s.inOrder[side]) {
			run, err := s.runners[side].runAll(ctx, s.counts, 1)
			if err != nil {
				return nil, err
			}
			s.inOrder[side] = append(s.inOrder[side], run)
		}
		for i, name := range pending {
			if i+1 < len(pending) && in.group(pending[i+1]) == in.group(name) {
				continue // the run for the last of a group covers the rest
			}
			run, err := s.runners[side].runSome(ctx, in.request(names, name, s.counts))
			if err != nil {
				return nil, err
			}
			if run.Failure() == nil {
				for _, o := range run.Results() {
					inScope[o.Name] = append(inScope[o.Name], o)
				}
			}
		}
		// A shared machine has fast and slow spells, so any two runs that agree will do.
		for _, run := range s.inOrder[side] {
			pending = slices.DeleteFunc(pending, func(name string) bool {
				usual := run.Measured(name)
				return slices.ContainsFunc(inScope[name], func(o *gobench.Outcome) bool {
					return sameAsInOrder[name] || usual != nil && sameWork(o, usual)
				})
			})
		}
	}
	return pending, nil
}
