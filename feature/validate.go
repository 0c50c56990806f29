package feature

import "github.com/marginal/marginal"

// featureless stands in for an Input, so that validating a Dataset reads no features.
type featureless struct{ marginal.Input }

// validateRest is [marginal.Dataset.Validate] for all but the features.
func validateRest(data marginal.Dataset) error {
	data.X = featureless{data.X}
	return data.Validate()
}
