package pca

import (
	"context"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/pca/moments"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// FitSparse is [Fit] for valid sparse rows, of which it fills in at most a block at a time.
func FitSparse(ctx context.Context, x marginal.Sparse, s Settings) (*Basis, error) {
	n := x.Len()
	if err := s.check(n, x.Dim); err != nil {
		return nil, err
	}
	m, err := moments.Sparse(ctx, x, s.Weights)
	if err != nil {
		return nil, err
	}
	p, shares := newProblem(m, n, s), moments.Shares(s.Weights, n)
	p.centre = func(dst []float32, first int, factors []float64) {
		clear(dst)
		for i := range factors {
			columns, values := x.Row(first + i)
			for k, j := range columns {
				dst[i*p.dim+int(j)] = values[k]
			}
		}
		simd.CentreRows(dst, dst, m.Mean, factors)
	}
	tables := &sync.Pool{New: func() any { return &stripTables{make([]simd.Strip, p.dim), make([]simd.Strip, p.dim)} }}
	p.multiply64 = func(ctx context.Context, dst, q [][]float64) error {
		return multiplySparse(ctx, p, x, shares, dst, q, tables)
	}
	p.multiply = func(ctx context.Context, dst, q []float32) error {
		clear(dst)
		return multiplySparse(ctx, p, x, shares, slices.Collect(slices.Chunk(dst, p.dim)), slices.Collect(slices.Chunk(q, p.dim)), tables)
	}
	p.sparse32 = sync.OnceValue(func() *sparse32 { return p.newSparse32(x, shares) })
	const storedCost = 10 // packed multiply-adds in the time of one on a stored value
	p.strips, p.rowCost = true, storedCost*((x.Offsets[n]-x.Offsets[0])/n+1)
	return p.fit(ctx)
}

// stripTables hold a strip of vectors and of their products, by feature. Between uses, out is 0.
type stripTables struct{ in, out []simd.Strip }

// multiplySparse sets each vector of dst, which is 0, to C times that of q.
func multiplySparse[F float32 | float64](ctx context.Context, p *problem, x marginal.Sparse, shares []float64, dst, q [][]F, tables *sync.Pool) error {
	return work.Ranges(ctx, len(q), simd.StripWidth, func(lo, hi int) error {
		t, _ := tables.Get().(*stripTables)
		defer tables.Put(t)
		return multiplyStrip(ctx, p, x, shares, dst[lo:hi], q[lo:hi], t)
	})
}

// multiplyStrip multiplies up to a strip of vectors by C. The mean is taken off the
// products instead of the rows, so they are summed in float64. A constant feature
// has no part in C, and is left out lest its size drown the others.
func multiplyStrip[F float32 | float64](ctx context.Context, p *problem, x marginal.Sparse, shares []float64, dst, q [][]F, t *stripTables) error {
	vectors := len(q)
	var offset, projected, total simd.Strip
	for j, variance := range p.Variance {
		if variance > 0 {
			in, mean := t.in[j][:vectors], p.Mean[j]
			for l := range in {
				in[l] = float64(q[l][j])
				offset[l] -= mean * in[l]
			}
		}
	}
	for i, w := range shares {
		if i%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		columns, values := x.Row(i)
		projected = offset
		projected.Gather(t.in, columns, values)
		floats.Scale(w*p.scale*p.scale, projected[:])
		projected.Scatter(t.out, columns, values)
		floats.Add(total[:], projected[:])
	}
	for j, variance := range p.Variance {
		if mean := p.Mean[j]; variance > 0 {
			for l, sum := range t.out[j][:vectors] {
				dst[l][j] = F(sum - mean*total[l])
			}
		}
	}
	clear(t.out)
	return nil
}
