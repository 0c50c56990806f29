package pca

import (
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// cancelled is the share of its spread below which a variance from float32 sums may have under three digits.
const cancelled = 0x1p-10

// directResolution is the share of the first eigenvalue down to which the direct solver is accurate.
const directResolution = 0x1p-36

// verify returns found if float32 was enough for it, and otherwise the answer of refine.
func (p *problem) verify(ctx context.Context, found spectrum) (spectrum, error) {
	k := min(len(found.values), p.rank)
	if p.Rough || k == 0 {
		return found, nil
	}
	// Rounding C moves an eigenvalue by a share of its spread, which is at most the greatest
	// variance of a feature. If that matters, an axis that was left out could belong in.
	complete := p.matrix == nil || k == p.rank || found.values[k-1] >= 0x1p-14*slices.Max(p.Variance)*p.scale*p.scale
	if complete && p.doubtful(found, k) == nil {
		return found, nil
	}
	if found.residuals != nil {
		return p.refine(ctx, found)
	}

	// The direct solver has every axis. The rows must confirm each doubtful variance, or show it to be 0.
	vectors, err := p.allVectors(ctx)
	if err != nil {
		return spectrum{}, err
	}
	all := spectrum{vectors: vectors, values: slices.Clone(p.eigen.Values)}
	doubtful := p.doubtful(all, p.dim)
	measured, err := p.measure(ctx, vectors, doubtful)
	if err != nil {
		return spectrum{}, err
	}
	confirmed, unexplained := p.dim-len(doubtful), false
	for at, i := range doubtful {
		axis, v := vectors[i*p.dim:][:p.dim], measured[at]
		switch {
		case v <= resolution(p, axis):
			all.values[i] = 0
		case all.values[i] >= directResolution*p.eigen.Values[0] && v >= 0x1p-16*spread(p, axis)*p.scale*p.scale && math.Abs(v-all.values[i]) <= 1e-3*v:
			all.values[i], confirmed = v, confirmed+1
		default:
			all.values[i], unexplained = 0, true
		}
	}
	if unexplained && confirmed < p.rank {
		return p.refine(ctx, found)
	}
	kept := spectrum{converged: true}
	for _, i := range descending(all.values)[:len(found.values)] {
		kept.vectors, kept.values = append(kept.vectors, vectors[i*p.dim:][:p.dim]...), append(kept.values, all.values[i])
	}
	return kept, nil
}

// resolves reports whether the solver's own error is small beside value i.
func (s spectrum) resolves(i int) bool {
	if s.residuals == nil {
		return s.values[i] >= directResolution*s.values[0]
	}
	return s.values[i] >= 0x1p-10*s.values[0] || s.residuals[i] <= 0x1p-9*s.values[i]
}

// doubtful returns which of the k leading values the solver does not resolve, or have cancelled.
func (p *problem) doubtful(s spectrum, k int) (indices []int) {
	for i, v := range s.values[:k] {
		if !s.resolves(i) || v <= cancelled*spread(p, s.vectors[i*p.dim:][:p.dim])*p.scale*p.scale {
			indices = append(indices, i)
		}
	}
	return indices
}

// measure returns the variance of the rows along some of the vectors, as a sum of squares, which cannot cancel.
func (p *problem) measure(ctx context.Context, vectors []float32, which []int) ([]float64, error) {
	if len(which) == 0 {
		return nil, nil
	}
	var axes []float32
	for _, i := range which {
		axes = append(axes, vectors[i*p.dim:][:p.dim]...)
	}
	var packed simd.Packed
	packed.PackRows(axes, len(which), p.dim, p.dim)
	variances, projected := make([]float64, len(which)), make([]float32, min(blockRows, p.n)*len(which))
	return variances, p.eachBlock(ctx, 0, p.n, func(block []float32, rows int) error {
		err := product(ctx, projected, block, &packed)
		for row := range slices.Chunk(projected[:rows*len(which)], len(which)) {
			for at, v := range row {
				variances[at] += float64(v) * float64(v)
			}
		}
		return err
	})
}

// resolution returns the variance along axis, on the scale of C, that float32 cannot
// tell from 0. One part is about a hundred times what rounding adds to a projection, so
// that whitening does not blow that up. The other is the rounding of rows that lie far from
// the origin, which counts only where the features cancel.
func resolution[F float32 | float64](p *problem, axis []F) float64 {
	var deviations, offset float64
	for j := range axis {
		if v, variance := float64(axis[j]), p.Variance[j]; variance > 0 {
			deviations += math.Abs(v) * math.Sqrt(variance)
			offset += v * v * p.Mean[j] * p.Mean[j]
		}
	}
	uncorrelated := max(spread(p, axis), p.leastVariance)
	edge := 1 + math.Sqrt(float64(p.varying)/float64(p.n)) // of the spectrum of noise (Marchenko and Pastur, 1967)
	projection, rows := 0x1p-48*(64*uncorrelated+deviations*deviations), 0x1p-48*edge*edge*offset
	return (projection + min(rows, cancelled*uncorrelated)) * p.scale * p.scale
}
