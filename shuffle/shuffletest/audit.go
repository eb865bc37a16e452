package shuffletest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A Violation is evidence that an implementation holds data outside its budget,
// moves it around the network, or swallows errors. Its text says what to change.
type Violation struct{ text string }

func (v *Violation) Error() string { return v.text }

func violation(c Case, format string, args ...any) error {
	return &Violation{fmt.Sprintf(format, args...) + fmt.Sprintf(" (%v)", c)}
}

// Audit checks only the properties that make an implementation's times
// comparable with others', and returns the first [*Violation]. Any other error comes
// from a job that the implementation could not run, and is no evidence either way.
func Audit(ctx context.Context, impl shuffle.Implementation) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*jobTimeout, errors.New("the audit ran out of time"))
	defer cancel()
	s := suite{ctx, impl}
	return findViolation(ctx, []func(suite) error{suite.withinBudget, suite.overTheNetwork, suite.errorsReported}, s.alone)
}

// findViolation checks items until one gives a violation. Failing that, it
// returns the first other error.
func findViolation[T any](ctx context.Context, items []T, check func(T) error) (first error) {
	for _, item := range items {
		err := check(item)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if _, found := errors.AsType[*Violation](err); found {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}
