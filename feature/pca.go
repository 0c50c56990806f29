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
	// Whiten scales each component to variance 1. A component that has no variance
	// beyond rounding becomes 0, so noise is never blown up.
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
	b, err := fitEachFeature(ctx, data,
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

	gains      []float64 // of the components
	high, low  []float32 // −mean = high + low, which survives a large offset
	byAxis     func() *simd.Packed
	byFeature  func() *simd.Packed
	sparseAxes func() (byFeature marginal.Dense, origin []float64)
	blocks     scratch
}

func newProjection(mean []float64, axes []float32, variances []float64, total float64, whiten bool) *Projection {
	dim, k := len(mean), len(variances)
	p := &Projection{
		mean: mean, axes: marginal.Dense{Data: axes, Dim: dim}, variances: variances, total: total, whiten: whiten,
		gains: make([]float64, k), high: make([]float32, dim), low: make([]float32, dim),
	}
	for j, m := range mean {
		p.high[j] = float32(-m)
		p.low[j] = float32(-m - float64(p.high[j]))
	}
	for c, variance := range variances {
		if !whiten {
			p.gains[c] = 1
		} else if variance > 0 {
			p.gains[c] = 1 / math.Sqrt(variance)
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
	p.sparseAxes = sync.OnceValues(p.transpose)
	return p
}

// transpose returns the axes by feature, and the components of a row of zeros.
func (p *Projection) transpose() (byFeature marginal.Dense, origin []float64) {
	k := len(p.gains)
	byFeature, origin = marginal.Dense{Data: make([]float32, len(p.axes.Data)), Dim: k}, make([]float64, k)
	for j, mean := range p.mean {
		for c := range k {
			v := p.axes.Data[c*p.axes.Dim+j]
			byFeature.Data[j*k+c] = v
			origin[c] -= mean * float64(v)
		}
	}
	return byFeature, origin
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
	centred := marginal.Dense{Data: *block, Dim: x.Dim}
	for i := range x.Len() {
		copy(centred.Row(i), x.Row(i))
		simd.Axpy(1, p.high, centred.Row(i))
		simd.Axpy(1, p.low, centred.Row(i))
	}
	simd.MulPacked(dst.Data, dst.Dim, centred.Data, x.Dim, x.Len(), p.byAxis())
	for i := 0; i < x.Len() && p.whiten; i++ {
		out := dst.Row(i)
		for c, gain := range p.gains {
			out[c] = float32(float64(out[c]) * gain)
		}
	}
}

func (p *Projection) mapSparse(ctx context.Context, x marginal.Sparse) (marginal.Input, error) {
	return fillDense(ctx, x.Len(), len(p.gains), func(dst marginal.Dense, lo, hi int) {
		byFeature, origin := p.sparseAxes()
		sums := make([]float64, len(origin))
		for i := lo; i < hi; i++ {
			copy(sums, origin)
			columns, values := x.Row(i)
			for k, j := range columns {
				for c, v := range byFeature.Row(int(j)) {
					sums[c] += float64(values[k]) * float64(v)
				}
			}
			for c, sum := range sums {
				dst.Row(i - lo)[c] = float32(sum * p.gains[c])
			}
		}
	})
}

// A reconstruction is the inverse of a projection.
type reconstruction struct{ p *Projection }

func (r reconstruction) dims() (in, out int) { return len(r.p.gains), len(r.p.mean) }

func (r reconstruction) mapDense(dst, x marginal.Dense) {
	if r.p.whiten {
		x = cloneDense(x)
		for at, v := range x.Data {
			x.Data[at] = float32(float64(v) * math.Sqrt(r.p.variances[at%x.Dim]))
		}
	}
	simd.MulPacked(dst.Data, dst.Dim, x.Data, x.Dim, x.Len(), r.p.byFeature())
	for i := range dst.Len() {
		simd.Axpy(-1, r.p.low, dst.Row(i))
		simd.Axpy(-1, r.p.high, dst.Row(i))
	}
}

func (r reconstruction) mapSparse(ctx context.Context, x marginal.Sparse) (marginal.Input, error) {
	return fillDense(ctx, x.Len(), len(r.p.mean), func(dst marginal.Dense, lo, hi int) { r.mapDense(dst, x.Slice(lo, hi).Dense()) })
}

func cloneDense(x marginal.Dense) marginal.Dense {
	return marginal.Dense{Data: slices.Clone(x.Data), Dim: x.Dim}
}
