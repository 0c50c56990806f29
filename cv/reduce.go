package cv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/metrics"
)

// Reduce picks the winner from the outcomes of all the batches, in any order, and
// refits it unless the search skips that. It returns what [Search.Fit] does.
// If no candidate converged, it runs their jobs again itself to score them.
func (p *Plan) Reduce(ctx context.Context, outcomes []Outcome) (*Result, error) {
	byCandidate, err := p.sortOutcomes(outcomes)
	if err != nil {
		return nil, err
	}
	s := p.search
	r, counted := p.rank(byCandidate)
	failed := 0
	for _, t := range r.Trials {
		if t.Err != nil {
			failed++
		}
	}
	var unconverged error
	if r.Best < 0 {
		first := r.Trials
		if err := p.repeatUnconverged(ctx, byCandidate); err != nil {
			return nil, err
		}
		if r, counted = p.rank(byCandidate); r.Best < 0 {
			return nil, estimator.WithoutModel(fmt.Errorf("cv: every candidate failed; the first of %d (%s): %w", failed, r.Trials[0].Name, r.Trials[0].Err))
		}
		for c, t := range first {
			r.Trials[c].Err = cmp.Or(r.Trials[c].Err, t.Err)
		}
		unconverged = fmt.Errorf("cv: no candidate converged; the best (%s): %w", r.Trials[r.Best].Name, r.Trials[r.Best].Err)
	}
	r.Notices = slices.Concat(r.edges(s.Candidates), p.notices)
	if failed > 0 {
		r.Notices = append(r.Notices, fmt.Sprintf("%d of %d candidates failed", failed, len(r.Trials)))
	}
	if f := slices.Index(counted, false); f >= 0 && !s.Pooled {
		r.Notices = append(r.Notices, fmt.Sprintf("the mean leaves out folds that have no %s, such as fold %d", r.Measure, f))
	}
	if s.SkipRefit {
		return r, unconverged
	}
	if r.Model, err = r.Trainer.Train(ctx, p.data); err != nil {
		err = fmt.Errorf("cv: refitting the best candidate (%s): %w", r.Trials[r.Best].Name, err)
		if r.Model == nil || !errors.Is(err, marginal.ErrNotConverged) {
			return nil, estimator.WithoutModel(err)
		}
	}
	return r, cmp.Or(unconverged, err)
}

// rank returns the table, whose Best is -1 if every candidate failed, and the folds that count.
func (p *Plan) rank(byCandidate [][]Outcome) (*Result, []bool) {
	s := p.search
	r := &Result{Best: -1, Measure: s.Measure.Name, Pooled: s.Pooled}
	counted := p.countedFolds(byCandidate)
	for c, outcomes := range byCandidate {
		t := p.trial(s.Candidates[c], outcomes, counted)
		r.Trials = append(r.Trials, t)
		if t.Err == nil && (r.Best < 0 || s.Measure.better(t.Score, r.Score)) {
			r.Best, r.Score, r.Trainer = c, t.Score, t.Trainer
		}
	}
	return r, counted
}

// repeatUnconverged replaces the outcomes of the candidates whose only failure is
// [marginal.ErrNotConverged], which leaves a job without a prediction, by those of
// the models that they reach.
func (p *Plan) repeatUnconverged(ctx context.Context, byCandidate [][]Outcome) error {
	lenient := *p
	lenient.Jobs = slices.Clone(p.Jobs)
	stopped := func(o Outcome) bool { return errors.Is(o.Err, marginal.ErrNotConverged) }
	broken := func(o Outcome) bool { return o.Err != nil && !stopped(o) }
	var jobs []int
	for _, outcomes := range byCandidate {
		if slices.ContainsFunc(outcomes, stopped) && !slices.ContainsFunc(outcomes, broken) {
			for _, o := range outcomes {
				lenient.Jobs[o.Job].Trainer = estimator.Lenient{Trainer: p.Jobs[o.Job].Trainer}
				jobs = append(jobs, o.Job)
			}
		}
	}
	outcomes, err := lenient.run(ctx, jobs, func(int) {})
	for _, o := range outcomes {
		byCandidate[o.Job/len(p.Folds)][o.Job%len(p.Folds)] = o
	}
	return err
}

// edges returns the winner's notices of edges, but for those that an equal candidate
// does without: the measure has then stopped improving towards that edge.
func (r *Result) edges(candidates []Candidate) []string {
	edges := slices.Clone(candidates[r.Best].edges)
	for c, t := range r.Trials {
		if t.Score == r.Score {
			edges = slices.DeleteFunc(edges, func(edge string) bool { return !slices.Contains(candidates[c].edges, edge) })
		}
	}
	return edges
}

// sortOutcomes returns the outcomes by candidate and fold.
func (p *Plan) sortOutcomes(outcomes []Outcome) ([][]Outcome, error) {
	if len(outcomes) != len(p.Jobs) {
		return nil, fmt.Errorf("cv: %w: %d outcomes for %d jobs", marginal.ErrShape, len(outcomes), len(p.Jobs))
	}
	sorted := slices.SortedFunc(slices.Values(outcomes), func(a, b Outcome) int { return a.Job - b.Job })
	for job, o := range sorted {
		if o.Job != job {
			return nil, fmt.Errorf("cv: %w: job %d has no outcome, or job %d has one too many", marginal.ErrShape, job, o.Job)
		}
	}
	return slices.Collect(slices.Chunk(sorted, len(p.Folds))), nil
}

// countedFolds marks the folds on which some candidate has a score. All are
// compared on these, so none gains by having no score on a hard fold.
func (p *Plan) countedFolds(byCandidate [][]Outcome) []bool {
	counted := make([]bool, len(p.Folds))
	for _, outcomes := range byCandidate {
		if slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Err != nil }) {
			continue
		}
		for f, o := range outcomes {
			counted[f] = counted[f] || !o.Undefined
		}
	}
	return counted
}

func (p *Plan) trial(c Candidate, outcomes []Outcome, counted []bool) Trial {
	nan := math.NaN()
	t := Trial{Name: c.Name, Trainer: c.Trainer, Score: nan, Mean: nan, StdDev: nan, Folds: slices.Repeat([]float64{nan}, len(outcomes))}
	if t.Name == "" {
		t.Name = fmt.Sprintf("%T%.200s", c.Trainer, fmt.Sprintf("%+v", c.Trainer))
	}
	var scores []float64
	for f, o := range outcomes {
		if o.Err == nil && o.Undefined && counted[f] && !p.search.Pooled {
			o.Err = metrics.ErrUndefined
		}
		if o.Err == nil && !o.Undefined {
			t.Folds[f], scores = o.Score, append(scores, o.Score)
		}
		if o.Err != nil && t.Err == nil {
			t.Err = fmt.Errorf("fold %d: %w", f, o.Err)
		}
	}
	if t.Err != nil {
		return t
	}
	if len(scores) == 1 {
		t.Mean = scores[0]
	} else if len(scores) > 1 {
		t.Mean, t.StdDev = stat.PopMeanStdDev(scores, nil)
	}
	score := t.Mean
	if p.search.Pooled {
		score = outcomes[0].Pooled
	} else if len(scores) == 0 {
		t.Err = fmt.Errorf("%w on any one fold; use fewer folds, or pool them", metrics.ErrUndefined)
		return t
	}
	if math.IsNaN(score) || math.IsInf(score, 0) {
		t.Err = fmt.Errorf("%w: the score is %g", marginal.ErrNotFinite, score)
		return t
	}
	t.Score = score
	return t
}
