package feature

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/pca"
	"github.com/marginal/marginal/internal/simd"
)

// PCA projects centred rows onto their principal axes: the directions of most
// variance. It reads sparse rows without filling them in; its result is dense.
//
// More than 4,096 components, axes of more than 1 GiB, and sparse rows of more than
// 2²⁶ features are [marginal.ErrTooLarge].
type PCA struct {
	// Components is the number of axes, at most the number of features.
	// 0 means the lesser of the numbers of rows and of features.
	Components int
	// Share, from 0 to 1, keeps only as many of those axes as hold this share of
	// the variance. 0 keeps them all.
	Share float64
	// Whiten scales each component to variance 1. A component whose variance is lost
	// in the rounding of its own features to float32 becomes 0, so noise is never blown up.
	Whiten bool
	// Seed starts the iteration that finds few axes among many features.
	Seed uint64
}

// Fit finds the axes of dense or sparse rows. If its error is
// [marginal.ErrNotConverged], the projection holds the best axes reached.
func (p PCA) Fit(ctx context.Context, data marginal.Dataset) (*Projection, error) {
	if valid := p.Share >= 0 && p.Share <= 1; !valid {
		return nil, fmt.Errorf("feature: %w: Share is %g, want 0 to 1", marginal.ErrSetting, p.Share)
	}
	settings := func(dim int) pca.Settings {
		return pca.Settings{Components: cmp.Or(p.Components, min(dim, weightedRows(data))), Share: p.Share, Weights: data.Weights, Seed: p.Seed}
	}
	b, err := fitMoments(ctx, data,
		func(x marginal.Dense) (*pca.Basis, error) { return pca.Fit(ctx, x.Data, x.Dim, settings(x.Dim)) },
		func(x marginal.Sparse) (*pca.Basis, error) { return pca.FitSparse(ctx, x, settings(x.Dim)) })
	if err != nil {
		return nil, err
	}
	if !b.Converged {
		err = fmt.Errorf("feature: %w: the principal axes were still moving", marginal.ErrNotConverged)
	}
	return newProjection(b.Mean64, b.Axes, b.Variances, b.TotalVariance, p.Whiten), err
}

// Learn implements [marginal.Step].
func (p PCA) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(p.Fit(ctx, data))
}

// weightedRows returns the number of rows whose weight is not 0.
func weightedRows(data marginal.Dataset) int {
	n := data.Len()
	for _, w := range data.Weights {
		if w == 0 {
			n--
		}
	}
	return n
}

// A Projection maps rows to the components that [PCA] found, or that [ProjectionParameters] gave.
type Projection struct {
	mean      []float64
	axes      marginal.Dense
	variances []float64
	total     float64
	whiten    bool

	gains, deviations []float64 // that whiten the components, and undo it
	zeros, ones       []float64 // enough for the features, or the rows of a block
	byAxis, byFeature func() *simd.Packed
	forSparse         func() (axes stripTable, origin []float64)
	blocks            scratch
}

func newProjection(mean []float64, axes []float32, variances []float64, total float64, whiten bool) *Projection {
	dim, k := len(mean), len(variances)
	p := &Projection{
		mean: mean, axes: marginal.Dense{Data: axes, Dim: dim}, variances: variances, total: total, whiten: whiten,
		zeros: make([]float64, max(dim, k)), ones: slices.Repeat([]float64{1}, max(dim, k, blockRows)),
	}
	p.gains = p.ones[:k]
	if whiten {
		p.gains, p.deviations = make([]float64, k), make([]float64, k)
		for c, variance := range variances {
			if p.deviations[c] = math.Sqrt(variance); variance > 0 {
				p.gains[c] = 1 / p.deviations[c]
			}
		}
	}
	// Each layout is as large as the axes, and most callers need only one.
	p.byAxis = sync.OnceValue(func() *simd.Packed {
		packed := new(simd.Packed)
		packed.PackRows(axes, k, dim, dim)
		return packed
	})
	p.byFeature = sync.OnceValue(func() *simd.Packed {
		packed := new(simd.Packed)
		packed.PackColumns(axes, dim, k, dim)
		return packed
	})
	p.forSparse = sync.OnceValues(func() (stripTable, []float64) {
		origin := make([]float64, k) // the components of a row of zeros
		for c := range origin {
			for j, v := range p.axes.Row(c) {
				origin[c] -= mean[j] * float64(v)
			}
		}
		return newStripTable(p.axes), origin
	})
	return p
}

