package penalty

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/internal/lbfgs"
)

// Each odd weight is drawn towards w[0], and has no reason to move until that has.
// Then more of them do than the first set has room for.
func TestWorkingSetGrowsToTheOptimum(t *testing.T) {
	const n, l1 = 2000, 1
	objective := func(_ context.Context, w, grad []float32) (float64, error) {
		value, first := n*math.Pow(float64(w[0])-4, 2)/2, n*(float64(w[0])-4)
		for i := 1; i < n; i++ {
			r := float64(w[i]) - float64(w[0])*float64(i%2) - float64(i%7)/10
			value, first, grad[i] = value+r*r/2, first-r*float64(i%2), float32(r)
		}
		grad[0] = float32(first)
		return value, nil
	}
	set := WorkingSet{Objective: objective, L1: l1, Params: make([]float32, n), Grad: make([]float32, n)}
	m := lbfgs.Minimizer{MaxIterations: 500, Tolerance: 1e-8, Done: func(lbfgs.Point) bool { return false }}
	result, err := set.Minimize(t.Context(), m, nil)
	require.NoError(t, err)
	require.NotEqual(t, lbfgs.Exhausted, result.Reason)
	first := 4 - (n/2*l1+l1)/float64(n)
	require.InDelta(t, first, set.Params[0], 1e-2)
	for i := 1; i < n; i++ {
		require.InDelta(t, max(first*float64(i%2)+float64(i%7)/10-l1, 0), set.Params[i], 1e-2)
	}
}
