package calib

import (
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

// Platt gives probabilities to the scores of Base, through a [Sigmoid] for each
// label that is fitted as by [FitSigmoid] to cross-validated scores. A tag is
// given if its probability is above 1/2.
//
// A label is too rare for the folds if one of them has no positive or no negative
// to train on, as when its positives are all in one group. What that fold cannot score
// is then scored by the model of all the rows. The label's sigmoid has the median A of
// the other labels, and a B that makes its mean probability its share of the rows.
// If every label is too rare, each sigmoid is fitted to those scores, which are
// optimistic, and some label must have two rows of each kind, or the error is
// [marginal.ErrEmpty]. A class with no row has probability 0.
type Platt struct {
	Base  marginal.Trainer
	Split cv.Splitter // makes the inner folds; the default is cv.KFold{}
	Prior Prior       // optional
}

func (p Platt) config() config {
	return config{learners: []marginal.Trainer{p.Base}, split: p.Split, prior: p.Prior}
}

// Fit returns the calibrated model. If a fit of Base reports
// [marginal.ErrNotConverged], so does Fit, along with the model.
// Progress is reported as the task "calibration", in fits.
func (p Platt) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return p.config().fit(ctx, data)
}

// Train implements [marginal.Trainer]. The predictor is a [*RowModel] if Base gives
// a [marginal.RowScorer], and a [*Model] if not.
func (p Platt) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return predictor(p.Fit(ctx, data))
}

// SharesWith implements [marginal.Sharer]. It accepts any trainer of this package.
func (Platt) SharesWith(other marginal.Trainer) bool { return hasConfig(other) }

// RunBatch implements [marginal.Sharer]. It passes the inner and outer fits of all
// the jobs to [marginal.RunJobs] at once.
func (Platt) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runBatch(ctx, data, jobs, done)
}

// Isotonic is [Platt] with a [Polyline] for each label, fitted as by [FitIsotonic].
// A label that is too rare for the folds gets a sigmoid, as it does there.
type Isotonic struct {
	Base  marginal.Trainer
	Split cv.Splitter // makes the inner folds; the default is cv.KFold{}
	Prior Prior       // optional
}

func (s Isotonic) config() config {
	r := Platt(s).config()
	r.isotonic = true
	return r
}

// Fit returns the calibrated model, as [Platt.Fit] does.
func (s Isotonic) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return s.config().fit(ctx, data)
}

// Train implements [marginal.Trainer], as [Platt.Train] does.
func (s Isotonic) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return predictor(s.Fit(ctx, data))
}

// SharesWith implements [marginal.Sharer]. It accepts any trainer of this package.
func (Isotonic) SharesWith(other marginal.Trainer) bool { return hasConfig(other) }

// RunBatch implements [marginal.Sharer], as [Platt.RunBatch] does.
func (Isotonic) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runBatch(ctx, data, jobs, done)
}
