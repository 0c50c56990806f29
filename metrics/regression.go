package metrics

import (
	"fmt"
	"slices"

	"github.com/marginal/marginal"
)

// MSE returns the mean squared error of a regression. The truth must be Values.
func MSE(truth marginal.Target, p *marginal.Prediction, weights []float64) (float64, error) {
	y, err := checkRegression(truth, p, weights)
	if err != nil {
		return 0, err
	}
	squaredError, _, _ := regressionMeans(y, p.Scores, weights, 0)
	return squaredError.value()
}

// R2 returns the coefficient of determination, 1 − MSE / Var(truth).
// If the truth is constant the error is [ErrUndefined].
func R2(truth marginal.Target, p *marginal.Prediction, weights []float64) (float64, error) {
	y, err := checkRegression(truth, p, weights)
	if err != nil {
		return 0, err
	}
	if len(y) == 0 {
		return 0, errNoRows
	}
	// Measuring from a row that counts gives a constant truth a variance of exactly 0.
	origin := y[max(slices.IndexFunc(weights, func(w float64) bool { return w > 0 }), 0)]
	squaredError, offset, square := regressionMeans(y, p.Scores, weights, origin)
	if offset*offset > 0.9*square.sum/square.weight { // the variance would cancel
		_, offset, square = regressionMeans(y, p.Scores, weights, origin+offset)
	}
	mse, err := squaredError.value()
	if err != nil {
		return 0, err
	}
	variance, err := square.value()
	if err != nil {
		return 0, err
	}
	if variance -= offset * offset; variance <= 0 {
		return 0, undefined("the truth is constant")
	}
	return 1 - mse/variance, nil
}

func checkRegression(truth marginal.Target, p *marginal.Prediction, weights []float64) (marginal.Values, error) {
	if err := checkPrediction(truth, p, weights); err != nil {
		return nil, err
	}
	y, ok := truth.(marginal.Values)
	if !ok || len(p.Labels) > 0 {
		return nil, fmt.Errorf("metrics: %w: the measure needs Values and a regression, not %T and a prediction of %d labels",
			marginal.ErrUnsupported, truth, len(p.Labels))
	}
	return y, nil
}

// regressionMeans returns the means of (score − y)², y − origin and (y − origin)².
func regressionMeans(y, scores, weights []float64, origin float64) (squaredError mean, offset float64, square mean) {
	var total, errors, offsets, squares float64
	scores = scores[:len(y)]
	if weights == nil {
		for i, v := range y {
			e, d := scores[i]-v, v-origin
			errors, offsets, squares = errors+e*e, offsets+d, squares+d*d
		}
		total = float64(len(y))
	}
	for i, w := range weights {
		if e, d := scores[i]-y[i], y[i]-origin; w > 0 {
			total, errors, offsets, squares = total+w, errors+w*e*e, offsets+w*d, squares+w*d*d
		}
	}
	return mean{errors, total}, offsets / total, mean{squares, total}
}
