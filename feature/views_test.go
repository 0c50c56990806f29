package feature_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

func TestViews(t *testing.T) {
	colour := marginal.View{Name: "colour", X: dense(1, 7, 8, 9)}
	missing := []bool{false, true, false}
	x := marginal.Views{colour, {Name: "sound", X: dense(1, 4, 0, 16), Missing: missing}}

	fitted := learn(t, feature.OnView{View: 1, Step: feature.Chain{feature.Power{}, feature.MinMax{}}}, marginal.Dataset{X: x})
	want := marginal.Views{colour, {Name: "sound", X: dense(1, 0, -1, 1), Missing: missing}}
	require.Equal(t, want, transform(t, reload(t, fitted), x))
	require.Equal(t, dense(1, 4, 0, 16), x[1].X)
	_, err := fitted.Transform(t.Context(), x[:1])
	require.ErrorIs(t, err, marginal.ErrShape)

	graphs := marginal.Views{{X: sequence{x[1].X}, Missing: missing}}
	step := feature.OnView{Step: feature.Chain{feature.Power{}, feature.MinMax{}}}
	require.Equal(t, marginal.Views{{X: sequence{want[1].X}, Missing: missing}}, fitTransform(t, step, graphs))

	require.Equal(t, colour.X, transform(t, reload(t, feature.SelectView{}), x))
	_, err = feature.SelectView{View: 1}.Transform(t.Context(), x)
	require.ErrorIs(t, err, marginal.ErrValue)
	_, err = feature.SelectView{View: -1}.Transform(t.Context(), x)
	require.ErrorIs(t, err, marginal.ErrSetting)
}

func TestMakeAndConcatViews(t *testing.T) {
	x := dense(2, 1, 4, 9, 16)
	step := feature.Chain{feature.MakeViews{}, feature.OnView{View: 1, Step: feature.Power{}}, feature.ConcatViews{Weights: []float64{1, 0.5}}}
	fitted := reload(t, learn(t, step, marginal.Dataset{X: x}))
	require.Equal(t, dense(4, 1, 4, 0.5, 1, 9, 16, 1.5, 2), transform(t, fitted, x))
	require.Equal(t, sequence{dense(4, 1, 4, 0.5, 1, 9, 16, 1.5, 2)}, transform(t, fitted, sequence{x}))
	require.Equal(t, dense(3, 1, 4, 7, 9, 16, 8), transform(t, reload(t, feature.ConcatViews{}), marginal.Views{{X: x}, {X: dense(1, 7, 8)}}))

	for _, c := range []struct {
		step marginal.Step
		x    marginal.Input
		want error
	}{
		{feature.MakeViews{N: -1}, x, marginal.ErrSetting},
		{feature.ConcatViews{}, x, marginal.ErrUnsupported},
		{feature.ConcatViews{}, marginal.Views{{X: x.Sparse()}}, marginal.ErrUnsupported},
		{feature.ConcatViews{}, marginal.Views{{X: x, Missing: []bool{false, true}}}, marginal.ErrValue},
		{feature.ConcatViews{Weights: []float64{1, 2}}, marginal.Views{{X: x}}, marginal.ErrShape},
		{feature.ConcatViews{Weights: []float64{-1}}, marginal.Views{{X: x}}, marginal.ErrSetting},
	} {
		_, err := c.step.Learn(t.Context(), marginal.Dataset{X: c.x})
		require.ErrorIs(t, err, c.want, "%+v", c)
		_, err = c.step.(marginal.Transformer).Transform(t.Context(), c.x)
		require.ErrorIs(t, err, c.want, "%+v", c)
	}
}
