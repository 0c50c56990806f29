package linear

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/marginal/marginal"
)

// synthetic returns noisy linear classes on features of which a share is not zero,
// and the value behind class 0.
func synthetic(n, dim, classes int, share float64) (marginal.Sparse, marginal.Classes, marginal.Values) {
	r := rand.New(rand.NewPCG(uint64(n), uint64(dim)))
	x := marginal.Sparse{Offsets: []int{0}, Dim: dim}
	labels, values := make([]int, n), make(marginal.Values, n)
	for i := range n {
		z := make([]float64, classes)
		for j := int(r.ExpFloat64() * (1/share - 1)); j < dim; j += 1 + int(r.ExpFloat64()*(1/share-1)) {
			v := r.NormFloat64()
			x.Columns, x.Values = append(x.Columns, int32(j)), append(x.Values, float32(v))
			for k := range z {
				z[k] += v * math.Sin(float64((j+1)*(k+1)))
			}
		}
		z[0] += 1 + r.NormFloat64()
		x.Offsets, labels[i], values[i] = append(x.Offsets, len(x.Values)), floats.MaxIdx(z), z[0]
	}
	return x, marginal.NewClasses(labels), values
}

func indicator(on bool) float32 {
	if on {
		return 1
	}
	return 0
}

// rowLoss is the documented loss of a row with scores z.
func rowLoss(l learner, y marginal.Target, i int, z []float64) (loss float64) {
	if r, ok := l.(Regressor); ok {
		return math.Pow(max(0, math.Abs(y.(marginal.Values)[i]-z[0])-r.Epsilon), float64(2-r.Loss))
	}
	kind, class := l.(Classifier).Loss, y.(marginal.Classes).Index[i]
	if kind == Log && len(z) > 2 {
		return floats.LogSumExp(z) - z[class]
	}
	for k, score := range z {
		if k != class {
			score = -score
		}
		switch {
		case kind == CrammerSinger && k != class:
			loss = max(loss, 1+z[k]-z[class])
		case kind == CrammerSinger || len(z) == 2 && k == 0:
		case kind == Log:
			loss += math.Log1p(math.Exp(-score))
		default:
			loss += math.Pow(max(0, 1-score), float64(2-kind))
		}
	}
	return loss
}

// objectiveOf computes the documented objective from a model's predictions.
func objectiveOf(t *testing.T, l learner, data marginal.Dataset, m *Model) (sum float64) {
	t.Helper()
	s, err := l.settings()
	require.NoError(t, err)
	p, err := m.Predict(t.Context(), data.X)
	require.NoError(t, err)
	for i := range data.Len() {
		sum += s.c * data.Weight(i) * rowLoss(l, data.Y, i, p.Row(i))
	}
	weights := m.Weights().Data
	if m.output == outputPair {
		weights = weights[m.dim:]
	}
	for _, w := range weights {
		if s.L1 {
			sum += math.Abs(float64(w))
		} else {
			sum += float64(w) * float64(w) / 2
		}
	}
	return sum
}

func mustFit(t *testing.T, l learner, data marginal.Dataset) *Model {
	t.Helper()
	m, err := fit(t.Context(), l, data, nil)
	require.NoError(t, err)
	require.True(t, m.Converged())
	return m
}

// eachObjective runs f on every loss and penalty.
func eachObjective(t *testing.T, x marginal.Input, y marginal.Classes, values marginal.Values, f func(*testing.T, learner, marginal.Dataset)) {
	for _, penalty := range []Penalty{L2, L1} {
		for _, loss := range []Loss{SquaredHinge, Hinge, CrammerSinger, Log} {
			t.Run(fmt.Sprintf("loss %d penalty %d", loss, penalty), func(t *testing.T) {
				f(t, Classifier{Loss: loss, Penalty: penalty}, marginal.Dataset{X: x, Y: y})
			})
		}
		for _, loss := range []RegressionLoss{Squared, Absolute} {
			t.Run(fmt.Sprintf("regression %d penalty %d", loss, penalty), func(t *testing.T) {
				f(t, Regressor{Loss: loss, Penalty: penalty, Epsilon: 0.2}, marginal.Dataset{X: x, Y: values})
			})
		}
	}
}

