// Package slicex maps, filters and groups slices, and leaves its arguments unchanged.
package slicex

import "slices"

// Map returns what f makes of each item.
func Map[T, U any](items []T, f func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// Where returns a copy with only the items that keep accepts.
func Where[S ~[]T, T any](items S, keep func(T) bool) S {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// GroupBy gathers the items that have the same key, in the order of first appearance.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// Distinct lists the items' keys, each once, in the order of first appearance.
func Distinct[T any, K comparable](items []T, key func(T) K) []K {
	return Map(GroupBy(items, key), func(group []T) K { return key(group[0]) })
}
