package exact

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/work"
)

// tree is the finder for few dimensions: a balanced k-d tree (Friedman, Bentley
// and Finkel, 1977) that keeps each node's bounding box. Node i has the children
// 2i+1 and 2i+2, which halve its points.
type tree struct {
	metric search.Metric
	points marginal.Dense // in the order of the leaves; of unit length under Cosine
	order  []int32        // the row of each point
	boxes  marginal.Dense // for each node, the low corner and then the high one
}

const leafSize = 64

func newTree(ctx context.Context, x marginal.Dense, metric search.Metric) (*tree, error) {
	n, leaves := x.Len(), 1
	for search.CeilDiv(n, leaves) > leafSize {
		leaves *= 2
	}
	t := &tree{
		metric: metric, points: marginal.Dense{Data: make([]float32, len(x.Data)), Dim: x.Dim}, order: make([]int32, n),
		boxes: marginal.Dense{Data: make([]float32, (2*leaves-1)*2*x.Dim), Dim: 2 * x.Dim},
	}
	copy(t.points.Data, x.Data)
	for row := range n {
		t.order[row] = int32(row)
		if metric == search.Cosine {
			search.Normalize(t.points.Row(row), x.Row(row))
		}
	}
	return t, t.split(ctx, 0, 0, n)
}

func (t *tree) isLeaf(node int) bool { return 2*node+1 >= t.boxes.Len() }

func (t *tree) box(node int) (lo, hi []float32) {
	box := t.boxes.Row(node)
	return box[:t.points.Dim], box[t.points.Dim:]
}

// fitBox makes a node's box that of the points from first up to end.
func (t *tree) fitBox(node, first, end int) (lo, hi []float32) {
	lo, hi = t.box(node)
	copy(lo, t.points.Row(min(first, len(t.order)-1)))
	copy(hi, lo)
	for i := first; i < end; i++ {
		search.Extend(lo, hi, t.points.Row(i))
	}
	return lo, hi
}

// split builds the subtree of the points from first up to end.
func (t *tree) split(ctx context.Context, node, first, end int) error {
	lo, hi := t.fitBox(node, first, end)
	if t.isLeaf(node) {
		return nil
	}
	axis := 0
	for j := range lo {
		if hi[j]-lo[j] > hi[axis]-lo[axis] {
			axis = j
		}
	}
	middle := first + (end-first)/2
	t.partition(axis, first, middle, end)
	if end-first > 1<<12 {
		ends := [...]int{first, middle, end}
		return work.For(ctx, 2, func(i int) error { return t.split(ctx, 2*node+1+i, ends[i], ends[i+1]) })
	}
	if err := t.split(ctx, 2*node+1, first, middle); err != nil {
		return err
	}
	return t.split(ctx, 2*node+2, middle, end)
}

// partition moves the least points along an axis before middle.
func (t *tree) partition(axis, first, middle, end int) {
	points, rows := t.points.Slice(first, end), t.order[first:end]
	keys, places := make([]float32, len(rows)), array.Range[int32](0, len(rows))
	for i := range keys {
		keys[i] = points.Row(i)[axis]
	}
	array.Select(keys, places, middle-first)
	before, rowsBefore := slices.Clone(points.Data), slices.Clone(rows)
	for i, place := range places {
		rows[i] = rowsBefore[place]
		copy(points.Row(i), before[int(place)*points.Dim:])
	}
}

// without returns a copy of the tree in which each deleted point repeats one that is left, of its leaf
// if it can, and the boxes are fitted to those.
func (t *tree) without(rows *live.Rows) *tree {
	kept := *t
	kept.points.Data, kept.boxes.Data = slices.Clone(t.points.Data), make([]float32, len(t.boxes.Data))
	var fit func(node, first, end, substitute int)
	fit = func(node, first, end, substitute int) {
		if at := slices.IndexFunc(t.order[first:end], func(row int32) bool { return rows.Has(int(row)) }); at >= 0 {
			substitute = first + at
		}
		if middle := first + (end-first)/2; !t.isLeaf(node) {
			fit(2*node+1, first, middle, substitute)
			fit(2*node+2, middle, end, substitute)
		}
		for i := first; i < end && t.isLeaf(node); i++ {
			if !rows.Has(int(t.order[i])) {
				copy(kept.points.Row(i), t.points.Row(substitute))
			}
		}
		kept.fitBox(node, first, end)
	}
	fit(0, 0, len(t.order), 0)
	return &kept
}

