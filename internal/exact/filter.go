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

// listingCost returns the time to list the rows that a query's filter allows, and whether the quicker
// way is to look up the IDs of its set, rather than to ask about every row.
func listingCost(segment *search.Segment, q *search.Query) (cost float64, bySet bool) {
	if q.Set == nil {
		return float64(len(segment.IDs)) * simd.FilterCost, false
	}
	count := q.Set.Count(segment.Span())
	return float64(min(count, len(segment.IDs))) * simd.FindCost, count < len(segment.IDs)
}

func listingIsFaster(ctx context.Context, segment *search.Segment, q *search.Query, queries int, scanCost func(share float64) float64) bool {
	const sample = 256
	b := segment.Body
	if q.Filter == nil {
		return false
	}
	n, together, rowCost := float64(len(segment.IDs)), float64(queries), simd.MeasureCost(b.Matrix.Dim+len(q.Columns))
	if scores(b) {
		rowCost = simd.FetchCost(b.Dim(), b.Len())/together + simd.ScoreCost(b.Dim())
	}
	listing, bySet := listingCost(segment, q)
	most := n // rows that pass
	if bySet {
		most = listing / simd.FindCost
	}
	listingPays := func(share float64) bool {
		asked := 0.0
		if q.K < math.MaxInt {
			asked = min(n, 6*float64(q.K)/share)
		} else if bySet { // a radius may take in any number of rows
			asked = n / sample
		}
		return listing/together+min(share*n, most)*rowCost < scanCost(share)+asked*(simd.FilterCost+simd.CollectCost)
	}
	if bySet && listingPays(max(most, 1)/n) {
		return true
	}
	passed, pays := 1.0, listingPays(1.0/sample)
	for i := uint64(1); i <= sample && pays && ctx.Err() == nil; i++ {
		row, _ := bits.Mul64(i*0x9e3779b97f4a7c15, uint64(len(segment.IDs))) // by the golden ratio
		if q.Filter(segment.IDs[row]) {
			passed++
			pays = listingPays(passed / sample)
		}
	}
	return pays
}
