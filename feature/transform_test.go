package feature_test

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
)

// randomRows returns rows of unlike scales and both signs, a third of them zeros.
func randomRows(n, dim int) marginal.Dense {
	random := rand.New(rand.NewPCG(uint64(n), uint64(dim)))
	x := marginal.Dense{Data: make([]float32, n*dim), Dim: dim}
	for i := range x.Data {
		if random.IntN(3) > 0 {
			x.Data[i] = float32(1 + random.NormFloat64()*float64(i%dim+1))
		}
	}
	return x
}

func dense(dim int, data ...float32) marginal.Dense { return marginal.Dense{Data: data, Dim: dim} }

func densify(x marginal.Input) marginal.Dense {
	if s, ok := x.(marginal.Sparse); ok {
		return s.Dense()
	}
	d, _ := x.(marginal.Dense)
	return d
}

func learn(t *testing.T, step marginal.Step, data marginal.Dataset) marginal.Transformer {
	t.Helper()
	fitted, err := step.Learn(t.Context(), data)
	require.NoError(t, err)
	return fitted
}

func transform(t *testing.T, fitted marginal.Transformer, x marginal.Input) marginal.Input {
	t.Helper()
	out, err := fitted.Transform(t.Context(), x)
	require.NoError(t, err)
	require.NoError(t, marginal.Validate(out))
	return out
}

func fitTransform(t *testing.T, step marginal.Step, x marginal.Input) marginal.Input {
	t.Helper()
	return transform(t, learn(t, step, marginal.Dataset{X: x}), x)
}

func requireClose(t *testing.T, want, got marginal.Input, delta float64) {
	t.Helper()
	require.Equal(t, want.Len(), got.Len())
	require.Equal(t, densify(want).Dim, densify(got).Dim)
	require.InDeltaSlice(t, densify(want).Data, densify(got).Data, delta)
}

func reload[M any](t *testing.T, model M) M {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, model))
	loaded, err := marginal.Load[M](&file)
	require.NoError(t, err)
	return loaded
}

// sequence is one graph of all its rows.
type sequence struct{ marginal.Input }

func (s sequence) Bounds() []int                    { return []int{0, s.Len()} }
func (s sequence) Nodes() marginal.Input            { return s.Input }
func (s sequence) Subset(rows []int) marginal.Input { return sequence{s.Input.Subset(rows)} }
func (s sequence) Validate() error                  { return marginal.Validate(s.Input) }
func (sequence) WithNodes(nodes marginal.Input) (marginal.Structured, error) {
	return sequence{nodes}, nil
}

func TestNumericSteps(t *testing.T) {
	for name, c := range map[string]struct {
		step   marginal.Step
		sparse bool // whether sparse rows give sparse ones
	}{
		"standard":       {feature.Standard{}, false},
		"standard zeros": {feature.Standard{KeepZeros: true}, true},
		"min-max":        {feature.MinMax{Min: -1, Max: 1}, false},
		"min-max zeros":  {feature.MinMax{Min: -1, Max: 1, KeepZeros: true}, true},
		"L2":             {feature.UnitLength{}, true},
		"L1":             {feature.UnitLength{Norm: feature.L1}, true},
		"root":           {feature.Power{}, true},
		"power":          {feature.Power{Exponent: 0.3}, true},
		"PCA":            {feature.PCA{Share: 0.9}, false},
		"whitening":      {feature.PCA{Components: 3, Whiten: true}, false},
		"k-means":        {feature.KMeans{K: 4}, false},
		"mixture":        {feature.GaussianMixture{K: 3}, false},
		"one-hot":        {feature.KMeans{K: 20, OneHot: true}, true},
	} {
		t.Run(name, func(t *testing.T) {
			x := randomRows(210, 6)
			fitted := learn(t, c.step, marginal.Dataset{X: x})
			want := transform(t, fitted, x)
			require.Equal(t, randomRows(210, 6), x, "the input was written")
			require.Equal(t, want, transform(t, reload(t, fitted), x))
			require.Equal(t, sequence{want}, fitTransform(t, c.step, sequence{x}))

			got := fitTransform(t, c.step, x.Sparse())
			requireClose(t, want, got, 1e-4)
			_, sparse := got.(marginal.Sparse)
			require.Equal(t, c.sparse, sparse)
			requireClose(t, densify(want).Slice(5, 9), transform(t, fitted, x.Sparse().Slice(5, 9)), 1e-4)
			require.Zero(t, transform(t, fitted, marginal.Dense{}).Len())
			require.Zero(t, transform(t, fitted, marginal.Sparse{}).Len())

			checkWeights(t, c.step, x)
			checkRows(t, fitted, x, densify(want))
			checkBadInput(t, c.step, fitted)
		})
	}
}

