package svm_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

func TestALargeCKeepsTheDigitsOfScores(t *testing.T) {
	data, source := blobs(1, 300, 3, 2), rand.New(rand.NewPCG(1, 2))
	classes := make([]int, data.Len())
	for i := range classes {
		classes[i] = source.IntN(2)
	}
	data.Y = marginal.NewClasses(classes)
	model := fit(t, svm.Classifier{C: 10_000}, data)
	x, vectors, machine := data.X.(marginal.Dense), model.SupportVectors().(marginal.Dense), model.Machines()[0]
	p := predict(t, model, x)
	for i, got := range p.Column(1) {
		want := machine.Bias
		for a, row := range machine.Support {
			want += machine.Coefficients[a] * model.Kernel().Eval(x.Row(i), vectors.Row(row))
		}
		require.InDelta(t, want, got, 1e-3)
	}

	for i := range 20 { // a single row takes another route
		alone, err := model.AppendScores(t.Context(), nil, x.Row(i))
		require.NoError(t, err)
		require.InDeltaSlice(t, p.Row(i), alone, 1e-7)
	}

	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, model))
	loaded, err := marginal.Load[*svm.Model](&file)
	require.NoError(t, err)
	assert.Equal(t, p.Scores, predict(t, loaded, x).Scores)
}

// Two vectors among many have large coefficients that cancel, and few rows are near them.
func TestImportedScoresKeepTheirDigitsEverywhere(t *testing.T) {
	x := table(500, 1, func(_ *rand.Rand, i, _ int) float64 { return 10 * float64(i) })
	x.Data[2] = x.Data[1] + 1e-4
	beta := slices.Repeat([]float64{0.01}, x.Len())
	beta[1], beta[2] = 1e5, -1e5
	k := kernel.RBF{Gamma: 1}
	model, err := svm.Parameters{Kernel: k, SupportVectors: x, Coefficients: [][]float64{beta}, Intercepts: []float64{0}}.Model()
	require.NoError(t, err)
	queries := table(20, 1, func(random *rand.Rand, _, _ int) float64 { return 10 + random.Float64() })
	for i, got := range predict(t, model, queries).Scores {
		var want float64
		for a := range beta {
			want += beta[a] * k.Eval(queries.Row(i), x.Row(a))
		}
		assert.InDelta(t, want, got, 1e-4)
	}
}
