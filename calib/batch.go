package calib

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/estimator"
)

// A fitting gathers the scores that one config needs.
type fitting struct {
	config
	*plan
	outer   *cv.Fold   // the job that it stands for, if any
	results [][]result // by source: of each inner fold, of the training rows, and then of outer
	fits    [][]int    // by source: the places in results that take a fit
	pending atomic.Int64
}

// A result is a table of scores, as [source.table] makes, or why there is none.
type result struct {
	table []float64
	// probabilities is those of the learner, for the outer job of a rule for tags.
	probabilities []float64
	err           error
}

func newFitting(r config, p *plan, outer *cv.Fold) *fitting {
	f := &fitting{config: r, plan: p, outer: outer}
	for _, c := range p.coverage {
		var fits []int
		for k, lacks := range c.lacks {
			if slices.Contains(lacks, false) { // or else it has nothing to learn
				fits = append(fits, k)
			}
		}
		if c.inSample && (r.tagging == nil || c.allRare()) {
			fits = append(fits, len(p.folds))
		}
		if outer != nil {
			fits = append(fits, len(p.folds)+1)
		}
		f.results, f.fits = append(f.results, make([]result, len(p.folds)+2)), append(f.fits, fits)
		f.pending.Add(int64(len(fits)))
	}
	return f
}

// job returns fit k of source v.
func (f *fitting) job(v, k int) marginal.Job {
	c := f.coverage[v]
	if k >= len(f.folds) {
		return marginal.Job{Trainer: f.learner(v), Train: c.train, HeldOut: f.sources[v].shown(f.scored(k))}
	}
	return marginal.Job{Trainer: f.learner(v), Train: c.folds[k].Train, HeldOut: c.folds[k].HeldOut}
}

// scored returns the rows that fit k scores.
func (f *fitting) scored(k int) []int {
	switch {
	case k < len(f.folds):
		return f.folds[k].HeldOut
	case k == len(f.folds):
		return f.train
	}
	return f.outer.HeldOut
}

// record keeps the outcome of fit k of source v.
func (f *fitting) record(v, k int, p *marginal.Prediction, err error) {
	r := &f.results[v][k]
	if r.err = err; err == nil {
		r.table, r.err = f.sources[v].table(p, f.labels, f.scored(k))
	}
	if r.err == nil && f.tagging != nil && k > len(f.folds) {
		r.probabilities = p.Probabilities
	}
	if r.err != nil && k < len(f.folds) {
		r.err = fmt.Errorf("inner fold %d: %w", k, r.err)
	}
	r.err = f.sources[v].wrap(r.err)
}

// err returns the first failure.
func (f *fitting) err() error {
	for _, r := range slices.Concat(f.results...) {
		if r.err != nil {
			return r.err
		}
	}
	return nil
}

// retryUnconverged repeats the inner jobs whose training or predicting did not converge,
// which count as failed although their scores are usable. It returns the first of them.
func (f *fitting) retryUnconverged(ctx context.Context) (unconverged, err error) {
	for v, s := range f.sources {
		for k, r := range f.results[v] {
			if r.err == nil {
				continue
			}
			if !errors.Is(r.err, marginal.ErrNotConverged) {
				return nil, r.err
			}
			unconverged = cmp.Or(unconverged, r.err)
			job := f.job(v, k)
			job.Trainer = estimator.Lenient{Trainer: job.Trainer}
			p, err := job.Run(ctx, s.Dataset)
			f.record(v, k, p, err)
		}
	}
	return unconverged, estimator.WithoutModel(f.err())
}

