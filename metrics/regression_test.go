package metrics_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/metrics"
)

// The truth has variance 1 and the errors are 1/2, but for a far first row of almost no weight.
func TestR2DoesNotCancel(t *testing.T) {
	y := marginal.Values{0, 1e12 - 1, 1e12 + 1, 7}
	p := marginal.DecideValues([]float64{0, 1e12 - 0.5, 1e12 + 0.5, 0})
	p.Scores[3] = math.Inf(1)
	for _, far := range []float64{0, 1e-60} {
		require.InDelta(t, 0.75, must(metrics.R2(y, p, []float64{far, 1, 1, 0})), 1e-12)
	}
	require.InDelta(t, 0.75, must(metrics.R2(y[1:3], p.Subset([]int{1, 2}), nil)), 1e-12)
}
