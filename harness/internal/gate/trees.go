package gate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// Trees are the two versions, indexed by [verdict.Side].
type Trees [2]*checkout.Tree

// Versions makes the tree of either side.
type Versions func(verdict.Side) (*checkout.Tree, error)

// WithTrees makes both trees, calls use, and removes their copies and binaries.
func WithTrees(versions Versions, use func(Trees) error) (err error) {
	var trees Trees
	for side := range trees {
		if trees[side], err = versions(verdict.Side(side)); err != nil {
			return err
		}
		defer func() { err = cmp.Or(trees[side].Close(), err) }()
	}
	return use(trees)
}

// InPlace is the [Versions] that uses the current folder for both sides.
func InPlace(verdict.Side) (*checkout.Tree, error) { return checkout.InPlace() }

// WorkingTreeAgainst has the working tree as the head, and ref as the base. With
// mergeBase, the base is the last commit that the two have in common.
func WorkingTreeAgainst(ctx context.Context, repo *checkout.Repo, ref string, mergeBase bool) (Versions, error) {
	named, err := repo.Resolve(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	base := named
	if mergeBase {
		if base, err = repo.MergeBase(ctx, named); err != nil {
			return nil, fmt.Errorf("--base: %w; --merge-base=false compares with that commit itself", err)
		}
	}
	return func(side verdict.Side) (*checkout.Tree, error) {
		if side == verdict.Head {
			return repo.Working(ctx)
		}
		tree, err := repo.Export(ctx, base)
		if err == nil && base != named {
			tree.Notes = append(tree.Notes, fmt.Sprintf("Held against the merge base %s, since %s has commits that the working tree lacks; --merge-base=false takes %[2]s itself.", base.Short(), ref))
		}
		return tree, err
	}, nil
}
