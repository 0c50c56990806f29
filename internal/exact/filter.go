package exact

import (
	"context"
	"math"
	"math/bits"

	"github.com/marginal/marginal/internal/search"
)

// filterIsNarrow reports whether so few rows pass the queries' filter that listing them
// is faster than a finder, which takes scanCost a query and asks about more rows the fewer pass.
func filterIsNarrow(ctx context.Context, segment *search.Segment, queries []search.Query, scanCost float64) bool {
	return listingIsFaster(ctx, segment, queries, func(float64) float64 { return scanCost })
}

// FindIfNarrow searches the rows that pass the queries' filter, and reports that it did,
// if that is faster than a finder whose cost for a query depends on the share that pass.
func FindIfNarrow(ctx context.Context, segment *search.Segment, queries []search.Query, cost func(share float64) float64) (bool, error) {
	if !listingIsFaster(ctx, segment, queries, cost) {
		return false, nil
	}
	return true, exhaustive{}.Find(ctx, segment, queries)
}

func listingIsFaster(ctx context.Context, segment *search.Segment, queries []search.Query, scanCost func(share float64) float64) bool {
	const sample, askCost, collectCost = 256, 2, 3
	q, b := &queries[0], segment.Body
	if q.Filter == nil {
		return false
	}
	n, together, rowCost := float64(len(segment.IDs)), float64(len(queries)), search.MeasureCost(b.Dim())
	if scores(b) {
		rowCost = rowCost/2/together + 0.5 + float64(b.Dim())/50
	}
	listingPays := func(passed int) bool {
		share, asked := float64(passed+1)/sample, 0.0
		if q.K < math.MaxInt {
			asked = min(n, 6*float64(q.K)/share)
		}
		return n*askCost/together+share*n*rowCost < scanCost(share)+asked*(askCost+collectCost)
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
