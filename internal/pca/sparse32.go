package pca

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A sparse32 multiplies by sparse rows X in float32, twice as fast as in float64. Its answer is
// only where the exact iteration starts, which then has little to do but check it.
//
// The centred and weighted rows are B = (I − rrᵀ)·diag(scale·r)·X, where r is the roots of the shares.
type sparse32 struct {
	x        marginal.Sparse
	roots    []float32
	factors  []float64 // scale·r
	everyRow []int32
	constant []int // features that have no part in B, and whose size would drown the others
	tables   sync.Pool
}

const lanes = simd.StripWidth

// laneTables hold up to lanes vectors, side by side. Between uses, byFeature is 0.
type laneTables struct{ byRow, byFeature []float32 }

// newSparse32 returns nil where float32 would not do: for long sums, extreme values or large means.
func (p *problem) newSparse32(x marginal.Sparse, shares []float64) *sparse32 {
	const maxRows, maxScale, maxMean = 1 << 20, 1 << 30, 8 // the last in deviations
	if p.n > maxRows || max(p.scale, 1/p.scale) > maxScale {
		return nil
	}
	d := &sparse32{x: x, roots: make([]float32, p.n), factors: make([]float64, p.n), everyRow: array.Range[int32](0, p.n)}
	for j, mean := range p.Mean {
		if mean*mean > maxMean*maxMean*p.Variance[j] {
			if p.Variance[j] > 0 {
				return nil
			}
			d.constant = append(d.constant, j)
		}
	}
	for i, share := range shares {
		root := math.Sqrt(share)
		d.roots[i], d.factors[i] = float32(root), p.scale*root
	}
	d.tables.New = func() any { return &laneTables{make([]float32, p.n*lanes), make([]float32, p.dim*lanes)} }
	return d
}

// startInFloat32 sets y to the result of iterating on BᵀB, or on BBᵀ if its vectors are
// shorter. It returns the k leading values, or nil if the rows have no float32 product.
func (s *subspace) startInFloat32(ctx context.Context, k int) ([]float64, error) {
	if s.sparse32 == nil || s.matrix != nil || s.size >= s.n {
		return nil, nil
	}
	d := s.sparse32()
	if d == nil {
		return nil, nil
	}
	p := &problem{dim: s.dim, total: s.total, scale: s.scale, strips: true, multiply: d.byLanes(s.dim, s.dim, d.covariance)}
	p.Seed, p.Variance = s.Seed, s.Variance
	if s.n < s.dim {
		p.dim, p.multiply = s.n, d.byLanes(s.n, s.n, d.dual)
		p.Variance = slices.Repeat([]float64{s.total / float64(s.n)}, s.n)
	}
	first := p.newSubspace(s.size)
	found, err := first.iterate(ctx, k, nil, patience)
	if err != nil {
		return nil, err
	}
	if s.n < s.dim {
		return found.values, d.byLanes(s.dim, s.n, d.fromDual)(ctx, s.y, first.q)
	}
	s.q, s.y, s.spare = first.q, first.y, first.spare
	return found.values, nil
}

// byLanes extends a product of up to lanes vectors, from length in to length out, to any number of them.
func (d *sparse32) byLanes(out, in int, product func(ctx context.Context, dst, q []float32, t *laneTables) error) operator {
	return func(ctx context.Context, dst, q []float32) error {
		return work.Ranges(ctx, len(q)/in, lanes, func(lo, hi int) error {
			t, _ := d.tables.Get().(*laneTables)
			defer d.tables.Put(t)
			return product(ctx, dst[lo*out:hi*out], q[lo*in:hi*in], t)
		})
	}
}

// covariance sets dst to BᵀBq.
func (d *sparse32) covariance(ctx context.Context, dst, q []float32, t *laneTables) error {
	interleave(t.byFeature, q)
	err := d.gather(ctx, t)
	clear(t.byFeature)
	err = cmp.Or(err, d.scatter(ctx, t))
	separate(dst, t.byFeature)
	clear(t.byFeature)
	return err
}

// dual sets dst to BBᵀu.
func (d *sparse32) dual(ctx context.Context, dst, u []float32, t *laneTables) error {
	interleave(t.byRow, u)
	err := cmp.Or(d.scatter(ctx, t), d.gather(ctx, t))
	separate(dst, t.byRow)
	d.undoScatter(t)
	return err
}

// fromDual sets dst to Bᵀu.
func (d *sparse32) fromDual(ctx context.Context, dst, u []float32, t *laneTables) error {
	interleave(t.byRow, u)
	err := d.scatter(ctx, t)
	separate(dst, t.byFeature)
	d.undoScatter(t)
	return err
}

// gather sets byRow to B·byFeature.
func (d *sparse32) gather(ctx context.Context, t *laneTables) error {
	d.dropConstants(t)
	err := d.eachRow(ctx, t, simd.GatherRows)
	d.weigh(t.byRow)
	d.centre(t.byRow)
	return err
}

// scatter adds Bᵀ·byRow to byFeature, and spoils byRow.
func (d *sparse32) scatter(ctx context.Context, t *laneTables) error {
	d.centre(t.byRow)
	d.weigh(t.byRow)
	err := d.eachRow(ctx, t, simd.ScatterRows)
	d.dropConstants(t)
	return err
}

func (d *sparse32) eachRow(ctx context.Context, t *laneTables, do func(row, table []float32, columns []int32, values []float32)) error {
	for i, root := range d.roots {
		if i%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		columns, values := d.x.Row(i)
		if root == 0 { // a row without weight may hold values whose sum overflows
			columns, values = nil, nil
		}
		do(t.byRow[i*lanes:][:lanes], t.byFeature, columns, values)
	}
	return nil
}

// weigh multiplies by diag(scale·r).
func (d *sparse32) weigh(byRow []float32) {
	simd.CentreRows(byRow, byRow, make([]float64, lanes), d.factors)
}

// centre multiplies by I − rrᵀ.
func (d *sparse32) centre(byRow []float32) {
	const chain = 1024 // rows in one float32 sum
	along, part := make([]float32, lanes), make([]float32, lanes)
	for lo := 0; lo < len(d.roots); lo += chain {
		hi := min(lo+chain, len(d.roots))
		simd.GatherRows(part, byRow, d.everyRow[lo:hi], d.roots[lo:hi])
		simd.Axpy(-1, part, along)
	}
	simd.ScatterRows(along, byRow, d.everyRow, d.roots)
}

func (d *sparse32) dropConstants(t *laneTables) {
	for _, j := range d.constant {
		clear(t.byFeature[j*lanes:][:lanes])
	}
}

// undoScatter clears byFeature. Of hashed features, few are in use.
func (d *sparse32) undoScatter(t *laneTables) {
	columns := d.x.Columns[d.x.Offsets[0]:d.x.Offsets[d.x.Len()]]
	if len(columns) > d.x.Dim {
		clear(t.byFeature)
		return
	}
	for _, j := range columns {
		clear(t.byFeature[int(j)*lanes:][:lanes])
	}
}

// interleave sets table[j·lanes+l] to value j of vector l, or to 0 if there is no such vector.
func interleave(table, vectors []float32) {
	if len(vectors) < len(table) {
		clear(table)
	}
	dim := len(table) / lanes
	simd.Transpose(table, lanes, vectors, dim, len(vectors)/dim, dim)
}

// separate is the inverse of interleave.
func separate(vectors, table []float32) {
	dim := len(table) / lanes
	simd.Transpose(vectors, dim, table, lanes, dim, len(vectors)/dim)
}
