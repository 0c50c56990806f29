package metrics

import (
	"fmt"
	"slices"

	"github.com/marginal/marginal"
)

// MSE returns the mean squared error of a regression. The truth must be Values.
func MSE(truth marginal.Target, p *marginal.Prediction, weights []float64) (float64, error) {
	if err := checkPrediction(truth, p, weights); err != nil {
		return 0, err
	}
	y, ok := truth.(marginal.Values)
	if !ok || len(p.Labels) > 0 {
		return 0, fmt.Errorf("metrics: %w: the measure needs Values and a regression, not %T and a prediction of %d labels",
			marginal.ErrUnsupported, truth, len(p.Labels))
	}
	var squares mean
	for i, v := range y {
		d := p.Scores[i] - v
		squares = squares.with(d*d, weightAt(weights, i))
	}
	return squares.value()
}

// R2 returns the coefficient of determination, 1 − MSE / Var(truth).
// If the truth is constant the error is [ErrUndefined].
func R2(truth marginal.Target, p *marginal.Prediction, weights []float64) (float64, error) {
	mse, err := MSE(truth, p, weights)
	if err != nil {
		return 0, err
	}
	y, _ := truth.(marginal.Values)
	// Measuring from a row that counts gives a constant truth a variance of exactly 0.
	origin := y[max(slices.IndexFunc(weights, func(w float64) bool { return w > 0 }), 0)]
	var centre, squares mean
	for i, v := range y {
		centre = centre.with(v-origin, weightAt(weights, i))
	}
	offset := centre.sum / centre.weight
	for i, v := range y {
		d := v - origin - offset
		squares = squares.with(d*d, weightAt(weights, i))
	}
	variance, err := squares.value()
	if err != nil {
		return 0, err
	}
	if variance == 0 {
		return 0, undefined("the truth is constant")
	}
	return 1 - mse/variance, nil
}
