package lsh

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// An order is a design's way to take the rows of a segment, the likeliest hits first.
type order interface {
	// walk takes rows until w wants no more.
	walk(ctx context.Context, w *walk) error
	size() (count, bits int)
	encode() *container.Record
}

// anchors are the values of k that an index is tuned for. Tuning searches for the
// first few, up to deepest; only cells have budgets for the others.
var anchors = [...]int{1, 10, deepest, 1000, 10_000}

const (
	searchedAnchors = 3
	deepest         = 100
)

// A budget is how far into an order a search goes.
type budget struct {
	anchored []int // rows, for each of the first anchors
	fixed    bool  // by the caller: the same rows for every k, or probes
	probes   int
}

// rows returns the budget for k hits. The need grows about as a power of k below
// one, so a line in log k between anchors, and in k beyond them, errs upwards.
func (b budget) rows(k int) int {
	last := len(b.anchored) - 1
	if b.fixed {
		return b.anchored[0]
	}
	if k >= anchors[last] {
		return int(min(float64(b.anchored[last])*float64(k)/float64(anchors[last]), math.MaxInt32))
	}
	i, found := slices.BinarySearch(anchors[:], max(k, 1))
	if found {
		return b.anchored[i]
	}
	along := math.Log10(float64(k) / float64(anchors[i-1]))
	return b.anchored[i-1] + int(along*float64(b.anchored[i]-b.anchored[i-1]))
}

// A finder searches a segment by following an order as far as its budget says.
type finder struct {
	order  order
	budget budget
	recall float64 // as measured
}

// A walk is one query's way along an order.
type walk struct {
	*search.Query
	segment *search.Segment
	budget  budget
	seen    int // rows taken so far: in cells all, and else the admitted
	inCells bool
	hidden  []int32 // outside cells, the rows so far that are not admitted
	probes  int     // cells or buckets visited
	floors  floors
	recall  float64 // of the finder

	measured []float64 // the distances, if hits are grouped
	// places, while tuning, holds for each row that is measured the least budget that reaches it.
	places []int32

	cells    cellsWalk
	hashed   hashed
	nearest  nearestCodes
	multiple multiProbe
}

// floors are the least rows that a tuned search sees. Tight clusters need almost no budget,
// until a query falls between two, or a search unlike those of tuning must leave its own.
type floors struct{ usual, unusual int }

func (f *finder) floors(rows int) floors {
	if f.budget.fixed {
		return floors{}
	}
	if c, ok := f.order.(*cells); ok {
		cell := rows / len(c.sizes)
		return floors{2 * cell, 16 * cell}
	}
	return floors{0, 1024}
}

var walks search.Pool[walk]

func (f *finder) Find(ctx context.Context, segment *search.Segment, queries []search.Query) error {
	if q := &queries[0]; q.Filter != nil {
		cost := func(share float64) float64 { return f.filteredCost(segment, q.K, share) }
		if listed, err := exact.FindIfNarrow(ctx, segment, queries, cost); listed {
			return err
		}
	}
	w := walks.Get()
	for i := range queries {
		if err := w.run(ctx, f, segment, &queries[i]); err != nil {
			return err
		}
	}
	w.Query, w.segment = nil, nil
	walks.Put(w)
	return nil
}

func (w *walk) run(ctx context.Context, f *finder, segment *search.Segment, q *search.Query) error {
	w.Query, w.segment, w.budget, w.seen, w.probes, w.measured = q, segment, f.budget, 0, 0, w.measured[:0]
	w.floors, w.recall, w.Met, w.Gone = f.floors(len(segment.IDs)), f.recall, 0, 0
	_, w.inCells = f.order.(*cells)
	w.hidden = w.hidden[:0]
	return cmp.Or(ctx.Err(), f.order.walk(ctx, w))
}

// depth is the rank, among the admitted rows, of the worst hit so far.
func (w *walk) depth() int {
	depth := w.K
	if w.Radius < math.Inf(1) {
		depth = max(w.Len(), anchors[1])
	}
	within := 0
	for _, distance := range w.measured {
		if distance <= w.Bound {
			within++
		}
	}
	return max(depth, within)
}

// wanted returns how many rows the walk should have seen, given the hits so far.
// An order asks again when it has got there.
func (w *walk) wanted() int {
	depth := w.depth()
	want := w.budget.rows(depth)
	switch {
	case w.budget.fixed:
	case w.narrowed() && w.inCells:
		want = w.wantedInCells(depth)
	case w.narrowed():
		want = w.wantedAmongHashed(depth)
	case depth > deepest:
		want = max(want, w.unusualFloor())
	}
	want = max(want, w.floors.usual)
	if w.Bound == math.Inf(1) { // too few hits
		want = max(want, min(w.K, math.MaxInt32), 2*min(w.seen, math.MaxInt32/2))
	}
	return want
}

// unusualFloor grows with the nines of the recall.
func (w *walk) unusualFloor() int {
	return int(float64(w.floors.unusual) * max(-math.Log10(max(1-w.recall, 1e-4)), 1))
}

// wantsMore reports whether to visit another cell or bucket on the way to want rows.
func (w *walk) wantsMore(want int) bool { return w.seen < want || w.probes < w.budget.probes }

// note records that a row is reached with a budget of one more than has been seen.
func (w *walk) note(row int) {
	if w.places != nil {
		w.places[row] = int32(w.seen + 1)
	}
}

func (w *walk) noteDistance(distance float64) {
	if w.Group != nil && distance <= w.Bound {
		w.measured = append(w.measured, distance)
	}
}

// measureRows measures admitted rows, fetching a few ahead.
func (w *walk) measureRows(ctx context.Context, rows []int32) error {
	x := w.segment.Body.Dense
	ahead := search.PrefetchDepth(x.Dim)
	for i := -ahead; i < len(rows); i++ {
		if i+ahead < len(rows) {
			simd.Prefetch(x.Row(int(rows[i+ahead])))
		}
		if i%64 == 63 && ctx.Err() != nil {
			return ctx.Err()
		}
		if i >= 0 {
			w.noteDistance(w.Measure(w.segment, int(rows[i])))
		}
	}
	return nil
}
