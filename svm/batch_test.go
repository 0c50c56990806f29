package svm_test

import (
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

func jobsOf(t *testing.T, data marginal.Dataset, trainers ...marginal.Trainer) []marginal.Job {
	t.Helper()
	folds, err := cv.Split(t.Context(), cv.KFold{K: 3}, data, nil)
	require.NoError(t, err)
	var jobs []marginal.Job
	for _, fold := range folds {
		for _, trainer := range trainers {
			jobs = append(jobs, marginal.Job{Trainer: trainer, Train: fold.Train, HeldOut: fold.HeldOut})
		}
	}
	return jobs
}

// requireShared compares shared jobs with the same jobs alone, under caps that hold
// two whole matrices, one, and a few rows.
func requireShared(t *testing.T, data marginal.Dataset, jobs []marginal.Job) {
	t.Helper()
	want, wantErrs := make([]*marginal.Prediction, len(jobs)), make([]error, len(jobs))
	for j, job := range jobs {
		want[j], wantErrs[j] = job.Run(t.Context(), data)
	}
	matrix := int64(4 * data.Len() * data.Len())
	for _, bytes := range []int64{3 * matrix, 3 * matrix / 2, matrix / 2} {
		var reports atomic.Int64
		require.NoError(t, marginal.RunJobs(marginal.WithMemory(t.Context(), bytes), data, jobs, func(j int, got *marginal.Prediction, err error) {
			reports.Add(1)
			if wantErrs[j] != nil {
				assert.EqualError(t, err, wantErrs[j].Error())
			} else if assert.NoError(t, err) {
				assert.InDeltaSlice(t, want[j].Scores, got.Scores, 2e-3, "job %d, %d bytes", j, bytes)
			}
		}))
		require.EqualValues(t, len(jobs), reports.Load())
	}
}

func TestSharedJobsEqualIndependentOnes(t *testing.T) {
	var classifiers, regressors []marginal.Trainer
	for _, c := range []float64{8, 0.5, 2} {
		for _, k := range []kernel.Kernel{kernel.RBF{Gamma: 2}, kernel.RBF{Scale: 0.5}, kernel.Intersection{}} {
			classifiers = append(classifiers, svm.Classifier{C: c, Kernel: k, Tolerance: 1e-5})
			regressors = append(regressors, svm.Regressor{C: c, Epsilon: 0.2, Kernel: k, Tolerance: 1e-5})
		}
	}
	two, many := blobs(1, 90, 4, 2), blobs(2, 140, 7, 7)
	for _, data := range []marginal.Dataset{two, many, withTags(two)} {
		requireShared(t, data, jobsOf(t, data, classifiers...))
	}
	requireShared(t, withValues(two), jobsOf(t, withValues(two), regressors...))

	// A bootstrap sample names rows twice, and may be measured on its own rows.
	jobs := jobsOf(t, two, classifiers[:2]...)
	for j := range jobs {
		jobs[j].Train = slices.Concat(jobs[j].Train, jobs[j].Train[:20], jobs[j].HeldOut[:5])
	}
	requireShared(t, two, jobs)
}

func TestSharedChoicesEqualIndependentOnes(t *testing.T) {
	trainers := []marginal.Trainer{
		svm.Logistic{C: 4, Tolerance: 1e-5}, &svm.Logistic{Tolerance: 1e-5}, svm.Logistic{Balanced: true, Tolerance: 1e-5},
		svm.Perceptron{Epochs: 2}, svm.Classifier{Tolerance: 1e-5}, svm.Logistic{C: math.Inf(1)}, svm.Perceptron{Epochs: -1},
	}
	for _, data := range []marginal.Dataset{blobs(1, 60, 4, 2), blobs(2, 75, 5, 5), withTags(blobs(1, 60, 4, 2))} {
		requireShared(t, data, jobsOf(t, data, trainers...))
	}
}

func TestAFailingJobSparesTheOthers(t *testing.T) {
	data := blobs(1, 60, 3, 2)
	requireShared(t, data, jobsOf(t, data,
		svm.Classifier{Tolerance: 1e-5}, svm.Classifier{C: math.NaN()}, svm.Classifier{C: 0.5, MaxIterations: 2},
		svm.Classifier{C: math.Inf(1), MaxIterations: 5}, svm.Regressor{}, svm.Classifier{Kernel: kernel.RBF{Gamma: -1}},
		svm.Classifier{Kernel: kernel.Polynomial{Degree: 60, Gamma: 1e3}},
	))
}

type countingKernel struct{ calls *atomic.Int64 }

func (k countingKernel) Eval(a, b []float32) float64 {
	k.calls.Add(1)
	return kernel.RBF{Gamma: 1}.Eval(a, b)
}

func TestASearchComputesEachValueOnce(t *testing.T) {
	data, k := withTags(blobs(1, 120, 3, 3)), countingKernel{new(atomic.Int64)}
	_, err := cv.Search{SkipRefit: true, Candidates: cv.Grid1([]float64{0.1, 1, 10}, func(c float64) marginal.Trainer {
		return svm.Classifier{C: c, Kernel: k}
	})}.Fit(t.Context(), data)
	require.NoError(t, err)
	assert.LessOrEqual(t, k.calls.Load(), int64(120*120))
}

func TestChoosersShareKernelValues(t *testing.T) {
	data, k := blobs(1, 120, 3, 3), countingKernel{new(atomic.Int64)}
	_, err := cv.Search{SkipRefit: true, Candidates: cv.List(svm.Logistic{Kernel: k}, svm.Perceptron{Kernel: k})}.Fit(t.Context(), data)
	require.NoError(t, err)
	const diagonals = 2 * 4 * 120 // Each fit takes its own.
	assert.LessOrEqual(t, k.calls.Load(), int64(120*120+diagonals))
}

func TestSharedJobsIgnoreTheirShareOfTheCap(t *testing.T) {
	data := blobs(1, 96, 40, 3)
	jobs := jobsOf(t, data, svm.Classifier{}, svm.Classifier{C: 3}, svm.Classifier{Kernel: kernel.RBF{Scale: 2}})
	scores := func(bytes int64, calls int) [][]float64 {
		all := make([][]float64, len(jobs))
		ctx := marginal.ShareMemory(marginal.WithMemory(t.Context(), bytes), calls)
		require.NoError(t, marginal.RunJobs(ctx, data, jobs, func(j int, p *marginal.Prediction, err error) {
			if assert.NoError(t, err) {
				all[j] = p.Scores
			}
		}))
		return all
	}
	const matrix = 4 * 96 * 96
	for _, bytes := range []int64{3 * matrix, 3 * matrix / 2} {
		assert.Equal(t, scores(bytes, 1), scores(bytes, 2))
		assert.Equal(t, scores(bytes, 1), scores(bytes, 8))
	}
}
