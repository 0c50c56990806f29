package estimator

import (
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// ClassFactors returns the weight of each label, which is 1 if it has none. Its errors
// name no package.
func ClassFactors(weights map[marginal.Label]float64, labels []marginal.Label) ([]float64, error) {
	factors, listed := slices.Repeat([]float64{1}, len(labels)), 0
	for j, label := range labels {
		if w, ok := weights[label]; ok {
			if !(w >= 0) || math.IsInf(w, 0) {
				return nil, fmt.Errorf("%w: the class weight of %q is %g", marginal.ErrSetting, label, w)
			}
			factors[j], listed = w, listed+1
		}
	}
	if listed < len(weights) {
		return nil, fmt.Errorf("%w: ClassWeights %v names a label that is not among %v", marginal.ErrSetting, weights, labels)
	}
	return factors, nil
}

// Equalise multiplies each factor by the mean of the totals over its own total. A
// class whose total or factor is 0 takes no part, as if it had no rows.
func Equalise(factors, totals []float64) {
	var sum, count float64
	for j, total := range totals {
		if total > 0 && factors[j] > 0 {
			sum, count = sum+total, count+1
		}
	}
	for j, total := range totals {
		if total > 0 && factors[j] > 0 {
			factors[j] *= sum / count / total
		}
	}
}
