package calib

import (
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

// Fusion trains a learner on each of [marginal.Views], calibrates it as [Platt]
// does, and combines their probabilities.
//
// By default it takes their weighted geometric mean, which averages log-odds, and
// raises it to a power, since views that agree are surer than each is alone. The weights
// and the power minimise the log loss of the cross-validated probabilities,
// which needs no further fits.
//
// A learner is trained on the rows that have its view. A row is scored by the views
// that it has, with their weights scaled to sum to 1. With one view it gets that
// view's probabilities, and with none, each label's share of the training rows.
type Fusion struct {
	// Learners has a trainer for each view, or one for all of them.
	Learners []marginal.Trainer

	// Mean takes the plain mean of the probabilities, in place of learning weights.
	// It is underconfident where the views agree.
	Mean bool
	// Weights, if not nil, gives each view's weight in that mean, and implies Mean.
	Weights []float64

	Isotonic bool        // calibrate as [Isotonic] does
	Split    cv.Splitter // makes the inner folds; the default is cv.KFold{}
	Prior    Prior       // optional; corrects the combined probabilities
}

func (f Fusion) config() config {
	return config{
		learners: f.Learners, split: f.Split, prior: f.Prior, isotonic: f.Isotonic,
		fused: true, weights: f.Weights, learnWeights: !f.Mean && f.Weights == nil,
	}
}

// Fit returns the fused model, as [Platt.Fit] does.
func (f Fusion) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return f.config().fit(ctx, data)
}

// Train implements [marginal.Trainer]. The predictor is a [*RowModel] if every view
// is dense and gives a [marginal.RowScorer], and a [*Model] if not.
func (f Fusion) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return predictor(f.Fit(ctx, data))
}

// SharesWith implements [marginal.Sharer]. It accepts any trainer of this package.
func (Fusion) SharesWith(other marginal.Trainer) bool { return hasConfig(other) }

// RunBatch implements [marginal.Sharer]. For each view, it passes the inner and
// outer fits of all the jobs to [marginal.RunJobs] at once.
func (Fusion) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runBatch(ctx, data, jobs, done)
}
