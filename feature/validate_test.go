package feature_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

func TestFitNamesALateBadRow(t *testing.T) {
	x, weights := uniformRows(5000, 16), slices.Repeat([]float64{1}, 5000)
	x.Row(4321)[5], weights[4321] = float32(math.Inf(1)), 0
	for _, data := range []marginal.Dataset{{X: x}, {X: x, Weights: weights}, {X: x.Sparse()}} {
		for _, step := range []marginal.Step{feature.Standard{}, feature.PCA{}} {
			_, err := step.Learn(t.Context(), data)
			require.ErrorIs(t, err, marginal.ErrNotFinite)
			require.ErrorContains(t, err, "row 4321, feature 5")
		}
	}
}
