package crf_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/learntest"
	"github.com/marginal/marginal/svm"
)

func chainsOfFour(x marginal.Dense) marginal.Input {
	var lengths []int
	for left := x.Len(); left > 0; left -= 4 {
		lengths = append(lengths, min(left, 4))
	}
	graphs, err := crf.Chains(x, lengths)
	if err != nil {
		panic(err)
	}
	return graphs
}

// tagsOnNodes drops the edges between rows that have tags, which the learners refuse.
type tagsOnNodes struct{ marginal.Trainer }

type nodesModel struct{ marginal.Predictor }

func (m nodesModel) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	return m.Predictor.Predict(ctx, marginal.Nodes(x))
}

func (w tagsOnNodes) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	if _, ok := data.Y.(marginal.Tags); !ok {
		return w.Trainer.Train(ctx, data)
	}
	data.X = marginal.Nodes(data.X)
	model, err := w.Trainer.Train(ctx, data)
	return nodesModel{model}, err
}

func TestLearnersConform(t *testing.T) {
	for name, trainer := range map[string]marginal.Trainer{
		"log": crf.LogLoss{Tolerance: 1e-7}, "l1": crf.LogLoss{L1: 0.1, L2: 0.5, Tolerance: 1e-7}, "pseudo": crf.LogLoss{Pseudo: true, Tolerance: 1e-7},
		"frank-wolfe": crf.Hinge{}, "cutting-plane": crf.Hinge{Solver: crf.CuttingPlane}, "perceptron": crf.Perceptron{},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "log" && name != "frank-wolfe" {
				t.Skip("takes seconds under emulation")
			}
			_, smooth := trainer.(crf.LogLoss)
			config := learntest.Config{Classes: true, Tags: true, Dense: true, Sparse: true, Weights: true, Storable: true, Joint: true, Tolerance: 2e-3}
			config.Resamples = !smooth
			if !smooth {
				config.Tolerance = 0.1 // a gap of 1% leaves the weights so loose
			}
			learntest.Run(t, trainer, config)
			if !testing.Short() {
				config.Input, config.Storable = chainsOfFour, false
				learntest.Run(t, tagsOnNodes{trainer}, config)
			}
		})
	}
}

// probe is a Linear potential that hands the objective to a test.
type probe struct {
	crf.Linear
	minimize func(crf.Objective, []float32)
}

type probeFunction struct {
	crf.Function
	probe
}

func (p probe) Prepare(ctx context.Context, problem *crf.Problem) (crf.Function, error) {
	f, err := p.Linear.Prepare(ctx, problem)
	return probeFunction{f, p}, err
}

func (f probeFunction) Minimize(_ context.Context, objective crf.Objective, params []float32) error {
	f.minimize(objective, params)
	return nil
}

// wantSlope compares grad with central differences of loss along random directions.
func wantSlope(t *testing.T, params, grad []float32, loss func() float64) {
	t.Helper()
	const step = 2e-3
	r, start := rand.New(rand.NewPCG(1, 2)), slices.Clone(params)
	for range 4 {
		var slope, rise float64
		direction := gaussianRows(r, 1, len(params)).Data
		for _, sign := range []float32{1, -1} {
			for i, v := range direction {
				params[i] = start[i] + sign*step*v
				slope += float64(grad[i]*v) / 2
			}
			rise += float64(sign) * loss()
		}
		assert.InDelta(t, rise/(2*step), slope, 0.01+0.003*math.Abs(slope))
	}
	copy(params, start)
}

func TestGradientsOfTheWeights(t *testing.T) {
	for name, form := range featureForms {
		for variant := range 16 {
			edges, partial, pseudo, seen := variant&1 > 0, variant&2 > 0, variant&4 > 0, variant&8 > 0
			t.Run(fmt.Sprintf("%s/edges=%t,partial=%t,pseudo=%t,seen=%t", name, edges, partial, pseudo, seen), func(t *testing.T) {
				data := smallGraphs(t, 3, form, edges)
				if partial {
					hideEveryFifth(&data)
				}
				p := probe{minimize: func(o crf.Objective, params []float32) {
					for i, v := range gaussianRows(rand.New(rand.NewPCG(3, 4)), 1, len(params)).Data {
						params[i] = v / 2
					}
					loss := func(grad []float32) float64 {
						value, err := o.Loss(t.Context(), params, grad, []int{1, 0})
						require.NoError(t, err)
						return value
					}
					grad := make([]float32, len(params))
					require.Positive(t, loss(grad))
					wantSlope(t, params, grad, func() float64 { return loss(make([]float32, len(params))) })
				}}
				if seen {
					p.Pairs = crf.SeenPairs
				}
				_, err := crf.LogLoss{Potential: p, Pseudo: pseudo}.Fit(t.Context(), data)
				require.NoError(t, err)
			})
		}
	}
}

