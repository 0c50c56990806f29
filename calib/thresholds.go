package calib

import (
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/internal/estimator"
)

// Thresholds learns which tags to give from the cross-validated scores of Base, for the
// best micro-F1. Each tag gets a threshold, which is shrunk towards one for all the tags
// the fewer positives it has. A row also gets its likeliest few tags whatever they
// score, if that helps on the held-out rows. A tag with no positive is never given.
//
// The target must be [marginal.Tags]. The scores and the probabilities stay those of Base.
type Thresholds struct {
	Base  marginal.Trainer
	Split cv.Splitter // makes the inner folds; the default is cv.KFold{}
	// Independent decides each tag by its threshold alone. Set it if the model will see
	// rows that have none of the tags, and training had no such rows.
	Independent bool
}

func (t Thresholds) config() config {
	return config{learners: []marginal.Trainer{t.Base}, split: t.Split, tagging: &tagging{tuned: true, independent: t.Independent}}
}

// Fit returns the model of Base with its rule. Errors and progress are as for [Platt.Fit].
func (t Thresholds) Fit(ctx context.Context, data marginal.Dataset) (*Tagger, error) {
	return t.config().fitTagger(ctx, data)
}

// Train implements [marginal.Trainer]. The predictor is a [*Tagger].
func (t Thresholds) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(t.Fit(ctx, data))
}

// SharesWith implements [marginal.Sharer]. It accepts any trainer of this package.
func (Thresholds) SharesWith(other marginal.Trainer) bool { return hasConfig(other) }

// RunBatch implements [marginal.Sharer], as [Platt.RunBatch] does.
func (Thresholds) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runBatch(ctx, data, jobs, done)
}

// Divide implements [marginal.Divider]. It divides as Base does.
func (Thresholds) Divide(trainers []marginal.Trainer) [][]int { return divide(trainers) }

// BestK gives each row the K tags that Base scores highest, the first of equals. It never
// gives one that scores -Inf. It takes one fit, which in a search serves every K.
//
// The target must be [marginal.Tags]. The scores and the probabilities stay those of Base.
type BestK struct {
	Base marginal.Trainer
	K    int // the default is the mean number of tags of a training row, rounded up
}

func (b BestK) config() config {
	return config{learners: []marginal.Trainer{b.Base}, split: noFolds{}, tagging: &tagging{k: b.K}}
}

// Fit returns the model of Base with its rule. Errors and progress are as for [Platt.Fit].
func (b BestK) Fit(ctx context.Context, data marginal.Dataset) (*Tagger, error) {
	return b.config().fitTagger(ctx, data)
}

// Train implements [marginal.Trainer]. The predictor is a [*Tagger].
func (b BestK) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(b.Fit(ctx, data))
}

// SharesWith implements [marginal.Sharer]. It accepts any trainer of this package.
func (BestK) SharesWith(other marginal.Trainer) bool { return hasConfig(other) }

// RunBatch implements [marginal.Sharer], as [Platt.RunBatch] does.
func (BestK) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runBatch(ctx, data, jobs, done)
}

// Divide implements [marginal.Divider]. It divides as Base does.
func (BestK) Divide(trainers []marginal.Trainer) [][]int { return divide(trainers) }

// tagging is the settings of a [Thresholds], which is tuned, or of a [BestK].
type tagging struct {
	tuned, independent bool
	k                  int
}

func (t tagging) check(y marginal.Target) error {
	if _, ok := y.(marginal.Tags); !ok {
		return fmt.Errorf("calib: %w: the target is %T, want Tags; Classes.Tags converts", marginal.ErrUnsupported, y)
	}
	if t.k < 0 {
		return fmt.Errorf("calib: %w: K is %d, want at least 1, or 0 for the default", marginal.ErrSetting, t.k)
	}
	return nil
}

func (r config) fitTagger(ctx context.Context, data marginal.Dataset) (*Tagger, error) {
	t := &Tagger{}
	bases, err := r.fitLearners(ctx, data, func(ctx context.Context, f *fitting) (err error) {
		t.rule, err = f.fitRule(ctx)
		return err
	})
	if bases == nil {
		return nil, err
	}
	t.base = bases[0].Base
	return t, err
}
