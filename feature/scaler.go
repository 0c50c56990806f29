package feature

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/pca/moments"
	"github.com/marginal/marginal/internal/simd"
)

// Standard gives each feature mean 0 and variance 1. A constant feature is only shifted.
type Standard struct {
	// KeepZeros divides by the deviation without subtracting the mean, so that
	// sparse rows stay sparse.
	KeepZeros bool
}

// Fit measures the features of dense or sparse rows. Sparse rows of more than 2²⁶
// features are [marginal.ErrTooLarge].
func (s Standard) Fit(ctx context.Context, data marginal.Dataset) (*Scaler, error) {
	m, err := fitMoments(ctx, data, func(x marginal.Dense) (moments.Moments, error) {
		return moments.Dense(ctx, x, data.Weights)
	}, func(x marginal.Sparse) (moments.Moments, error) {
		return moments.Sparse(ctx, x, data.Weights)
	})
	if err != nil {
		return nil, err
	}
	if s.KeepZeros {
		clear(m.Mean)
	}
	factor := m.Variance
	for j, variance := range factor {
		factor[j] = 1
		if variance > 0 {
			factor[j] /= math.Sqrt(variance)
		}
	}
	return newScaler(m.Mean, factor, make([]float64, len(factor))), nil
}

// Learn implements [marginal.Step].
func (s Standard) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(s.Fit(ctx, data))
}

// MinMax maps the range of each feature onto [Min, Max]. A constant feature is
// shifted to Min. Later rows may fall outside the range; they are not clipped.
type MinMax struct {
	// Min and Max are the range. If both are 0, it is [0, 1].
	Min, Max float64
	// KeepZeros scales each feature as far as the range allows without shifting
	// it, so that sparse rows stay sparse. The range must contain 0.
	KeepZeros bool
}

// Fit measures the features of dense or sparse rows. Sparse rows of more than 2²⁶
// features are [marginal.ErrTooLarge].
func (s MinMax) Fit(ctx context.Context, data marginal.Dataset) (*Scaler, error) {
	if s.Min == 0 && s.Max == 0 {
		s.Max = 1
	}
	if valid := -math.MaxFloat32 <= s.Min && float32(s.Min) < float32(s.Max) && s.Max <= math.MaxFloat32; !valid {
		return nil, fmt.Errorf("feature: %w: the range is [%g, %g]", marginal.ErrSetting, s.Min, s.Max)
	}
	if s.KeepZeros && (s.Min > 0 || s.Max < 0) {
		return nil, fmt.Errorf("feature: %w: KeepZeros with the range [%g, %g]", marginal.ErrSetting, s.Min, s.Max)
	}
	r, err := measureRanges(ctx, data)
	if err != nil {
		return nil, err
	}
	dim := len(r.lo)
	from, factor, to := make([]float64, dim), make([]float64, dim), make([]float64, dim)
	for j := range dim {
		lo, hi := r.lo[j], r.hi[j]
		if !s.KeepZeros {
			from[j], factor[j], to[j] = lo, (s.Max-s.Min)/cmp.Or(hi-lo, 1), s.Min
		} else if factor[j] = s.stretch(lo, hi); factor[j] == 0 {
			return nil, fmt.Errorf("feature: %w: feature %d spans [%g, %g], which KeepZeros cannot fit into [%g, %g]",
				marginal.ErrValue, j, lo, hi, s.Min, s.Max)
		}
	}
	return newScaler(from, factor, to), nil
}

// stretch returns the largest factor that keeps [lo, hi] inside the range.
func (s MinMax) stretch(lo, hi float64) float64 {
	switch {
	case lo < 0 && hi > 0:
		return min(s.Min/lo, s.Max/hi)
	case lo < 0:
		return s.Min / lo
	case hi > 0:
		return s.Max / hi
	}
	return 1
}

// Learn implements [marginal.Step].
func (s MinMax) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnt(s.Fit(ctx, data))
}

type ranges struct{ lo, hi []float64 }

func newRanges(dim int) ranges {
	return ranges{slices.Repeat([]float64{math.Inf(1)}, dim), slices.Repeat([]float64{math.Inf(-1)}, dim)}
}

func (r ranges) include(j int, v float32) {
	r.lo[j], r.hi[j] = min(r.lo[j], float64(v)), max(r.hi[j], float64(v))
}

