package cv

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/metrics"
)

// poolBytes bounds the predictions that a batch holds for pooling. It is a
// constant so that every machine makes the same plan.
const poolBytes = 256 << 20

// A Plan is a [Search] laid out for another engine to run: pass each batch to
// [Plan.RunBatch], in any order and on any machine, and all the outcomes to
// [Plan.Reduce]. The same Search and data always give the same Plan.
// Its fields must not be changed.
type Plan struct {
	Folds []Fold
	// Jobs[c*len(Folds)+f] is the fit of candidate c on fold f.
	Jobs []marginal.Job
	// Batches partitions Jobs, by their indices. Candidates that [marginal.Divide]
	// keeps together are one batch, with all their folds, and a job that shares
	// nothing is a batch of its own. In a pooled search a batch always has all the
	// folds of its candidates, and no more of them than fill 256 MiB with predictions.
	Batches [][]int

	search  Search // with its defaults filled in
	data    marginal.Dataset
	rounds  []int // of each batch; those of one round run as one where they meet
	notices []string
}

// Plan checks the search and the data, splits the rows and lists the jobs.
func (s Search) Plan(ctx context.Context, data marginal.Dataset) (*Plan, error) {
	if err := checkCandidates(s.Candidates); err != nil {
		return nil, err
	}
	if err := data.Validate(); err != nil {
		return nil, fmt.Errorf("cv: %w", err)
	}
	var err error
	if s.Measure, err = s.Measure.orDefault(data.X, data.Y); err != nil {
		return nil, err
	}
	s.Candidates = slices.Clone(s.Candidates)
	p := &Plan{search: s, data: data}
	if p.Folds, err = Split(ctx, s.Split, data, nil); err != nil {
		return nil, err
	}
	if s.Measure.ranks {
		c := coverageOf(data, p.Folds)
		if !c.rankable {
			return nil, fmt.Errorf("cv: %w: %s needs a label with both a positive and a negative held-out row", metrics.ErrUndefined, s.Measure.Name)
		}
		p.notices, p.search.Pooled = c.notices(s.Pooled), s.Pooled || c.mustPool
	}
	for _, c := range s.Candidates {
		p.Jobs = appendJobs(p.Jobs, c.Trainer, p.Folds)
	}
	p.makeBatches()
	return p, nil
}

func checkCandidates(candidates []Candidate) error {
	if len(candidates) == 0 {
		return fmt.Errorf("cv: %w: there are no candidates", marginal.ErrSetting)
	}
	for i, c := range candidates {
		if c.err != nil {
			return c.err
		}
		if c.Trainer == nil {
			return fmt.Errorf("cv: %w: candidate %d has no Trainer", marginal.ErrSetting, i)
		}
	}
	return nil
}

func appendJobs(jobs []marginal.Job, t marginal.Trainer, folds []Fold) []marginal.Job {
	for _, f := range folds {
		jobs = append(jobs, marginal.Job{Trainer: t, Train: f.Train, HeldOut: f.HeldOut})
	}
	return jobs
}

func (p *Plan) makeBatches() {
	const cellBytes = 16 // a score and a probability
	folds, heldOut := len(p.Folds), 0
	for _, f := range p.Folds {
		heldOut += len(f.HeldOut)
	}
	candidates := max(poolBytes/cellBytes/heldOut/max(len(marginal.LabelsOf(p.data.Y)), 1), 1)
	every := array.Range[int](0, len(p.Jobs))
	var unshared []int
	round := 0
	for _, batch := range marginal.Batches(p.Jobs) {
		if len(batch) == 1 {
			unshared = append(unshared, batch[0])
			continue
		}
		size := len(batch)
		if p.search.Pooled {
			size = candidates * folds
		}
		for jobs := range slices.Chunk(batch, size) {
			p.addShared(round, jobs)
			round++
		}
	}
	for _, job := range unshared {
		if !p.search.Pooled {
			p.add(round, every[job:job+1:job+1])
		} else if job%folds == 0 {
			p.add(round, every[job:job+folds:job+folds])
		}
	}
}

// addShared divides jobs that share work, which hold all the folds of their candidates.
func (p *Plan) addShared(round int, jobs []int) {
	byCandidate := slices.Collect(slices.Chunk(jobs, len(p.Folds)))
	trainers := make([]marginal.Trainer, len(byCandidate))
	for c, jobs := range byCandidate {
		trainers[c] = p.Jobs[jobs[0]].Trainer
	}
	for _, part := range marginal.Divide(trainers) {
		p.add(round, slices.Concat(array.Pick(byCandidate, part)...))
	}
}

func (p *Plan) add(round int, batch []int) {
	p.Batches, p.rounds = append(p.Batches, batch), append(p.rounds, round)
}