// The objectives are convex, so no change to an optimum may lower one.
func TestNoStepLowersTheObjective(t *testing.T) {
	for _, shape := range []struct {
		n, dim, classes int
		share           float64
	}{{150, 6, 2, 1}, {150, 6, 4, 1}, {200, 40, 3, 0.1}, {120, 1500, 2, 0.01}, {40, 300, 3, 1}} {
		rows, y, values := synthetic(shape.n, shape.dim, shape.classes, shape.share)
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			eachObjective(t, rows, y, values, func(t *testing.T, l learner, data marginal.Dataset) {
				m := mustFit(t, l, data)
				least := objectiveOf(t, l, data, m)
				require.InEpsilon(t, least, m.Objective(), 1e-4)
				r := rand.New(rand.NewPCG(2, 2))
				for trial := range 30 {
					other := *m
					other.weights, other.intercepts = slices.Clone(m.weights), slices.Clone(m.intercepts)
					k, step := len(m.intercepts)-1, r.NormFloat64()/10
					switch trial % 3 {
					case 0:
						other.intercepts[k] += step
					case 1:
						other.column(k)[r.IntN(m.dim)] += float32(step)
					default:
						for j := range other.column(k) {
							other.column(k)[j] *= float32(1 + step)
						}
					}
					require.Greater(t, objectiveOf(t, l, data, &other), least*(1-1e-3))
				}
			})
		})
	}
}

// Optimality under L1: a weight's derivative is −sign(w), or at most 1 in size where w is 0.
func TestL1OptimalityConditions(t *testing.T) {
	x, y, _ := synthetic(300, 900, 2, 0.03)
	m := mustFit(t, Classifier{Loss: Log, Penalty: L1, Tolerance: 1e-6}, marginal.Dataset{X: x, Y: y})
	p, err := m.Predict(t.Context(), x)
	require.NoError(t, err)
	gradient, intercept := make([]float64, x.Dim), 0.0
	for i, class := range y.Index {
		residual := p.Probabilities[2*i+1] - float64(class)
		intercept += residual
		features, values := x.Row(i)
		for q, j := range features {
			gradient[j] += residual * float64(values[q])
		}
	}
	assert.InDelta(t, 0, intercept, 1e-2)
	zeros := 0
	for j, w := range m.Weights().Row(1) {
		if w == 0 {
			zeros++
			require.Less(t, math.Abs(gradient[j]), 1.01)
		} else {
			require.InDelta(t, -math.Copysign(1, float64(w)), gradient[j], 1e-2)
		}
	}
	assert.Greater(t, zeros, 600)
}

func TestRidgeAgainstTheNormalEquations(t *testing.T) {
	rows, _, y := synthetic(200, 10, 1, 1)
	x := rows.Dense()
	a := mat.NewDense(200, 11, nil)
	for i := range 200 {
		for j := range 10 { // unscaled, and far from the origin
			x.Row(i)[j] = (x.Row(i)[j] + 100) * float32(math.Pow(3, float64(j-3)))
			a.Set(i, j, float64(x.Row(i)[j]))
		}
		a.Set(i, 10, 1)
		y[i] += 1e6
	}
	// Rows of √λ·I below the data add the penalty, here with λ = 1/(2·C) = 1.
	stacked := mat.NewDense(210, 11, append(a.RawMatrix().Data, make([]float64, 110)...))
	for j := range 10 {
		stacked.Set(200+j, j, 1)
	}
	var want mat.VecDense
	require.NoError(t, want.SolveVec(stacked, mat.NewVecDense(210, append(slices.Clone(y), make([]float64, 10)...))))
	m := mustFit(t, Regressor{C: 0.5}, marginal.Dataset{X: x, Y: y})
	for j, w := range m.Weights().Data {
		assert.InEpsilon(t, want.AtVec(j), w, 1e-3)
	}
	assert.InDelta(t, want.AtVec(10), m.Intercepts()[0], 0.01)
}