// runFittings runs all the fits on a source as one list of jobs. After each it
// calls fitted with the index of its fitting, and whether that was its last.
func runFittings(ctx context.Context, sources []source, fittings []*fitting, fitted func(i int, last bool)) error {
	if len(fittings) == 0 {
		return nil
	}
	for v, s := range sources {
		type origin struct {
			fittings []int
			fit      int
		}
		var jobs []marginal.Job
		var origins []origin
		for _, twins := range sameFits(fittings, v) {
			f := fittings[twins[0]]
			for _, k := range f.fits[v] {
				jobs, origins = append(jobs, f.job(v, k)), append(origins, origin{twins, k})
			}
		}
		err := marginal.RunJobs(ctx, s.Dataset, jobs, func(job int, p *marginal.Prediction, err error) {
			for _, i := range origins[job].fittings {
				fittings[i].record(v, origins[job].fit, p, err)
				fitted(i, fittings[i].pending.Add(-1) == 0)
			}
		})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// sameFits partitions fittings, by their indices, into those that train the same
// learner on the same rows of source v, as fusions that differ in their weights do.
func sameFits(fittings []*fitting, v int) [][]int {
	var sets [][]int
	for i, f := range fittings {
		at := slices.IndexFunc(sets, func(set []int) bool {
			first := fittings[set[0]]
			return first.plan == f.plan && slices.Equal(first.fits[v], f.fits[v]) && reflect.DeepEqual(first.learner(v), f.learner(v))
		})
		if at < 0 {
			at, sets = len(sets), append(sets, nil)
		}
		sets[at] = append(sets[at], i)
	}
	return sets
}

// predictOuter ends a job, and lets go of its scores.
func (f *fitting) predictOuter(ctx context.Context) (*marginal.Prediction, error) {
	defer clear(f.results)
	if err := f.err(); err != nil {
		return nil, err
	}
	if f.tagging != nil {
		r, err := f.fitRule(ctx)
		if err != nil {
			return nil, err
		}
		outer := f.results[0][len(f.folds)+1] // which other fittings may share
		return r.predict(ctx, slices.Clone(outer.table), slices.Clone(outer.probabilities))
	}
	h, err := f.fitHead(ctx)
	if err != nil {
		return nil, err
	}
	tables := make([][]float64, len(f.sources))
	for v, results := range f.results {
		tables[v] = results[len(f.folds)+1].table
	}
	return h.predict(ctx, tables)
}

func runBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	recipes := make([]config, len(jobs))
	for j, job := range jobs {
		var ok bool
		if recipes[j], ok = configOf(job.Trainer); !ok {
			return fmt.Errorf("calib: %w: job %d has a %T; use marginal.RunJobs", marginal.ErrSetting, j, job.Trainer)
		}
	}
	for _, fused := range []bool{false, true} {
		sources, unfit := sourcesOf(data, fused)
		var fittings []*fitting
		var ids []int
		for _, fold := range marginal.ByFold(jobs) {
			plans := planner{data: data, sources: sources, train: jobs[fold[0]].Train}
			for _, j := range fold {
				r := recipes[j]
				if r.fused != fused {
					continue
				}
				if err := cmp.Or(unfit, r.check(data.Y, len(sources))); err != nil {
					done(j, nil, err)
				} else if p, err := plans.get(ctx, r.split); err != nil {
					done(j, nil, err)
				} else {
					outer := &cv.Fold{Train: jobs[j].Train, HeldOut: jobs[j].HeldOut}
					fittings, ids = append(fittings, newFitting(r, p, outer)), append(ids, j)
				}
			}
		}
		err := runFittings(ctx, sources, fittings, func(i int, last bool) {
			if last {
				p, err := fittings[i].predictOuter(ctx)
				done(ids[i], p, err)
			}
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Divide implements [marginal.Divider]. It divides as Base does.
func (Platt) Divide(trainers []marginal.Trainer) [][]int { return divide(trainers) }

// Divide implements [marginal.Divider]. It divides as Base does.
func (Isotonic) Divide(trainers []marginal.Trainer) [][]int { return divide(trainers) }

// Divide implements [marginal.Divider]. Fusions stay together if their Learners are
// equal, or if [marginal.Divide] keeps any of them together.
func (Fusion) Divide(trainers []marginal.Trainer) [][]int { return divide(trainers) }

func divide(trainers []marginal.Trainer) [][]int {
	lists := make([][]marginal.Trainer, len(trainers))
	for i, t := range trainers {
		r, _ := configOf(t)
		lists[i] = r.learners
	}
	parts := array.GroupIndices(lists, func(a, b []marginal.Trainer) bool { return reflect.DeepEqual(a, b) })
	var learners []marginal.Trainer
	var partOf []int // of each learner
	for p, part := range parts {
		for _, l := range lists[part[0]] {
			learners, partOf = append(learners, l), append(partOf, p)
		}
	}
	movedTo := array.Range[int](0, len(parts))
	find := func(learner int) int {
		p := partOf[learner]
		for movedTo[p] != p {
			p = movedTo[p]
		}
		return p
	}
	for _, together := range marginal.Divide(learners) {
		for _, l := range together {
			if from, to := find(l), find(together[0]); from != to {
				parts[to], parts[from], movedTo[from] = append(parts[to], parts[from]...), nil, to
			}
		}
	}
	return slices.DeleteFunc(parts, func(part []int) bool { return part == nil })
}

// A planner makes one plan of its rows for each distinct Splitter.
type planner struct {
	data    marginal.Dataset
	sources []source
	train   []int

	splits []cv.Splitter
	plans  []*plan
}

func (c *planner) get(ctx context.Context, split cv.Splitter) (*plan, error) {
	// A Splitter need not be comparable with ==.
	if at := slices.IndexFunc(c.splits, func(s cv.Splitter) bool { return reflect.DeepEqual(s, split) }); at >= 0 {
		return c.plans[at], nil
	}
	p, err := newPlan(ctx, split, c.data, c.sources, c.train)
	if err == nil {
		c.splits, c.plans = append(c.splits, split), append(c.plans, p)
	}
	return p, err
}