func TestLossesOfTables(t *testing.T) {
	type gradientFunc func(context.Context, crf.Graphs, []int, *crf.Tables, *crf.Tables) (float64, error)
	data := smallGraphs(t, 8, named, false)
	x, full, partial := data.X.(crf.Graphs), data.Y.(marginal.Classes).Index, hideEveryFifth(&data)
	bound := crf.LogLoss{Inference: crf.Inference{Method: infer.Reweighted, Tolerance: 1e-6, MaxIterations: 2000}}
	for perEdge, tables := range map[bool]int{false: 2, true: x.EdgeBounds()[x.Count()]} {
		r := rand.New(rand.NewPCG(5, 6))
		values := gaussianRows(r, x.Len()+tables*smallLabels, smallLabels).Data
		for i := range values {
			values[i] += r.Float32() // no ties, at which the hinge has kinks
		}
		scores := &crf.Tables{Labels: smallLabels, Nodes: values[:x.Len()*smallLabels], Edges: values[x.Len()*smallLabels:], PerEdge: perEdge}
		check := func(gradient gradientFunc, y []int) float64 {
			var d crf.Tables
			loss := func() float64 {
				value, err := gradient(t.Context(), x, y, scores, &d)
				require.NoError(t, err)
				return value
			}
			value := loss()
			wantSlope(t, values, slices.Concat(d.Nodes, d.Edges), loss)
			return value
		}
		assert.InDelta(t, enumeratedLoss(x, full, scores, false), check(crf.LogLoss{}.Gradient, full), 1e-3)
		assert.InDelta(t, enumeratedLoss(x, partial, scores, false), check(crf.LogLoss{}.Gradient, partial), 1e-3)
		assert.InDelta(t, enumeratedLoss(x, full, scores, true), check(crf.Hinge{}.Gradient, full), 1e-3)
		assert.Less(t, check(crf.Hinge{}.Gradient, partial), check(crf.Hinge{}.Gradient, full))
		assert.Greater(t, check(bound.Gradient, full), enumeratedLoss(x, full, scores, false))
	}
}

// squaredWeights finds ‖w‖² of a model on four features from its scores on unit vectors.
func squaredWeights(t *testing.T, m *crf.Model) (sum float64) {
	t.Helper()
	units := marginal.Dense{Dim: 4, Data: []float32{0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}}
	scores, err := m.Scores(t.Context(), units)
	require.NoError(t, err)
	for at, v := range slices.Concat(scores.Nodes, scores.Edges) {
		if at >= smallLabels && at < len(scores.Nodes) {
			v -= scores.Nodes[at%smallLabels] // the bias
		}
		sum += float64(v * v)
	}
	return sum
}

func TestObjectivesEqualEnumeration(t *testing.T) {
	for _, pairs := range []crf.Pairs{crf.AllPairs, crf.SeenPairs} {
		data, potential := smallGraphs(t, 12, featureForms["sparse"], false), crf.Linear{Pairs: pairs}
		x, y := data.X.(crf.Graphs), data.Y.(marginal.Classes).Index
		loss := func(m *crf.Model, err error, hinge bool) float64 {
			require.NoError(t, err)
			scores, err := m.Scores(t.Context(), x)
			require.NoError(t, err)
			return enumeratedLoss(x, y, scores, hinge)
		}
		var summaries []crf.Summary
		for _, solver := range []crf.Solver{crf.FrankWolfe, crf.CuttingPlane} {
			m, err := crf.Hinge{Potential: potential, C: 0.5, Solver: solver, Tolerance: 1e-3}.Fit(t.Context(), data)
			assert.InEpsilon(t, 0.5*loss(m, err, true)+squaredWeights(t, m)/2, m.Summary().Objective, 1e-4)
			assert.LessOrEqual(t, m.Summary().Gap, 1e-3*m.Summary().Objective)
			summaries = append(summaries, m.Summary())
		}
		for i, s := range summaries {
			assert.LessOrEqual(t, s.Objective-s.Gap, summaries[1-i].Objective, "a lower bound is above the other solver's objective")
		}
		y = hideEveryFifth(&data)
		m, err := crf.LogLoss{Potential: potential, L2: 0.3}.Fit(t.Context(), data)
		assert.InEpsilon(t, loss(m, err, false)+0.3*squaredWeights(t, m), m.Summary().Objective, 1e-4)
	}
}

