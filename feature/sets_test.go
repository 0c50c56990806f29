package feature_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/svm/linear"
)

// A describer stands for a descriptor of images. It maps a number to a set, on demand, and counts those.
type describer struct{ computed *atomic.Int64 }

var errNegative = errors.New("a negative number")

func (d describer) Fixed() marginal.Step { return d }

func (d describer) Learn(context.Context, marginal.Dataset) (marginal.Transformer, error) {
	return d, nil
}

func (d describer) Transform(_ context.Context, x marginal.Input) (marginal.Input, error) {
	return feature.SetsOnDemand(x.Len(), func(_ context.Context, row int) (feature.Set, error) {
		d.computed.Add(1)
		if number := densify(x).Data[row]; number >= 0 {
			return randomSet(int(number), 16, 4), nil
		}
		return feature.Set{}, errNegative
	}), nil
}

func numbers(n int) marginal.Dataset {
	x, classes := marginal.Dense{Dim: 1}, make([]int, n)
	for i := range n {
		x.Data, classes[i] = append(x.Data, float32(i)), i%2
	}
	return marginal.Dataset{X: x, Y: marginal.NewClasses(classes)}
}

func TestASearchComputesEachSetOnce(t *testing.T) {
	const n = 36
	d, folds := describer{new(atomic.Int64)}, cv.KFold{K: 3}
	plain := func(pooling marginal.Step) marginal.Trainer { return pipeline(knn.Classifier{}, d, pooling) }
	for name, c := range map[string]struct {
		trainer func(pooling marginal.Step) marginal.Trainer
		views   bool
	}{
		"pipeline": {trainer: plain},
		"chain":    {trainer: func(p marginal.Step) marginal.Trainer { return pipeline(knn.Classifier{}, feature.Chain{d, p}) }},
		"Platt":    {trainer: func(p marginal.Step) marginal.Trainer { return calib.Platt{Base: plain(p), Split: folds} }},
		"fusion": {views: true, trainer: func(p marginal.Step) marginal.Trainer {
			return calib.Fusion{Learners: []marginal.Trainer{plain(p), knn.Classifier{}}, Split: folds}
		}},
		"view": {views: true, trainer: func(p marginal.Step) marginal.Trainer {
			return pipeline(knn.Classifier{}, feature.OnView{Step: feature.Chain{d, p}}, feature.SelectView{})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			data := numbers(n)
			if c.views {
				data.X = marginal.Views{{X: data.X}, {X: data.X}}
			}
			search := cv.Search{Candidates: cv.List(c.trainer(feature.Fisher{K: 2}), c.trainer(feature.VLAD{K: 3})), Split: folds, SkipRefit: true}
			d.computed.Store(0)
			want := made(search.Fit(t.Context(), data))(t)
			require.EqualValues(t, n, d.computed.Load())
			require.Greater(t, want.Score, 0.8)

			got := made(search.Fit(marginal.WithWorkers(marginal.WithMemory(t.Context(), 4000), 1), data))(t)
			require.Greater(t, d.computed.Load(), int64(3*n), "the cap leaves room for only some of the sets")
			for i, trial := range want.Trials {
				require.NoError(t, trial.Err)
				require.Equal(t, trial.Folds, got.Trials[i].Folds)
			}
		})
	}
}

func TestAFitComputesEachSetOnce(t *testing.T) {
	d, pooled := describer{new(atomic.Int64)}, pipeline(knn.Classifier{}, feature.Fisher{K: 2})
	for _, p := range []feature.Pipeline{pipeline(knn.Classifier{}, d, feature.Fisher{K: 2}), pipeline(calib.Platt{Base: pooled}, d)} {
		d.computed.Store(0)
		require.NoError(t, refusal(p.Fit(t.Context(), numbers(20))))
		require.EqualValues(t, 20, d.computed.Load())
	}
}

