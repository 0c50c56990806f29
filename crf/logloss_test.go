package crf_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/kernel"
)

// leastLogLoss returns the minimum for two classes and no edges, by Newton's method in float64. The
// log odds are K·β, where K is the kernel plus 1 for the bias, and the penalty is l2·βᵀKβ/2.
func leastLogLoss(t *testing.T, k func(a, b []float32) float64, x marginal.Dense, y []int, l2 float64) (value float64) {
	t.Helper()
	n := len(y)
	gram, beta, residual := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	gram.Apply(func(i, j int, _ float64) float64 { return k(x.Row(i), x.Row(j)) + 1 }, gram)
	for range 12 {
		var odds, step mat.VecDense
		var jacobian mat.Dense
		odds.MulVec(gram, beta)
		chance := func(i int) float64 { return 1 / (1 + math.Exp(-odds.AtVec(i))) }
		jacobian.Apply(func(i, _ int, v float64) float64 { return chance(i) * (1 - chance(i)) * v }, gram)
		value = l2 / 2 * mat.Dot(beta, &odds)
		for i, label := range y {
			value -= math.Log(math.Abs(float64(1-label) - chance(i)))
			residual.SetVec(i, chance(i)-float64(label)+l2*beta.AtVec(i))
			jacobian.Set(i, i, jacobian.At(i, i)+l2)
		}
		require.NoError(t, step.SolveVec(&jacobian, residual))
		beta.SubVec(beta, &step)
	}
	require.Less(t, mat.Norm(residual, 2), 1e-6)
	return value
}

func TestSlightPenaltyReachesTheMinimumOrSaysSo(t *testing.T) {
	r, y := rand.New(rand.NewPCG(1, 1)), make([]int, 100)
	for i := range y {
		y[i] = r.IntN(2)
	}
	round, fading, flat := gaussianRows(r, len(y), 6), gaussianRows(r, len(y), 60), kernel.RBF{Gamma: 0.003}
	for at := range fading.Data {
		fading.Data[at] *= float32(math.Pow(0.7, float64(at%fading.Dim)))
	}
	for name, c := range map[string]struct {
		potential crf.Potential
		kernel    func(a, b []float32) float64
		x         marginal.Dense
		l2        float64
	}{
		"kernel": {crf.Kernel{Kernel: flat}, flat.Eval, round, 1e-4},
		"linear": {crf.Linear{}, kernel.Linear{}.Eval, fading, 1e-5},
	} {
		t.Run(name, func(t *testing.T) {
			data := marginal.Dataset{X: c.x, Y: marginal.NewClasses(y)}
			model, err := crf.LogLoss{Potential: c.potential, L2: c.l2}.Fit(t.Context(), data)
			require.NoError(t, err)
			assert.InEpsilon(t, leastLogLoss(t, c.kernel, c.x, y, c.l2), model.Summary().Objective, 3e-4)

			model, err = crf.LogLoss{Potential: c.potential, L2: 1e-12, MaxIterations: 300}.Fit(t.Context(), data)
			assert.ErrorIs(t, err, marginal.ErrNotConverged)
			assert.NotNil(t, model)
		})
	}
}
