package exact

import (
	"context"
	"math"
	"math/bits"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// filterIsNarrow reports whether so few rows pass the queries' filter that listing them
// is faster than a finder, which takes scanCost a query and asks about more rows the fewer pass.
func filterIsNarrow(ctx context.Context, segment *search.Segment, queries []search.Query, scanCost float64) bool {
	return listingIsFaster(ctx, segment, &queries[0], len(queries), func(float64) float64 { return scanCost })
}

// FilterIsNarrow reports whether [FindByListing] is faster for one query than a finder whose
// cost depends on the share of the rows that pass the filter.
func FilterIsNarrow(ctx context.Context, segment *search.Segment, q *search.Query, cost func(share float64) float64) bool {
	return listingIsFaster(ctx, segment, q, 1, cost)
}

// FindByListing asks the queries' filter about each row once, and searches those that pass.
func FindByListing(ctx context.Context, segment *search.Segment, queries []search.Query) error {
	return exhaustive{}.Find(ctx, segment, queries)
}

func listingIsFaster(ctx context.Context, segment *search.Segment, q *search.Query, queries int, scanCost func(share float64) float64) bool {
	const sample = 256
	b := segment.Body
	if q.Filter == nil {
		return false
	}
	n, together, rowCost := float64(len(segment.IDs)), float64(queries), simd.MeasureCost(b.Dim())
	if scores(b) {
		rowCost = rowCost/2/together + simd.ScoreCost(b.Dim())
	}
	listingPays := func(passed int) bool {
		share, asked := float64(passed+1)/sample, 0.0
		if q.K < math.MaxInt {
			asked = min(n, 6*float64(q.K)/share)
		}
		return n*simd.FilterCost/together+share*n*rowCost < scanCost(share)+asked*(simd.FilterCost+simd.CollectCost)
	}
	passed, pays := 0, listingPays(0)
	for i := uint64(1); i <= sample && pays && ctx.Err() == nil; i++ {
		row, _ := bits.Mul64(i*0x9e3779b97f4a7c15, uint64(len(segment.IDs))) // by the golden ratio
		if q.Filter(segment.IDs[row]) {
			passed++
			pays = listingPays(passed)
		}
	}
	return pays
}