func TestACacheKeepsToItsSize(t *testing.T) {
	const setBytes = 16*4 + 16*8
	d := describer{new(atomic.Int64)}
	x, _ := transform(t, d, numbers(10).X).(feature.Sets)
	x = x.Cached(3*setBytes + 1)
	for row := range 2 * x.Len() {
		require.Equal(t, randomSet(row%10, 16, 4), made(x.At(t.Context(), row%10))(t))
	}
	require.EqualValues(t, 10+7, d.computed.Load())
}

func TestPoolingIsFittedWithinEachFold(t *testing.T) {
	data := numbers(13)
	densify(data.X).Data[12] = -1
	trainer := pipeline(linear.Classifier{}, describer{new(atomic.Int64)}, feature.Fisher{K: 2})
	jobs := []marginal.Job{
		{Trainer: trainer, Train: []int{0, 1, 2, 3, 4, 5}, HeldOut: []int{6, 7, 8}},
		{Trainer: trainer, Train: []int{11, 10, 9, 8, 7, 6}, HeldOut: []int{0, 1}},
		{Trainer: trainer, Train: []int{0, 1, 2, 3}, HeldOut: []int{12}},
	}
	predictions, errs := runJobs(t, data, jobs)
	for j, job := range jobs[:2] {
		require.NoError(t, errs[j])
		require.InDeltaSlice(t, made(job.Run(t.Context(), data))(t).Scores, predictions[j].Scores, 1e-6)
	}
	require.ErrorIs(t, errs[2], errNegative)
}

// A learningDescriber embeds a step that learns nothing, but reads its training rows.
type learningDescriber struct {
	describer
	*spy
}

func (l learningDescriber) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return l.spy.Learn(ctx, data)
}

func TestEmbeddingAFixedStepDoesNotMakeOne(t *testing.T) {
	step := learningDescriber{spy: new(spy)}
	data, jobs := threeFolds(pipeline(knn.Regressor{K: 1}, step))
	runJobs(t, data, jobs)
	require.Len(t, step.fits, 3)
}

// A batchCounter notes how many rows it is given at a time.
type batchCounter struct {
	marginal.Predictor
	mu    sync.Mutex
	sizes []int
}

func (b *batchCounter) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	b.mu.Lock()
	b.sizes = append(b.sizes, x.Len())
	b.mu.Unlock()
	return b.Predictor.Predict(ctx, x)
}

func TestPooledRowsArePredictedInBatches(t *testing.T) {
	feature.SetBatchValues(t, 1)
	data := numbers(40)
	x := transform(t, describer{new(atomic.Int64)}, data.X)
	for trainer, y := range map[marginal.Trainer]marginal.Target{
		&calib.Platt{Base: linear.Classifier{}}: data.Y,
		&linear.Classifier{}:                    marginal.NewTags(slices.Repeat([][]int{{0}, {1, 2}}, 20)),
		&linear.Regressor{}:                     marginal.Values(widen(densify(data.X).Data)),
	} {
		fitted := made(pipeline(trainer, feature.VLAD{K: 2}).Fit(t.Context(), marginal.Dataset{X: x, Y: y}))(t)
		counter := &batchCounter{Predictor: fitted.Predictor()}
		model := made(feature.Parameters{Steps: fitted.Steps(), Predictor: counter}.Model())(t)
		want := made(fitted.Predictor().Predict(t.Context(), transform(t, fitted.Steps(), x)))(t)
		got := made(model.Predict(t.Context(), x))(t)
		require.NoError(t, got.Validate())
		require.InDeltaSlice(t, want.Scores, got.Scores, 1e-9)
		require.InDeltaSlice(t, want.Probabilities, got.Probabilities, 1e-9)
		if values, ok := want.Decided.(marginal.Values); ok {
			require.InDeltaSlice(t, values, got.Decided, 1e-9)
		} else {
			require.Equal(t, want.Decided, got.Decided)
		}
		require.Equal(t, []int{16, 16, 8}, counter.sizes)
	}
}