func checkWeights(t *testing.T, step marginal.Step, x marginal.Dense) {
	t.Helper()
	train := dense(x.Dim, slices.Clone(x.Data)...)
	train.Data[0] = 1e30 // in a row of weight 0
	var copies []int
	weights := make([]float64, x.Len())
	for i := range weights {
		weights[i], copies = float64(i%4), append(copies, slices.Repeat([]int{i}, i%4)...)
	}
	want := transform(t, learn(t, step, marginal.Dataset{X: train.Subset(copies)}), x)
	for _, rows := range []marginal.Input{train, train.Sparse()} {
		requireClose(t, want, transform(t, learn(t, step, marginal.Dataset{X: rows, Weights: weights}), x), 1e-3)
	}
}

func checkRows(t *testing.T, fitted marginal.Transformer, x, want marginal.Dense) {
	t.Helper()
	rows, ok := fitted.(feature.RowTransformer)
	require.True(t, ok)
	var got []float32
	var err error
	for i := range x.Len() {
		got, err = rows.AppendRow(got, x.Row(i))
		require.NoError(t, err)
	}
	require.Equal(t, want.Data, got)
	allocations := math.Inf(1)
	for range 20 { // under the race detector a pool drops buffers at random
		allocations = min(allocations, testing.AllocsPerRun(1, func() { got, err = rows.AppendRow(got[:0], x.Row(0)) }))
	}
	require.Zero(t, allocations)
}

