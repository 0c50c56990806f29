package feature_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

func uniformRows(n, dim int) marginal.Dense {
	random, x := rand.New(rand.NewPCG(1, 2)), marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	for i := range x.Data {
		x.Data[i] = 1 + random.Float32()
	}
	return x
}

// An idle step has the methods of a Power, but does nothing.
type idle struct{ feature.Power }

func (idle) Transform(_ context.Context, x marginal.Input) (marginal.Input, error) { return x, nil }

func TestTransformersMatchTheirSteps(t *testing.T) {
	x := uniformRows(130, 9)
	steps, err := feature.Chain{feature.Standard{}, feature.Power{Exponent: 3}, feature.PCA{Components: 4}, feature.UnitLength{}}.
		Fit(t.Context(), marginal.Dataset{X: x})
	require.NoError(t, err)
	for _, value := range []float32{1, 1e20, float32(math.NaN())} {
		x.Row(100)[2] = value
		for _, more := range []feature.Transformers{nil, {idle{}, feature.Power{}, feature.UnitLength{}}, {steps[0]}, {feature.Power{Exponent: -1}}} {
			all := slices.Concat(steps, more)
			var want marginal.Input = x
			var wantErr error
			for i := 0; i < len(all) && wantErr == nil; i++ {
				want, wantErr = all[i].Transform(t.Context(), want)
			}
			got, err := all.Transform(t.Context(), x)
			require.Equal(t, wantErr, err)
			require.Equal(t, want, got)
		}
	}
}
