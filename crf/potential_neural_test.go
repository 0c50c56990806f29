package crf_test

import (
	"bytes"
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
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/learntest"
	"github.com/marginal/marginal/metrics"
)

// conform runs the conformance suite on lone rows and on chains.
func conform(t *testing.T, trainer marginal.Trainer, resamples bool, tolerance float64) {
	t.Helper()
	config := learntest.Config{
		Classes: true, Tags: true, Dense: true, Sparse: true, Weights: true, Storable: true, Joint: true,
		Resamples: resamples, Tolerance: tolerance,
	}
	learntest.Run(t, trainer, config)
	if !testing.Short() {
		config.Input, config.Storable = chainsOfFour, false
		learntest.Run(t, tagsOnNodes{trainer}, config)
	}
}

func TestNeuralConformance(t *testing.T) {
	small := crf.Neural{Hidden: []int{16}, Epochs: 25, Rate: 0.03}
	t.Run("log", func(t *testing.T) { conform(t, crf.LogLoss{Potential: small}, true, 0) })
	if !testing.Short() {
		t.Run("hinge", func(t *testing.T) { conform(t, crf.Hinge{Potential: small}, true, 0) })
	}
}

// A riddle is graphs that no linear potential can label. Nodes 0 and 1 of each show their label
// as the product of two signs. The rest show nothing, and only the edges, of which there may be
// one too many for a tree, tell: by their kind, or by the product of two signs of their own.
type riddle struct{ loopy, edgeFeatures bool }

func (r riddle) draw(t *testing.T, count int, seed uint64) marginal.Dataset {
	t.Helper()
	const size = 5
	random := rand.New(rand.NewPCG(seed, 0))
	signs := func(product int) []float32 { // in units that differ wildly
		a := random.IntN(2)
		return []float32{5e4 + 300*(float32(2*a-1)+0.4*random.Float32()), 1e-3 * (float32(2*(a^product)-1) + 0.4*random.Float32())}
	}
	nodes, links := marginal.Dense{Dim: 2}, marginal.Dense{Dim: 2}
	var labels []int
	var edges [][]crf.Edge
	for range count {
		var list []crf.Edge
		y := make([]int, size)
		for i := range y {
			if y[i] = random.IntN(2); i < 2 {
				nodes.Data = append(nodes.Data, signs(y[i])...)
			} else {
				nodes.Data = append(nodes.Data, 5e4+60, 2e-4)
			}
			if i > 0 {
				list = append(list, crf.Edge{From: random.IntN(i), To: i})
			}
		}
		if r.loopy {
			list = append(list, crf.Edge{From: size - 1, To: 0})
		}
		for i, e := range list {
			if list[i].Kind = y[e.From] ^ y[e.To]; r.edgeFeatures {
				list[i].Kind = i % 2
				links.Data = append(links.Data, signs(y[e.From]^y[e.To]^i%2)...)
			}
		}
		labels, edges = append(labels, y...), append(edges, list)
	}
	x, err := crf.NewGraphs(nodes, slices.Repeat([]int{size}, count), edges)
	if require.NoError(t, err); r.edgeFeatures {
		x, err = x.WithEdgeFeatures(links)
		require.NoError(t, err)
	}
	return marginal.Dataset{X: x, Y: marginal.NewClasses(labels)}
}

func shareRight(t *testing.T, model marginal.Predictor, data marginal.Dataset) float64 {
	t.Helper()
	p, err := model.Predict(t.Context(), data.X)
	require.NoError(t, err)
	accuracy, err := metrics.Accuracy(data.Y, p, nil)
	require.NoError(t, err)
	return accuracy
}

func savedBytes(t *testing.T, model marginal.Predictor) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, model))
	return file.Bytes()
}

