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

// unscale multiplies the features by 1, 10, 100 and 1000 in turn.
func unscale(x marginal.Dense) marginal.Dense {
	for i := range x.Data {
		x.Data[i] *= float32(math.Pow10(i % x.Dim % 4))
	}
	return x
}

func TestWideUnscaledRowsAreSeparated(t *testing.T) {
	rows, y, _ := synthetic(70, 300, 2, 1)
	data := marginal.Dataset{X: unscale(rows.Dense()), Y: y}
	hard, soft := mustFit(t, Classifier{Loss: Hinge}, data), mustFit(t, Classifier{}, data)
	// So large a margin costs so little that both losses separate the rows alike.
	assert.InEpsilon(t, objectiveOf(t, Classifier{}, data, soft), objectiveOf(t, Classifier{Loss: Hinge}, data, hard), 1e-3)
}

// Under a large cost, float32 cannot estimate the gap of separable rows, so only a check can end the ascent.
func TestSeparableRowsAreCheckedEarly(t *testing.T) {
	rows, y, _ := synthetic(90, 400, 3, 1)
	for _, loss := range []Loss{Hinge, CrammerSinger} {
		m := mustFit(t, Classifier{Loss: loss, C: 1e6}, marginal.Dataset{X: rows.Dense(), Y: y})
		assert.Less(t, m.Iterations(), 100, "%v", loss)
	}
}

// The weights that made the targets have no loss, so their penalty bounds the optimum.
func TestAFitWithinEpsilonReachesItsTinyOptimum(t *testing.T) {
	for _, shape := range [][2]int{{40, 120}, {400, 10}} {
		rows, _, y := synthetic(shape[0], shape[1], 1, 1)
		x, penalty := rows.Dense(), 0.0
		clear(y)
		for j := range x.Dim {
			w := math.Sin(float64(j)) / 100
			penalty += w * w / 2
			for i := range y {
				x.Row(i)[j] *= 1e4
				y[i] += w * float64(x.Row(i)[j])
			}
		}
		r, data := Regressor{Loss: Absolute, Epsilon: 0.1, C: 100}, marginal.Dataset{X: x, Y: y}
		assert.Less(t, objectiveOf(t, r, data, mustFit(t, r, data)), penalty*(1+1e-3), "%v", shape)
	}
}

func TestBatchesScoreAsSingleRowsDo(t *testing.T) {
	rows, _, _ := synthetic(70, 23, 1, 0.5)
	dense := rows.Dense()
	for _, k := range []int{3, 4, 21} {
		p := Parameters{Weights: dense.Slice(0, k), Logistic: k == 4}
		for j := range k {
			p.Labels = append(p.Labels, marginal.NewClasses([]string{fmt.Sprint(j)}).Labels...)
			p.Intercepts = append(p.Intercepts, float64(j))
		}
		m, err := p.Model()
		require.NoError(t, err)
		for _, x := range []marginal.Input{dense, rows} {
			got, err := m.Predict(t.Context(), x)
			require.NoError(t, err)
			for i, class := range got.Decided.(marginal.Classes).Index {
				want, err := m.AppendScores(t.Context(), nil, dense.Row(i))
				require.NoError(t, err)
				require.InDeltaSlice(t, want, got.Row(i), 1e-12)
				require.Equal(t, slices.Index(want, slices.Max(want)), class)
			}
		}
	}
}

// Raw powers cancel so much that the nearest float32 weights are far from optimal.
func TestRidgeOnRawPowers(t *testing.T) {
	const n, degree = 12, 8
	x, y := marginal.Dense{Dim: degree}, make(marginal.Values, n)
	stacked := mat.NewDense(n+degree, degree+1, nil) // The columns are scaled, and rows below the data add the penalty.
	for i := range n {
		y[i] = 1e5 * math.Sin(float64(i*i))
		stacked.Set(i, degree, 1)
		for j := range degree {
			scale := math.Pow(400, float64(j+1))
			x.Data = append(x.Data, float32(math.Pow(float64(200+25*i), float64(j+1))))
			stacked.Set(i, j, float64(x.Data[i*degree+j])/scale)
			stacked.Set(n+j, j, math.Sqrt(0.5)/scale)
		}
	}
	targets := mat.NewVecDense(n+degree, append(slices.Clone(y), make([]float64, degree)...))
	var w, errors mat.VecDense
	require.NoError(t, w.SolveVec(stacked, targets))
	errors.MulVec(stacked, &w)
	errors.SubVec(&errors, targets)
	data := marginal.Dataset{X: x, Y: y}
	assert.InEpsilon(t, mat.Dot(&errors, &errors), objectiveOf(t, Regressor{}, data, mustFit(t, Regressor{}, data)), 1e-5)
}

// Rows that are nearly of low rank take dual ascent hundreds of passes. The answer is from the normal equations.
func TestWideRidgeTurnsToItsFactorisationEarly(t *testing.T) {
	const n, dim, rank = 300, 1000, 8
	r := rand.New(rand.NewPCG(1, 2))
	normal := func(rows, columns int, scale float64) *mat.Dense {
		m := mat.NewDense(rows, columns, nil)
		m.Apply(func(int, int, float64) float64 { return scale * r.NormFloat64() }, m)
		return m
	}
	var rows mat.Dense
	rows.Mul(normal(n, rank, 1), normal(rank, dim, 1))
	rows.Add(&rows, normal(n, dim, 0.05))
	x, y := marginal.Dense{Dim: dim}, marginal.Values(normal(n, 1, 1).RawMatrix().Data)
	for _, v := range rows.RawMatrix().Data {
		x.Data = append(x.Data, float32(v))
	}
	m := mustFit(t, Regressor{}, marginal.Dataset{X: x, Y: y})
	require.Less(t, m.Iterations(), 16)

	// With centred rows and targets, the minimum is ½·yᵀ(X·Xᵀ + I/2)⁻¹·y.
	for j := range dim {
		column := mat.Col(nil, j, &rows)
		floats.AddConst(-floats.Sum(column)/n, column)
		rows.SetCol(j, column)
	}
	floats.AddConst(-floats.Sum(y)/n, y)
	var gram mat.Dense
	gram.Mul(&rows, rows.T())
	gram.Add(&gram, mat.NewDiagDense(n, slices.Repeat([]float64{0.5}, n)))
	var a mat.VecDense
	require.NoError(t, a.SolveVec(&gram, mat.NewVecDense(n, y)))
	require.InEpsilon(t, floats.Dot(y, a.RawVector().Data)/2, m.Objective(), 2e-5)
}
