package feature_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

func TestAHugeDimIsRefusedOrCostsNothing(t *testing.T) {
	x := randomRows(10, 4).Sparse()
	x.Dim = 2_000_000_000
	for _, step := range []marginal.Step{feature.Standard{}, feature.MinMax{}, feature.PCA{Components: 1}, feature.KMeans{K: 1}} {
		_, err := step.Learn(t.Context(), marginal.Dataset{X: x})
		require.ErrorIs(t, err, marginal.ErrTooLarge, "%T", step)
	}
	for _, step := range []marginal.Step{feature.UnitLength{}, feature.Power{}} {
		learnt, err := step.Learn(t.Context(), marginal.Dataset{X: x})
		require.NoError(t, err, "%T", step)
		_, err = learnt.Transform(t.Context(), x)
		require.NoError(t, err, "%T", step)
	}
}
