package estimator

import "github.com/marginal/marginal"

// RowsAdvice ends the error for an input that a learner cannot read. It is empty unless steps can convert x.
func RowsAdvice(x marginal.Input) string {
	if _, ok := x.(marginal.Mixed); ok {
		return "; put feature.Impute and feature.OneHot first, in a feature.Pipeline"
	}
	return ""
}
