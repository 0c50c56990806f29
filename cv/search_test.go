package cv_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/learntest"
	"github.com/marginal/marginal/metrics"
)

// constant predicts one value, or fails.
type constant struct {
	value float64
	err   error
	from  int // the number of training rows from which it fails
}

func (c constant) Train(_ context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	if data.Len() < c.from {
		return c, nil
	}
	return c, c.err
}

func (c constant) Predict(_ context.Context, x marginal.Input) (*marginal.Prediction, error) {
	return marginal.DecideValues(slices.Repeat([]float64{c.value}, x.Len())), nil
}

func threes() marginal.Dataset {
	return marginal.Dataset{X: numbered(20, 1).X, Y: marginal.Values(slices.Repeat([]float64{3}, 20))}
}

func constants(values ...float64) []cv.Candidate {
	return cv.Grid1(values, func(v float64) marginal.Trainer { return constant{value: v} })
}

// alone hides that a trainer can share work.
type alone struct{ marginal.Trainer }

func neighbours(ks ...int) []cv.Candidate {
	return cv.Grid1(ks, func(k int) marginal.Trainer { return knn.Classifier{K: k} })
}

// blobs returns two classes whose first features differ by gap.
func blobs(n, dim int, gap float64) marginal.Dataset {
	r := rand.New(rand.NewPCG(1, 2))
	x := marginal.Dense{Dim: dim, Data: generate(n*dim, func(int) float32 { return float32(r.NormFloat64()) })}
	for i := range n {
		x.Row(i)[0] += float32(gap * float64(i%2))
	}
	return marginal.Dataset{X: x, Y: marginal.NewClasses(generate(n, func(i int) int { return i % 2 }))}
}

func TestSearchEqualsALoopByHand(t *testing.T) {
	ctx, data := t.Context(), blobs(90, 3, 1)
	data.Weights = generate(90, func(i int) float64 { return float64(i % 3) })
	candidates := slices.Concat(neighbours(1, 9), cv.List(alone{knn.Classifier{K: 4}}, alone{knn.Classifier{K: 20}}))
	for _, pooled := range []bool{false, true} {
		search := cv.Search{Candidates: candidates, Pooled: pooled}
		result, plan := must(search.Fit(ctx, data)), must(search.Plan(ctx, data))
		for c, trial := range result.Trials {
			var mean float64
			for _, f := range plan.Folds {
				model, held := must(candidates[c].Trainer.Train(ctx, data.Subset(f.Train))), data.Subset(f.HeldOut)
				mean += must(metrics.MAP(held.Y, must(model.Predict(ctx, held.X)), held.Weights)).Mean / 5
			}
			want := mean
			if pooled {
				want = must(metrics.MAP(data.Y, must(cv.OutOfFold(ctx, trial.Trainer, data, nil)), data.Weights)).Mean
			}
			assert.InDelta(t, mean, trial.Mean, 1e-12)
			assert.InDelta(t, want, trial.Score, 1e-12)
			assert.GreaterOrEqual(t, result.Score, trial.Score)
		}
		assert.Equal(t, must(must(result.Trainer.Train(ctx, data)).Predict(ctx, data.X)), must(result.Predict(ctx, data.X)))
		assert.Equal(t, result.Trials, must(search.Fit(marginal.WithWorkers(ctx, 1), data)).Trials)

		var outcomes []cv.Outcome
		for b := range slices.Backward(plan.Batches) {
			outcomes = append(outcomes, must(must(search.Plan(ctx, data)).RunBatch(ctx, b))...)
		}
		assert.Equal(t, result.Trials, must(plan.Reduce(ctx, outcomes)).Trials, "another engine")
		outcomes[0] = outcomes[1]
		require.ErrorIs(t, errOf(plan.Reduce(ctx, outcomes)), marginal.ErrShape)
	}
}

func TestFailedCandidatesCannotWin(t *testing.T) {
	broken := errors.New("out of order")
	failing := cv.List(constant{value: 3, err: marginal.ErrNotConverged}, constant{value: 3, err: broken}, constant{value: math.NaN()})
	for _, pooled := range []bool{false, true} {
		result := must(cv.Search{Candidates: slices.Concat(failing, constants(9, 4, 2)), Pooled: pooled}.Fit(t.Context(), threes()))
		assert.Equal(t, constant{value: 4}, result.Trainer, "the first of the lowest MSE")
		for c, want := range []error{marginal.ErrNotConverged, broken, marginal.ErrNotFinite} {
			require.ErrorIs(t, result.Trials[c].Err, want)
		}
		assert.Contains(t, result.String(), "failed: fold 0: out of order")
	}
	model, err := cv.Search{Candidates: failing}.Train(t.Context(), threes())
	assert.NotNil(t, model)
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	model, err = cv.Search{Candidates: cv.List(constant{value: math.NaN(), err: marginal.ErrNotConverged}, constant{err: broken})}.Train(t.Context(), threes())
	assert.Nil(t, model)
	require.ErrorIs(t, err, marginal.ErrNotFinite)
	require.NotErrorIs(t, err, marginal.ErrNotConverged, "that error promises a model")

	result, err := cv.Search{Candidates: cv.List(constant{err: marginal.ErrNotConverged, from: 20})}.Fit(t.Context(), threes())
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	assert.NotNil(t, result.Model)
}

