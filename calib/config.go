package calib

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/work"
)

// A config is the settings of any trainer of this package. Calibration is the
// fusion of one learner, which sees the whole input.
type config struct {
	learners []marginal.Trainer
	split    cv.Splitter
	prior    Prior
	isotonic bool

	fused        bool
	weights      []float64
	learnWeights bool

	tagging *tagging // if not nil, a rule for tags is learnt in place of curves
}

// configOf goes by exact types, since one that embeds a trainer may train otherwise.
func configOf(t marginal.Trainer) (config, bool) {
	switch t.(type) {
	case Platt, *Platt, Isotonic, *Isotonic, Fusion, *Fusion, Thresholds, *Thresholds, BestK, *BestK:
		return t.(interface{ config() config }).config(), true
	}
	return config{}, false
}

func hasConfig(t marginal.Trainer) bool {
	_, ok := configOf(t)
	return ok
}

func (r config) learner(view int) marginal.Trainer { return r.learners[view%len(r.learners)] }

func (r config) check(y marginal.Target, views int) error {
	_, classes := y.(marginal.Classes)
	var sum float64
	for _, w := range r.weights {
		sum += w
	}
	switch {
	case len(r.learners) == 0 || slices.Contains(r.learners, nil):
		return fmt.Errorf("calib: %w: a trainer is missing from Base or Learners", marginal.ErrSetting)
	case len(r.learners) != 1 && len(r.learners) != views:
		return fmt.Errorf("calib: %w: %d Learners for %d views", marginal.ErrSetting, len(r.learners), views)
	case r.weights != nil && (len(r.weights) != views || !(slices.Min(r.weights) >= 0 && sum > 0 && array.Finite(sum))):
		return fmt.Errorf("calib: %w: Weights are %v, want one for each of %d views, none negative and not all 0", marginal.ErrSetting, r.weights, views)
	case r.tagging != nil:
		return r.tagging.check(y)
	case marginal.LabelsOf(y) == nil:
		return fmt.Errorf("calib: %w: the target is %T, want Classes or Tags", marginal.ErrUnsupported, y)
	}
	return r.prior.check(marginal.LabelsOf(y), classes)
}

func (r config) fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	m := &Model{fused: r.fused}
	bases, err := r.fitLearners(ctx, data, func(ctx context.Context, f *fitting) (err error) {
		m.head, err = f.fitHead(ctx)
		return err
	})
	if bases == nil {
		return nil, err
	}
	for v, base := range bases {
		m.members[v].Base, m.members[v].dim = base.Base, base.dim
	}
	return m, err
}

// fitLearners scores the inner folds, lets learn use them, and then fits each learner to all
// the rows. It returns members with only their Base and dim, or nil if it fails.
func (r config) fitLearners(ctx context.Context, data marginal.Dataset, learn func(context.Context, *fitting) error) ([]Member, error) {
	if err := data.Validate(); err != nil {
		return nil, fmt.Errorf("calib: %w", err)
	}
	if err := data.ValidateTags(nil); err != nil {
		return nil, fmt.Errorf("calib: %w", err)
	}
	sources, err := sourcesOf(data, r.fused)
	if err != nil {
		return nil, err
	}
	if err := r.check(data.Y, len(sources)); err != nil {
		return nil, err
	}
	p, err := newPlan(ctx, r.split, data, sources, array.Range[int](0, data.Len()))
	if err != nil {
		return nil, err
	}
	f := newFitting(r, p, nil)
	ctx, advance := marginal.StartTask(ctx, "calibration", int(f.pending.Load())+len(sources))
	if err := runFittings(ctx, sources, []*fitting{f}, func(int, bool) { advance(1) }); err != nil {
		return nil, err
	}
	unconverged, err := f.retryUnconverged(ctx)
	if err != nil {
		return nil, err
	}
	if err := learn(ctx, f); err != nil {
		return nil, err
	}

	members := make([]Member, len(sources))
	stopped, each := make([]error, len(sources)), work.ShareMemory(ctx, len(sources))
	err = work.For(ctx, len(sources), func(v int) error {
		s, member := sources[v], &members[v]
		whole, err := s.whole(ctx)
		if err != nil {
			return err
		}
		member.Base, stopped[v] = r.learner(v).Train(each, whole)
		if dense, ok := s.X.(marginal.Dense); ok {
			member.dim = dense.Dim
		}
		advance(1)
		return s.wrap(failure(member.Base, stopped[v]))
	})
	if err != nil {
		return nil, err
	}
	return members, cmp.Or(cmp.Or(stopped...), unconverged)
}

// failure returns why a call of Train left no usable model, or nil.
func failure(model marginal.Predictor, err error) error {
	switch {
	case model != nil && (err == nil || errors.Is(err, marginal.ErrNotConverged)):
		return nil
	case err == nil:
		return fmt.Errorf("%w: the learner gave neither a model nor an error", marginal.ErrValue)
	}
	return estimator.WithoutModel(err)
}

// predictionFailure returns why a call of Predict left no usable prediction, or nil.
func predictionFailure(p *marginal.Prediction, err error) error {
	if p != nil && errors.Is(err, marginal.ErrNotConverged) {
		return nil
	}
	return estimator.WithoutModel(err)
}

func predictor(m *Model, err error) (marginal.Predictor, error) {
	if m == nil {
		return nil, err
	}
	if rows, ok := m.RowModel(); ok {
		return rows, err
	}
	return m, err
}
