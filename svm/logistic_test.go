package svm_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/learntest"
	"github.com/marginal/marginal/svm"
)

// overlappingClasses returns weighted rows about one corner of a cube for each class.
func overlappingClasses(n, dim, classes int) (marginal.Dataset, marginal.Dense, []int) {
	source := rand.New(rand.NewPCG(uint64(n), 1))
	x, y, weights := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}, make([]int, n), make([]float64, n)
	for i := range n {
		y[i], weights[i] = i%classes, float64(1+source.IntN(3))
		for k := range dim {
			x.Row(i)[k] = float32(source.NormFloat64() + float64(y[i]>>k&1*2))
		}
	}
	return marginal.Dataset{X: x, Y: marginal.NewClasses(y), Weights: weights}, x, y
}

func TestLogisticConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("makes hundreds of fits")
	}
	learntest.Run(t, svm.Logistic{C: 3, Tolerance: 1e-5}, learntest.Config{
		Classes: true, Tags: true, Dense: true, Sparse: true, Weights: true, Storable: true, Tolerance: 1e-4,
	})
}

// At the optimum, β = C·w·(y − P) and Σ β = 0.
func TestLogisticIsStationary(t *testing.T) {
	const c = 5
	n := 300
	if testing.Short() {
		n = 60
	}
	for _, classes := range []int{2, 4} {
		data, x, y := overlappingClasses(n, 8, classes)
		tagged := data
		tagged.Y = marginal.NewClasses(y).Tags()
		for _, data := range []marginal.Dataset{data, tagged} {
			trainer := svm.Logistic{C: c, Kernel: kernel.RBF{Scale: 2}, Tolerance: 1e-6}
			model, err := trainer.Fit(t.Context(), data)
			require.NoError(t, err)
			p, err := model.Predict(t.Context(), x)
			require.NoError(t, err)
			rows := model.SupportRows()
			for _, m := range model.Machines() {
				require.Len(t, m.Support, len(y))
				assert.InDelta(t, 0, floats.Sum(m.Coefficients), 1e-4)
				for a, beta := range m.Coefficients {
					i := rows[m.Support[a]]
					residual := -p.Probabilities[i*classes+m.Positive]
					if y[i] == m.Positive {
						residual++
					}
					require.InDelta(t, c*data.Weights[i]*residual, beta, 1e-3)
				}
			}
		}
	}
}

func TestLinearLogisticSolvesThePrimal(t *testing.T) {
	const c, dim, classes = 0.5, 3, 3
	data, x, y := overlappingClasses(90, dim, classes)
	logProbabilities := func(w []float64, i int) []float64 {
		scores := make([]float64, classes)
		for j := range scores {
			scores[j] = w[classes*dim+j]
			for k, v := range x.Row(i) {
				scores[j] += w[j*dim+k] * float64(v)
			}
		}
		floats.AddConst(-floats.LogSumExp(scores), scores)
		return scores
	}
	objective := func(w []float64) float64 {
		sum := floats.Dot(w[:classes*dim], w[:classes*dim]) / 2
		for i, class := range y {
			sum -= c * data.Weights[i] * logProbabilities(w, i)[class]
		}
		return sum
	}
	gradient := func(dst, w []float64) { fd.Gradient(dst, objective, w, &fd.Settings{Formula: fd.Central}) }
	want, err := optimize.Minimize(optimize.Problem{Func: objective, Grad: gradient}, make([]float64, classes*(dim+1)),
		&optimize.Settings{GradientThreshold: 1e-5}, &optimize.BFGS{})
	require.NoError(t, err)

	model, err := svm.Logistic{C: c, Kernel: kernel.Linear{}}.Fit(t.Context(), data)
	require.NoError(t, err)
	assert.InEpsilon(t, want.F, model.Machines()[0].Objective, 1e-6)
	p, err := model.Predict(t.Context(), x)
	require.NoError(t, err)
	for i := range y {
		require.InDeltaSlice(t, logProbabilities(want.X, i), p.Row(i), 2e-3)
	}
}

func TestLogisticOnIllConditionedKernels(t *testing.T) {
	data, x, _ := overlappingClasses(400, 3, 2)
	for at := range x.Data {
		x.Data[at] = 30*x.Data[at] + 100
	}
	for _, l := range []svm.Logistic{{Kernel: kernel.Linear{}}, {Kernel: kernel.Polynomial{Offset: 1}}, {C: 1000}} {
		l.MaxIterations = 60
		_, err := l.Fit(t.Context(), data)
		assert.NoError(t, err, "%+v", l)
	}
}

func TestLogisticAndPerceptronIgnoreTheMemoryCap(t *testing.T) {
	if testing.Short() {
		t.Skip("trains on 1,100 rows")
	}
	data, x, _ := overlappingClasses(1100, 40, 3)
	for _, trainer := range []marginal.Trainer{svm.Logistic{C: 0.01}, svm.Perceptron{Epochs: 2}} {
		var scores [][]float64
		for _, bytes := range []int64{1 << 30, 1 << 20} {
			model, err := trainer.Train(marginal.WithMemory(t.Context(), bytes), data)
			require.NoError(t, err)
			p, err := model.Predict(t.Context(), x.Slice(0, 20))
			require.NoError(t, err)
			scores = append(scores, p.Scores)
		}
		assert.Equal(t, scores[0], scores[1])
	}
}

func TestLogisticWithOneSidedTags(t *testing.T) {
	x := marginal.Dense{Data: []float32{0, 1, 2}, Dim: 1}
	y := marginal.Tags{Labels: marginal.NewLabels("always", "never", "unjudged", "varied"), Marks: []marginal.Mark{1, 0, -1, 0, 1, 0, -1, 1, 1, -1, -1, 1}}
	model, err := svm.Logistic{}.Fit(t.Context(), marginal.Dataset{X: x, Y: y})
	require.NoError(t, err)
	p, err := model.Predict(t.Context(), x.Slice(0, 1))
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{4.0 / 5, 1.0 / 4, 1.0 / 2}, p.Probabilities[:3], 1e-12)
}

func TestLogisticBalancesClasses(t *testing.T) {
	data := marginal.Dataset{X: marginal.Dense{Data: make([]float32, 6), Dim: 1}, Y: marginal.NewClasses([]int{0, 1, 1, 2, 2, 2})}
	weights := map[marginal.Label]float64{marginal.NewLabel(2): 2}
	model, err := svm.Logistic{Balanced: true, ClassWeights: weights}.Fit(t.Context(), data)
	require.NoError(t, err)
	p, err := model.Predict(t.Context(), marginal.Dense{Data: []float32{0}, Dim: 1})
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{0.25, 0.25, 0.5}, p.Probabilities, 1e-6)
}

func TestLogisticSaysWhatWentWrong(t *testing.T) {
	data, _, _ := overlappingClasses(60, 3, 3)
	model, err := svm.Logistic{MaxIterations: 2}.Fit(t.Context(), data)
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	assert.False(t, model.Converged())
	for _, l := range []svm.Logistic{{C: -1}, {C: math.Inf(1)}, {Tolerance: math.NaN()}, {MaxIterations: -1}} {
		_, err := l.Fit(t.Context(), data)
		assert.ErrorIs(t, err, marginal.ErrSetting, "%+v", l)
	}
}