func TestOwnMeasure(t *testing.T) {
	value := cv.Measure{Score: func(_ marginal.Target, p *marginal.Prediction, _ []float64) (float64, error) {
		if p.Scores[0] == 100 && p.Len() == 1 {
			return 0, metrics.ErrUndefined
		}
		return math.Sqrt(p.Scores[0]), nil
	}}
	folds := cv.Folds{{Train: []int{0}, HeldOut: []int{1}}, {Train: []int{0}, HeldOut: []int{2, 3}}}
	result := must(cv.Search{Candidates: constants(-1, 4, 9, 100), Measure: value, Split: folds}.Fit(t.Context(), threes()))
	assert.Equal(t, 2, result.Best)
	require.ErrorIs(t, result.Trials[0].Err, marginal.ErrNotFinite)
	require.ErrorIs(t, result.Trials[3].Err, metrics.ErrUndefined, "skipping a fold is no way to win")
}

func TestFoldsThatCannotBeRankedAlone(t *testing.T) {
	data := blobs(40, 2, 0)
	result := must(cv.Search{Candidates: neighbours(3), Split: cv.KFold{K: 40}}.Fit(t.Context(), data))
	assert.True(t, result.Pooled)
	assert.Less(t, result.Score, 0.7, "a fold of one row would score 1")
	oneSided := cv.Folds{{Train: []int{0, 1}, HeldOut: []int{2, 4}}}
	require.ErrorIs(t, errOf(cv.Search{Candidates: neighbours(1), Split: oneSided}.Fit(t.Context(), data)), metrics.ErrUndefined)

	data.Y = marginal.NewTags(generate(40, func(i int) []string { return []string{"rare"}[:max(1-i/3, 0)] }))
	result = must(cv.Search{Candidates: neighbours(3)}.Fit(t.Context(), data))
	scores := slices.DeleteFunc(slices.Clone(result.Trials[0].Folds), math.IsNaN)
	require.Len(t, scores, 3)
	assert.InDelta(t, (scores[0]+scores[1]+scores[2])/3, result.Score, 1e-12)
	assert.Contains(t, result.String(), `"rare"`)
}

func TestEdgeNotices(t *testing.T) {
	type kind int
	notices := func(candidates []cv.Candidate) string {
		return strings.Join(must(cv.Search{Candidates: candidates}.Fit(t.Context(), threes())).Notices, "\n")
	}
	assert.Contains(t, notices(constants(0, 2, 1)), "axis 1 (2) is at the upper edge")
	assert.Contains(t, notices(constants(6, 5, 4)), "lower edge")
	assert.Empty(t, notices(cv.Grid3([]float64{3, 1, 5}, []kind{0, 1}, []int{7}, func(v float64, _ kind, _ int) marginal.Trainer { return constant{value: v} })))
	assert.Contains(t, notices(cv.Random(200, 1, func(p *cv.Point) marginal.Trainer { return constant{value: cv.Uniform(p, "v", 0, 1)} })), "upper edge")
}

func TestAnEdgeThatTiesWithTheInsideGetsNoNotice(t *testing.T) {
	grid := cv.Grid2([]int{1, 2, 3}, []float64{0, 1, 2}, func(_ int, v float64) marginal.Trainer { return constant{value: v} })
	notices := must(cv.Search{Candidates: grid}.Fit(t.Context(), threes())).Notices
	require.Len(t, notices, 1)
	assert.Contains(t, notices[0], "axis 2")
}

func TestOneFoldHasNoDeviation(t *testing.T) {
	result := must(cv.Search{Candidates: constants(1), Split: cv.HoldOut{}}.Fit(t.Context(), threes()))
	assert.Contains(t, result.String(), "4.0000  -  ")
}

func TestRandomDraws(t *testing.T) {
	draw := func(n int, seed uint64) []cv.Candidate {
		return cv.Random(n, seed, func(p *cv.Point) marginal.Trainer {
			return constant{value: cv.LogUniform(p, "v", 1e-3, 1e3), from: cv.Choice(p, "n", 0, 1)}
		})
	}
	all := draw(3000, 1)
	assert.Equal(t, all[:5], draw(5, 1))
	assert.NotEqual(t, all[:5], draw(5, 2))
	thirds, ones := make([]int, 3), 0
	for _, candidate := range all {
		c, _ := candidate.Trainer.(constant)
		thirds[int((math.Log10(c.value)+3)/2)]++
		ones += c.from
	}
	assert.InDeltaSlice(t, []int{1000, 1000, 1000}, thirds, 100)
	assert.InDelta(t, 1500, ones, 100)
}

