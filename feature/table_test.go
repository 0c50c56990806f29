package feature_test

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/knn"
)

var gap = float32(math.NaN())

// savedStep fits a step, and returns its transformer as Load gives it back.
func savedStep(t *testing.T, step marginal.Step, data marginal.Dataset) marginal.Transformer {
	t.Helper()
	fitted, err := step.Learn(t.Context(), data)
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, fitted))
	loaded, err := marginal.Load[marginal.Transformer](&file)
	require.NoError(t, err)
	return loaded
}

func TestImputeCountsWeightsAsCopies(t *testing.T) {
	x := marginal.Mixed{{Numbers: []float32{1, gap, 2, 10, 99}}, {Numbers: []float32{gap, gap, gap, gap, 7}}}
	weighted := marginal.Dataset{X: x, Weights: []float64{1, 1, 1, 2, 0}}
	copies := marginal.Dataset{X: x.Subset([]int{0, 1, 2, 3, 3})}
	for step, fill := range map[feature.Impute]float32{{}: 5.75, {Median: true}: 6} {
		for _, data := range []marginal.Dataset{weighted, copies} {
			got, err := savedStep(t, step, data).Transform(t.Context(), x)
			require.NoError(t, err)
			assert.Equal(t, marginal.Dense{Data: []float32{1, 0, fill, 0, 2, 0, 10, 0, 99, 0}, Dim: 2}, got)
		}
	}
	assert.True(t, math.IsNaN(float64(x[0].Numbers[1])), "the input is untouched")
}

func TestTablesAreMatchedByNamesAndText(t *testing.T) {
	train := marginal.Mixed{
		{Name: "doors", Text: []string{"more", "2", "?"}},
		{Name: "age", Numbers: []float32{10, gap, 30}},
	}
	steps := savedStep(t, feature.Chain{feature.Impute{}, feature.OneHot{}}, marginal.Dataset{X: train})
	age := marginal.Column{Name: "age", Numbers: []float32{gap, 5, 6}}
	for _, doors := range []marginal.Column{
		{Name: "doors", Text: []string{"2", "7", "?"}},
		{Name: "doors", Numbers: []float32{2, 7, gap}}, // as a file without "more" is read
	} {
		got, err := steps.Transform(t.Context(), marginal.Mixed{age, {Name: "note", Text: make([]string, 3)}, doors})
		require.NoError(t, err)
		assert.Equal(t, marginal.Dense{Data: []float32{1, 0, 0, 20, 0, 0, 0, 5, 0, 1, 0, 6}, Dim: 4}, got)
	}
	for _, c := range []struct {
		x    marginal.Input
		want marginal.Dense
	}{
		{marginal.Dense{Data: []float32{2, 8}, Dim: 2}, marginal.Dense{Data: []float32{1, 0, 0, 8}, Dim: 4}},
		{marginal.Mixed{}, marginal.Dense{Data: []float32{}, Dim: 4}},
	} {
		got, err := steps.Transform(t.Context(), c.x)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
	for message, x := range map[string]marginal.Mixed{
		`lacks the column "doors"`: {age},
		"held numbers in training": {train[0], {Name: "age", Text: make([]string, 3)}},
		"has 1 rows, want 3":       {train[0], {Name: "age", Numbers: []float32{1}}},
		"two columns are named":    {age, age},
	} {
		_, err := steps.Transform(t.Context(), x)
		require.ErrorContains(t, err, message)
	}
}

func TestOneHotLimitsItsFeatures(t *testing.T) {
	const n = 3000
	x := marginal.Mixed{{Name: "id", Text: make([]string, n)}, {Name: "town", Text: make([]string, n)}}
	for i := range n {
		x[0].Text[i], x[1].Text[i] = fmt.Sprint("u", i), fmt.Sprintf("t%03d", i%500)
	}
	x[1].Text[0] = "t499" // which makes it the most frequent, and t000 the least
	encoder, err := feature.OneHot{}.Fit(t.Context(), marginal.Dataset{X: x})
	require.NoError(t, err)
	names := encoder.Names()
	require.Len(t, names, 100)
	assert.Equal(t, []string{"town=t001", "town=t499"}, []string{names[0], names[99]})
	got, err := savedStep(t, feature.OneHot{}, marginal.Dataset{X: x}).Transform(t.Context(), x.Subset([]int{0, 2, 300}))
	require.NoError(t, err)
	assert.Equal(t, marginal.Sparse{Dim: 100, Offsets: []int{0, 1, 2, 2}, Columns: []int32{99, 1}, Values: []float32{1, 1}}, got)
}

func TestTableErrorsNameTheStep(t *testing.T) {
	data := marginal.Dataset{X: marginal.Mixed{{Numbers: []float32{1, gap}}, {Text: []string{"07", "7"}}}}
	_, err := feature.Standard{}.Fit(t.Context(), data)
	require.ErrorContains(t, err, "feature.Impute and feature.OneHot")
	encoder := savedStep(t, feature.OneHot{}, data)
	_, err = encoder.Transform(t.Context(), data.X)
	require.ErrorContains(t, err, "put feature.Impute before")
	_, err = encoder.Transform(t.Context(), marginal.Dense{Data: []float32{1, 7}, Dim: 2})
	require.ErrorContains(t, err, `"07" or "7"`)
}

// The training rows have the mean 2, which is nearest to row 1. With the held-out 1000 it would be nearest to row 2.
func TestImputeIsFittedWithinTheFold(t *testing.T) {
	data := marginal.Dataset{X: marginal.Mixed{{Numbers: []float32{0, 2, 4, gap, 1000}}}, Y: marginal.Values{0, 1, 2, 0, 0}}
	trainer := feature.Pipeline{Steps: []marginal.Step{feature.Impute{}, feature.OneHot{}}, Trainer: knn.Regressor{K: 1}}
	var scores []float64
	jobs := []marginal.Job{{Trainer: trainer, Train: []int{0, 1, 2}, HeldOut: []int{3, 4}}}
	require.NoError(t, marginal.RunJobs(t.Context(), data, jobs, func(_ int, p *marginal.Prediction, err error) {
		if assert.NoError(t, err) {
			scores = p.Scores
		}
	}))
	assert.Equal(t, []float64{1, 2}, scores)
}
