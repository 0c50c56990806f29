package cv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/estimator"
)

// OutOfFold predicts each row of data with a model that was trained without it.
// The Splitter, KFold{} if nil, must hold out every row exactly once. If a fold
// does not converge, [marginal.ErrNotConverged] comes with a usable prediction.
// Progress is reported as the task "cross-validation", in fits.
func OutOfFold(ctx context.Context, t marginal.Trainer, data marginal.Dataset, s Splitter) (*marginal.Prediction, error) {
	if t == nil {
		return nil, fmt.Errorf("cv: %w: the Trainer is nil", marginal.ErrSetting)
	}
	folds, err := Split(ctx, s, data, nil)
	if err != nil {
		return nil, err
	}
	place := slices.Repeat([]int{-1}, data.Len()) // of each row among the held-out rows
	for at, row := range heldOutRows(folds) {
		if place[row] >= 0 {
			return nil, fmt.Errorf("cv: %w: the folds hold out row %d more than once", marginal.ErrSetting, row)
		}
		place[row] = at
	}
	if row := slices.Index(place, -1); row >= 0 {
		return nil, fmt.Errorf("cv: %w: no fold holds out row %d", marginal.ErrSetting, row)
	}

	jobs := appendJobs(nil, t, folds)
	parts, errs, stopped := make([]*marginal.Prediction, len(jobs)), make([]error, len(jobs)), make([]error, len(jobs))
	ctx, advance := marginal.StartTask(ctx, "cross-validation", len(jobs))
	record := func(f int, p *marginal.Prediction, err error) {
		if parts[f], errs[f] = p, checkPrediction(jobs[f], p, err); errs[f] != nil {
			errs[f] = fmt.Errorf("cv: fold %d: %w", f, errs[f])
		}
	}
	err = marginal.RunJobs(ctx, data, jobs, func(f int, p *marginal.Prediction, err error) {
		record(f, p, err)
		advance(1)
	})
	var again []int // folds that did not converge, and so gave no prediction
	for f := range jobs {
		if errors.Is(errs[f], marginal.ErrNotConverged) {
			again, stopped[f], errs[f] = append(again, f), errs[f], nil
			jobs[f].Trainer = estimator.Lenient{Trainer: t}
		}
	}
	if again != nil && cmp.Or(err, cmp.Or(errs...)) == nil {
		err = marginal.RunJobs(ctx, data, array.Pick(jobs, again), func(i int, p *marginal.Prediction, err error) { record(again[i], p, err) })
	}
	if err := cmp.Or(ctx.Err(), err, cmp.Or(errs...)); err != nil {
		return nil, estimator.WithoutModel(err)
	}
	all, err := concat(parts...)
	if err != nil {
		return nil, err
	}
	return all.Subset(place), cmp.Or(stopped...)
}

// concat returns the rows of some predictions, one after the other. They must
// have the same labels. It has probabilities and decisions if all of them do.
func concat(parts ...*marginal.Prediction) (*marginal.Prediction, error) {
	if len(parts) == 0 {
		return nil, fmt.Errorf("cv: %w: there are no predictions", marginal.ErrEmpty)
	}
	var scores, probabilities, values [][]float64
	var classes [][]int
	var marks [][]marginal.Mark
	for i, p := range parts {
		if err := p.Validate(); err != nil {
			return nil, fmt.Errorf("cv: prediction %d: %w", i, err)
		}
		if !slices.Equal(p.Labels, parts[0].Labels) {
			return nil, fmt.Errorf("cv: %w: predictions 0 and %d have different labels", marginal.ErrShape, i)
		}
		scores, probabilities = append(scores, p.Scores), append(probabilities, p.Probabilities)
		switch y := p.Decided.(type) {
		case marginal.Classes:
			classes = append(classes, y.Index)
		case marginal.Tags:
			marks = append(marks, y.Marks)
		case marginal.Values:
			values = append(values, y)
		}
	}
	all := &marginal.Prediction{Labels: slices.Clone(parts[0].Labels), Scores: slices.Concat(scores...)}
	if joined := slices.Concat(probabilities...); len(joined) == len(all.Scores) {
		all.Probabilities = joined
	}
	switch len(parts) {
	case len(classes):
		all.Decided = marginal.Classes{Labels: all.Labels, Index: slices.Concat(classes...)}
	case len(marks):
		all.Decided = marginal.Tags{Labels: all.Labels, Marks: slices.Concat(marks...)}
	case len(values):
		all.Decided = marginal.Values(slices.Concat(values...))
	}
	return all, nil
}
