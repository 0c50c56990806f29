package knn

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// learnerOf does not accept a type that embeds a learner: its Train may differ.
func learnerOf(t marginal.Trainer) (learner, bool) {
	switch t := t.(type) {
	case Classifier:
		return t.learner(), true
	case *Classifier:
		return t.learner(), true
	case Regressor:
		return t.learner(), true
	case *Regressor:
		return t.learner(), true
	}
	return learner{}, false
}

func (l learner) sharesWith(t marginal.Trainer) bool {
	other, ok := learnerOf(t)
	// A Builder need not be comparable with ==.
	return ok && l.regressor == other.regressor && reflect.DeepEqual(l.index, other.index)
}

func runFolds(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	learners := make([]learner, len(jobs))
	for j, job := range jobs {
		if learners[j], _ = learnerOf(job.Trainer); !learners[0].sharesWith(job.Trainer) {
			return fmt.Errorf("knn: %w: job %d does not share work with job 0; use marginal.RunJobs", marginal.ErrSetting, j)
		}
	}
	data.X = marginal.Nodes(data.X)
	folds := marginal.ByFold(jobs)
	each := work.ShareMemory(ctx, len(folds))
	return work.For(ctx, len(folds), func(f int) error {
		runFold(each, data, jobs[folds[f][0]], folds[f], learners, done)
		return ctx.Err()
	})
}

// runFold runs the jobs that have the same rows as split.
func runFold(ctx context.Context, data marginal.Dataset, split marginal.Job, jobs []int, learners []learner, done marginal.JobDone) {
	train, trainErr := data.SubsetContext(ctx, split.Train)
	heldOut, heldOutErr := data.SubsetContext(ctx, split.HeldOut)
	if trainErr != nil || heldOutErr != nil {
		return // cancelled
	}
	voters, failure := learners[jobs[0]].enroll(ctx, train)
	searches := map[int][]int{} // the jobs that one search serves
	for _, j := range jobs {
		err := failure
		if err == nil {
			_, err = learners[j].model(voters)
		}
		if err != nil {
			done(j, nil, err)
			continue
		}
		// The k nearest that an approximate index finds need not be the first k
		// of a deeper search, so there only jobs with equal k share one.
		key := learners[j].k
		if _, exact := voters.searcher.(*Index); exact {
			key = 0
		}
		searches[key] = append(searches[key], j)
	}
	for _, key := range slices.Sorted(maps.Keys(searches)) {
		rules := make([]voteRule, len(searches[key]))
		for r, j := range searches[key] {
			rules[r] = learners[j].voteRule
		}
		predictions, err := voters.predict(ctx, heldOut.X, rules)
		for r, j := range searches[key] {
			if err != nil {
				done(j, nil, err)
			} else {
				done(j, predictions[r], nil)
			}
		}
	}
}