// Mean returns the mean of each feature.
func (p *Projection) Mean() []float64 { return slices.Clone(p.mean) }

// Axes returns the orthonormal axes, one a row. [PCA] orders them by descending
// variance, and makes the largest entry of each positive.
func (p *Projection) Axes() marginal.Dense { return cloneDense(p.axes) }

// Variances returns the variance of the training rows along each axis.
func (p *Projection) Variances() []float64 { return slices.Clone(p.variances) }

// TotalVariance returns the sum of the variances of all the features.
func (p *Projection) TotalVariance() float64 { return p.total }

// Transform returns the components of dense or sparse rows.
func (p *Projection) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return transformNumbers(ctx, p, x)
}

// AppendRow implements [RowTransformer].
func (p *Projection) AppendRow(dst, row []float32) ([]float32, error) {
	return appendRow(dst, row, len(p.mean), len(p.gains), p.mapDense)
}

// Inverse maps components back to rows, less whatever the axes do not span.
func (p *Projection) Inverse(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return transformNumbers(ctx, reconstruction{p}, x)
}

func (p *Projection) dims() (in, out int) { return len(p.mean), len(p.gains) }

func (p *Projection) mapDense(dst, x marginal.Dense) {
	block := p.blocks.get(len(x.Data))
	defer p.blocks.put(block)
	simd.CentreRows(*block, x.Data, p.mean, p.ones[:x.Len()])
	simd.MulPacked(dst.Data, dst.Dim, *block, x.Dim, x.Len(), p.byAxis())
	if p.whiten {
		p.scaleComponents(dst.Data, dst.Data, p.gains)
	}
}

func (p *Projection) scaleComponents(dst, x []float32, factors []float64) {
	simd.MapColumns(dst, x, p.zeros[:len(factors)], factors, p.zeros[:len(factors)])
}

func (p *Projection) mapSparse(ctx context.Context, x marginal.Sparse) (marginal.Input, error) {
	axes, origin := p.forSparse()
	return axes.mapRows(ctx, x, len(origin), func(dst []float32, dots []float64, _, first int) {
		for c, dot := range dots {
			dst[c] = float32((origin[first+c] + dot) * p.gains[first+c])
		}
	})
}

// A reconstruction is the inverse of a projection.
type reconstruction struct{ p *Projection }

func (r reconstruction) dims() (in, out int) { return len(r.p.gains), len(r.p.mean) }

func (r reconstruction) mapDense(dst, x marginal.Dense) {
	p := r.p
	if p.whiten {
		block := p.blocks.get(len(x.Data))
		defer p.blocks.put(block)
		p.scaleComponents(*block, x.Data, p.deviations)
		x.Data = *block
	}
	simd.MulPacked(dst.Data, dst.Dim, x.Data, x.Dim, x.Len(), p.byFeature())
	simd.MapColumns(dst.Data, dst.Data, p.zeros[:dst.Dim], p.ones[:dst.Dim], p.mean)
}

func (r reconstruction) mapSparse(ctx context.Context, x marginal.Sparse) (marginal.Input, error) {
	return fillDense(ctx, x.Len(), len(r.p.mean), func(dst marginal.Dense, lo, hi int) { r.mapDense(dst, x.Slice(lo, hi).Dense()) })
}

func cloneDense(x marginal.Dense) marginal.Dense {
	return marginal.Dense{Data: slices.Clone(x.Data), Dim: x.Dim}
}
