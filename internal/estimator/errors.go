// Package estimator holds what the learners share: the form of their errors, class weights, and
// comparable scores of classes.
package estimator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/marginal/marginal"
)

// WithoutModel returns err for a call that has no model to give. It keeps the text of
// a [marginal.ErrNotConverged] but not its identity, which would promise a usable model.
func WithoutModel(err error) error {
	if errors.Is(err, marginal.ErrNotConverged) {
		return fmt.Errorf("%s (%w)", err.Error(), marginal.ErrSetting)
	}
	return err
}

// In puts the name of a package before an error, if there is one.
func In(pkg string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", pkg, err)
}

// AsPredictor turns the result of a Fit into that of a Train. It keeps a nil model from
// becoming a Predictor that is not nil.
func AsPredictor[M any, P interface {
	*M
	marginal.Predictor
}](model P, err error) (marginal.Predictor, error) {
	if model == nil {
		return nil, err
	}
	return model, err
}

// Lenient is a Trainer whose training and predicting drop a [marginal.ErrNotConverged]
// that comes with a result, so that a [marginal.Job] gives the prediction it reached.
type Lenient struct{ Trainer marginal.Trainer }

// Train implements [marginal.Trainer].
func (l Lenient) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	model, err := l.Trainer.Train(ctx, data)
	if model == nil || err != nil && !errors.Is(err, marginal.ErrNotConverged) {
		return nil, cmp.Or(WithoutModel(err), errNoModel)
	}
	return lenientModel{model}, nil
}

var errNoModel = fmt.Errorf("%w: the learner gave neither a model nor an error", marginal.ErrValue)

type lenientModel struct{ model marginal.Predictor }

func (l lenientModel) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	p, err := l.model.Predict(ctx, x)
	if p != nil && errors.Is(err, marginal.ErrNotConverged) {
		return p, nil
	}
	return p, WithoutModel(err)
}
