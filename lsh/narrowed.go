package lsh

import (
	"math"

	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// The hits of a filtered search are among those of an unfiltered one that goes as deep
// as the worst of them. They may all lie at the far end, so it takes the budget, in rows
// admitted or not, for a search so many times deeper.
const deeper = 3

// narrowed reports whether the walk's hits may lie beyond rows that do not count.
// Rows deleted all around the query, rather than here and there, act as a filter.
func (w *walk) narrowed() bool {
	return w.Filter != nil || w.Group != nil || w.Gone > w.Met/(live.WasteRatio/3)
}

// hiddenRows are the rows of cells that passed the test but are not admitted.
type hiddenRows struct {
	estimates []float32
	// Of the first so many that have been counted, so many are below the limit.
	counted, count int
	limit          float32
}

// below returns how many estimates are below a limit, which seldom moves once there are hits.
func (h *hiddenRows) below(limit float32) int {
	if limit != h.limit {
		h.counted, h.count, h.limit = 0, 0, limit
	}
	count := h.count
	for _, estimate := range h.estimates[h.counted:] {
		count += int(above(limit, estimate))
	}
	h.counted, h.count = len(h.estimates), count
	return count
}

// wantedInCells is what a narrowed walk wants of cells, in which every row counts as
// seen, and those that are not admitted have estimates.
func (w *walk) wantedInCells(depth int) int {
	s, floor := &w.cells, 4*w.floors.usual
	depth = min(depth, len(w.segment.IDs)) + s.hidden.below(s.pending.Limit)
	want := max(w.budget.rows(deeper*depth), w.groupFloor())
	// The worst hit may soon be much nearer, so the walk goes on by steps.
	return max(min(want, 2*min(w.seen, math.MaxInt32/2)), floor)
}

// wantedAmongHashed is what a narrowed walk wants of the other orders, in which only
// admitted rows count as seen. It measures a sample of the others to tell its depth.
func (w *walk) wantedAmongHashed(depth int) int {
	const sample = 48
	want := max(3*min(w.budget.rows(depth), math.MaxInt32/3), w.groupFloor(), w.unusualFloor()/4)
	b, every := w.segment.Body, max(search.CeilDiv(len(w.hidden), sample), 1)
	depth = min(depth, len(w.segment.IDs))
	for i := every / 2; i < len(w.hidden); i += every {
		row := int(w.hidden[i])
		if b.Check(row, row+1) == nil && b.Metric.DenseDistance(w.Query, b.Dense.Row(row)) <= w.Bound {
			depth += every
		}
	}
	share := float64(w.seen) / float64(max(w.seen+len(w.hidden), 1))
	return max(want, int(share*float64(w.budget.rows(deeper*depth))))
}

// groupFloor is the least budget for the best rows of groups, which are unlike the hits
// that tuning saw. Its deepest search comes closest, but some of those were near at hand.
func (w *walk) groupFloor() int {
	if w.Group == nil {
		return 0
	}
	return max(w.budget.rows(deepest*3/2), w.unusualFloor())
}

// filteredCost is the rough time of a search for k hits under a filter that passes some share of the rows.
func (f *finder) filteredCost(segment *search.Segment, k int, share float64) float64 {
	n := len(segment.IDs)
	if k == math.MaxInt { // by radius
		k = anchors[1]
	}
	if c, ok := f.order.(*cells); ok {
		rows := f.budget.rows(int(min(deeper*float64(k)/share, float64(n))))
		if f.budget.fixed {
			rows = min(f.budget.probes, len(c.sizes)) * (n / len(c.sizes))
		}
		return float64(min(max(rows, 4*f.floors(n).usual), n)) * (1 + float64(c.codes.TileWords())*4/simd.CodeTile/40)
	}
	rows := min(float64(max(3*min(f.budget.rows(k), n), f.floors(n).unusual/4)), share*float64(n))
	return codeScanCost(n, 256) + rows*(search.MeasureCost(segment.Body.Dim())+10/share)
}
