package array

import "slices"

// GroupBy partitions items by an equivalence, keeping their order.
func GroupBy[T any](items []T, same func(a, b T) bool) [][]T {
	var groups [][]T
	for _, item := range items {
		g := slices.IndexFunc(groups, func(group []T) bool { return same(group[0], item) })
		if g < 0 {
			g, groups = len(groups), append(groups, nil)
		}
		groups[g] = append(groups[g], item)
	}
	return groups
}

// GroupIndices is GroupBy that returns the indices of the items.
func GroupIndices[T any](items []T, same func(a, b T) bool) [][]int {
	return GroupBy(Range[int](0, len(items)), func(i, j int) bool { return same(items[i], items[j]) })
}
