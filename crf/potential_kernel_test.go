package crf_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/kernel"
)

func TestKernelConformance(t *testing.T) {
	t.Run("perceptron", func(t *testing.T) { conform(t, crf.Perceptron{Potential: crf.Kernel{}}, true, 0.01) })
	if testing.Short() {
		return
	}
	t.Run("log", func(t *testing.T) { conform(t, crf.LogLoss{Potential: crf.Kernel{}, Tolerance: 1e-6}, false, 0.01) })
	t.Run("hinge", func(t *testing.T) { conform(t, crf.Hinge{Potential: crf.Kernel{}, C: 1}, true, 0.01) })
}

func TestKernelGradientEqualsFiniteDifferences(t *testing.T) { checkSlopes(t, crf.Kernel{}) }

// noisyChains returns weighted chains of up to 90 nodes, whose labels tend to repeat.
func noisyChains(t *testing.T, edgeFeatures bool) marginal.Dataset {
	t.Helper()
	random, lengths := rand.New(rand.NewPCG(5, 5)), []int{3, 1, 90, 7, 20, 12, 2, 30}
	nodes, links := marginal.Dense{Dim: 3}, marginal.Dense{Dim: 1}
	var labels []int
	var weights []float64
	for g, n := range lengths {
		for i, y := 0, 0; i < n; i++ {
			if random.IntN(3) == 0 {
				y = random.IntN(3)
			}
			row := []float32{random.Float32(), random.Float32(), random.Float32()}
			row[y] += 0.4
			nodes.Data, labels, weights = append(nodes.Data, row...), append(labels, y), append(weights, float64(1+g%2))
			if i > 0 {
				links.Data = append(links.Data, random.Float32())
			}
		}
	}
	x, err := crf.Chains(nodes, lengths)
	if require.NoError(t, err); edgeFeatures {
		x, err = x.WithEdgeFeatures(links)
		require.NoError(t, err)
	}
	return marginal.Dataset{X: x, Y: marginal.NewClasses(labels), Weights: weights}
}

func TestLinearKernelIsTheLinearPotential(t *testing.T) {
	for name, learner := range map[string]func(crf.Potential) marginal.Trainer{
		"log":         func(p crf.Potential) marginal.Trainer { return crf.LogLoss{Potential: p, Tolerance: 1e-6} },
		"perceptron":  func(p crf.Potential) marginal.Trainer { return crf.Perceptron{Potential: p, Epochs: 2} },
		"Frank-Wolfe": func(p crf.Potential) marginal.Trainer { return crf.Hinge{Potential: p, C: 0.02, Tolerance: 1e-3} },
		"cutting plane": func(p crf.Potential) marginal.Trainer {
			return crf.Hinge{Potential: p, C: 0.02, Tolerance: 1e-3, Solver: crf.CuttingPlane}
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, data := range []marginal.Dataset{noisyChains(t, false), noisyChains(t, true)} {
				var models []*crf.Model
				var scores []*crf.Tables
				for _, p := range []crf.Potential{crf.Linear{}, crf.Kernel{Kernel: kernel.Linear{}}} {
					model, err := learner(p).Train(t.Context(), data)
					require.NoError(t, err)
					tables, err := model.(*crf.Model).Scores(t.Context(), data.X)
					require.NoError(t, err)
					models, scores = append(models, model.(*crf.Model)), append(scores, tables)
					requireSurvivesStorage(t, model, data.X)
				}
				primal, dual := models[0].Summary(), models[1].Summary()
				switch name {
				case "log":
					assert.InEpsilon(t, primal.Objective, dual.Objective, 1e-5)
				case "Frank-Wolfe", "cutting plane":
					assert.InDelta(t, primal.Objective, dual.Objective, max(primal.Gap, dual.Gap)+1e-5)
					continue
				}
				assert.InDeltaSlice(t, scores[0].Nodes, scores[1].Nodes, 0.01)
				assert.InDeltaSlice(t, scores[0].Edges, scores[1].Edges, 0.01)
			}
		})
	}
}

