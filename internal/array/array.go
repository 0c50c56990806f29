// Package array holds the operations on slices that package slices lacks: ranges, samples and
// groups, selection, a heap and a radix sort.
package array

import (
	"math/rand/v2"
	"slices"
)

// Range returns the numbers from lo up to hi.
func Range[N int | int32](lo, hi int) []N {
	numbers := make([]N, hi-lo)
	for i := range numbers {
		numbers[i] = N(lo + i)
	}
	return numbers
}

// Pick returns the values at the given places, in that order.
func Pick[T any](values []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = values[place]
	}
	return picked
}

// Sample returns up to size of the values, in random order.
func Sample[T any](random *rand.Rand, values []T, size int) []T {
	values, size = slices.Clone(values), min(size, len(values))
	for i := range size {
		j := i + random.IntN(len(values)-i)
		values[i], values[j] = values[j], values[i]
	}
	return values[:size]
}

// Resize returns s with length n, keeping what its spare capacity holds.
func Resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	// Not slices.Grow, whose clearing of a large array cannot be preempted and so stalls the collector.
	grown := make([]T, n, max(n, cap(s)+cap(s)/2))
	copy(grown, s[:cap(s)])
	return grown
}

// Zeros returns n zeros, in the memory of s if they fit.
func Zeros[T any](s []T, n int) []T {
	s = Resize(s, n)
	clear(s)
	return s
}
