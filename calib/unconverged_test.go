package calib_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
)

// unsettled is echo whose Predict reports ErrNotConverged, as loopy inference may.
type unsettled struct {
	model       marginal.Predictor
	emptyHanded bool
}

func (u unsettled) Train(ctx context.Context, data marginal.Dataset) (_ marginal.Predictor, err error) {
	u.model, err = echo{}.Train(ctx, data)
	return u, err
}

func (u unsettled) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	p, err := u.model.Predict(ctx, x)
	if err != nil {
		return nil, err
	}
	if u.emptyHanded {
		p = nil
	}
	return p, marginal.ErrNotConverged
}

func TestAnUnconvergedPredictionIsUsedAndReported(t *testing.T) {
	ctx, data := t.Context(), scored(1, 90, 3, 2)
	for i, trainer := range calibrators(unsettled{}) {
		model, err := trainer.Train(ctx, data)
		require.ErrorIs(t, err, marginal.ErrNotConverged)
		got, err := model.Predict(ctx, data.X)
		require.ErrorIs(t, err, marginal.ErrNotConverged)
		require.Equal(t, predict(t, calibrators(echo{})[i], data, data.X), got)
	}
	model, err := calib.Platt{Base: unsettled{emptyHanded: true}}.Train(ctx, data)
	require.Nil(t, model)
	require.ErrorContains(t, err, "not converged")
	require.NotErrorIs(t, err, marginal.ErrNotConverged, "that error promises a model")
}
