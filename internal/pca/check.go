package pca

import (
	"math"
	"slices"
)

// cancelled is the share of its spread below which a variance from float32 sums may have under three digits.
const cancelled = 0x1p-10

// directResolution is the share of the first eigenvalue down to which the direct solver is accurate.
const directResolution = 0x1p-36

// accurate reports whether float32 was enough for found.
func (p *problem) accurate(found spectrum) bool {
	k, unit := min(len(found.values), p.rank), p.scale*p.scale
	if p.Rough || found.refined || k == 0 {
		return true
	}
	// Rounding C moves an eigenvalue by a share of its spread, which is at most the greatest
	// variance of a feature. If that matters, an axis that was left out could belong in.
	if p.matrix != nil && k < p.rank && found.values[k-1] < 0x1p-14*slices.Max(p.Variance)*unit {
		return false
	}
	for i, v := range found.values[:k] {
		if !found.resolves(i) || v <= cancelled*spread(p, found.vectors[i*p.dim:][:p.dim])*unit {
			return false
		}
	}
	return true
}

// resolves reports whether the solver's own error is small beside value i.
func (s spectrum) resolves(i int) bool {
	if s.residuals == nil {
		return s.values[i] >= directResolution*s.values[0]
	}
	return s.values[i] >= 0x1p-10*s.values[0] || s.residuals[i] <= 0x1p-9*s.values[i]
}

// resolution returns the variance along axis, on the scale of C, that float32 cannot
// tell from 0. One part is about a hundred times what rounding adds to a projection, so
// that whitening does not blow that up. The other is the rounding of rows that lie far from
// the origin, which counts only where the features cancel.
func resolution(p *problem, axis []float64) float64 {
	var deviations, offset float64
	for j := range axis {
		if v, variance := axis[j], p.Variance[j]; variance > 0 {
			deviations += math.Abs(v) * math.Sqrt(variance)
			offset += v * v * p.Mean[j] * p.Mean[j]
		}
	}
	uncorrelated := max(spread(p, axis), p.leastVariance)
	edge := 1 + math.Sqrt(float64(p.varying)/float64(p.n)) // of the spectrum of noise (Marchenko and Pastur, 1967)
	projection, rows := 0x1p-48*(64*uncorrelated+deviations*deviations), 0x1p-48*edge*edge*offset
	return (projection + min(rows, cancelled*uncorrelated)) * p.scale * p.scale
}
