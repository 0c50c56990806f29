package linear

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
)

func TestTagsWithOneOrNoPositive(t *testing.T) {
	for _, dim := range []int{20, 3000} {
		x, _, _ := synthetic(200, dim, 2, 15/float64(dim))
		y := marginal.Tags{Labels: marginal.NewLabels("one", "none", "all", "unjudged")}
		for range 200 {
			y.Marks = append(y.Marks, marginal.Negative, marginal.Negative, marginal.Positive, marginal.Unjudged)
		}
		y.Row(7)[0] = marginal.Positive
		for _, loss := range []Loss{SquaredHinge, Hinge, Log, Perceptron} {
			p, err := mustFit(t, Classifier{Loss: loss}, marginal.Dataset{X: x, Y: y}).Predict(t.Context(), x)
			require.NoError(t, err)
			assert.Equal(t, slices.Max(p.Column(0)), p.Row(7)[0], "loss %d", loss)
			assert.Greater(t, p.Row(7)[0], p.Row(8)[0])
			assert.Equal(t, []marginal.Mark{0, 1, 0}, p.Decided.(marginal.Tags).Row(0)[1:])
			assert.False(t, slices.ContainsFunc(p.Scores, func(z float64) bool { return math.IsInf(z, 0) }))
		}
	}
}

// graph is a structured input of one graph.
type graph struct{ marginal.Input }

func (g graph) Bounds() []int                                             { return []int{0, g.Len()} }
func (g graph) Nodes() marginal.Input                                     { return g.Input }
func (graph) WithNodes(nodes marginal.Input) (marginal.Structured, error) { return graph{nodes}, nil }

func TestGraphsAreTheirNodes(t *testing.T) {
	x, y, _ := synthetic(50, 4, 3, 1)
	want, err := mustFit(t, Classifier{}, marginal.Dataset{X: x, Y: y}).Predict(t.Context(), x)
	require.NoError(t, err)
	got, err := mustFit(t, Classifier{}, marginal.Dataset{X: graph{x}, Y: y}).Predict(t.Context(), graph{x})
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestOneClass(t *testing.T) {
	x, y, _ := synthetic(20, 3, 3, 1)
	y.Index = slices.Repeat([]int{1}, 20)
	p, err := mustFit(t, Classifier{Loss: Log}, marginal.Dataset{X: x, Y: y}).Predict(t.Context(), x)
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 1, 0}, p.Probabilities[:3])
}

func TestExactRegressions(t *testing.T) {
	x := marginal.Dense{Data: []float32{0, 1, 2, 3}, Dim: 1}
	for _, c := range []struct {
		Regressor
		y, want marginal.Values
	}{
		{Regressor{}, marginal.Values{5, 5, 5, 5}, marginal.Values{5, 5, 5, 5}},
		{Regressor{C: 1e9}, marginal.Values{1, 3, 5, 7}, marginal.Values{1, 3, 5, 7}},
		{Regressor{Loss: Absolute, C: 1e3}, marginal.Values{1, 3, 5, 7}, marginal.Values{1, 3, 5, 7}},
		{Regressor{Loss: Absolute, Epsilon: 2}, marginal.Values{0, 0, 0, 4}, marginal.Values{2, 2, 2, 2}},
	} {
		p, err := mustFit(t, c.Regressor, marginal.Dataset{X: x, Y: c.y}).Predict(t.Context(), x)
		require.NoError(t, err)
		assert.InDeltaSlice(t, c.want, p.Scores, 1e-3)
	}
}

func TestClassWeightsAreRowWeights(t *testing.T) {
	x, y, _ := synthetic(90, 5, 3, 1)
	var counts [3]float64
	for _, k := range y.Index {
		counts[k]++
	}
	weights, tagWeights := make([]float64, 90), make([]float64, 90)
	for i, k := range y.Index {
		weights[i], tagWeights[i] = 30/counts[k], 45/(90-counts[2])
		if k == 2 {
			weights[i], tagWeights[i] = 4*30/counts[k], 4*45/counts[k]
		}
	}
	c := Classifier{Loss: Log, Balanced: true, ClassWeights: map[marginal.Label]float64{marginal.NewLabel(2): 4}}
	for _, data := range []marginal.Dataset{{X: x, Y: y, Weights: weights}, {X: x, Y: y.Tags(), Weights: tagWeights}} {
		want := mustFit(t, Classifier{Loss: Log}, data)
		got := mustFit(t, c, marginal.Dataset{X: x, Y: data.Y})
		assert.InDeltaSlice(t, want.Weights().Row(2), got.Weights().Row(2), 1e-4)
	}
}

