package crf_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/internal/testkit"
	"github.com/marginal/marginal/kernel"
)

// patchworks returns grids that are cut into a region for each of four labels. A node
// alone shows its label about half of the time.
func patchworks(t *testing.T, count, side int, seed uint64) marginal.Dataset {
	t.Helper()
	random, nodes := rand.New(rand.NewPCG(seed, 0)), marginal.Dense{Dim: 2}
	var y []int
	for range count {
		row, column := side/4+random.IntN(side/2), side/4+random.IntN(side/2)
		for i := range side * side {
			below, right := min(i/side/row, 1), min(i%side/column, 1)
			y = append(y, 2*below+right)
			for _, half := range []int{below, right} {
				nodes.Data = append(nodes.Data, float32(float64(half)-0.5+random.NormFloat64())/4)
			}
		}
	}
	x, err := crf.Grids(nodes, slices.Repeat([]crf.Grid{{Rows: side, Columns: side}}, count))
	require.NoError(t, err)
	return marginal.Dataset{X: x, Y: marginal.NewClasses(y)}
}

func TestAFewLargeGrids(t *testing.T) {
	testkit.Long(t)
	for seed := range uint64(2) {
		train, test := patchworks(t, 3, 32, seed), patchworks(t, 4, 32, 9)
		for _, trainer := range []marginal.Trainer{crf.Perceptron{}, crf.Hinge{}, crf.LogLoss{Pseudo: true}} {
			m, err := trainer.Train(t.Context(), train)
			require.NoError(t, err)
			assert.Greater(t, shareRight(t, m, test), 0.85, "%+v", trainer)
			requireSurvivesStorage(t, m.(*crf.Model), test.X)
		}
	}
}

func TestFeaturesNeedNoScaling(t *testing.T) {
	draw := func(seed uint64, form func(marginal.Dense) marginal.Input, onEdges bool) marginal.Dataset {
		random, rows, y := rand.New(rand.NewPCG(seed, 0)), marginal.Dense{Dim: 4}, make([]int, 200)
		noise := func() float32 { return float32(random.NormFloat64()) }
		for i := range y { // Half of the label is in small values, and half in large ones far from 0.
			y[i] = random.IntN(4)
			rows.Data = append(rows.Data, float32(y[i]%2*2-1)+noise()/5, 2000+float32(y[i]/2)*20+2*noise(), 1e6*noise(), 1e9)
		}
		if !onEdges {
			x, err := crf.Chains(form(rows), slices.Repeat([]int{4}, len(y)/4))
			require.NoError(t, err)
			return marginal.Dataset{X: x, Y: marginal.NewClasses(y)}
		}
		var both []int
		for _, label := range y {
			both = append(both, label, label)
		}
		x, err := crf.Chains(marginal.Sparse{Dim: 1, Offsets: make([]int, len(both)+1)}, slices.Repeat([]int{2}, len(y)))
		require.NoError(t, err)
		x, err = x.WithEdgeFeatures(form(rows))
		require.NoError(t, err)
		return marginal.Dataset{X: x, Y: marginal.NewClasses(both)}
	}
	for name, form := range featureForms {
		for _, onEdges := range []bool{false, true} {
			train, test := draw(1, form, onEdges), draw(2, form, onEdges)
			for _, trainer := range []marginal.Trainer{crf.Perceptron{}, crf.Hinge{}, crf.Hinge{Solver: crf.CuttingPlane}} {
				m, err := trainer.Train(t.Context(), train)
				require.NoError(t, err)
				assert.Greater(t, shareRight(t, m, test), 0.95, "%s, on edges %t, %+v", name, onEdges, trainer)
			}
			assert.Equal(t, draw(1, form, onEdges).X, train.X, "the caller's features are as they were")
		}
	}
}

// Leaving out unlabelled nodes gives the model of the pieces that remain.
func TestUnlabelledNodesAreLeftOut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rows, y, weights := gaussianRows(random, 100, 3), make([]int, 100), slices.Repeat([]float64{1, 1, 0, 1, 1}, 20)
	var kept []int
	for i := range y {
		if y[i] = random.IntN(3); weights[i] > 0 {
			kept = append(kept, i)
		}
	}
	classes := marginal.NewClasses(y)
	whole, err := crf.Chains(rows, slices.Repeat([]int{5}, 20))
	require.NoError(t, err)
	pieces, err := crf.Chains(rows.Subset(kept), slices.Repeat([]int{2}, 40))
	require.NoError(t, err)
	for _, trainer := range []marginal.Trainer{crf.Hinge{Tolerance: 1e-3}, crf.LogLoss{Pseudo: true, Tolerance: 1e-7}} {
		a, err := trainer.Train(t.Context(), marginal.Dataset{X: whole, Y: classes, Weights: weights})
		require.NoError(t, err)
		b, err := trainer.Train(t.Context(), marginal.Dataset{X: pieces, Y: classes.Subset(kept)})
		require.NoError(t, err)
		assert.InEpsilon(t, b.(*crf.Model).Summary().Objective, a.(*crf.Model).Summary().Objective, 1e-3)
	}
}

