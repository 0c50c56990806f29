package metrics

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// descendingOrder returns the rows by falling score. Equal scores are in the order of tie.
func descendingOrder(scores []float64, tie func(a, b uint64) int) []uint64 {
	compare := func(a, b uint64) int {
		if scores[a] != scores[b] {
			return cmp.Compare(scores[b], scores[a])
		}
		return tie(a, b)
	}
	// A key is the leading bits of a score, and then its row. Few rows share those bits.
	low := max(bits.Len(uint(len(scores))), 31)
	if len(scores) <= simd.RadixSortLength {
		low = 64
	}
	rowMask, keys := uint64(1)<<low-1, make([]uint64, len(scores))
	for i, s := range scores {
		key := math.Float64bits(s + 0) // −0 becomes 0
		keys[i] = (key^(key>>63-1)>>1)&^rowMask | uint64(i)
	}
	if len(scores) > simd.RadixSortLength {
		keys, _, _ = array.RadixSort(context.Background(), keys, nil, low) // it fails only if cancelled
	}
	for lo, hi := 0, 0; lo < len(keys); lo = hi {
		for leading := keys[lo] &^ rowMask; hi < len(keys) && keys[hi]&^rowMask == leading; hi++ {
			keys[hi] &= rowMask
		}
		if hi-lo > 1 {
			slices.SortFunc(keys[lo:hi], compare)
		}
	}
	return keys
}

func byRow(a, b uint64) int { return cmp.Compare(a, b) }

// sortAscending is slices.Sort for numbers that are not NaN.
func sortAscending(values []float64) {
	if len(values) <= simd.RadixSortLength {
		slices.Sort(values)
		return
	}
	given := slices.Clone(values)
	for rank, i := range descendingOrder(given, byRow) {
		values[len(values)-1-rank] = given[i]
	}
}

// greatest returns the k greatest scores of the rows that count, in falling order, or all
// if there are no more.
func greatest(k int, scores []float64, counts func(row int) bool) []float64 {
	var kept []float64
	floor, full := 0.0, false
	for i, s := range scores {
		if full && s <= floor || !counts(i) {
			continue
		}
		if kept = append(kept, s); len(kept)/2 > k {
			kept = keepGreatest(kept, k)
			floor, full = kept[0], true
		}
	}
	return first(descending(kept), k)
}

// keepGreatest cuts values down to the k greatest, of which the least comes first.
func keepGreatest(values []float64, k int) []float64 {
	array.Nth(values, len(values)-k)
	return append(values[:0], values[len(values)-k:]...)
}

// topRows returns the rows that score at least the k-th greatest of those that count.
func topRows(k int, scores []float64, counts func(row int) bool) (rows []int) {
	var kept []float64 // as in greatest
	floor := math.Inf(-1)
	below := func(row int) bool { return scores[row] < floor }
	for i := 0; i < len(scores); i += 1 + firstAtLeast(scores[i+1:], floor) {
		if len(rows) == cap(rows) {
			rows = slices.DeleteFunc(rows, below)
			rows = slices.Grow(rows, len(rows)+32)
		}
		if rows = append(rows, i); scores[i] == floor || !counts(i) {
			continue
		}
		if kept = append(kept, scores[i]); len(kept)/2 > k {
			kept = keepGreatest(kept, k)
			floor = kept[0]
		}
	}
	if len(kept) >= k {
		floor = keepGreatest(kept, k)[0]
	}
	return slices.DeleteFunc(rows, below)
}

// firstAtLeast returns the place of the first score that reaches floor, or else their number.
func firstAtLeast(scores []float64, floor float64) int {
	for i, s := range scores {
		if s >= floor {
			return i
		}
	}
	return len(scores)
}

func everyRow(int) bool { return true }

func pick[T any](values []T, rows []int) []T {
	if values == nil {
		return nil
	}
	return array.Pick(values, rows)
}

func descending(values []float64) []float64 {
	sortAscending(values)
	slices.Reverse(values)
	return values
}

func first[T any](values []T, k int) []T { return values[:min(max(k, 0), len(values))] }
