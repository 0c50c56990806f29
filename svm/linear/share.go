package linear

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/linfit"
	"github.com/marginal/marginal/internal/work"
)

// as returns t if it is an L or a pointer to one.
func as[L learner](t marginal.Trainer) (l L, ok bool) {
	switch t := any(t).(type) {
	case L:
		return t, true
	case *L:
		if t != nil {
			return *t, true
		}
	}
	return l, false
}

// Divide implements [marginal.Divider]. It makes a part for each Loss and Penalty.
func (Classifier) Divide(trainers []marginal.Trainer) [][]int { return byKind[Classifier](trainers) }

// Divide implements [marginal.Divider], as [Classifier.Divide] does.
func (Regressor) Divide(trainers []marginal.Trainer) [][]int { return byKind[Regressor](trainers) }

func byKind[L learner](trainers []marginal.Trainer) [][]int {
	all := make([]settings, len(trainers))
	for i, t := range trainers {
		l, _ := as[L](t)
		all[i], _ = l.settings() // a bad setting fails its own job
	}
	return array.GroupIndices(all, func(a, b settings) bool { return compareKinds(a, b) == 0 })
}

// compareKinds returns 0 if a fit with one of the settings may start from a model of the other.
func compareKinds(a, b settings) int {
	return cmp.Compare(a.kind(), b.kind())
}

// kind numbers each pair of a loss and a penalty.
func (s settings) kind() int {
	if s.L1 {
		return 2*int(s.Loss) + 1
	}
	return 2 * int(s.Loss)
}

func runFolds[L learner](ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	learners := make([]learner, len(jobs))
	for j, job := range jobs {
		var ok bool
		if learners[j], ok = as[L](job.Trainer); !ok {
			return fmt.Errorf("linear: %w: job %d does not share work with this trainer; use marginal.RunJobs", marginal.ErrSetting, j)
		}
	}
	data.X = marginal.Nodes(data.X)
	folds := marginal.ByFold(jobs)
	each := work.ShareMemory(ctx, len(folds))
	return work.For(ctx, len(folds), func(f int) error {
		return runFold(each, data, jobs[folds[f][0]], folds[f], learners, done)
	})
}

// runFold runs the jobs that have the same rows as split, each loss and penalty by ascending C.
func runFold(ctx context.Context, data marginal.Dataset, split marginal.Job, jobs []int, learners []learner, done marginal.JobDone) error {
	train, err := data.SubsetContext(ctx, split.Train)
	if err != nil {
		return err
	}
	heldOut, err := data.SubsetContext(ctx, split.HeldOut)
	if err != nil {
		return err
	}
	var x *linfit.Design
	failure := train.Validate()
	if failure != nil {
		failure = fmt.Errorf("linear: %w", failure)
	} else {
		x, train, failure = prepare(ctx, train)
	}
	compare := func(i, j int) (kind, c int) {
		a, _ := learners[i].settings() // a bad setting fails its own job
		b, _ := learners[j].settings()
		return compareKinds(a, b), cmp.Compare(a.c, b.c)
	}
	slices.SortStableFunc(jobs, func(i, j int) int { return cmp.Or(compare(i, j)) })
	var model *Model
	for place, j := range jobs {
		if kind, _ := compare(jobs[max(place-1, 0)], j); kind != 0 {
			model = nil
		}
		var prediction *marginal.Prediction
		err := failure
		if err == nil {
			model, err = fitPrepared(ctx, learners[j], x, train, model)
		}
		if err == nil {
			prediction, err = model.Predict(ctx, heldOut.X)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		done(j, prediction, err)
	}
	return nil
}
