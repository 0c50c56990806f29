package svm_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

func line(classes []int, values ...float32) marginal.Dataset {
	return marginal.Dataset{X: marginal.Dense{Data: values, Dim: len(values) / len(classes)}, Y: marginal.NewClasses(classes)}
}

func TestColumnsIgnoreWhichLabelComesFirst(t *testing.T) {
	data := line([]int{0, 1, 0, 1}, 0, 3, 1, 4)
	want := predict(t, fit(t, svm.Classifier{}, data), data.X)
	got := predict(t, fit(t, svm.Classifier{}, line([]int{1, 0, 1, 0}, 4, 1, 3, 0)), data.X)
	assert.Equal(t, want.Labels, got.Labels)
	assert.InDeltaSlice(t, want.Scores, got.Scores, 2e-3)
	assert.Equal(t, data.Y, got.Decided)
}

func TestWeightIsCopiesUnderBalancing(t *testing.T) {
	classes := blobs(1, 40, 2, 3)
	classes.Weights = nil
	trainer := svm.Classifier{C: 0.2, Balanced: true, Tolerance: 1e-6}
	for _, data := range []marginal.Dataset{classes, withTags(classes)} {
		rows := append(upTo(data.Len()), 1, 1)
		want := predict(t, fit(t, trainer, data.Subset(rows)), data.X)
		data.Weights = slices.Repeat([]float64{1}, data.Len())
		data.Weights[1] = 3
		assert.InDeltaSlice(t, want.Scores, predict(t, fit(t, trainer, data), data.X).Scores, 1e-4)
	}
}

// At a tiny C every row is at its bound, which shows its weight.
func TestBalancing(t *testing.T) {
	data := line([]int{0, 0, 0, 1}, 0, 1, 2, 3)
	tagged := marginal.Dataset{X: data.X, Y: data.Y.(marginal.Classes).Tags()}
	for _, data := range []marginal.Dataset{data, tagged} {
		machines := fit(t, svm.Classifier{C: 0.003, Balanced: true}, data).Machines()
		assert.InDeltaSlice(t, []float64{-0.002, -0.002, -0.002, 0.006}, machines[len(machines)-1].Coefficients, 1e-12)
	}
}

func TestClassWithoutWeightKeepsItsColumn(t *testing.T) {
	data := line([]int{0, 1, 2, 0, 1, 2}, 0, 5, 10, 1, 6, 11)
	weighted := data
	weighted.Weights = []float64{1, 0, 1, 1, 0, 1}
	for _, model := range []*svm.Model{
		fit(t, svm.Classifier{Balanced: true}, weighted),
		fit(t, svm.Classifier{}, data.Subset([]int{0, 2, 3, 5})),
		fit(t, svm.Classifier{ClassWeights: map[marginal.Label]float64{marginal.NewLabel(1): 0}}, data),
	} {
		p := predict(t, model, data.X)
		assert.Equal(t, marginal.NewLabels(0, 1, 2), p.Labels)
		assert.Equal(t, slices.Repeat([]float64{math.Inf(-1)}, 6), p.Column(1))
		assert.Equal(t, []int{0, 0, 2, 0, 2, 2}, p.Decided.(marginal.Classes).Index)
	}
}

func TestTagsWithOneKindOfMark(t *testing.T) {
	row := []marginal.Mark{marginal.Negative, marginal.Positive, marginal.Unjudged}
	marks := slices.Concat(row, row[:1], row, row[1:2]) // The last tag has both kinds.
	x := marginal.Dense{Data: []float32{0, 1}, Dim: 1}
	data := marginal.Dataset{X: x, Y: marginal.Tags{Labels: marginal.NewLabels(0, 1, 2, 3), Marks: marks}}
	for _, k := range []kernel.Kernel{nil, kernel.Linear{}} {
		model := reloaded(t, fit(t, svm.Classifier{Kernel: k, Balanced: true}, data))
		p := predict(t, model, x)
		assert.Equal(t, []float64{-1, 1, 0, -1, 1, 0}, slices.Concat(p.Row(0)[:3], p.Row(1)[:3]))
	}
}