func TestThePerceptronAverages(t *testing.T) {
	x := marginal.Sparse{Offsets: []int{0, 1, 2}, Columns: []int32{0, 1}, Values: []float32{1, 1}, Dim: 2}
	m := mustFit(t, Classifier{Loss: Perceptron, MaxIterations: 2}, marginal.Dataset{X: x, Y: marginal.NewClasses([]int{0, 1})})
	// Standardised, the rows are ∓(−1, 1): the first correction separates both, and is held throughout.
	assert.Equal(t, []float32{-2, 2}, m.Weights().Row(1))

	rows, y, _ := synthetic(2000, 60, 3, 0.1)
	data := marginal.Dataset{X: rows, Y: y}
	right := func(loss Loss) (n float64) {
		p, err := mustFit(t, Classifier{Loss: loss}, data).Predict(t.Context(), rows)
		require.NoError(t, err)
		for i, k := range p.Decided.(marginal.Classes).Index {
			n += float64(indicator(k == y.Index[i]))
		}
		return n
	}
	assert.InEpsilon(t, right(Log), right(Perceptron), 0.02, "the last weights alone do far worse on noisy classes")
}

func TestRefusals(t *testing.T) {
	x, y, values := synthetic(30, 4, 2, 1)
	label := marginal.NewLabel[int]
	for _, bad := range []marginal.Trainer{
		Classifier{C: -1}, Classifier{C: math.Inf(1)}, Classifier{Loss: 9}, Classifier{Penalty: 2},
		Classifier{Tolerance: math.NaN()}, Classifier{MaxIterations: -1}, Classifier{Loss: Perceptron, Penalty: L1},
		Classifier{ClassWeights: map[marginal.Label]float64{label(5): 1}},
		Classifier{ClassWeights: map[marginal.Label]float64{label(1): -1}},
		Regressor{Epsilon: -1}, Regressor{Loss: 2},
	} {
		m, err := bad.Train(t.Context(), marginal.Dataset{X: x, Y: y})
		require.ErrorIs(t, err, marginal.ErrSetting, "%+v", bad)
		assert.True(t, m == nil)
	}
	for _, c := range []float64{1e37, 1e60} {
		_, err := Regressor{C: c}.Fit(t.Context(), marginal.Dataset{X: x, Y: values, Weights: slices.Repeat([]float64{100}, 30)})
		require.ErrorIs(t, err, marginal.ErrValue)
	}
	start := mustFit(t, Regressor{}, marginal.Dataset{X: x, Y: values})
	_, err := Classifier{}.TrainFrom(t.Context(), marginal.Dataset{X: x, Y: y}, start)
	require.ErrorIs(t, err, marginal.ErrShape)
}

func TestAShortfallComesWithTheModel(t *testing.T) {
	for _, dim := range []int{20, 3000} {
		x, y, values := synthetic(200, dim, 3, 15/float64(dim))
		eachObjective(t, x, y, values, func(t *testing.T, l learner, data marginal.Dataset) {
			if c, ok := l.(Classifier); ok {
				c.MaxIterations = 2
				l = c
			} else if r, ok := l.(Regressor); ok {
				r.MaxIterations = 2
				l = r
			}
			m, err := fit(t.Context(), l, data, nil)
			require.ErrorIs(t, err, marginal.ErrNotConverged)
			assert.False(t, m.Converged())
			assert.Equal(t, 2, m.Iterations())
			assert.InEpsilon(t, objectiveOf(t, l, data, m), m.Objective(), 1e-4)
		})
	}
}

func TestAShortfallNamesTheCapThatChoseTheMethod(t *testing.T) {
	x, _, y := synthetic(400, 400, 1, 0.05)
	r, data := Regressor{Loss: Absolute, Penalty: L1, MaxIterations: 2}, marginal.Dataset{X: x, Y: y}
	_, err := r.Fit(marginal.WithMemory(t.Context(), 1<<18), data)
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	assert.ErrorContains(t, err, "WithMemory")
	_, err = r.Fit(t.Context(), data)
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	assert.NotContains(t, err.Error(), "WithMemory")
}

