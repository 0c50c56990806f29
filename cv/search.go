package cv

import (
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// Search picks the best of some candidates by cross-validation and refits it on
// all the rows. The first of equally good candidates wins.
//
// A candidate that fails on any fold cannot win, and the table says why it failed.
// That includes a score of NaN, and a solver that does not converge, whether in
// training or in predicting. But if no candidate is left, those that only failed to
// converge are fitted again, and compete on the models that they reach.
type Search struct {
	Candidates []Candidate
	Split      Splitter // the default is KFold{}
	Measure    Measure  // the default is MAP for classes and tags, and MSE for values

	// Pooled measures the held-out scores of all folds as one list, in place of
	// taking the mean of the folds' measures. It suits labels that have fewer
	// positives than there are folds. It also marks down a learner whose scale of
	// scores varies from fold to fold, which the mean does not.
	//
	// MAP and AUC are always pooled where folds are too small or too uniform to be
	// ranked alone, as when each holds one row.
	Pooled bool

	// SkipRefit makes Fit return a Result without a Model. Train refits regardless.
	SkipRefit bool
}

// Fit runs the search. It fails if every candidate does. If the winner did not converge,
// on a fold or in the refit, [marginal.ErrNotConverged] comes with a usable Result.
// Progress is reported as the task "search", in fits.
func (s Search) Fit(ctx context.Context, data marginal.Dataset) (*Result, error) {
	plan, err := s.Plan(ctx, data)
	if err != nil {
		return nil, err
	}
	return plan.Fit(ctx, func(ctx context.Context, advance func(int)) ([]Outcome, error) {
		return plan.runRounds(ctx, array.Range[int](0, len(plan.Batches)), advance)
	})
}

// Fit is [Search.Fit] on another engine, which runs all the batches and calls advance
// with the number of jobs that have newly ended. Fit reduces the engine's outcomes.
func (p *Plan) Fit(ctx context.Context, engine func(ctx context.Context, advance func(jobs int)) ([]Outcome, error)) (*Result, error) {
	fits := len(p.Jobs)
	if !p.search.SkipRefit {
		fits++
	}
	ctx, advance := marginal.StartTask(ctx, "search", fits)
	outcomes, err := engine(ctx, advance)
	if err != nil {
		return nil, err
	}
	result, err := p.Reduce(ctx, outcomes)
	if result != nil && !p.search.SkipRefit {
		advance(1)
	}
	return result, err
}

// Train implements [marginal.Trainer]. The Predictor is a [*RowResult] if the
// refitted model is a [marginal.RowScorer], and a [*Result] if not.
func (s Search) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	s.SkipRefit = false
	result, err := s.Fit(ctx, data)
	if result == nil {
		return nil, err
	}
	if scorer, ok := result.Model.(marginal.RowScorer); ok {
		return &RowResult{result, scorer}, err
	}
	return result, err
}
