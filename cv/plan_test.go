package cv_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/svm"
	"github.com/marginal/marginal/svm/linear"
)

// sumOfScores changes with the last bit of any score.
var sumOfScores = cv.Measure{Score: func(_ marginal.Target, p *marginal.Prediction, _ []float64) (sum float64, _ error) {
	for i, score := range p.Scores {
		sum += score * float64(i%7)
	}
	return sum, nil
}}

func TestBatchesSpreadAndChangeNoBit(t *testing.T) {
	rbf := func(c, scale float64) marginal.Trainer { return svm.Classifier{C: c, Kernel: kernel.RBF{Scale: scale}} }
	scaled := func(t marginal.Trainer) marginal.Trainer {
		return feature.Pipeline{Steps: []marginal.Step{feature.UnitLength{}, feature.PCA{Components: 3}}, Trainer: t}
	}
	fusion := func(learners ...marginal.Trainer) marginal.Trainer { return calib.Fusion{Learners: learners} }
	byLastAxis, apart := [][]int{{0, 3}, {1, 4}, {2, 5}}, [][]int{{0}, {1}, {2}, {3}, {4}, {5}}
	for name, c := range map[string]struct {
		build func(a, b float64) marginal.Trainer
		want  [][]int // the candidates of each batch
	}{
		"svm":      {rbf, byLastAxis},
		"pipeline": {func(a, b float64) marginal.Trainer { return scaled(rbf(a, b)) }, byLastAxis},
		"steps": {func(a, b float64) marginal.Trainer {
			return feature.Pipeline{Steps: []marginal.Step{feature.PCA{Components: int(b)}}, Trainer: knn.Classifier{K: int(a)}}
		}, byLastAxis},
		"no sharer":  {func(a, b float64) marginal.Trainer { return scaled(alone{rbf(a, b)}) }, apart},
		"calibrated": {func(a, b float64) marginal.Trainer { return calib.Platt{Base: scaled(rbf(a, b))} }, byLastAxis},
		"linear": {func(a, b float64) marginal.Trainer {
			return linear.Classifier{C: a, Loss: linear.Loss(b - 1)}
		}, byLastAxis},
		"fusion":        {func(a, b float64) marginal.Trainer { return fusion(rbf(a, b), rbf(1, 10*b)) }, byLastAxis},
		"fusion, tied":  {func(a, b float64) marginal.Trainer { return fusion(rbf(a, b), rbf(b, 10*a)) }, [][]int{{0, 1, 2, 3, 4, 5}}},
		"fusion, equal": {func(_, b float64) marginal.Trainer { return fusion(alone{rbf(1, b)}) }, byLastAxis},
	} {
		t.Run(name, func(t *testing.T) {
			const folds = 3
			ctx, data := t.Context(), blobs(90, 20, 2)
			search := cv.Search{Candidates: cv.Grid2([]float64{4, 1}, []float64{1, 2, 3}, c.build), Split: cv.KFold{K: folds}, Measure: sumOfScores, SkipRefit: true}
			if _, fused := c.build(1, 1).(calib.Fusion); fused {
				data.X = marginal.Views{{X: data.X}, {X: blobs(90, 2, 1).X}}
			}
			for _, search.Pooled = range []bool{false, true} {
				plan := must(search.Plan(ctx, data))
				var outcomes []cv.Outcome
				var candidates [][]int
				for b, batch := range plan.Batches {
					outcomes = append(outcomes, must(plan.RunBatch(ctx, b))...)
					candidates = append(candidates, slices.Compact(slices.Sorted(slices.Values(generate(len(batch), func(i int) int { return batch[i] / folds })))))
				}
				assert.Equal(t, c.want, candidates)
				assert.Equal(t, must(search.Fit(ctx, data)), must(plan.Reduce(ctx, outcomes)))
				assert.ElementsMatch(t, outcomes, must(plan.RunBatch(ctx, generate(2*len(plan.Batches), func(i int) int { return i / 2 })...)))
			}
		})
	}
}

// unsettled is a constant whose predictions come with ErrNotConverged.
type unsettled struct{ constant }

func (u unsettled) Train(context.Context, marginal.Dataset) (marginal.Predictor, error) {
	return u, nil
}

func (u unsettled) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	return must(u.constant.Predict(ctx, x)), marginal.ErrNotConverged
}

func TestNotConvergingCountsAlikeInTrainAndPredict(t *testing.T) {
	ctx := t.Context()
	for _, stopped := range []marginal.Trainer{constant{value: 3, err: marginal.ErrNotConverged}, unsettled{constant{value: 3}}} {
		for _, pooled := range []bool{false, true} {
			result := must(cv.Search{Candidates: cv.List(stopped, constant{}), Pooled: pooled}.Fit(ctx, threes()))
			assert.Equal(t, 1, result.Best)
			require.ErrorIs(t, result.Trials[0].Err, marginal.ErrNotConverged)

			worse := constant{value: 5, err: marginal.ErrNotConverged}
			result, err := cv.Search{Candidates: cv.List(worse, stopped), Pooled: pooled, SkipRefit: pooled}.Fit(ctx, threes())
			require.ErrorIs(t, err, marginal.ErrNotConverged)
			require.ErrorIs(t, result.Trials[1].Err, marginal.ErrNotConverged)
			assert.Equal(t, stopped, result.Trainer)
			assert.InDeltaSlice(t, []float64{4, 0}, []float64{result.Trials[0].Score, result.Score}, 1e-12)
		}
		p, err := cv.OutOfFold(ctx, stopped, threes(), nil)
		require.ErrorIs(t, err, marginal.ErrNotConverged)
		assert.Equal(t, slices.Repeat([]float64{3}, 20), p.Scores)
	}
	p, err := (&cv.Result{Model: unsettled{}}).Predict(ctx, threes().X)
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	assert.Equal(t, 20, p.Len())
}