func checkBadInput(t *testing.T, step marginal.Step, fitted marginal.Transformer) {
	t.Helper()
	for want, x := range map[error]marginal.Input{
		marginal.ErrEmpty:       nil,
		marginal.ErrShape:       dense(6, 1, 2),
		marginal.ErrNotFinite:   dense(6, 1, 2, 3, 4, 5, float32(math.NaN())),
		marginal.ErrUnsupported: feature.Strings{Names: [][]string{{"a"}}},
	} {
		model, err := step.Learn(t.Context(), marginal.Dataset{X: x})
		require.ErrorIs(t, err, want)
		require.Equal(t, marginal.Transformer(nil), model)
		_, err = fitted.Transform(t.Context(), x)
		require.ErrorIs(t, err, want)
		require.ErrorContains(t, err, "feature: ")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := step.Learn(ctx, marginal.Dataset{X: randomRows(30, 6)})
	require.ErrorIs(t, err, context.Canceled)
	_, err = fitted.Transform(ctx, randomRows(30, 6))
	require.ErrorIs(t, err, context.Canceled)
}

func TestBadSettings(t *testing.T) {
	for _, step := range []marginal.Step{
		feature.MinMax{Min: 1}, feature.MinMax{Max: math.NaN()}, feature.MinMax{Max: 1e39},
		feature.MinMax{Min: 1, Max: 2, KeepZeros: true}, feature.UnitLength{Norm: 7},
		feature.Power{Exponent: -1}, feature.Power{Exponent: math.NaN()},
		feature.PCA{Components: 4}, feature.PCA{Components: -1}, feature.PCA{Share: 95},
		feature.KMeans{K: -1}, feature.KMeans{MaxIterations: -1},
		feature.GaussianMixture{K: -1}, feature.GaussianMixture{Tolerance: math.NaN()}, feature.GaussianMixture{MinVariance: 2},
		feature.Hashing{Dim: -1}, feature.Dictionary{MinCount: -1}, feature.Chain{nil}, feature.OnView{},
	} {
		_, err := step.Learn(t.Context(), marginal.Dataset{X: randomRows(9, 3)})
		require.ErrorIs(t, err, marginal.ErrSetting, "%#v", step)
	}
}

func TestOverflowAndOtherWidths(t *testing.T) {
	train, huge := dense(2, 0, 0, 1e-9, 1e-9), dense(2, 0, 0, 3e38, 3e38)
	for _, step := range []marginal.Step{feature.Standard{}, feature.MinMax{}, feature.Power{Exponent: 2}, feature.PCA{}, feature.KMeans{}} {
		fitted, _ := learn(t, step, marginal.Dataset{X: train}).(feature.RowTransformer)
		for _, x := range []marginal.Input{huge, huge.Sparse()} {
			_, err := fitted.Transform(t.Context(), x)
			require.ErrorIs(t, err, marginal.ErrNotFinite)
			require.ErrorContains(t, err, "row 1")
		}
		_, err := fitted.AppendRow(nil, huge.Row(1))
		require.ErrorIs(t, err, marginal.ErrNotFinite)
		if _, anyWidth := step.(feature.Power); !anyWidth {
			_, err = fitted.Transform(t.Context(), dense(1, 1).Sparse())
			require.ErrorIs(t, err, marginal.ErrShape)
		}
	}
}

func TestKnownValues(t *testing.T) {
	for _, c := range []struct {
		step    marginal.Step
		x, want marginal.Dense
	}{
		{feature.Standard{}, dense(3, 1e7, 0.1, -3e38, 1e7+2, 0.1, 3e38), dense(3, -1, 0, -1, 1, 0, 1)},
		{feature.Standard{KeepZeros: true}, dense(1, 0, 4), dense(1, 0, 2)},
		{feature.MinMax{}, dense(2, 2, 5, 4, 5, 10, 5), dense(2, 0, 0, 0.25, 0, 1, 0)},
		{feature.MinMax{Min: -1, Max: 1}, dense(1, -3e38, 0, 3e38), dense(1, -1, 0, 1)},
		{feature.MinMax{Min: -1, Max: 1, KeepZeros: true}, dense(3, -4, 0, -2, 2, 0, -1), dense(3, -1, 0, -1, 0.5, 0, -0.5)},
		{feature.UnitLength{}, dense(2, 3e37, -4e37, 0, 0, 3e-30, 4e-30), dense(2, 0.6, -0.8, 0, 0, 0.6, 0.8)},
		{feature.UnitLength{Norm: feature.L1}, dense(2, 1, -3), dense(2, 0.25, -0.75)},
		{feature.Power{}, dense(3, 4, -9, 0), dense(3, 2, -3, 0)},
		{feature.Power{Exponent: 2}, dense(3, 4, -3, 0), dense(3, 16, -9, 0)},
		{feature.PCA{Whiten: true}, dense(2, 1e7, 1e7, 1e7+1, 1e7+1), dense(2, -1, 0, 1, 0)},
		{feature.KMeans{K: 1}, dense(2, 0, 0, 6, 8), dense(1, 5, 5)},
	} {
		requireClose(t, c.want, fitTransform(t, c.step, c.x), 1e-6)
		requireClose(t, c.want, fitTransform(t, c.step, c.x.Sparse()), 1e-6)
	}
}

func TestScalerLimits(t *testing.T) {
	_, err := feature.MinMax{KeepZeros: true}.Fit(t.Context(), marginal.Dataset{X: dense(1, -1, 1)})
	require.ErrorIs(t, err, marginal.ErrValue)

	wide := marginal.Sparse{Offsets: slices.Repeat([]int{1}, 1<<14), Columns: []int32{0}, Values: []float32{1}, Dim: 1 << 15}
	wide.Offsets[0] = 0
	_, err = learn(t, feature.Standard{}, marginal.Dataset{X: wide}).Transform(t.Context(), wide)
	require.ErrorIs(t, err, marginal.ErrTooLarge)
	require.IsType(t, wide, fitTransform(t, feature.MinMax{}, wide))
}

func TestInverse(t *testing.T) {
	x := randomRows(100, 5)
	for _, step := range []marginal.Step{feature.Standard{}, feature.MinMax{Min: -1, Max: 3}, feature.PCA{}, feature.PCA{Whiten: true}} {
		fitted := learn(t, step, marginal.Dataset{X: x})
		invertible, ok := fitted.(interface {
			Inverse(ctx context.Context, x marginal.Input) (marginal.Input, error)
		})
		require.True(t, ok)
		out := densify(transform(t, fitted, x))
		for _, y := range []marginal.Input{out, out.Sparse()} {
			back, err := invertible.Inverse(t.Context(), y)
			require.NoError(t, err)
			requireClose(t, x, back, 1e-4)
		}
	}
}

func TestErrorsNameALateRow(t *testing.T) {
	x := randomRows(500, 3)
	x.Row(321)[2] = 1e30
	for _, rows := range []marginal.Input{x, x.Sparse()} {
		_, err := feature.Power{Exponent: 2}.Transform(t.Context(), rows)
		require.ErrorContains(t, err, "row 321, feature 2 of the result overflows")
	}
	x.Row(400)[1] = float32(math.Inf(1))
	_, err := feature.Power{Exponent: 2}.Transform(t.Context(), x)
	require.ErrorIs(t, err, marginal.ErrNotFinite)
	require.ErrorContains(t, err, "row 400, feature 1 is +Inf")
}
