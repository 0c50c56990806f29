package linear

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
)

// unscale multiplies the features by 1, 10, 100 and 1000 in turn.
func unscale(x marginal.Dense) marginal.Dense {
	for i := range x.Data {
		x.Data[i] *= float32(math.Pow10(i % x.Dim % 4))
	}
	return x
}

func TestCholeskySolves(t *testing.T) {
	var c cholesky
	for _, n := range []int{50, 1, 16, 17} {
		entry := func(i, j int) float64 { return math.Pow(0.8, math.Abs(float64(i-j))) * float64((1+i%3)*(1+j%3)) }
		a, v := c.reset(n), make([]float32, n)
		for i := range n {
			for j := range n {
				if v[i] += float32(entry(i, j) * math.Sin(float64(j))); j >= i {
					a[i*n+j] = float32(entry(i, j))
				}
			}
		}
		require.True(t, c.factorise(t.Context()) && c.sound)
		c.solve(v)
		for j, got := range v {
			require.InDelta(t, math.Sin(float64(j)), got, 1e-3)
		}
	}
	copy(c.reset(2), []float32{1, 1, 0, 1})
	assert.True(t, c.factorise(t.Context()) && !c.sound, "a singular matrix")
}

func TestCoordinateDescentAgreesWithThePrimal(t *testing.T) {
	sparse, three, values := synthetic(200, 500, 3, 0.03)
	square, _, amounts := synthetic(200, 40, 1, 1)
	dense, four, _ := synthetic(200, 20, 4, 1)
	_, two, _ := synthetic(200, 500, 2, 0.03)
	for i, c := range []struct {
		learner learner
		x       marginal.Input
		y       marginal.Target
	}{
		{Classifier{Loss: CrammerSinger, C: 0.05}, sparse, three},
		{Classifier{Loss: CrammerSinger, C: 0.01}, dense, four},
		{Classifier{Loss: Hinge, C: 0.05}, sparse, two},
		{Classifier{Penalty: L1}, sparse, two},
		{Classifier{Loss: Log, Penalty: L1}, sparse, two},
		{Regressor{Penalty: L1, C: 0.2, Epsilon: 0.1}, sparse, values},
		{Regressor{Penalty: L1, C: 0.2}, sparse, values},
		{Regressor{Penalty: L1}, square, amounts},
	} {
		x, data, err := prepare(t.Context(), marginal.Dataset{X: c.x, Y: c.y})
		require.NoError(t, err)
		s, _ := c.learner.settings()
		plan, err := c.learner.plan(s, data)
		require.NoError(t, err)
		descend := descendDual
		if s.penalty == L1 {
			descend = descendColumns
		}
		got, err := descend(t.Context(), x, plan.pose(0), nil)
		require.NoError(t, err)
		want, err := descendPrimal(t.Context(), x, plan.pose(0), nil)
		require.NoError(t, err)
		assert.True(t, got.converged, "case %d", i)
		assert.InEpsilon(t, want.objective, got.objective, s.tolerance, "case %d", i)
		assert.InEpsilon(t, want.objective, objectiveOf(t, c.learner, data, mustFit(t, c.learner, data)), s.tolerance, "case %d", i)
	}
}

func TestWideUnscaledRowsTakeFewSteps(t *testing.T) {
	rows, y, _ := synthetic(70, 300, 2, 1)
	data := marginal.Dataset{X: unscale(rows.Dense()), Y: y}
	hard, soft := mustFit(t, Classifier{Loss: Hinge}, data), mustFit(t, Classifier{}, data)
	assert.Less(t, max(hard.Iterations(), soft.Iterations()), 10)
	// So large a margin costs so little that both losses separate the rows alike.
	assert.InEpsilon(t, objectiveOf(t, Classifier{}, data, soft), objectiveOf(t, Classifier{Loss: Hinge}, data, hard), 1e-3)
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