// requireSurvivesStorage checks that a loaded model gives x the same prediction.
func requireSurvivesStorage(t *testing.T, model marginal.Predictor, x marginal.Input) {
	t.Helper()
	loaded, err := marginal.Load[marginal.Predictor](bytes.NewReader(savedBytes(t, model)))
	require.NoError(t, err)
	want, err := model.Predict(t.Context(), x)
	require.NoError(t, err)
	got, err := loaded.Predict(t.Context(), x)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestNeuralDefaultsSolveRiddles(t *testing.T) {
	riddles := []riddle{{}, {edgeFeatures: true}, {loopy: true}, {loopy: true, edgeFeatures: true}}
	if testing.Short() {
		riddles = riddles[:1]
	}
	for _, r := range riddles {
		t.Run(fmt.Sprintf("%+v", r), func(t *testing.T) {
			train, test := r.draw(t, 60, 1), r.draw(t, 100, 2)
			partly := train
			for i := range train.Len() {
				partly.Weights = append(partly.Weights, 1e-20*float64(min(i%3, 1)))
			}
			for _, c := range []struct {
				trainer marginal.Trainer
				data    marginal.Dataset
			}{
				{crf.LogLoss{Potential: crf.Neural{}}, train},
				{crf.LogLoss{Potential: crf.Neural{}}, partly},
				{crf.Hinge{Potential: crf.Neural{}}, train},
			} {
				model, err := c.trainer.Train(t.Context(), c.data)
				require.NoError(t, err)
				assert.GreaterOrEqual(t, shareRight(t, model, test), 0.97, "%T", c.trainer)
				requireSurvivesStorage(t, model, test.X)
				if testing.Short() {
					break
				}
			}
		})
	}
}

func TestNeuralRepeatsAtAnyNumberOfWorkers(t *testing.T) {
	for _, r := range []riddle{{}, {loopy: true, edgeFeatures: true}} {
		data := r.draw(t, 400, 1)
		fit := func(workers int, seed uint64) []byte {
			model, err := crf.LogLoss{Potential: crf.Neural{Epochs: 2, Batch: 700}, Seed: seed}.Fit(marginal.WithWorkers(t.Context(), workers), data)
			require.NoError(t, err)
			return savedBytes(t, model)
		}
		assert.True(t, bytes.Equal(fit(1, 1), fit(8, 1)))
		assert.False(t, bytes.Equal(fit(1, 1), fit(1, 2)))
	}
}

// namedWords returns chains of words, each of which has its own label.
func namedWords(from, to int) marginal.Dataset {
	var words feature.Strings
	var labels []int
	for i := range 4 * (to - from) {
		word := from + i*7%(to-from)
		words.Names, labels = append(words.Names, []string{fmt.Sprint("word", word), "common", "common"}), append(labels, word*word/5%3)
	}
	x, err := crf.Chains(words, slices.Repeat([]int{4}, to-from))
	if err != nil {
		panic(err)
	}
	return marginal.Dataset{X: x, Y: marginal.NewClasses(labels)}
}

func TestNeuralNamesAndWarmStarts(t *testing.T) {
	for _, words := range []int{20, 400} { // read as dense rows, and as sparse ones
		data, more := namedWords(10, 10+words), namedWords(0, 10+words)
		start, err := crf.LogLoss{Potential: crf.Neural{Hidden: []int{24}}}.Fit(t.Context(), data)
		require.NoError(t, err)
		assert.Equal(t, 1.0, shareRight(t, start, data))
		assert.Less(t, shareRight(t, start, more), 1.0)
		requireSurvivesStorage(t, start, more.X)
		before := savedBytes(t, start)

		resumed, err := crf.LogLoss{Potential: crf.Neural{Epochs: 1, Rate: 1e-9, Start: start}, L2: 1e-9}.Fit(t.Context(), more)
		require.NoError(t, err)
		assert.Equal(t, 1.0, shareRight(t, resumed, data), "the old words are known at once")
		resumed, err = crf.LogLoss{Potential: crf.Neural{Start: start}}.Fit(t.Context(), more)
		require.NoError(t, err)
		assert.Equal(t, 1.0, shareRight(t, resumed, more), "and the new ones are learnt")
		assert.True(t, bytes.Equal(before, savedBytes(t, start)))

		_, err = crf.LogLoss{Potential: crf.Neural{Start: fitLogLoss(t, data)}}.Fit(t.Context(), more)
		require.ErrorIs(t, err, marginal.ErrSetting, "a linear model is no start")
	}
}

func TestNeuralProgressAndCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last marginal.Progress
	ctx = marginal.WithProgress(ctx, func(p marginal.Progress) {
		if last = p; p.Done > 0 {
			cancel()
		}
	})
	model, err := crf.LogLoss{Potential: crf.Neural{Epochs: 1e6, Batch: 50}}.Fit(ctx, riddle{}.draw(t, 20, 1))
	assert.ErrorIs(t, err, context.Canceled)
	assert.Nil(t, model)
	assert.Equal(t, 2_000_000, last.Total)
}

