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