func TestMovingTheRowsChangesNoObjective(t *testing.T) {
	for _, share := range []float64{1, 0.05} {
		rows, y, values := synthetic(150, 30, 3, share)
		near, far := rows.Dense(), rows.Dense()
		for i := range near.Len() {
			near.Row(i)[4] = float32(i % 5)
			far.Row(i)[4] = float32(i%5) + 1e6
		}
		eachObjective(t, far.Sparse(), y, values, func(t *testing.T, l learner, data marginal.Dataset) {
			want := mustFit(t, l, marginal.Dataset{X: near, Y: data.Y}).Objective()
			assert.InEpsilon(t, want, objectiveOf(t, l, data, mustFit(t, l, data)), 1e-3)
		})
	}
}

// A penalised intercept would shrink to zero with C.
func TestTheInterceptIsFree(t *testing.T) {
	y := marginal.NewClasses([]int{1, 1, 1, 1, 1, 1, 1, 0, 0, 0})
	varied := marginal.Dense{Data: []float32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, Dim: 1}
	for _, x := range []marginal.Input{varied, marginal.Sparse{Offsets: make([]int, 11), Dim: 5000}} {
		for loss, want := range map[Loss]float64{Log: math.Log(7.0 / 3), SquaredHinge: 0.4, Hinge: 1, CrammerSinger: 0.5} {
			for _, penalty := range []Penalty{L2, L1} {
				m := mustFit(t, Classifier{Loss: loss, Penalty: penalty, C: 1e-7}, marginal.Dataset{X: x, Y: y})
				assert.InDelta(t, want, m.Intercepts()[1], 1e-3, "loss %d, penalty %d", loss, penalty)
			}
		}
	}
	m := mustFit(t, Classifier{Loss: Log, C: 1e-7}, marginal.Dataset{X: varied, Y: y})
	assert.InEpsilon(t, -10.5e-7, m.Weights().Data[1], 1e-3, "C·Σ (y − 0.7)·x still ranks the rows")
}

// With fewer rows than features and a large C, the best weights are the smallest that fit.
func TestAnExactFitHasTheSmallestWeights(t *testing.T) {
	for _, shape := range [][2]int{{20, 100}, {50, 60}} {
		n, dim := shape[0], shape[1]
		rows, _, y := synthetic(n, dim, 1, 1)
		x := rows.Dense()
		// Differences from the last row leave out the intercept.
		a, b := mat.NewDense(n-1, dim, nil), mat.NewVecDense(n-1, nil)
		for i := range n - 1 {
			for j, v := range x.Row(i) {
				a.Set(i, j, float64(v)-float64(x.Row(n - 1)[j]))
			}
			b.SetVec(i, y[i]-y[n-1])
		}
		var want mat.VecDense
		require.NoError(t, want.SolveVec(a, b))
		for _, loss := range []RegressionLoss{Squared, Absolute} {
			for _, c := range []float64{1e5, 1e9, 1e12} {
				m := mustFit(t, Regressor{Loss: loss, C: c}, marginal.Dataset{X: x, Y: y})
				var squares float64
				for j, w := range m.Weights().Data {
					squares += math.Pow(float64(w)-want.AtVec(j), 2)
				}
				// The objective lies at least ½·|w − want|² above its minimum.
				assert.Less(t, squares, 1e-5*mat.Dot(&want, &want), "%v, loss %d, C %g", shape, loss, c)
			}
		}
	}
}

// Training fixes only the differences within a row, which rows of many lengths show.
func TestClassesLearntTogetherRankRows(t *testing.T) {
	x := marginal.Dense{Data: []float32{-20, -10, -1, 1, 10, 20}, Dim: 1}
	y := marginal.NewClasses([]int{0, 0, 1, 1, 2, 2})
	for _, l := range []Classifier{{Loss: CrammerSinger}, {Loss: Log}, {Loss: Perceptron, MaxIterations: 1000}} {
		p, err := mustFit(t, l, marginal.Dataset{X: x, Y: y}).Predict(t.Context(), x)
		require.NoError(t, err)
		middle := p.Column(1)
		assert.Greater(t, min(middle[2], middle[3]), max(middle[0], middle[1], middle[4], middle[5]), "loss %d", l.Loss)
	}
}
