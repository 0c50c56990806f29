package feature_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/knn"
)

// made returns a function that gives the result of a constructor that must succeed.
func made[M any](model M, err error) func(*testing.T) M {
	return func(t *testing.T) M {
		t.Helper()
		require.NoError(t, err)
		return model
	}
}

func refusal[M any](_ M, err error) error { return err }

func TestParametersGiveTheirFormulasAndAreCopied(t *testing.T) {
	list, axes := []float64{4, 1}, dense(2, 0.6, 0.8, -0.8, 0.6)
	cases := map[marginal.Transformer]marginal.Dense{
		made(feature.ScalerParameters{Centre: list}.Scaler())(t):                                      dense(2, -1, 3, -4, -1),
		made(feature.ScalerParameters{Scale: list}.Scaler())(t):                                       dense(2, 0.75, 4, 0, 0),
		made(feature.ScalerParameters{Centre: list, Scale: list, Offset: list}.Scaler())(t):           dense(2, 3.75, 4, 3, 0),
		made(feature.ProjectionParameters{Axes: axes}.Projection())(t):                                dense(2, 5, 0, 0, 0),
		made(feature.ProjectionParameters{Axes: axes, Mean: list}.Projection())(t):                    dense(2, 1.8, 2.6, -3.2, 2.6),
		made(feature.ProjectionParameters{Axes: axes, Variances: list, Whiten: true}.Projection())(t): dense(2, 2.5, 0, 0, 0),
		made(feature.CodebookParameters{Centres: axes}.Codebook())(t):                                 dense(2, 4, float32(math.Sqrt(26)), 1, 1),
	}
	clear(list)
	clear(axes.Data)
	x := dense(2, 3, 4, 0, 0)
	for fitted, want := range cases {
		requireClose(t, want, transform(t, fitted, x), 1e-5)
		requireClose(t, want, transform(t, reload(t, fitted), x.Sparse()), 1e-5)
	}

	names := []string{"b", "a"}
	vocabulary := made(feature.VocabularyParameters{Names: names}.Vocabulary())(t)
	clear(names)
	requireClose(t, dense(2, 0, 1), transform(t, reload(t, vocabulary), feature.Strings{Names: [][]string{{"a", "c"}}}), 0)
}

func TestFittedPartsJoinIntoTheirPipeline(t *testing.T) {
	x := randomRows(40, 6)
	data := marginal.Dataset{X: x, Y: marginal.Values(make([]float64, 40))}
	for i := range 40 {
		data.Y.(marginal.Values)[i] = float64(i)
	}
	whole := made(pipeline(knn.Regressor{}, feature.Standard{}, feature.PCA{Components: 3}).Fit(t.Context(), data))(t)
	fitted := whole.Steps()[1].(*feature.Projection)
	nested := feature.Transformers{made(feature.ProjectionParameters{Mean: fitted.Mean(), Axes: fitted.Axes()}.Projection())(t)}
	joined := made(feature.Parameters{Steps: []marginal.Transformer{whole.Steps()[0], nested}, Predictor: whole.Predictor()}.Model())(t)
	clear(nested)
	want := made(whole.Predict(t.Context(), x))(t)
	require.Equal(t, want, made(reload(t, joined).Predict(t.Context(), x))(t))
	rows, ok := joined.RowModel()
	require.True(t, ok)
	require.InDeltaSlice(t, want.Row(7), made(rows.AppendScores(t.Context(), nil, x.Row(7)))(t), 1e-6)
}

func TestBadParametersAreRefused(t *testing.T) {
	one, two, axis := []float64{1}, []float64{1, 2}, dense(2, 0, 1)
	narrow := made(feature.ProjectionParameters{Axes: axis}.Projection())(t)
	predictor := new(feature.Model)
	for want, errs := range map[error][]error{
		marginal.ErrEmpty: {
			refusal(feature.ScalerParameters{}.Scaler()),
			refusal(feature.ProjectionParameters{}.Projection()),
			refusal(feature.CodebookParameters{}.Codebook()),
			refusal(feature.VocabularyParameters{}.Vocabulary()),
		},
		marginal.ErrShape: {
			refusal(feature.ScalerParameters{Centre: one, Scale: two}.Scaler()),
			refusal(feature.ProjectionParameters{Axes: axis, Mean: one}.Projection()),
			refusal(feature.ProjectionParameters{Axes: axis, Variances: two}.Projection()),
			refusal(feature.ProjectionParameters{Axes: axis, Whiten: true}.Projection()),
			refusal(feature.CodebookParameters{Centres: dense(2, 1, 2, 3)}.Codebook()),
			refusal(feature.Parameters{Steps: []marginal.Transformer{narrow, narrow}, Predictor: predictor}.Model()),
		},
		marginal.ErrNotFinite: {
			refusal(feature.ScalerParameters{Offset: []float64{math.NaN()}}.Scaler()),
			refusal(feature.ProjectionParameters{Axes: dense(1, float32(math.Inf(1)))}.Projection()),
		},
		marginal.ErrValue: {
			refusal(feature.ScalerParameters{Scale: []float64{0}}.Scaler()),
			refusal(feature.ScalerParameters{Centre: []float64{1e39}}.Scaler()),
			refusal(feature.ProjectionParameters{Axes: axis, Variances: []float64{-1}}.Projection()),
			refusal(feature.ProjectionParameters{Axes: dense(2, 1, 1)}.Projection()),
			refusal(feature.ProjectionParameters{Axes: dense(2, 1, 0, 0.6, 0.8)}.Projection()),
			refusal(feature.VocabularyParameters{Names: []string{"a", "b", "b"}}.Vocabulary()),
		},
		marginal.ErrSetting: {
			refusal(feature.Parameters{}.Model()),
			refusal(feature.Parameters{Steps: []marginal.Transformer{feature.Transformers{nil}}, Predictor: predictor}.Model()),
		},
	} {
		for i, err := range errs {
			require.ErrorIs(t, err, want, "case %d", i)
			require.ErrorContains(t, err, "feature: ")
		}
	}
}
