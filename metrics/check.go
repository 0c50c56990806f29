package metrics

import (
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// ErrUndefined means that valid rows give a measure no value, as rows without a
// positive do for AP. It wraps [marginal.ErrEmpty].
var ErrUndefined = fmt.Errorf("%w to define the measure", marginal.ErrEmpty)

var (
	errNoPositive = undefined("no row is positive")
	errOneSided   = undefined("it needs a positive row and a negative one")
	errNoRows     = undefined("no row is judged and has weight")
)

func undefined(cause string) error { return fmt.Errorf("metrics: %w: %s", ErrUndefined, cause) }

func weightAt(weights []float64, i int) float64 {
	if weights == nil {
		return 1
	}
	return weights[i]
}

func checkWeights(weights []float64, rows int) error {
	if weights != nil && len(weights) != rows {
		return fmt.Errorf("metrics: %w: %d weights for %d rows", marginal.ErrShape, len(weights), rows)
	}
	return checkAmounts("weight", weights)
}

// checkAmounts accepts numbers that are not negative and have a finite sum.
func checkAmounts(name string, amounts []float64) error {
	var sum float64
	for i, v := range amounts {
		if sum += v; !(math.Abs(sum) <= math.MaxFloat64) {
			return fmt.Errorf("metrics: %w: the %s of row %d is %g, which makes the sum %g", marginal.ErrNotFinite, name, i, v, sum)
		}
		if v < 0 {
			return fmt.Errorf("metrics: %w: the %s of row %d is %g", marginal.ErrValue, name, i, v)
		}
	}
	return nil
}

func checkScores(scores []float64, rows int) error {
	if len(scores) != rows {
		return fmt.Errorf("metrics: %w: %d scores for %d rows", marginal.ErrShape, len(scores), rows)
	}
	if simd.AllFinite(scores) {
		return nil
	}
	if i := slices.IndexFunc(scores, math.IsNaN); i >= 0 {
		return fmt.Errorf("metrics: %w: the score of row %d is NaN", marginal.ErrNotFinite, i)
	}
	return nil
}

func checkRanking(scores []float64, truth []marginal.Mark, weights []float64) error {
	if err := checkScores(scores, len(truth)); err != nil {
		return err
	}
	for i, mark := range truth {
		if mark < marginal.Unjudged || mark > marginal.Positive {
			return fmt.Errorf("metrics: %w: row %d has mark %d", marginal.ErrValue, i, mark)
		}
	}
	return checkWeights(weights, len(truth))
}

func checkCutoff(k int) error {
	if k < 1 {
		return fmt.Errorf("metrics: %w: k is %d, want at least 1", marginal.ErrSetting, k)
	}
	return nil
}

func checkPrediction(truth marginal.Target, p *marginal.Prediction, weights []float64) error {
	if truth == nil {
		return fmt.Errorf("metrics: %w: the truth is nil", marginal.ErrEmpty)
	}
	if err := truth.Validate(); err != nil {
		return fmt.Errorf("metrics: truth: %w", err)
	}
	if err := p.Validate(); err != nil {
		return fmt.Errorf("metrics: prediction: %w", err)
	}
	if p.Len() != truth.Len() {
		return fmt.Errorf("metrics: %w: %d predicted rows for %d targets", marginal.ErrShape, p.Len(), truth.Len())
	}
	return checkWeights(weights, truth.Len())
}

// A mean is a weighted mean in the making.
type mean struct{ sum, weight float64 }

func (m *mean) add(v, weight float64) { *m = m.with(v, weight) }

// with is add for a loop that can then keep the mean in registers.
func (m mean) with(v, weight float64) mean {
	if weight > 0 {
		return mean{m.sum + v*weight, m.weight + weight}
	}
	return m
}

func (m mean) value() (float64, error) {
	if m.weight == 0 {
		return 0, errNoRows
	}
	v := m.sum / m.weight
	if !(math.Abs(v) <= math.MaxFloat64) {
		return 0, fmt.Errorf("metrics: %w: the mean is %g", marginal.ErrNotFinite, v)
	}
	return v, nil
}
