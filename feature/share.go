package feature

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/work"
)

// SharesWith implements [marginal.Sharer]. It accepts any Pipeline.
func (Pipeline) SharesWith(other marginal.Trainer) bool {
	_, ok := asPipeline(other)
	return ok
}

// asPipeline does not accept a type that embeds a Pipeline: its Train may differ.
func asPipeline(t marginal.Trainer) (Pipeline, bool) {
	if p, ok := t.(*Pipeline); ok && p != nil {
		return *p, true
	}
	p, ok := t.(Pipeline)
	return p, ok
}

// RunBatch implements [marginal.Sharer]. It does the first step of each job, once
// for all the jobs that can share it, and passes the rest to [marginal.RunJobs].
func (Pipeline) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	ctx, data.X = cacheSets(ctx, data.X)
	var branches []branch
	for j, job := range jobs {
		p, ok := asPipeline(job.Trainer)
		if !ok {
			return fmt.Errorf("feature: %w: job %d has no Pipeline; use marginal.RunJobs", marginal.ErrSetting, j)
		}
		if err := p.check(); err != nil {
			done(j, nil, err)
			continue
		}
		var first marginal.Step
		first, job.Trainer = p.split()
		// A step need not be comparable with ==.
		at := slices.IndexFunc(branches, func(b branch) bool { return reflect.DeepEqual(b.step, first) })
		if at < 0 {
			at, branches = len(branches), append(branches, branch{step: first, done: done})
		}
		branches[at].jobs, branches[at].ids = append(branches[at].jobs, job), append(branches[at].ids, j)
	}
	return inParallel(ctx, len(branches), func(ctx context.Context, i int) error { return branches[i].run(ctx, data) })
}

// Divide implements [marginal.Divider]. A part has equal steps, and trainers that
// [marginal.Divide] keeps together. Each part fits the steps for itself.
func (Pipeline) Divide(trainers []marginal.Trainer) [][]int {
	firsts, rests := make([]marginal.Step, len(trainers)), make([]marginal.Trainer, len(trainers))
	for i, t := range trainers {
		p, _ := asPipeline(t)
		firsts[i], rests[i] = p.split()
	}
	var parts [][]int
	for _, branch := range array.GroupIndices(firsts, func(a, b marginal.Step) bool { return reflect.DeepEqual(a, b) }) {
		for _, part := range marginal.Divide(array.Pick(rests, branch)) {
			parts = append(parts, array.Pick(branch, part))
		}
	}
	return parts
}

// split returns the first step, or nil, and the trainer that does the rest.
func (p Pipeline) split() (marginal.Step, marginal.Trainer) {
	if len(p.Steps) == 0 {
		return nil, p.Trainer
	}
	steps := slices.Concat(peel(p.Steps[0]), p.Steps[1:])
	if len(steps) == 1 {
		return steps[0], p.Trainer
	}
	return steps[0], Pipeline{Steps: steps[1:], Trainer: p.Trainer}
}

// peel returns steps that do what step does. If it is a chain that starts with
// something that learns nothing, that comes first, so that all folds can share it.
func peel(step marginal.Step) []marginal.Step {
	if learnsNothing(step) {
		return []marginal.Step{step}
	}
	switch step := step.(type) {
	case Chain:
		if head := peel(step[0]); learnsNothing(head[0]) && step.check() == nil {
			return slices.Concat(head, step[1:])
		}
	case OnView:
		steps := peel(step.Step)
		for i := range steps {
			steps[i] = OnView{View: step.View, Step: steps[i]}
		}
		return steps
	}
	return []marginal.Step{step}
}

func inParallel(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	each := work.ShareMemory(ctx, n)
	return cmp.Or(work.For(ctx, n, func(i int) error { return do(each, i) }), ctx.Err())
}

// A branch is jobs that begin with the same step, which their trainers no longer do.
type branch struct {
	step marginal.Step
	jobs []marginal.Job
	ids  []int // of the jobs, for done
	done marginal.JobDone
}

func (b branch) run(ctx context.Context, data marginal.Dataset) error {
	if b.step == nil {
		return b.passOn(ctx, data)
	}
	if learnsNothing(b.step) {
		// A row that the step refuses must fail only the jobs that use it.
		if all, err := b.transform(ctx, data, data); err == nil {
			return b.passOn(ctx, all)
		}
	}
	folds := marginal.ByFold(b.jobs)
	return inParallel(ctx, len(folds), func(ctx context.Context, f int) error {
		return branch{step: b.step, jobs: array.Pick(b.jobs, folds[f]), ids: array.Pick(b.ids, folds[f]), done: b.done}.runFold(ctx, data)
	})
}

// runFold runs jobs that all have the same rows.
func (b branch) runFold(ctx context.Context, data marginal.Dataset) error {
	train, heldOut := b.jobs[0].Train, b.jobs[0].HeldOut
	learnFrom, err := data.SubsetContext(ctx, train)
	if err != nil {
		return err
	}
	both, err := data.SubsetContext(ctx, slices.Concat(train, heldOut))
	if err != nil {
		return err
	}
	fold, err := b.transform(ctx, learnFrom, both)
	if err != nil {
		for _, id := range b.ids {
			b.done(id, nil, err)
		}
		return nil
	}
	train, heldOut = span(0, len(train)), span(len(train), fold.Len())
	for j := range b.jobs {
		b.jobs[j].Train, b.jobs[j].HeldOut = train, heldOut
	}
	return b.passOn(ctx, fold)
}

// transform fits the step to train and applies it to data. The result is valid,
// since RunJobs would end the whole search if it were not.
func (b branch) transform(ctx context.Context, train, data marginal.Dataset) (marginal.Dataset, error) {
	if err := train.Validate(); err != nil {
		return data, named(err)
	}
	t, err := learn(ctx, b.step, train)
	if err != nil {
		return data, err
	}
	if data.X, err = apply(ctx, t, data.X); err != nil {
		return data, err
	}
	return data, named(data.Validate())
}

func (b branch) passOn(ctx context.Context, data marginal.Dataset) error {
	return marginal.RunJobs(ctx, data, b.jobs, func(j int, p *marginal.Prediction, err error) { b.done(b.ids[j], p, err) })
}

// A FixedStep is a step that learns nothing: it gives the same transformer on any rows.
// At the head of a [Pipeline], it is applied once for all the folds of a search.
type FixedStep interface {
	marginal.Step
	// Fixed returns the receiver. So a type that only embeds a FixedStep, and may
	// well learn, is not taken for one.
	Fixed() marginal.Step
}

// learnsNothing reports whether step gives the same transformer on any rows. It
// goes by exact types, since one that embeds such a step may well learn.
func learnsNothing(step marginal.Step) bool {
	switch step := step.(type) {
	case UnitLength, *UnitLength, Power, *Power, Hashing, *Hashing, SelectView, *SelectView,
		MakeViews, *MakeViews, ConcatViews, *ConcatViews:
		return true
	case OnView:
		return learnsNothing(step.Step)
	case Chain:
		return !slices.ContainsFunc(step, func(s marginal.Step) bool { return !learnsNothing(s) })
	case FixedStep:
		own, fixed := reflect.TypeOf(step), reflect.TypeOf(step.Fixed())
		return own == fixed || own.Kind() == reflect.Pointer && own.Elem() == fixed
	}
	return false
}