func TestNeuralRefusals(t *testing.T) {
	plain, linked := riddle{}.draw(t, 5, 1), riddle{edgeFeatures: true}.draw(t, 5, 1)
	for _, n := range []crf.Neural{{Epochs: -1}, {Batch: -1}, {Rate: 2}, {Rate: math.NaN()}, {Dropout: 1}, {InputDropout: math.NaN()}, {Hidden: []int{0}}, {EdgeHidden: []int{-1}}} {
		_, err := crf.LogLoss{Potential: n}.Fit(t.Context(), plain)
		assert.ErrorIs(t, err, marginal.ErrSetting, "%+v", n)
	}
	_, err := crf.LogLoss{Potential: crf.Neural{Hidden: []int{1 << 20, 1 << 20}}}.Fit(t.Context(), plain)
	assert.ErrorIs(t, err, marginal.ErrTooLarge)
	_, err = crf.LogLoss{Potential: crf.Neural{}, L1: 1}.Fit(t.Context(), plain)
	assert.ErrorIs(t, err, marginal.ErrUnsupported)
	_, err = crf.Perceptron{Potential: crf.Neural{}}.Fit(t.Context(), plain)
	assert.ErrorIs(t, err, marginal.ErrUnsupported)
	for _, pair := range [][2]marginal.Dataset{{plain, linked}, {linked, plain}} {
		model, err := crf.LogLoss{Potential: crf.Neural{Epochs: 1}}.Fit(t.Context(), pair[0])
		require.NoError(t, err)
		_, err = model.Predict(t.Context(), pair[1].X)
		assert.ErrorIs(t, err, marginal.ErrShape)
	}
}

// A slopeCheck is a potential that, in place of training, compares the gradient of another's
// loss with finite differences.
type slopeCheck struct {
	crf.Function
	t      *testing.T
	of     crf.Potential
	graphs []int
}

func (c slopeCheck) Prepare(ctx context.Context, p *crf.Problem) (f crf.Function, err error) {
	c.Function, err = c.of.Prepare(ctx, p)
	c.graphs = rand.New(rand.NewPCG(1, 1)).Perm(p.X.Count())
	return c, err
}

func (c slopeCheck) Minimize(ctx context.Context, objective crf.Objective, params []float32) error {
	random := rand.New(rand.NewPCG(2, 2))
	for i := range params {
		params[i] = random.Float32() - 0.5
	}
	loss := func(grad []float32) float64 {
		value, err := objective.Loss(ctx, params, grad, c.graphs)
		require.NoError(c.t, err)
		return value
	}
	grad, spare := make([]float32, len(params)), make([]float32, len(params))
	here := loss(grad)
	if dual, ok := c.Function.(interface {
		Gram(context.Context, []float32, []float32) error
	}); ok {
		n := len(c.Start())
		require.NoError(c.t, dual.Gram(ctx, grad[:n], slices.Clone(grad[:n])))
	}
	const h, tolerance = 1.0 / 256, 0.003
	for i, v := range params {
		params[i] = v + h
		right := (loss(spare) - here) / h
		params[i] = v - h
		left := (here - loss(spare)) / h
		params[i] = v
		// The slope lies between the two, which is all that holds near a rectifier's corner.
		assert.InDelta(c.t, (left+right)/2, grad[i], math.Abs(right-left)/2+tolerance, "parameter %d", i)
	}
	return nil
}

// checkSlopes runs a slopeCheck on every shape of graph and on tags.
func checkSlopes(t *testing.T, of crf.Potential) {
	t.Helper()
	tags := marginal.Dataset{
		X: marginal.Dense{Dim: 2, Data: []float32{1, 2, -1, 0.5, 0, 1}},
		Y: marginal.NewTags([][]int{{0, 1}, {2}, {1, 2}}),
	}
	partly := riddle{edgeFeatures: true}.draw(t, 2, 1)
	partly.Weights = []float64{2, 0, 2, 2, 0, 0, 1, 1, 1, 1}
	for _, data := range []marginal.Dataset{riddle{}.draw(t, 3, 1), riddle{loopy: true}.draw(t, 3, 1), partly, tags} {
		if x, ok := data.X.(crf.Graphs); ok && x.EdgeFeatures() != nil {
			scaler, err := feature.Standard{}.Fit(t.Context(), marginal.Dataset{X: x.EdgeFeatures()})
			require.NoError(t, err)
			scaled, err := scaler.Transform(t.Context(), x.EdgeFeatures())
			require.NoError(t, err)
			data.X, err = x.WithEdgeFeatures(scaled)
			require.NoError(t, err)
		}
		_, err := crf.LogLoss{Potential: slopeCheck{t: t, of: of}}.Fit(t.Context(), data)
		require.NoError(t, err)
	}
}

func TestNeuralGradientEqualsFiniteDifferences(t *testing.T) {
	checkSlopes(t, crf.Neural{Hidden: []int{5, 4}, EdgeHidden: []int{4}})
}

func TestNeuralHandwrittenWords(t *testing.T) {
	testkit.Long(t)
	model, err := crf.LogLoss{Potential: crf.Neural{}}.Fit(t.Context(), readWords(t, "folds1-9"))
	require.NoError(t, err)
	accuracy := shareRight(t, model, readWords(t, "fold0"))
	t.Logf("%.4f", accuracy)
	assert.GreaterOrEqual(t, accuracy, 0.95)
}
