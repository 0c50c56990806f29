package svm

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/smo"
	"github.com/marginal/marginal/internal/work"
	"github.com/marginal/marginal/kernel"
)

// learnerOf does not accept a type that embeds a trainer: its Train may differ.
func learnerOf(t marginal.Trainer) (learner, bool) {
	switch t.(type) {
	case Classifier, *Classifier, Regressor, *Regressor, OneClass, *OneClass, Logistic, *Logistic, Perceptron, *Perceptron:
		if t, ok := t.(interface{ learner() learner }); ok {
			return t.learner(), true
		}
	}
	return learner{}, false
}

func isLearner(t marginal.Trainer) bool {
	_, ok := learnerOf(t)
	return ok
}

// Divide implements [marginal.Divider]. It makes a part for each Kernel.
func (Classifier) Divide(trainers []marginal.Trainer) [][]int { return byKernel(trainers) }

// Divide implements [marginal.Divider]. It makes a part for each Kernel.
func (Regressor) Divide(trainers []marginal.Trainer) [][]int { return byKernel(trainers) }

// Divide implements [marginal.Divider]. It makes a part for each Kernel.
func (OneClass) Divide(trainers []marginal.Trainer) [][]int { return byKernel(trainers) }

// Divide implements [marginal.Divider]. It makes a part for each Kernel.
func (Logistic) Divide(trainers []marginal.Trainer) [][]int { return byKernel(trainers) }

// Divide implements [marginal.Divider]. It makes a part for each Kernel.
func (Perceptron) Divide(trainers []marginal.Trainer) [][]int { return byKernel(trainers) }

func byKernel(trainers []marginal.Trainer) [][]int {
	learners := make([]learner, len(trainers))
	for i, t := range trainers {
		learners[i], _ = learnerOf(t)
	}
	return array.GroupIndices(learners, sameKernel)
}

// sameKernel allows for kernels that cannot be compared with ==.
func sameKernel(a, b learner) bool { return reflect.DeepEqual(a.kernel, b.kernel) }

// samePlan allows for class weights, which cannot be compared with ==.
func samePlan(a, b learner) bool {
	return (a.primalLearner == nil) == (b.primalLearner == nil) && reflect.DeepEqual(a.formulation, b.formulation)
}

// A batch is jobs on one Dataset.
type batch struct {
	data     marginal.Dataset
	jobs     []marginal.Job
	learners []learner
	done     marginal.JobDone
}

// A path is jobs that differ in C alone, or in how they learn and stop, by ascending C.
type path struct {
	*plan
	f       gram.Func
	heldOut []int
	jobs    []int
}

func runBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	data.X = marginal.Nodes(data.X)
	b := &batch{data, jobs, make([]learner, len(jobs)), done}
	for j, job := range jobs {
		var ok bool
		if b.learners[j], ok = learnerOf(job.Trainer); !ok {
			return fmt.Errorf("svm: %w: job %d has a %T; use marginal.RunJobs", marginal.ErrSetting, j, job.Trainer)
		}
	}
	ctx = marginal.WithProgress(ctx, nil)
	folds := marginal.ByFold(jobs)
	paths := make([][]path, len(folds))
	if err := work.For(ctx, len(folds), func(f int) error {
		paths[f] = b.paths(ctx, folds[f])
		return ctx.Err()
	}); err != nil {
		return err
	}
	for _, family := range array.GroupBy(slices.Concat(paths...), func(p, q path) bool { return p.f.Base().Equal(q.f.Base()) }) {
		// Sharing changes the rounding. So that a part of Divide gives the same bits alone,
		// each part decides for itself.
		var sharing, apart []path
		for _, part := range array.GroupBy(family, func(p, q path) bool { return sameKernel(b.learners[p.jobs[0]], b.learners[q.jobs[0]]) }) {
			if b.worthSharing(part, data.Len()) {
				sharing = append(sharing, part...)
			} else {
				apart = append(apart, part...)
			}
		}
		if err := cmp.Or(b.runFamily(ctx, sharing, true), b.runFamily(ctx, apart, false)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// paths sorts the jobs of one fold into paths, and reports those that cannot run.
func (b *batch) paths(ctx context.Context, fold []int) []path {
	split := b.jobs[fold[0]]
	train, err := b.data.SubsetContext(ctx, split.Train)
	if err != nil {
		return nil // cancelled
	}
	rows := withWeight(b.data, split.Train)
	fold = slices.DeleteFunc(slices.Clone(fold), func(j int) bool {
		err := b.learners[j].check()
		if err != nil {
			b.done(j, nil, named(err))
		}
		return err != nil
	})
	slices.SortStableFunc(fold, func(i, j int) int { return cmp.Compare(b.learners[i].c, b.learners[j].c) })
	var paths []path
	for _, jobs := range array.GroupBy(fold, func(i, j int) bool { return sameKernel(b.learners[i], b.learners[j]) }) {
		if ctx.Err() != nil {
			break
		}
		k, err := kernel.Resolve(b.learners[jobs[0]].kernel, train)
		if err != nil {
			b.fail(jobs, err)
			continue
		}
		for _, jobs := range array.GroupBy(jobs, func(i, j int) bool { return samePlan(b.learners[i], b.learners[j]) }) {
			if p, err := b.learners[jobs[0]].formulation.plan(b.data, rows); err != nil {
				b.fail(jobs, err)
			} else {
				paths = append(paths, path{p, gram.Of(k), split.HeldOut, jobs})
			}
		}
	}
	return paths
}

func (b *batch) fail(jobs []int, err error) {
	for _, j := range jobs {
		b.done(j, nil, named(err))
	}
}

// runFamily runs paths whose kernels have the same base, such as the squared distance.
func (b *batch) runFamily(ctx context.Context, paths []path, share bool) error {
	if len(paths) == 0 {
		return nil
	}
	base := paths[0].f.Base()
	x, err := base.Rows(b.data.X)
	if err != nil { // The row at fault may spare some of the jobs.
		return b.runAlone(ctx, paths)
	}
	kernels := array.GroupBy(paths, func(p, q path) bool { return p.f.Equal(q.f) })
	n, stride := x.Len(), smo.Stride(x.Len())
	bytes := 4 * int64(n) * int64(stride)
	// Sharing changes the rounding, so it rests on the whole cap and not on this call's share.
	var matrices int64
	if share {
		matrices = min(work.WholeMemory(ctx)/bytes, int64(len(kernels)), 2)
	}
	release, err := work.Reserve(ctx, float64(matrices*bytes))
	if err != nil {
		return err
	}
	defer release()
	ctx = work.WithMemory(ctx, work.Memory(ctx)-matrices*bytes)
	allocate := func() *smo.Whole {
		if matrices == 0 {
			return nil
		}
		matrices--
		return &smo.Whole{Values: make([]float32, n*stride), Stride: stride}
	}
	bases := allocate()
	// After an overflow, each path finds out for itself whether its own rows cause it.
	if bases != nil && base.Columns(x, nil).Symmetric(ctx, bases.Values, stride) != nil {
		bases = nil
	}
	values := bases
	if bases != nil && len(kernels) > 1 {
		values = allocate()
	}
	for _, paths := range kernels {
		src := newSource(paths[0].f, x)
		if src.shared = bases; values != nil {
			src.shared, src.finished = values, true
			if finish(ctx, src.f, values, bases, n) != nil {
				src.shared = nil
			}
		}
		each := work.ShareMemory(ctx, len(paths))
		if err := work.For(ctx, len(paths), func(i int) error {
			b.runPath(each, src, paths[i])
			return ctx.Err()
		}); err != nil {
			return err
		}
	}
	return nil
}

// worthSharing reports whether the paths would, one by one, compute more than the
// half of the matrix that sharing does. A fit takes about a third of its own, and
// several tags or values of C together take all of it, as does one [Logistic].
func (b *batch) worthSharing(paths []path, n int) bool {
	var values float64
	for _, p := range paths {
		rows := 0
		for _, segment := range p.segments {
			rows += len(segment)
		}
		fits := len(p.jobs)
		if len(p.segments) == 1 {
			fits *= len(p.tasks)
		}
		if _, ok := b.learners[p.jobs[0]].primalLearner.(Logistic); ok {
			fits = 3
		}
		values += float64(rows) * float64(rows+len(p.heldOut)) * float64(min(fits, 3)) / 3
	}
	return values >= float64(n)*float64(n)/2
}

// finish sets the values of f from those of its base, which may be the same matrix.
func finish(ctx context.Context, f gram.Func, values, bases *smo.Whole, n int) error {
	return work.Ranges(ctx, n, 64, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			if err := f.Finish(values.Row(i)[:n], bases.Row(i)[:n]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *batch) runAlone(ctx context.Context, paths []path) error {
	for _, p := range paths {
		for _, j := range p.jobs {
			prediction, err := b.jobs[j].Run(ctx, b.data)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			b.done(j, prediction, err)
		}
	}
	return nil
}
