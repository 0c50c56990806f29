package cv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/metrics"
)

// An Outcome is what remains of a job once its prediction is measured.
// Its numbers are finite.
type Outcome struct {
	Job       int     // the index in Plan.Jobs
	Score     float64 // the measure on the job's fold
	Undefined bool    // the measure has no value on that fold
	Pooled    float64 // in a pooled search, the measure on all the candidate's folds
	Err       error   // why the job failed
}

// RunBatch runs the jobs of one or more Batches, given by their indices, and returns
// an outcome for each job. A job's failure is in its outcome. Batches of one call run
// side by side, or share what work they can. It is safe for concurrent use.
func (p *Plan) RunBatch(ctx context.Context, batches ...int) ([]Outcome, error) {
	batches = slices.Compact(slices.Sorted(slices.Values(batches)))
	fits := 0
	for _, b := range batches {
		if b < 0 || b >= len(p.Batches) {
			return nil, fmt.Errorf("cv: %w: there is no batch %d among %d", marginal.ErrSetting, b, len(p.Batches))
		}
		fits += len(p.Batches[b])
	}
	ctx, advance := marginal.StartTask(ctx, "search", fits)
	return p.runRounds(ctx, batches, advance)
}

// runRounds runs ascending batches, a round at a time.
func (p *Plan) runRounds(ctx context.Context, batches []int, advance func(int)) ([]Outcome, error) {
	var rounds [][]int
	for i, b := range batches {
		if i == 0 || p.rounds[b] != p.rounds[batches[i-1]] {
			rounds = append(rounds, nil)
		}
		rounds[len(rounds)-1] = append(rounds[len(rounds)-1], p.Batches[b]...)
	}
	var outcomes []Outcome
	for _, round := range rounds {
		slices.Sort(round)
		more, err := p.run(ctx, round, advance)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, more...)
	}
	return outcomes, nil
}

// run measures each prediction as it arrives. Only a pooled search keeps it,
// until the last fold of its candidate is in.
func (p *Plan) run(ctx context.Context, indices []int, advance func(int)) ([]Outcome, error) {
	jobs, outcomes := make([]marginal.Job, len(indices)), make([]Outcome, len(indices))
	for i, job := range indices {
		jobs[i], outcomes[i] = p.Jobs[job], Outcome{Job: job, Err: errNotReported}
	}
	folds := len(p.Folds)
	var mu sync.Mutex
	held, arrived := make([]*marginal.Prediction, len(jobs)), make([]int, len(jobs))
	err := marginal.RunJobs(ctx, p.data, jobs, func(i int, pred *marginal.Prediction, err error) {
		if ctx.Err() != nil {
			return
		}
		defer advance(1)
		o := &outcomes[i]
		if o.Err = checkPrediction(jobs[i], pred, err); o.Err == nil {
			o.Score, o.Err = p.search.Measure.on(p.data, jobs[i].HeldOut, pred)
			if errors.Is(o.Err, metrics.ErrUndefined) {
				o.Undefined, o.Err = true, nil
			}
		}
		if !p.search.Pooled {
			return
		}
		first := i - i%folds // the folds of a candidate are consecutive
		mu.Lock()
		held[i] = pred
		arrived[first]++
		complete := arrived[first] == folds
		mu.Unlock()
		if complete {
			p.pool(outcomes[first:first+folds], held[first:first+folds])
			clear(held[first : first+folds])
		}
	})
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, estimator.WithoutModel(err)
	}
	return outcomes, nil
}

var errNotReported = fmt.Errorf("%w: the trainer's RunBatch did not report the job", marginal.ErrEmpty)

// checkPrediction returns the error of a job, or what is wrong with its prediction.
func checkPrediction(job marginal.Job, p *marginal.Prediction, err error) error {
	if err != nil {
		return err
	}
	if err := p.Validate(); err != nil {
		return fmt.Errorf("prediction: %w", err)
	}
	if p.Len() != len(job.HeldOut) {
		return fmt.Errorf("%w: %d rows predicted of %d", marginal.ErrShape, p.Len(), len(job.HeldOut))
	}
	return nil
}

// pool measures the predictions of one candidate's folds as one.
func (p *Plan) pool(outcomes []Outcome, parts []*marginal.Prediction) {
	if slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Err != nil }) {
		return
	}
	var score float64
	all, err := concat(parts...)
	if err == nil {
		score, err = p.search.Measure.on(p.data, heldOutRows(p.Folds), all)
	}
	if err != nil {
		err = fmt.Errorf("pooled with the other folds: %w", err)
	}
	for i := range outcomes {
		outcomes[i].Pooled, outcomes[i].Err = score, err
	}
}

func heldOutRows(folds []Fold) []int {
	var rows []int
	for _, f := range folds {
		rows = append(rows, f.HeldOut...)
	}
	return rows
}