// rareFeatures returns rows of four common features, each followed by two that no other row has.
func rareFeatures(r *rand.Rand, rows int) marginal.Dense {
	x := marginal.Dense{Dim: 4 + 2*rows, Data: make([]float32, rows*(4+2*rows))}
	for i := range rows {
		values := gaussianRows(r, 1, 6).Data
		copy(x.Row(i), values[:4])
		copy(x.Row(i)[4+2*i:], values[4:])
	}
	return x
}

// chainsOfRareFeatures has chains of one to five nodes, with random labels.
func chainsOfRareFeatures(t *testing.T, seed uint64, edgeFeatures bool) marginal.Dataset {
	t.Helper()
	r, lengths := rand.New(rand.NewPCG(seed, 0)), []int{5, 1, 4, 2, 5, 3}
	x, err := crf.Chains(rareFeatures(r, 20).Sparse(), lengths)
	require.NoError(t, err)
	if edgeFeatures {
		x, err = x.WithEdgeFeatures(rareFeatures(r, 20-len(lengths)).Sparse())
		require.NoError(t, err)
	}
	y := make([]int, x.Len())
	for i := range y {
		y[i] = r.IntN(smallLabels)
	}
	return marginal.Dataset{X: x, Y: marginal.Classes{Labels: marginal.NewLabels("a", "b", "c"), Index: y}}
}

// Most of the features occur in one row only. A warm start must find the same weights for them.
func TestRareFeaturesGetTheirOwnWeights(t *testing.T) {
	for _, edges := range []bool{false, true} {
		data, learner := chainsOfRareFeatures(t, 1, edges), crf.LogLoss{L2: 0.2, Tolerance: 1e-8}
		cold, err := learner.Fit(t.Context(), data)
		require.NoError(t, err)
		start, err := crf.Perceptron{Epochs: 1}.Fit(t.Context(), data)
		require.NoError(t, err)
		warm, err := learner.TrainFrom(t.Context(), data, start)
		require.NoError(t, err)
		other := chainsOfRareFeatures(t, 2, edges).X
		got, err := cold.Scores(t.Context(), other)
		require.NoError(t, err)
		want, err := warm.(*crf.Model).Scores(t.Context(), other)
		require.NoError(t, err)
		assert.InDeltaSlice(t, slices.Concat(want.Nodes, want.Edges), slices.Concat(got.Nodes, got.Edges), 5e-3)
	}
}

func TestAVanishingRareFeatureGetsNoWeight(t *testing.T) {
	x := marginal.Dense{Dim: 3, Data: []float32{3, math.SmallestNonzeroFloat32, 0, 0, 0, 1}}
	m := fitLogLoss(t, marginal.Dataset{X: x.Sparse(), Y: marginal.NewClasses([]int{0, 1})})
	scores, err := m.Scores(t.Context(), marginal.Dense{Dim: 3, Data: []float32{0, 1, 0, 0, 0, 0}})
	require.NoError(t, err)
	assert.InDeltaSlice(t, scores.Nodes[:2], scores.Nodes[2:], 1e-6)
}

func TestSolversAgreeOnChains(t *testing.T) {
	for variant, c := range []float64{0.05, 0.05, 3, 3} {
		data := chainsOfRareFeatures(t, uint64(variant), variant%2 == 1)
		var summaries [2]crf.Summary
		for i, solver := range []crf.Solver{crf.FrankWolfe, crf.CuttingPlane} {
			m, err := crf.Hinge{C: c, Solver: solver, Tolerance: 1e-3}.Fit(t.Context(), data)
			require.NoError(t, err)
			summaries[i] = m.Summary()
		}
		for i, s := range summaries {
			assert.LessOrEqual(t, s.Objective-s.Gap, summaries[1-i].Objective, "a lower bound is above the other solver's objective")
		}
	}
}