func TestAWarmStartSavesSteps(t *testing.T) {
	x, y, _ := synthetic(500, 100, 4, 0.1)
	data, c := marginal.Dataset{X: x, Y: y}, Classifier{Loss: Log, C: 10}
	cold := mustFit(t, c, data)
	warm, err := fit(t.Context(), c, data, mustFit(t, Classifier{Loss: Log, C: 8}, data))
	require.NoError(t, err)
	assert.Less(t, warm.Iterations(), cold.Iterations())
	assert.InEpsilon(t, cold.Objective(), warm.Objective(), 1e-3)
}

func TestLargeFitsRepeatAtAnyNumberOfWorkers(t *testing.T) {
	x, y, _ := synthetic(6000, 40, 3, 1)
	var models []*Model
	for _, workers := range []int{1, 4} {
		m, err := Classifier{Loss: Log}.Fit(marginal.WithWorkers(t.Context(), workers), marginal.Dataset{X: x.Dense(), Y: y})
		require.NoError(t, err)
		models = append(models, m)
	}
	assert.Equal(t, models[0], models[1])
}

func TestInconsistentModelsDoNotLoad(t *testing.T) {
	x, y, _ := synthetic(30, 4, 3, 1)
	good := mustFit(t, Classifier{}, marginal.Dataset{X: x, Y: y})
	for i, damage := range []func(*Model){
		func(m *Model) { m.dim++ },
		func(m *Model) { m.intercepts = nil },
		func(m *Model) { m.intercepts = []float64{0, math.NaN(), 0} },
		func(m *Model) { m.output = outputValue },
		func(m *Model) { m.labels = marginal.NewLabels(1, 1, 2) },
	} {
		bad := *good
		damage(&bad)
		var file bytes.Buffer
		require.NoError(t, marginal.Save(&file, &bad))
		_, err := marginal.Load[*Model](&file)
		require.ErrorIs(t, err, marginal.ErrFormat, "damage %d", i)
	}
}

func TestACBeyondFloat32IsRefused(t *testing.T) {
	data := marginal.Dataset{X: marginal.Dense{Data: []float32{5, 5, 5}, Dim: 1}, Y: marginal.NewClasses([]int{0, 1, 2})}
	for _, loss := range []Loss{SquaredHinge, Hinge, CrammerSinger, Log} {
		_, err := Classifier{Loss: loss, C: 1e300}.Fit(t.Context(), data)
		assert.ErrorIs(t, err, marginal.ErrValue)
	}
}

// Each method's memory fits the cap, but not a third of it.
func TestASharedCapChangesNoModel(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	tailed, classes := logNormal(6000, 8, 2, 6, true, 1)
	wide, wideClasses := logNormal(420, 430, 2, 0.1, true, 1)
	tall, tallClasses := logNormal(1500, 300, 4, 0.1, true, 1)
	for _, x := range []marginal.Dense{wide, tall} { // Features that depend on each other need the larger methods.
		for i := 1; i < len(x.Data); i++ {
			x.Data[i] += 0.95*x.Data[i-1] - 1
		}
	}
	for name, c := range map[string]struct {
		trainer Classifier
		data    marginal.Dataset
	}{
		"interior": {Classifier{}, marginal.Dataset{X: tailed, Y: marginal.NewClasses(classes)}},
		"products": {Classifier{Loss: Hinge}, marginal.Dataset{X: wide, Y: marginal.NewClasses(wideClasses)}},
		"hessians": {Classifier{Loss: Log, C: 100}, marginal.Dataset{X: tall, Y: marginal.NewClasses(tallClasses)}},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := marginal.WithMemory(t.Context(), 2<<20)
			want, err := c.trainer.Fit(ctx, c.data)
			require.NoError(t, err)
			got, err := c.trainer.Fit(marginal.ShareMemory(ctx, 3), c.data)
			require.NoError(t, err)
			assert.True(t, slices.Equal(want.Weights().Data, got.Weights().Data))
		})
	}
}
