package linear

import (
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/estimator"

	"github.com/marginal/marginal"
)

// Parameters describes a linear model that was trained elsewhere. The layout is
// that of scikit-learn's classes_, coef_ and intercept_.
type Parameters struct {
	// Labels names the classes or tags, in the order of the scores. A regression has none.
	Labels []marginal.Label
	// Weights has a row for each label, or one for a regression. Two classes may
	// have a single row, whose score z speaks for the second: they score −z and z.
	Weights marginal.Dense
	// Intercepts has one for each row of Weights. Nil means zeros.
	Intercepts []float64

	// Tags gives a row every label that scores above 0, and not the best one alone.
	Tags bool
	// Logistic adds probabilities: 1/(1 + exp(−score)) for tags and for two classes
	// with a single row, and otherwise the softmax, whose logarithms are then the scores.
	Logistic bool
	// AgainstRest says that each class was learnt against the rest. In place of the
	// softmax, each has the probability 1/(1 + exp(−score)), divided by the row's sum.
	AgainstRest bool
}

// Model checks the parameters and returns their model, which keeps a copy of them.
func (p Parameters) Model() (*Model, error) {
	if err := p.check(); err != nil {
		return nil, named(err)
	}
	m := &Model{
		labels: append([]marginal.Label(nil), p.Labels...), dim: p.Weights.Dim, weights: slices.Clone(p.Weights.Data),
		intercepts: make([]float64, p.Weights.Len()), output: outputClasses, logistic: p.Logistic, converged: true,
	}
	copy(m.intercepts, p.Intercepts)
	switch {
	case len(p.Labels) == 0:
		m.output = outputValue
	case p.Tags:
		m.output = outputTags
	case p.isPair():
		m.output = outputPair
		m.weights, m.intercepts = append(negated(m.weights), m.weights...), append(negated(m.intercepts), m.intercepts...)
	case p.Logistic && p.AgainstRest:
		m.output = outputShares
	}
	return m, nil
}

func (p Parameters) isPair() bool { return len(p.Labels) == 2 && p.Weights.Len() == 1 && !p.Tags }

func (p Parameters) check() error {
	if err := p.Weights.Validate(); err != nil {
		return fmt.Errorf("the Weights: %w", err)
	}
	switch rows := p.Weights.Len(); {
	case rows == 0:
		return fmt.Errorf("%w: there are no Weights", marginal.ErrEmpty)
	case rows != max(len(p.Labels), 1) && !p.isPair():
		return fmt.Errorf("%w: %d rows of Weights for %d Labels", marginal.ErrShape, rows, len(p.Labels))
	case p.Intercepts != nil && len(p.Intercepts) != rows:
		return fmt.Errorf("%w: %d Intercepts for %d rows of Weights", marginal.ErrShape, len(p.Intercepts), rows)
	case len(p.Labels) == 0 && (p.Tags || p.Logistic || p.AgainstRest):
		return fmt.Errorf("%w: Tags, Logistic and AgainstRest need Labels", marginal.ErrSetting)
	}
	// A class that cannot occur has an intercept of −Inf, as training gives it.
	mayLack := len(p.Intercepts) > 1 && !math.IsInf(slices.Max(p.Intercepts), -1)
	for j, b := range p.Intercepts {
		if math.IsNaN(b) || math.IsInf(b, 1) || math.IsInf(b, -1) && !mayLack {
			return fmt.Errorf("%w: intercept %d is %g", marginal.ErrNotFinite, j, b)
		}
	}
	return marginal.Classes{Labels: p.Labels}.Validate()
}

func negated[F marginal.Float](values []F) []F {
	out := make([]F, len(values))
	for i, v := range values {
		out[i] = 0 - v // so that 0 does not become −0
	}
	return out
}

func named(err error) error { return estimator.In("linear", err) }