// A flat kernel under a slight penalty has huge coefficients, which rounding must not part from their scores.
func TestKernelObjectiveCoversTheLoss(t *testing.T) {
	r, y := rand.New(rand.NewPCG(1, 1)), make([]int, 120)
	for i := range y {
		y[i] = r.IntN(3)
	}
	data := marginal.Dataset{X: chainsOfFour(gaussianRows(r, len(y), 6)), Y: marginal.NewClasses(y)}
	model, err := crf.LogLoss{Potential: crf.Kernel{Kernel: kernel.RBF{Gamma: 0.003}}, L2: 1e-6, MaxIterations: 2000}.Fit(t.Context(), data)
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	logs, err := model.LogProbability(t.Context(), data.X, data.Y)
	require.NoError(t, err)
	var loss float64
	for _, v := range logs {
		loss -= v
	}
	assert.Less(t, loss, 1.01*model.Summary().Objective)
}

func TestKernelMemoryCapChangesNoBit(t *testing.T) {
	data := noisyChains(t, false)
	for _, trainer := range []marginal.Trainer{crf.LogLoss{Potential: crf.Kernel{}}, crf.Hinge{Potential: crf.Kernel{}, C: 0.02}} {
		fit := func(limit int64) []byte {
			model, err := trainer.Train(marginal.WithMemory(t.Context(), limit), data)
			require.NoError(t, err)
			return savedBytes(t, model)
		}
		whole := fit(1 << 30)
		assert.True(t, bytes.Equal(whole, fit(50_000)))
		assert.True(t, bytes.Equal(whole, fit(1)))
	}
}

func TestKernelsOfEveryKindAgree(t *testing.T) {
	data, rbf := noisyChains(t, false), kernel.RBF{Gamma: 2}
	var first *marginal.Prediction
	objective := func(k kernel.Kernel, data marginal.Dataset) float64 {
		model, err := crf.LogLoss{Potential: crf.Kernel{Kernel: k}, Tolerance: 1e-6}.Fit(t.Context(), data)
		require.NoError(t, err)
		p, err := model.Predict(t.Context(), data.X)
		if require.NoError(t, err); first == nil {
			first = p
		}
		assert.InDeltaSlice(t, first.Scores, p.Scores, 0.005)
		return model.Summary().Objective
	}
	want := objective(rbf, data)
	assert.InEpsilon(t, want, objective(kernel.Func(rbf.Eval), data), 1e-5)

	nystrom, err := kernel.Nystrom{Kernel: rbf, Components: data.Len()}.Fit(t.Context(), data)
	require.NoError(t, err)
	features := data
	features.X, err = nystrom.Transform(t.Context(), data.X)
	require.NoError(t, err)
	model, err := crf.LogLoss{Tolerance: 1e-6}.Fit(t.Context(), features)
	require.NoError(t, err)
	assert.InEpsilon(t, want, model.Summary().Objective, 1e-3, "a map with every landmark is exact")

	values, err := kernel.Gram(t.Context(), rbf, data.X, nil)
	require.NoError(t, err)
	data.X, err = data.X.(crf.Graphs).WithNodes(kernel.Matrix{Values: values})
	require.NoError(t, err)
	assert.InEpsilon(t, want, objective(kernel.Precomputed{}, data), 1e-5)
}

func TestKernelAndNystromSolveRiddles(t *testing.T) {
	for _, r := range []riddle{{}, {loopy: true}} { // which only the edges can solve
		train, test := r.draw(t, 60, 1), r.draw(t, 100, 2)
		for _, p := range []feature.Pipeline{
			{Steps: []marginal.Step{feature.Standard{}}, Trainer: crf.LogLoss{Potential: crf.Kernel{}}},
			{Steps: []marginal.Step{feature.Standard{}}, Trainer: crf.Hinge{Potential: crf.Kernel{}}},
			{Steps: []marginal.Step{feature.Standard{}, kernel.Nystrom{Components: 40}}, Trainer: crf.LogLoss{}},
		} {
			model, err := p.Train(t.Context(), train)
			require.NoError(t, err)
			assert.GreaterOrEqual(t, shareRight(t, model, test), 0.97, "%+v", p)
			requireSurvivesStorage(t, model, test.X)
		}
	}
}