func measureRanges(ctx context.Context, data marginal.Dataset) (ranges, error) {
	return fitEachFeature(ctx, data, func(x marginal.Dense) (ranges, error) {
		r := newRanges(x.Dim)
		return r, eachWeighted(ctx, data, func(lo, hi int) { simd.WidenRanges(r.lo, r.hi, x.Slice(lo, hi).Data) })
	}, func(x marginal.Sparse) (ranges, error) {
		r, stored, rows := newRanges(x.Dim), make([]int, x.Dim), 0
		err := eachWeighted(ctx, data, func(lo, hi int) {
			rows += hi - lo
			for at := x.Offsets[lo]; at < x.Offsets[hi]; at++ {
				r.include(int(x.Columns[at]), x.Values[at])
				stored[x.Columns[at]]++
			}
		})
		for j := range stored {
			if stored[j] < rows {
				r.include(j, 0)
			}
		}
		return r, err
	})
}

// eachWeighted calls do for short runs of the rows whose weight is not 0, in order.
func eachWeighted(ctx context.Context, data marginal.Dataset, do func(lo, hi int)) error {
	for lo, n := 0, data.Len(); lo < n; {
		if err := ctx.Err(); err != nil {
			return err
		}
		hi := lo
		for hi < min(lo+blockRows, n) && data.Weight(hi) > 0 {
			hi++
		}
		do(lo, hi)
		lo = max(hi, lo+1)
	}
	return nil
}

// A Scaler shifts and scales each feature, as [Standard] or [MinMax] found or
// [ScalerParameters] gave.
//
// Sparse rows stay sparse if every feature's zero maps to zero, as it does under
// KeepZeros. Otherwise the result is dense, and is [marginal.ErrTooLarge] if that
// takes over 1 GiB and over 16 values for each one stored.
type Scaler struct {
	// Feature j maps to (x − from[j])·factor[j] + to[j].
	from, factor, to []float64
	zeros            []float32 // what a row of zeros maps to
	keepsZeros       bool
}

func newScaler(from, factor, to []float64) *Scaler {
	s := &Scaler{from: from, factor: factor, to: to, zeros: make([]float32, len(from))}
	for j := range s.zeros {
		s.zeros[j] = s.at(j, 0)
	}
	s.keepsZeros = !slices.ContainsFunc(s.zeros, func(v float32) bool { return v != 0 })
	return s
}

func (s *Scaler) at(j int, v float32) float32 {
	return float32(float64((float64(v)-s.from[j])*s.factor[j]) + s.to[j]) // not fused, as in mapDense
}

// Transform scales dense or sparse rows.
func (s *Scaler) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	return transformNumbers(ctx, s, x)
}

// AppendRow implements [RowTransformer].
func (s *Scaler) AppendRow(dst, row []float32) ([]float32, error) {
	return appendRow(dst, row, len(s.from), len(s.from), s.mapDense)
}

// Inverse maps scaled rows back to the original units.
func (s *Scaler) Inverse(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	factor := make([]float64, len(s.factor))
	for j, f := range s.factor {
		factor[j] = 1 / f
	}
	return newScaler(s.to, factor, s.from).Transform(ctx, x)
}

func (s *Scaler) dims() (in, out int) { return len(s.from), len(s.from) }

func (s *Scaler) mapDense(dst, x marginal.Dense) {
	simd.MapColumns(dst.Data, x.Data, s.from, s.factor, s.to)
}

// mapValues is at for the stored values of some rows.
func (s *Scaler) mapValues(out, x marginal.Sparse) {
	columns := x.Columns[x.Offsets[0]:x.Offsets[x.Len()]]
	dst, values := out.Values[out.Offsets[0]:][:len(columns)], x.Values[x.Offsets[0]:][:len(columns)]
	for k, j := range columns {
		dst[k] = s.at(int(j), values[k])
	}
}

func (s *Scaler) mapSparse(ctx context.Context, x marginal.Sparse) (marginal.Input, error) {
	if s.keepsZeros {
		return mapStored(ctx, x, s.mapValues)
	}
	n := x.Len()
	if size := float64(n) * float64(x.Dim); size > maxValues && size > 16*float64(x.Offsets[n]-x.Offsets[0]) {
		return nil, fmt.Errorf("%w: shifting would fill in %d sparse rows of %d features; set KeepZeros", marginal.ErrTooLarge, n, x.Dim)
	}
	return fillDense(ctx, n, x.Dim, func(dst marginal.Dense, lo, hi int) {
		for i := lo; i < hi; i++ {
			out := dst.Row(i - lo)
			copy(out, s.zeros)
			columns, values := x.Row(i)
			for k, j := range columns {
				out[j] = s.at(int(j), values[k])
			}
		}
	})
}

// maxValues limits a dense table that is made from sparse rows.
const maxValues = 1 << 28
