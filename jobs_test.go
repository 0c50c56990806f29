package marginal_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// adder predicts a row's first feature plus the sum of the training targets.
type adder float64

func (a adder) Train(_ context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	if err := data.Validate(); err != nil {
		return nil, err
	}
	y, _ := data.Y.(marginal.Values)
	for _, v := range y {
		a += adder(v)
	}
	return a, nil
}

func (a adder) Predict(_ context.Context, x marginal.Input) (*marginal.Prediction, error) {
	rows, _ := x.(marginal.Dense)
	values := make([]float64, rows.Len())
	for i := range values {
		values[i] = float64(a) + float64(rows.Row(i)[0])
	}
	return marginal.DecideValues(values), nil
}

// A team shares with its equals. Its outcome is the size of the batch and the place in it.
type team struct {
	adder
	err error
}

func (m team) SharesWith(other marginal.Trainer) bool { return other == marginal.Trainer(m) }

func (m team) RunBatch(_ context.Context, _ marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	for j := range slices.Backward(jobs) {
		done(j, marginal.DecideValues([]float64{float64(len(jobs)), float64(j)}), nil)
	}
	return m.err
}

type embedsTeam struct{ team }

func valuesData() marginal.Dataset {
	return marginal.Dataset{X: threeRows(), Y: marginal.Values{10, 20, 40}}
}

func ignore(int, *marginal.Prediction, error) {}

func TestRunJobs(t *testing.T) {
	var jobs []marginal.Job
	for _, trainer := range []marginal.Trainer{team{adder: 1}, adder(0), team{adder: 2}, embedsTeam{team{adder: 100}}, team{adder: 1}} {
		jobs = append(jobs, marginal.Job{Trainer: trainer, Train: []int{0, 1}, HeldOut: []int{2, 0}})
	}
	jobs = append(jobs, marginal.Job{Trainer: adder(0)})
	assert.Equal(t, [][]int{{0, 4}, {1}, {2}, {3}, {5}}, marginal.Batches(jobs))

	scores, failures := make([][]float64, len(jobs)), make([]error, len(jobs))
	require.NoError(t, marginal.RunJobs(t.Context(), valuesData(), jobs, func(j int, p *marginal.Prediction, err error) {
		if failures[j] = err; err == nil {
			scores[j] = append(scores[j], p.Scores...)
		}
	}))
	assert.Equal(t, [][]float64{{2, 0}, {33, 31}, {1, 0}, {133, 131}, {2, 1}, nil}, scores)
	require.ErrorIs(t, failures[5], marginal.ErrEmpty)
}

// A league shares with any other, and divides into odd and even places.
type league struct{ team }

func (league) SharesWith(other marginal.Trainer) bool { _, ok := other.(league); return ok }

func (league) Divide(trainers []marginal.Trainer) [][]int {
	parts := make([][]int, 2)
	for i := range trainers {
		parts[i%2] = append(parts[i%2], i)
	}
	return parts
}

func TestDivide(t *testing.T) {
	type embedsLeague struct{ league }
	trainers := []marginal.Trainer{team{}, league{}, adder(0), league{}, team{}, league{}, embedsLeague{}, nil}
	assert.Equal(t, [][]int{{0, 4}, {1, 5}, {3}, {2}, {6}, {7}}, marginal.Divide(trainers))
}

func TestRunJobsRefuses(t *testing.T) {
	run := func(data marginal.Dataset, job marginal.Job) error {
		return marginal.RunJobs(t.Context(), data, []marginal.Job{job}, ignore)
	}
	onGraphs := func(rows ...int) error {
		return run(marginal.Dataset{X: graphs{threeRows(), []int{0, 2, 2, 3}}}, marginal.Job{Trainer: team{}, Train: rows})
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	broken := errors.New("broken")
	checkRefusals(t, []refusal{
		{run(marginal.Dataset{}, marginal.Job{}), marginal.ErrEmpty, "marginal: "},
		{run(valuesData(), marginal.Job{}), marginal.ErrSetting, "no Trainer"},
		{run(valuesData(), marginal.Job{Trainer: adder(0), Train: []int{-1}}), marginal.ErrShape, "row -1"},
		{run(valuesData(), marginal.Job{Trainer: adder(0), HeldOut: []int{3}}), marginal.ErrShape, "row 3"},
		{run(valuesData(), marginal.Job{Trainer: team{err: broken}}), broken, "broken"},
		{onGraphs(0), marginal.ErrShape, "cut at row 1"},
		{onGraphs(1, 0), marginal.ErrShape, "cut at row 0"},
		{onGraphs(0, 2, 1), marginal.ErrShape, "cut at row 1"},
		{marginal.RunJobs(cancelled, valuesData(), []marginal.Job{{Trainer: team{}}}, ignore), context.Canceled, "cancel"},
	})
	require.NoError(t, onGraphs(2, 0, 1, 2))
}

func TestByFold(t *testing.T) {
	assert.Equal(t, [][]int{{0, 3}, {1, 5}, {2}, {4}}, marginal.ByFold([]marginal.Job{
		{Train: []int{0, 1}, HeldOut: []int{2, 3}},
		{Train: []int{1, 0}, HeldOut: []int{2, 3}},
		{Train: []int{0, 1}, HeldOut: []int{2, 4}},
		{Train: []int{0, 1}, HeldOut: []int{2, 3}},
		{Train: []int{0, 1}},
		{Train: []int{1, 0}, HeldOut: []int{2, 3}},
	}))
}

func TestCapsReachTheLoops(t *testing.T) {
	ctx := marginal.WithMemory(marginal.WithWorkers(t.Context(), 1), 99)
	assert.Equal(t, 1, work.Workers(marginal.WithWorkers(ctx, 8)))
	assert.EqualValues(t, 99, work.Memory(ctx))
	assert.EqualValues(t, 33, work.Memory(marginal.ShareMemory(ctx, 3)))
	assert.EqualValues(t, 99, work.Memory(marginal.ShareMemory(ctx, 0)))
}

func TestOnlyTheOutermostTaskReports(t *testing.T) {
	const steps = 50
	var got, want []marginal.Progress
	ctx := marginal.WithProgress(t.Context(), func(p marginal.Progress) { got = append(got, p) })
	inner, advance := marginal.StartTask(ctx, "outer", 2*steps)
	var all sync.WaitGroup
	for i := range steps {
		want = append(want, marginal.Progress{Task: "outer", Done: 2 * (i + 1), Total: 2 * steps})
		all.Go(func() {
			_, silent := marginal.StartTask(inner, "inner", 1)
			silent(1)
			advance(2)
		})
	}
	all.Wait()
	assert.Equal(t, want, got)
}
