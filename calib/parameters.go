package calib

import (
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// Parameters describes a [Model] whose curves were fitted elsewhere.
type Parameters struct {
	Base marginal.Predictor
	// Labels are those of Base's scores, in their order. They may be nil if Base has
	// a Labels method, as the models of this module do.
	Labels []marginal.Label
	// Tags says that a row can have any number of the labels, and not just one.
	Tags bool
	// Sigmoids has one for each label, with A < 0. Two classes have one: that of the
	// second, whose f is half the lead of its score, and so is f where they score −f and f.
	// The probabilities of more classes are divided by their sum.
	Sigmoids []Sigmoid
	// AllowFalling also accepts A > 0, which reverses a label's ranking. scikit-learn
	// fits such sigmoids, as for a class that lies between two others.
	AllowFalling bool
	// Shares may give each label's share of the rows that the sigmoids were fitted to.
	// Only [Model.WithPrior] needs them.
	Shares []float64
}

// Model checks the parameters and returns their model, which keeps a copy of the lists.
// [Model.RowModel] gives the form that also scores single rows.
func (p Parameters) Model() (*Model, error) {
	if p.Base == nil {
		return nil, fmt.Errorf("calib: %w: Base is nil", marginal.ErrSetting)
	}
	if base, ok := p.Base.(interface{ Labels() []marginal.Label }); ok {
		if p.Labels != nil && !slices.Equal(p.Labels, base.Labels()) {
			return nil, fmt.Errorf("calib: %w: Labels is %q, and Base has %q", marginal.ErrShape, p.Labels, base.Labels())
		}
		p.Labels = base.Labels()
	}
	m := &Model{head: head{labels: slices.Clone(p.Labels), classes: !p.Tags, shares: make([]float64, len(p.Labels))}}
	if err := p.check(m.curves()); err != nil {
		return nil, err
	}
	copy(m.shares, p.Shares)
	member := Member{Base: p.Base, Weight: 1}
	for _, s := range p.Sigmoids {
		member.Curves = append(member.Curves, s)
	}
	m.members = []Member{member}
	return m, nil
}

func (p Parameters) check(curves int) error {
	n := len(p.Labels)
	switch {
	case n == 0 || n == 1 && !p.Tags:
		return fmt.Errorf("calib: %w: %d labels; want a tag, or two classes", marginal.ErrEmpty, n)
	case len(p.Sigmoids) != curves:
		return fmt.Errorf("calib: %w: %d sigmoids for %d labels, want %d", marginal.ErrShape, len(p.Sigmoids), n, curves)
	case len(p.Shares) != 0 && len(p.Shares) != n:
		return fmt.Errorf("calib: %w: %d shares for %d labels", marginal.ErrShape, len(p.Shares), n)
	}
	if err := (marginal.Tags{Labels: p.Labels}).Validate(); err != nil {
		return fmt.Errorf("calib: %w", err)
	}
	for _, s := range p.Sigmoids {
		if err := s.check(); err != nil {
			return err
		}
		if s.A > 0 && !p.AllowFalling {
			return fmt.Errorf("calib: %w: the sigmoid with A = %g does not rise; check its sign, or set AllowFalling", marginal.ErrValue, s.A)
		}
	}
	var sum float64
	for j, share := range p.Shares {
		if sum += share; !(share > 0 && share < 1) {
			return fmt.Errorf("calib: %w: the share of %q is %g, want above 0 and below 1", marginal.ErrValue, p.Labels[j], share)
		}
	}
	if len(p.Shares) > 0 && !p.Tags && math.Abs(sum-1) > 1e-6 {
		return fmt.Errorf("calib: %w: the shares of the classes sum to %g", marginal.ErrValue, sum)
	}
	return nil
}