func TestGapsOnLoopyGraphs(t *testing.T) {
	data := smallGraphs(t, 12, named, true)
	fit := func(method infer.Method) crf.Summary {
		m, err := crf.Hinge{Inference: crf.Inference{Method: method}}.Fit(t.Context(), data)
		require.NoError(t, err)
		return m.Summary()
	}
	exact, bounded := fit(infer.Enumerate), fit(infer.Reweighted)
	assert.False(t, math.IsInf(bounded.Gap, 1))
	assert.InDelta(t, exact.Objective, bounded.Objective, exact.Gap+bounded.Gap)
	assert.True(t, math.IsInf(fit(infer.LoopyBP).Gap, 1))
}

func TestNegativeValuesCount(t *testing.T) {
	x := feature.Strings{Names: [][]string{{"x"}, {"y"}}, Values: [][]float32{{-1}, {-1}}}
	data, potential := marginal.Dataset{X: x, Y: marginal.NewClasses([]string{"A", "B"})}, crf.Linear{Pairs: crf.SeenPairs}
	for _, trainer := range []marginal.Trainer{crf.LogLoss{Potential: potential}, crf.Hinge{Potential: potential}, crf.Perceptron{Potential: potential}} {
		m, err := trainer.Train(t.Context(), data)
		require.NoError(t, err)
		p, err := m.Predict(t.Context(), x)
		require.NoError(t, err)
		assert.Equal(t, data.Y, p.Decided)
	}
}

// Frequent features get padded rows, whose unseen pairs must stay without weights too.
func TestOnlySeenPairsHaveWeights(t *testing.T) {
	const labels, rows = 20, 600
	x, y := feature.Strings{Names: make([][]string, rows)}, make([]int, rows)
	for i := range y {
		y[i] = i % labels
		x.Names[i] = []string{fmt.Sprint("half", y[i]/10), fmt.Sprint("own", y[i])}
	}
	potential := crf.Linear{Pairs: crf.SeenPairs, NoBias: true}
	for _, trainer := range []marginal.Trainer{crf.LogLoss{Potential: potential}, crf.Hinge{Potential: potential}, crf.Perceptron{Potential: potential}} {
		m, err := trainer.Train(t.Context(), marginal.Dataset{X: x, Y: marginal.NewClasses(y)})
		require.NoError(t, err)
		scores, err := m.(*crf.Model).Scores(t.Context(), feature.Strings{Names: [][]string{{"half0", "own3", "unknown"}}})
		require.NoError(t, err)
		assert.Positive(t, scores.Nodes[3])
		assert.Equal(t, make([]float32, 10), scores.Nodes[10:])
	}
}

// A further feature can only lower the least objective, however large its values.
func TestLargeFeaturesDoNotHideOthers(t *testing.T) {
	for _, name := range []string{"dense", "strings"} {
		objective := func(scale float32) float64 {
			return fitLogLoss(t, smallGraphs(t, 60, func(x marginal.Dense) marginal.Input {
				for i := range x.Len() {
					x.Row(i)[2] *= scale / 100
					x.Row(i)[3] *= scale
				}
				return featureForms[name](x)
			}, false)).Summary().Objective
		}
		assert.Less(t, objective(1e6), objective(0), name)
	}
}

func TestL1DropsWeights(t *testing.T) {
	m, err := crf.LogLoss{L1: 4}.Fit(t.Context(), smallGraphs(t, 24, featureForms["dense"], false))
	require.NoError(t, err)
	scores, err := m.Scores(t.Context(), marginal.Dense{Dim: 4, Data: []float32{0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1}})
	require.NoError(t, err)
	assert.NotEqual(t, scores.Nodes[:3], scores.Nodes[3:6], "feature 0 tells the label")
	assert.Equal(t, scores.Nodes[:3], scores.Nodes[6:], "feature 3 is noise")
}

