package estimator

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCentre(t *testing.T) {
	absent := math.Inf(-1)
	scores, alone := []float64{7, absent, 11, 2}, []float64{absent, 3}
	Centre(scores)
	Centre(alone)
	require.Equal(t, []float64{-2, absent, 2, -7}, scores)
	require.Equal(t, []float64{absent, 3}, alone)
}

func TestLogSoftmaxKeepsTheDigitsOfACertainty(t *testing.T) {
	scores := []float64{900, 1000}
	LogSoftmax(scores)
	require.InEpsilonSlice(t, []float64{-100, -math.Exp(-100)}, scores, 1e-15)
}