func TestBadSearches(t *testing.T) {
	for _, candidates := range [][]cv.Candidate{
		nil, constants(), cv.List(nil), cv.Random(0, 0, nil),
		cv.GridN(func(p *cv.Point) marginal.Trainer { return constant{value: cv.Uniform(p, "v", 0, 1)} }),
		cv.Random(1, 0, func(p *cv.Point) marginal.Trainer { return constant{value: cv.LogUniform(p, "v", 0, 1)} }),
	} {
		require.ErrorIs(t, errOf(cv.Search{Candidates: candidates}.Fit(t.Context(), threes())), marginal.ErrSetting)
	}
	huge := cv.Grid2(upTo(2000), upTo(2000), func(int, int) marginal.Trainer { return constant{} })
	require.ErrorIs(t, errOf(cv.Search{Candidates: huge}.Fit(t.Context(), threes())), marginal.ErrTooLarge)
	require.ErrorIs(t, errOf(cv.Search{Candidates: constants(1), Measure: cv.MAP}.Fit(t.Context(), threes())), marginal.ErrUnsupported)
	require.ErrorIs(t, errOf(cv.OutOfFold(t.Context(), constant{}, threes(), cv.HoldOut{})), marginal.ErrSetting)
}

func TestProgressAndCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last marginal.Progress
	search := cv.Search{Candidates: constants(1, 2, 3)}
	must(search.Fit(marginal.WithProgress(ctx, func(p marginal.Progress) { last = p }), threes()))
	assert.Equal(t, marginal.Progress{Task: "search", Done: 16, Total: 16}, last)
	require.ErrorIs(t, errOf(search.Fit(marginal.WithProgress(ctx, func(marginal.Progress) { cancel() }), threes())), context.Canceled)
}

func TestSkipRefitAndStorage(t *testing.T) {
	ctx, data := t.Context(), blobs(60, 2, 2)
	search := cv.Search{Candidates: neighbours(-1, 1, 5), SkipRefit: true, Pooled: true}
	var file bytes.Buffer
	bare := must(search.Fit(ctx, data))
	require.ErrorIs(t, errOf(bare.Predict(ctx, data.X)), marginal.ErrUnsupported)
	require.ErrorIs(t, marginal.Save(&file, bare), marginal.ErrUnsupported)

	nested := must(cv.Search{Candidates: cv.List(search)}.Fit(ctx, data))
	require.NoError(t, marginal.Save(&file, nested))
	loaded := must(marginal.Load[*cv.Result](&file))
	assert.Equal(t, must(nested.Predict(ctx, data.X)), must(loaded.Predict(ctx, data.X)))
	inner, ok := loaded.Model.(*cv.RowResult)
	require.True(t, ok)
	assert.Equal(t, bare.String(), inner.String())

	nested.Best = len(nested.Trials)
	require.NoError(t, marginal.Save(&file, nested))
	require.ErrorIs(t, errOf(marginal.Load[marginal.Predictor](&file)), marginal.ErrFormat)
}

func TestTrainScoresRowsOnlyIfTheWinnerDoes(t *testing.T) {
	ctx, data := t.Context(), blobs(60, 2, 2)
	assert.Implements(t, (*marginal.RowScorer)(nil), must(cv.Search{Candidates: neighbours(1, 5)}.Train(ctx, data)))
	assert.IsType(t, &cv.Result{}, must(cv.Search{Candidates: constants(1, 2)}.Train(ctx, threes())))
}

func TestPooledBatchesAreCapped(t *testing.T) {
	// A candidate's scores and probabilities take 64 MiB, so four fill a batch.
	const rows, classes = 4096, 1024
	data := blobs(rows, 1, 0)
	data.Y = marginal.NewClasses(generate(rows, func(i int) int { return i % classes }))
	search := cv.Search{Candidates: neighbours(1, 2, 3, 4, 5, 6, 7, 8, 9), Split: cv.KFold{K: 2}}
	jobs := generate(18, func(i int) int { return i })
	assert.Equal(t, [][]int{jobs}, must(search.Plan(t.Context(), data)).Batches)
	search.Pooled = true
	assert.Equal(t, [][]int{jobs[:8], jobs[8:16], jobs[16:]}, must(search.Plan(t.Context(), data)).Batches)
}

func TestConformance(t *testing.T) {
	config := learntest.Config{Classes: true, Tags: true, Dense: true, Sparse: true, Weights: true, Storable: true, Resamples: true}
	learntest.Run(t, cv.Search{Candidates: neighbours(3, 5), Split: cv.KFold{K: 3}}, config)
}