func TestWarmStartSavesIterations(t *testing.T) {
	for name, form := range featureForms {
		data := smallGraphs(t, 24, form, true)
		cold, err := crf.LogLoss{L2: 0.01, Tolerance: 1e-6}.Fit(t.Context(), data)
		require.NoError(t, err)
		warm, err := crf.LogLoss{L2: 0.01, MaxIterations: 1}.TrainFrom(t.Context(), data, cold)
		require.NotNil(t, warm, err)
		assert.InEpsilon(t, cold.Summary().Objective, warm.(*crf.Model).Summary().Objective, 1e-4, name)
	}
}

func TestCostsShiftDecisions(t *testing.T) {
	data := smallGraphs(t, 24, named, false)
	found := func(cost func(truth, guess int) float64) int {
		m, err := crf.Hinge{Cost: cost}.Fit(t.Context(), data)
		require.NoError(t, err)
		p, err := m.Predict(t.Context(), data.X)
		require.NoError(t, err)
		return data.Len() - departures(p.Decided.(marginal.Classes).Index, make([]int, data.Len()))
	}
	assert.Greater(t, found(func(truth, _ int) float64 { return []float64{10, 1, 1}[truth] }), found(nil))
}

func TestStoppingShortComesWithAModel(t *testing.T) {
	for _, trainer := range []marginal.Trainer{
		crf.LogLoss{MaxIterations: 2}, crf.Hinge{MaxIterations: 1}, crf.Hinge{MaxIterations: 2, Solver: crf.CuttingPlane},
		crf.LogLoss{L2: 0.01, Inference: crf.Inference{Method: infer.Reweighted, MaxIterations: 1, Tolerance: 1e-12}},
	} {
		m, err := trainer.Train(t.Context(), smallGraphs(t, 12, named, false))
		require.ErrorIs(t, err, marginal.ErrNotConverged)
		assert.NotNil(t, m)
	}
}

func TestLearnersRefuse(t *testing.T) {
	data := smallGraphs(t, 6, named, false)
	tagged, uneven := data, data
	tagged.Y = data.Y.(marginal.Classes).Tags()
	uneven.Weights = append([]float64{2}, slices.Repeat([]float64{1}, data.Len()-1)...)
	for _, c := range []struct {
		trainer marginal.Trainer
		data    marginal.Dataset
		want    error
	}{
		{crf.LogLoss{L2: -1}, data, marginal.ErrSetting},
		{crf.LogLoss{Potential: crf.Linear{Pairs: 7}}, data, marginal.ErrSetting},
		{crf.Hinge{C: math.NaN()}, data, marginal.ErrSetting},
		{crf.Hinge{Solver: 3}, data, marginal.ErrSetting},
		{crf.Hinge{Cost: func(int, int) float64 { return -1 }}, data, marginal.ErrSetting},
		{crf.Perceptron{Inference: crf.Inference{Damping: 1}}, data, marginal.ErrSetting},
		{crf.Perceptron{Potential: probe{}}, data, marginal.ErrUnsupported},
		{crf.LogLoss{Inference: crf.Inference{Method: infer.LoopyBP}}, data, marginal.ErrUnsupported},
		{crf.LogLoss{}, tagged, marginal.ErrUnsupported},
		{crf.LogLoss{}, uneven, marginal.ErrValue},
	} {
		m, err := c.trainer.Train(t.Context(), c.data)
		require.ErrorIs(t, err, c.want, "%+v", c.trainer)
		assert.Nil(t, m)
	}
}

func TestSearchComparesAnSVMWithACRF(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 9))
	rows, y := marginal.Dense{Dim: 1}, make([]int, 400)
	for i := range y {
		y[i] = i / 4 % 2 // one label for each chain, which no single node shows clearly
		rows.Data = append(rows.Data, float32(y[i])+float32(r.NormFloat64())*0.7)
	}
	scaled := feature.Pipeline{Steps: []marginal.Step{feature.Standard{}}, Trainer: crf.LogLoss{}}
	search := cv.Search{Candidates: cv.List(svm.Classifier{}, scaled), Measure: cv.Accuracy}
	best, err := search.Fit(t.Context(), marginal.Dataset{X: chainsOfFour(rows), Y: marginal.NewClasses(y)})
	require.NoError(t, err)
	assert.Greater(t, best.Trials[0].Score, 0.65)
	assert.Greater(t, best.Trials[1].Score, best.Trials[0].Score+0.1)
}
