package calib_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/svm/linear"
)

func TestGivenSigmoidsFollowPlattsFormula(t *testing.T) {
	labels, x := marginal.NewLabels("c", "a", "b"), marginal.Dense{Dim: 3, Data: []float32{1, -2, 0.5}}
	base, err := linear.Parameters{Labels: labels, Weights: marginal.Dense{Dim: 3, Data: []float32{1, 0, 0, 0, 1, 0, 0, 0, 1}}}.Model()
	require.NoError(t, err)
	each := []float64{1 / (1 + math.Exp(-1)), 1 / (1 + math.Exp(5)), 1 / (1 + math.Exp(-2.5))}
	sum := each[0] + each[1] + each[2]
	for tags, want := range map[bool][]float64{true: each, false: {each[0] / sum, each[1] / sum, each[2] / sum}} {
		sigmoids := []calib.Sigmoid{{A: -1}, {A: -2, B: 1}, {A: -3, B: -1}}
		model, err := calib.Parameters{Base: base, Tags: tags, Sigmoids: sigmoids}.Model()
		require.NoError(t, err)
		clear(sigmoids)
		rows, ok := model.RowModel()
		require.True(t, ok)
		var file bytes.Buffer
		require.NoError(t, marginal.Save(&file, rows))
		rows, err = marginal.Load[*calib.RowModel](&file)
		require.NoError(t, err)
		p, err := rows.Predict(t.Context(), x)
		require.NoError(t, err)
		require.Equal(t, labels, p.Labels)
		require.InDeltaSlice(t, want, p.Probabilities, 1e-8)
		_, err = rows.WithPrior(calib.Prior{labels[0]: 0.1})
		require.ErrorIs(t, err, marginal.ErrUnsupported)
	}
}

func TestAFallingSigmoidIsKept(t *testing.T) {
	base, err := linear.Parameters{Labels: marginal.NewLabels(0, 1), Weights: marginal.Dense{Dim: 1, Data: []float32{1}}}.Model()
	require.NoError(t, err)
	model, err := calib.Parameters{Base: base, Sigmoids: []calib.Sigmoid{{A: math.Log(3)}}, AllowFalling: true}.Model()
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, model))
	model, err = marginal.Load[*calib.Model](&file)
	require.NoError(t, err)
	p, err := model.Predict(t.Context(), marginal.Dense{Dim: 1, Data: []float32{1}})
	require.NoError(t, err)
	require.InDeltaSlice(t, []float64{0.75, 0.25}, p.Probabilities, 1e-9)
}

func TestGivenSharesAllowAnotherPrior(t *testing.T) {
	labels := marginal.NewLabels(0, 1)
	model, err := calib.Parameters{Base: echo{labels: labels}, Labels: labels, Sigmoids: []calib.Sigmoid{{A: -1}}, Shares: []float64{0.5, 0.5}}.Model()
	require.NoError(t, err)
	model, err = model.WithPrior(calib.Prior{labels[1]: 0.1})
	require.NoError(t, err)
	p, err := model.Predict(t.Context(), marginal.Dense{Dim: 2, Data: []float32{0, 0}})
	require.NoError(t, err)
	require.InDeltaSlice(t, []float64{0.9, 0.1}, p.Probabilities, 1e-9)
}

func TestBadParametersAreRefused(t *testing.T) {
	labels, rising := marginal.NewLabels(0, 1), []calib.Sigmoid{{A: -1}}
	base, err := linear.Parameters{Labels: labels, Weights: marginal.Dense{Dim: 1, Data: []float32{1}}}.Model()
	require.NoError(t, err)
	for want, cases := range map[error][]calib.Parameters{
		marginal.ErrSetting: {{Labels: labels, Sigmoids: rising}},
		marginal.ErrEmpty:   {{Base: echo{}}, {Base: echo{}, Labels: labels[:1], Sigmoids: rising}},
		marginal.ErrShape: {
			{Base: base},
			{Base: base, Sigmoids: rising, Tags: true},
			{Base: base, Sigmoids: rising, Labels: marginal.NewLabels(1, 0)},
			{Base: base, Sigmoids: rising, Shares: []float64{0.5}},
		},
		marginal.ErrValue: {
			{Base: base, Sigmoids: []calib.Sigmoid{{A: 1}}},
			{Base: base, Sigmoids: []calib.Sigmoid{{A: -1, B: math.NaN()}}},
			{Base: base, Sigmoids: rising, Shares: []float64{0, 1}},
			{Base: base, Sigmoids: rising, Shares: []float64{0.5, 0.6}},
			{Base: echo{}, Sigmoids: rising, Labels: marginal.NewLabels(1, 1)},
		},
	} {
		for i, p := range cases {
			_, err := p.Model()
			require.ErrorIs(t, err, want, "case %d", i)
		}
	}
}
