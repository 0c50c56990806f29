package pca

import (
	"context"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// Where there are fewer rows than features, C = BᵀB has the eigenvalues of the smaller
// BBᵀ, and Bᵀ maps the eigenvectors of that dual problem to its own.
const (
	maxDualRows   = 2048
	maxDualValues = 1 << 26 // in B, which is kept whole
)

func (p *problem) hasDual() bool {
	n := p.n
	return !p.Rough && p.matrix == nil && n < p.dim && n <= maxDualRows && n <= maxDualValues/p.dim
}

// solveDual checks its answer on the rows, and reports it as not converged if that fails:
// BBᵀ adds up all features, and so loses those whose units are small.
func (p *problem) solveDual(ctx context.Context, k int) (spectrum, error) {
	if err := p.formDual(ctx); err != nil {
		return spectrum{}, err
	}
	n := p.n
	found, err := p.dual.solve(ctx, min(k, n))
	if err != nil {
		return spectrum{}, err
	}
	s := p.newSubspace(k)
	if err := p.combine(ctx, s.y, found.vectors, p.rows); err != nil {
		return spectrum{}, err
	}
	previous := make([]float64, k)
	copy(previous, found.values)
	return s.iterate(ctx, k, previous, 2)
}

func (p *problem) formDual(ctx context.Context) error {
	if p.dual != nil {
		return nil
	}
	n := p.n
	rows, products := make([]float32, n*p.dim), make([]float32, n*n)
	if err := p.fillBlock(ctx, rows, 0); err != nil {
		return err
	}
	tiles := (n + tileColumns - 1) / tileColumns
	err := work.ForWith(ctx, tiles, func() *simd.Packed { return new(simd.Packed) }, func(tile *simd.Packed, i int) error {
		lo := i * tileColumns
		tile.PackRows(rows[lo*p.dim:], min(tileColumns, n-lo), p.dim, p.dim)
		simd.MulPacked(products[lo*n+lo:], n, rows[lo*p.dim:], p.dim, n-lo, tile)
		return nil
	})
	if err != nil {
		return err
	}
	d := &problem{n: n, dim: n, total: p.total, scale: p.scale, matrix: make([]float64, n*n)}
	d.Seed, d.Variance = p.Seed, make([]float64, n)
	for i := range n {
		for j, v := range products[i*n:][:i+1] {
			d.matrix[i*n+j], d.matrix[j*n+i] = float64(v), float64(v)
		}
		d.Variance[i] = d.matrix[i*n+i] / (p.scale * p.scale)
	}
	p.rows, p.dual = rows, d
	return nil
}
