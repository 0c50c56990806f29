package metrics

import (
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// A PRPoint is the outcome of accepting the rows that score at least Threshold.
type PRPoint struct{ Threshold, Recall, Precision float64 }

// PRCurve returns a point for each distinct score, highest first.
// Without a positive row the error is [ErrUndefined].
func PRCurve(scores []float64, truth []marginal.Mark, weights []float64) ([]PRPoint, error) {
	curve := make([]PRPoint, 0, len(scores))
	positive, _, err := eachThreshold(scores, truth, weights, func(threshold, hits, misses float64) {
		curve = append(curve, PRPoint{threshold, hits, hits / (hits + misses)})
	})
	if err != nil {
		return nil, err
	}
	for i := range curve {
		curve[i].Recall /= positive
	}
	return trimmed(curve), nil
}

// A ROCPoint is the outcome of accepting the rows that score at least Threshold.
type ROCPoint struct{ Threshold, FalsePositiveRate, TruePositiveRate float64 }

// ROCCurve returns the origin, at a threshold of +Inf, and then a point for each
// distinct score, highest first. Without a positive row and a negative one the
// error is [ErrUndefined].
func ROCCurve(scores []float64, truth []marginal.Mark, weights []float64) ([]ROCPoint, error) {
	curve := append(make([]ROCPoint, 0, len(scores)+1), ROCPoint{Threshold: math.Inf(1)})
	positive, negative, err := eachThreshold(scores, truth, weights, func(threshold, hits, misses float64) {
		curve = append(curve, ROCPoint{threshold, misses, hits})
	})
	if err != nil {
		return nil, err
	}
	if negative == 0 {
		return nil, errOneSided
	}
	for i := range curve {
		curve[i].FalsePositiveRate /= negative
		curve[i].TruePositiveRate /= positive
	}
	return trimmed(curve), nil
}

// eachThreshold visits the distinct scores of the rows that count, highest first, with the
// weights of the positives and negatives that reach each. It returns the last of those.
func eachThreshold(scores []float64, truth []marginal.Mark, weights []float64,
	visit func(threshold, hits, misses float64),
) (hits, misses float64, _ error) {
	if err := checkRanking(scores, truth, weights); err != nil {
		return 0, 0, err
	}
	var threshold float64
	for _, i := range descendingOrder(scores, byRow) {
		w := weightAt(weights, int(i))
		if w == 0 || truth[i] == marginal.Unjudged {
			continue
		}
		if scores[i] != threshold && hits+misses > 0 {
			visit(threshold, hits, misses)
		}
		threshold, hits, misses = scores[i], hits+w*float64(truth[i]), misses+w*float64(1-truth[i])
	}
	if hits == 0 {
		return 0, 0, errNoPositive
	}
	visit(threshold, hits, misses)
	return hits, misses, nil
}

// trimmed lets go of the room that tied scores left unused.
func trimmed[P any](curve []P) []P {
	if len(curve) < cap(curve)/2 {
		return slices.Clone(curve)
	}
	return curve
}
