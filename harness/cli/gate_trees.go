package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// withTrees calls use with the trees that open gives, and removes what they leave.
func withTrees(open func(verdict.Side) (*checkout.Tree, error), use func(gate.Trees) error) (err error) {
	var trees gate.Trees
	defer func() { err = cmp.Or(trees.Close(), err) }()
	for side := range trees {
		if trees[side], err = open(verdict.Side(side)); err != nil {
			return err
		}
	}
	return use(trees)
}

// inPlace gives the current folder for either side.
func inPlace(verdict.Side) (*checkout.Tree, error) { return checkout.InPlace() }

func (f *gateFlags) openRepo(ctx context.Context) (*checkout.Repo, error) {
	repo, err := checkout.Open(ctx, ".", f.opts.Log)
	if err == nil {
		repo.OwnPrograms = f.usesCommands()
	}
	return repo, err
}

// against gives copies of the working tree and of ref or, with mergeBase, of
// the commit at which the working tree left it.
func (f *gateFlags) against(ctx context.Context, ref string, mergeBase bool) (func(verdict.Side) (*checkout.Tree, error), error) {
	repo, err := f.openRepo(ctx)
	if err != nil {
		return nil, err
	}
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
