package linear

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// The features lie about a million, and the intercepts cancel that.
func TestBatchesKeepTheirDigits(t *testing.T) {
	const n, dim, origin = 37, 9, 1e6
	r := rand.New(rand.NewPCG(1, 2))
	x := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	for i := range x.Data {
		x.Data[i] = float32(origin + 20*r.NormFloat64())
	}
	for _, k := range []int{3, 4, 10, 21} {
		given := Parameters{
			Labels: marginal.NewLabels(array.Range[int](0, k)...), Logistic: true,
			Weights: marginal.Dense{Data: make([]float32, k*dim), Dim: dim}, Intercepts: make([]float64, k),
		}
		for i := range given.Weights.Data {
			given.Weights.Data[i] = float32(r.NormFloat64())
			given.Intercepts[i/dim] -= origin * float64(given.Weights.Data[i])
		}
		given.Intercepts[1] = math.Inf(-1)
		m, err := given.Model()
		require.NoError(t, err)
		p, err := m.Predict(t.Context(), x)
		require.NoError(t, err)
		for i := range n {
			want := make([]float64, k)
			for at, w := range given.Weights.Data {
				want[at/dim] += float64(w) * float64(x.Row(i)[at%dim]-origin)
			}
			want[1] = math.Inf(-1)
			floats.AddConst(-floats.LogSumExp(want), want)
			require.Equal(t, floats.MaxIdx(want), p.Decided.(marginal.Classes).Index[i])
			for c, score := range want {
				require.InDelta(t, max(score, -1e9), max(p.Row(i)[c], -1e9), 1e-7)
				require.InDelta(t, math.Exp(score), p.Probabilities[i*k+c], 1e-7*math.Exp(score))
			}
		}
	}
}