func TestPredictTellsOfUnsettledInference(t *testing.T) {
	data := patchworks(t, 2, 8, 1)
	model := fitLogLoss(t, data)
	_, err := model.Predict(t.Context(), data.X)
	require.NoError(t, err)
	for _, method := range []infer.Method{infer.Reweighted, infer.LoopyBP} {
		hasty, err := model.WithInference(crf.Inference{Method: method, MaxIterations: 1})
		require.NoError(t, err)
		p, err := hasty.Predict(t.Context(), data.X)
		require.ErrorIs(t, err, marginal.ErrNotConverged)
		assert.Equal(t, data.Len(), p.Decided.Len())
	}
}

func TestOnlyDefiniteKernelsHaveAGap(t *testing.T) {
	data := smallGraphs(t, 6, featureForms["dense"], false)
	for k, definite := range map[kernel.Kernel]bool{
		kernel.RBF{}: true, kernel.Polynomial{Offset: 1}: true, kernel.Polynomial{Offset: -1}: false, kernel.Sigmoid{}: false,
	} {
		m, err := crf.Hinge{Potential: crf.Kernel{Kernel: k}}.Fit(t.Context(), data)
		require.NotNil(t, m, err)
		assert.Equal(t, definite, !math.IsInf(m.Summary().Gap, 1), "%#v", k)
	}
}

func TestASavedModelRefusesOtherTemplates(t *testing.T) {
	word, before := crf.Template{Column: 1, Map: strings.ToLower}, crf.Template{Column: 1, Offsets: []int{-1}}
	train, err := crf.CoNLL{Templates: []crf.Template{word, before}}.Read(strings.NewReader("The D\ncat N\n\nA D\ndog N\n"))
	require.NoError(t, err)
	saved := savedBytes(t, fitLogLoss(t, train.Subset([]int{0, 1})))
	model, err := marginal.Load[*crf.Model](bytes.NewReader(saved))
	require.NoError(t, err)
	for want, templates := range map[string][]crf.Template{
		"":                    {before, word},
		"1[-2] is new":        nil,
		"1[-1] is missing":    {word},
		`maps "The" to "The"`: {{Column: 1}, before},
	} {
		x, err := crf.CoNLL{Templates: templates}.Sentence([][]string{{"the"}, {"cat"}})
		require.NoError(t, err)
		_, predictErr := model.Predict(t.Context(), x)
		labels, tagErr := model.NewTagger().Append(t.Context(), nil, x)
		for _, err := range []error{predictErr, tagErr} {
			if want == "" {
				require.NoError(t, err)
				assert.Equal(t, "[D N]", fmt.Sprint(labels))
			} else {
				require.ErrorIs(t, err, marginal.ErrShape)
				assert.ErrorContains(t, err, want)
			}
		}
	}
}

func TestPseudoGradientOnALargeGrid(t *testing.T) {
	data := patchworks(t, 1, 17, 1)
	x, y := data.X.(crf.Graphs), data.Y.(marginal.Classes).Index
	y[5] = -1
	values := gaussianRows(rand.New(rand.NewPCG(1, 2)), x.Len()+2*4, 4).Data
	scores, d := &crf.Tables{Labels: 4, Nodes: values[:4*x.Len()], Edges: values[4*x.Len():]}, new(crf.Tables)
	loss := func() float64 {
		value, err := crf.LogLoss{Pseudo: true}.Gradient(t.Context(), x, y, scores, d)
		require.NoError(t, err)
		return value
	}
	loss()
	wantSlope(t, values, slices.Concat(d.Nodes, d.Edges), loss)
}

func TestHugeWeights(t *testing.T) {
	data := smallGraphs(t, 12, featureForms["dense"], false)
	for _, potential := range []crf.Potential{crf.Linear{}, crf.Kernel{}} {
		objective := func(weight float64) float64 {
			data.Weights = slices.Repeat([]float64{weight}, data.Len())
			m, err := crf.LogLoss{Potential: potential, Pseudo: true, L2: weight / 10}.Fit(t.Context(), data)
			require.NoError(t, err)
			return m.Summary().Objective / weight
		}
		assert.InEpsilon(t, objective(1), objective(1e30), 1e-3)
	}
}