// A descent is one query's search of a tree.
type descent struct {
	*tree
	segment *search.Segment
	query   *search.Query
	point   [maxTreeDim]float64
	rounded [maxTreeDim]float32 // the point
	reach   float64             // the gap beyond which no row is a hit
}

func (t *tree) Find(ctx context.Context, segment *search.Segment, queries []search.Query) error {
	if filterIsNarrow(ctx, segment, queries, 0) {
		return exhaustive{}.Find(ctx, segment, queries)
	}
	for i := range queries {
		d := descent{tree: t, segment: segment, query: &queries[i]}
		for j, v := range d.query.Dense {
			if d.point[j] = float64(v); t.metric == search.Cosine {
				d.point[j] /= math.Sqrt(d.query.SquaredNorm)
			}
			d.rounded[j] = float32(d.point[j])
		}
		d.tighten()
		if err := d.visit(ctx, 0, 0, len(t.order)); err != nil {
			return err
		}
	}
	return nil
}

func (d *descent) tighten() {
	bound := d.query.Bound
	switch d.metric {
	case search.Euclidean:
		d.reach = bound * bound * (1 + search.Rounding(maxTreeDim))
	case search.Cosine:
		chord := math.Sqrt(search.SquaredChord(bound, maxTreeDim)) + 4*search.Unit
		d.reach = chord * chord
	case search.InnerProduct:
		d.reach = bound
	case search.L1:
		d.reach = bound * (1 + search.Rounding(maxTreeDim))
	}
}

// gap returns a lower bound for the rows in a box: on the squared distance, or on
// the L1 distance or minus the inner product.
func (d *descent) gap(lo, hi []float32) float64 {
	var sum float64
	for j, q := range d.point[:len(lo)] {
		if d.metric == search.InnerProduct {
			most := max(q*float64(lo[j]), q*float64(hi[j]))
			sum -= most + search.Rounding(maxTreeDim)*math.Abs(most)
			continue
		}
		// max(v, 0) is (v + |v|)/2, without a branch to mispredict.
		below, above := float64(lo[j])-q, q-float64(hi[j])
		outside := ((below + math.Abs(below)) + (above + math.Abs(above))) / 2
		if d.metric != search.L1 {
			outside *= outside
		}
		sum += outside
	}
	return sum
}

func (d *descent) visit(ctx context.Context, node, first, end int) error {
	if d.isLeaf(node) {
		for ; first < end; first += leafSize { // a file may have larger leaves
			d.scanLeaf(first, min(first+leafSize, end))
		}
		return ctx.Err()
	}
	ends := [...]int{first, first + (end-first)/2, end}
	gaps := [...]float64{d.gap(d.box(2*node + 1)), d.gap(d.box(2*node + 2))}
	side := 0
	if gaps[1] < gaps[0] {
		side = 1
	}
	for range gaps {
		if gaps[side] <= d.reach {
			if err := d.visit(ctx, 2*node+1+side, ends[side], ends[side+1]); err != nil {
				return err
			}
		}
		side = 1 - side
	}
	return nil
}

func (d *descent) scanLeaf(first, end int) {
	dim := d.points.Dim
	if d.metric == search.InnerProduct {
		for i := first; i < end; i++ {
			if point := d.points.Row(i); d.gap(point, point) <= d.reach {
				d.offer(i)
			}
		}
		return
	}
	var room [leafSize]float32
	scores, reach := room[:end-first], mostScore(d.reach, dim)
	scoreRows(scores, d.metric, d.rounded[:dim], d.points.Data[first*dim:end*dim])
	measureBestFirst(scores, d.query.K, reach, func(i int) float32 {
		d.offer(first + i)
		return mostScore(d.reach, dim)
	})
}

func (d *descent) offer(i int) {
	row := int(d.order[i])
	if !d.query.Admits(d.segment, row) {
		return
	}
	if d.metric == search.Cosine {
		d.query.Measure(d.segment, row)
	} else { // the point is the row, and is in cache
		d.query.Offer(d.segment.IDs[row], d.metric.DenseDistance(d.query, d.points.Row(i)))
	}
	d.tighten()
}