func TestKernelWarmStartSavesIterations(t *testing.T) {
	data, learner := noisyChains(t, false), crf.LogLoss{Potential: crf.Kernel{Kernel: kernel.RBF{Gamma: 2}}, L2: 0.1}
	start, err := learner.Fit(t.Context(), data)
	require.NoError(t, err)
	rows := make([]int, data.Len())
	for i := range rows {
		rows[i] = (i + 3) % len(rows) // the first chain goes last
	}
	learner.MaxIterations = 1
	resumed, err := learner.TrainFrom(t.Context(), data.Subset(rows), start)
	require.NotNil(t, resumed, err)
	assert.InEpsilon(t, start.Summary().Objective, resumed.(*crf.Model).Summary().Objective, 1e-4)
}

func TestKernelRefusals(t *testing.T) {
	const n = crf.MaxKernelNodes + 1
	large := marginal.Dataset{X: marginal.Dense{Dim: 1, Data: make([]float32, n)}, Y: marginal.NewClasses(slices.Repeat([]int{0}, n))}
	_, err := crf.Hinge{Potential: crf.Kernel{}}.Fit(t.Context(), large)
	assert.ErrorIs(t, err, marginal.ErrTooLarge)
	assert.ErrorContains(t, err, "Nystrom")

	data := noisyChains(t, false)
	_, err = crf.LogLoss{Potential: crf.Kernel{}, L1: 1}.Fit(t.Context(), data)
	assert.ErrorIs(t, err, marginal.ErrUnsupported)
	_, err = crf.LogLoss{Potential: crf.Kernel{}}.Fit(t.Context(), namedWords(0, 5))
	assert.ErrorIs(t, err, marginal.ErrUnsupported)
	_, err = crf.LogLoss{Potential: crf.Kernel{Kernel: kernel.RBF{Gamma: -1}}}.Fit(t.Context(), data)
	assert.ErrorIs(t, err, marginal.ErrSetting)
	_, err = crf.Hinge{Potential: crf.Kernel{Kernel: kernel.Func(func(_, _ []float32) float64 { return math.NaN() })}}.Fit(t.Context(), data)
	assert.ErrorIs(t, err, marginal.ErrNotFinite)

	model, err := crf.LogLoss{Potential: crf.Kernel{Kernel: kernel.ChiSquared{}}}.Fit(t.Context(), data)
	require.NoError(t, err)
	rows := marginal.Dense{Dim: 3, Data: make([]float32, 3000)}
	rows.Row(900)[1] = -1
	_, err = model.Predict(t.Context(), rows)
	assert.ErrorIs(t, err, marginal.ErrValue)
	assert.ErrorContains(t, err, "row 900")
}

func TestKernelHandwrittenWords(t *testing.T) {
	testkit.Long(t)
	train, test, cubic := readWords(t, "fold0"), readWords(t, "folds1-9"), crf.Kernel{Kernel: kernel.Polynomial{Degree: 3}}
	for name, candidates := range map[string][]cv.Candidate{
		"log":   cv.Grid1([]float64{0.01, 0.1}, func(l2 float64) marginal.Trainer { return crf.LogLoss{Potential: cubic, L2: l2} }),
		"hinge": cv.Grid1([]float64{0.3, 1}, func(c float64) marginal.Trainer { return crf.Hinge{Potential: cubic, C: c} }),
	} {
		t.Run(name, func(t *testing.T) { assert.GreaterOrEqual(t, tuned(t, candidates, train, test), 0.86) })
	}
}