// The kernel values are near 1e20 and differ in digits that float32 lacks.
func TestIllConditionedPolynomialSaysHowItEnded(t *testing.T) {
	data := line([]int{0, 1}, 1, 99999, 2, 99999)
	model, err := svm.Classifier{Kernel: kernel.Polynomial{Degree: 2, Gamma: 1}}.Fit(t.Context(), data)
	require.NotNil(t, model)
	assert.ErrorIs(t, err, marginal.ErrNotConverged)
	assert.False(t, model.Converged())
	predict(t, model, data.X)
}

func TestHardMargin(t *testing.T) {
	hard := svm.Classifier{C: math.Inf(1), Kernel: kernel.Linear{}, MaxIterations: 10_000}
	data := line([]int{0, 0, 1, 1}, -3, 0, 0.125, 4)
	data.Weights = []float64{0, 1, 1, 1}
	assert.InDeltaSlice(t, []float64{-49, -1, 1, 63}, predict(t, fit(t, hard, data), data.X).Column(1), 1e-3)

	for _, data := range []marginal.Dataset{line([]int{0, 1, 0}, 0, 1, 2), line([]int{0, 1, 0}, 1, 1, 2)} {
		model, err := hard.Fit(t.Context(), data)
		require.ErrorIs(t, err, marginal.ErrNotConverged)
		assert.ErrorContains(t, err, "hard margin")
		assert.False(t, model.Converged())
	}
}

func TestStoppingShortGivesAUsableModel(t *testing.T) {
	data := blobs(1, 200, 4, 2)
	model, err := svm.Classifier{MaxIterations: 60}.Train(t.Context(), data)
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	assert.Equal(t, 60, model.(*svm.Model).Machines()[0].Iterations)
	assert.Greater(t, accuracy(t, model, data), 0.8)
}

func TestRegressionOfTinyValues(t *testing.T) {
	const scale = 1e-6
	data := withValues(blobs(1, 60, 2, 3))
	want := predict(t, fit(t, svm.Regressor{}, data), data.X).Scores
	for i := range data.Len() {
		data.Y.(marginal.Values)[i] *= scale
	}
	for i, got := range predict(t, fit(t, svm.Regressor{C: scale}, data), data.X).Scores {
		assert.InDelta(t, want[i], got/scale, 0.02)
	}
}

func TestRefusals(t *testing.T) {
	data := blobs(1, 12, 2, 2)
	weights := func(label int, w float64) map[marginal.Label]float64 {
		return map[marginal.Label]float64{marginal.NewLabel(label): w}
	}
	for _, trainer := range []marginal.Trainer{
		svm.Classifier{C: -1},
		svm.Classifier{C: math.NaN()},
		svm.Classifier{Tolerance: math.Inf(1)},
		svm.Classifier{MaxIterations: -1},
		svm.Classifier{Kernel: kernel.RBF{Gamma: -1}},
		svm.Classifier{ClassWeights: weights(0, -1)},
		svm.Classifier{ClassWeights: weights(9, 1)},
		svm.Regressor{Epsilon: math.NaN()},
		svm.OneClass{Nu: 1.5},
	} {
		model, err := trainer.Train(t.Context(), data)
		assert.ErrorIs(t, err, marginal.ErrSetting, "%+v", trainer)
		assert.True(t, model == nil)
	}
	_, err := svm.Classifier{}.Fit(t.Context(), line([]int{1, 1}, 0, 1))
	assert.ErrorIs(t, err, marginal.ErrEmpty)
	_, err = svm.Classifier{}.Fit(t.Context(), blobs(1, 3000, 1, 1500))
	assert.ErrorIs(t, err, marginal.ErrTooLarge)
}
