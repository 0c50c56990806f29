// Package fault keeps the promises that the module's errors make.
package fault

import (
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
