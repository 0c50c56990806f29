package temporal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

func TestFailedCandidatesAndReplay(t *testing.T) {
	search := hookedSearch(4, func(_ context.Context, h hooked) error {
		return map[float64]error{0: fmt.Errorf("slow \xff: %w", marginal.ErrNotConverged), 0.5: errors.New("broken")}[h.Mix]
	})
	search.Pooled = true
	search.Candidates = append(search.Candidates, cv.Candidate{Name: "NaN", Trainer: hooked{Mix: math.NaN()}})
	c := newCluster(t, search)
	c.serve()
	caller, started := c.spy()
	got, err := caller.Fit(c.ctx, blobs())
	c.requireLocal(got, err)
	require.ErrorIs(t, got.Trials[0].Err, marginal.ErrNotConverged)
	require.NotErrorIs(t, got.Trials[2].Err, marginal.ErrNotConverged)
	require.ErrorIs(t, got.Trials[4].Err, marginal.ErrNotFinite)
	require.NoError(t, replayer().ReplayWorkflowHistory(silent, c.history(<-started)))
}

func TestNothingConverges(t *testing.T) {
	search := hookedSearch(2, func(context.Context, hooked) error { return marginal.ErrNotConverged })
	c := newCluster(t, search)
	c.serve()
	got, err := c.Fit(c.ctx, blobs())
	want, wantErr := search.Fit(c.ctx, blobs())
	require.EqualError(t, err, wantErr.Error())
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	require.Equal(t, want.String(), got.String())
}

func replayer() worker.WorkflowReplayer {
	r := worker.NewWorkflowReplayer()
	r.RegisterWorkflowWithOptions(searchWorkflow, workflow.RegisterOptions{Name: workflowName})
	return r
}

// A search that an earlier version started must be able to go on. The history is
// that of the Example, from `temporal workflow show -o json`, less the workers' names.
func TestARecordedHistoryReplays(t *testing.T) {
	require.NoError(t, replayer().ReplayWorkflowHistoryFromJSONFile(silent, "testdata/history.json"))
}

func TestAWorkerThatCannotServeEndsTheSearch(t *testing.T) {
	loading := func(change func(*marginal.Dataset) error) func(*Worker) {
		return func(w *Worker) {
			w.Load = func(context.Context, string) (marginal.Dataset, error) {
				data := blobs()
				err := change(&data)
				return data, err
			}
		}
	}
	knowing := func(name string, s cv.Search) func(*Worker) {
		return func(w *Worker) { w.Searches = map[string]cv.Search{name: s} }
	}
	for text, test := range map[string]struct {
		change func(*Worker)
		want   error
	}{
		"no search of that name":   {knowing("other", hookedSearch(1, nil)), ErrMismatch},
		"in its candidates":        {knowing("search", hookedSearch(2, nil)), ErrMismatch},
		"there are no candidates":  {knowing("search", cv.Search{}), ErrMismatch},
		"the weights that it load": {loading(func(d *marginal.Dataset) error { d.Weights = make([]float64, 90); return nil }), ErrMismatch},
		`loading "blobs"`:          {loading(func(*marginal.Dataset) error { return fs.ErrNotExist }), fs.ErrNotExist},
		"panic: in Load":           {loading(func(*marginal.Dataset) error { panic("in Load") }), nil},
		"panic: in Train":          {knowing("search", hookedSearch(1, func(context.Context, hooked) error { panic("in Train") })), nil},
	} {
		t.Run(text, func(t *testing.T) {
			c := newCluster(t, hookedSearch(1, nil))
			c.serve(test.change, func(w *Worker) { w.Options.Identity = "odd" })
			caller, started := c.spy()
			result, err := caller.Fit(c.ctx, blobs())
			require.Nil(t, result)
			require.ErrorContains(t, err, `temporal: search "search": on worker odd: `)
			require.ErrorContains(t, err, text)
			if test.want != nil {
				require.ErrorIs(t, err, test.want)
			}
			for _, event := range c.history(<-started).Events {
				assert.LessOrEqual(t, event.GetActivityTaskStartedEventAttributes().GetAttempt(), int32(1))
			}
		})
	}
}

func TestLoadingIsRetriedAndMayOutlastTheHeartbeatTimeout(t *testing.T) {
	c := newCluster(t, hookedSearch(3, nil))
	c.HeartbeatTimeout = 2 * time.Second
	var loads atomic.Int64
	c.serve(func(w *Worker) {
		w.Options.MaxConcurrentActivityExecutionSize = 3
		w.Load = func(ctx context.Context, _ string) (marginal.Dataset, error) {
			if loads.Add(1) == 1 {
				return marginal.Dataset{}, errors.New("the store is busy")
			}
			time.Sleep(3 * time.Second)
			return blobs(), ctx.Err()
		}
	})
	caller, started := c.spy()
	c.requireLocal(caller.Fit(c.ctx, blobs()))
	assert.EqualValues(t, 2, loads.Load())
	retries := 0
	for _, event := range c.history(<-started).Events {
		retries += max(int(event.GetActivityTaskStartedEventAttributes().GetAttempt())-1, 0)
	}
	assert.Equal(t, 1, retries)
}

// A gate holds the first fit until its context ends or the gate opens.
type gate struct {
	fits                 atomic.Int64
	held, released, open chan struct{}
}

func newGate() *gate {
	return &gate{held: make(chan struct{}), released: make(chan struct{}), open: make(chan struct{})}
}

func (g *gate) hook(ctx context.Context, _ hooked) error {
	if g.fits.Add(1) > 1 {
		return nil
	}
	close(g.held)
	defer close(g.released)
	select {
	case <-ctx.Done():
	case <-g.open:
	}
	return ctx.Err()
}

func TestCancellingStopsTheWorkflowAndItsFits(t *testing.T) {
	g := newGate()
	c := newCluster(t, hookedSearch(2, g.hook))
	c.serve()
	caller, started := c.spy()
	ctx, cancel := context.WithCancel(c.ctx)
	wait := caller.fitAside(ctx)
	receive(c, g.held)
	cancel()
	_, err := wait()
	require.ErrorIs(t, err, context.Canceled)
	receive(c, g.released)
	id := <-started
	require.True(t, wasCancelled(c.Client.GetWorkflow(c.ctx, id, "").Get(c.ctx, nil)))
	require.NoError(t, replayer().ReplayWorkflowHistory(silent, c.history(id)))
}

func TestACancelledSearchIsNotJoined(t *testing.T) {
	c := newCluster(t, hookedSearch(2, nil))
	caller, started := c.spy()
	ctx, cancel := context.WithTimeout(c.ctx, time.Second)
	defer cancel()
	_, err := caller.Fit(ctx, blobs()) // with no worker to carry out the cancellation
	require.ErrorIs(t, err, context.DeadlineExceeded)
	wait := caller.fitAside(c.ctx)
	receive(c, started)
	receive(c, started)
	c.serve()
	c.requireLocal(wait())
}

func TestAStoppingWorkerBlamesNoCandidate(t *testing.T) {
	g := newGate()
	c := newCluster(t, hookedSearch(2, g.hook))
	c.HeartbeatTimeout = time.Hour // so the batch must be handed back
	stop := c.serve()
	wait := c.fitAside(c.ctx)
	receive(c, g.held)
	stop()
	c.serve()
	c.requireLocal(wait())
}

func TestJoiningAndKeeping(t *testing.T) {
	g := newGate()
	c := newCluster(t, hookedSearch(2, g.hook))
	c.Search.Search.SkipRefit = true
	c.serve()
	first := c.fitAside(c.ctx)
	receive(c, g.held)
	caller, started := c.spy()
	second := caller.fitAside(c.ctx)
	receive(c, started)
	close(g.open)
	table := must(first()).String()
	assert.Equal(t, table, must(second()).String())
	assert.EqualValues(t, 4, g.fits.Load(), "the second caller joins the first")

	for _, step := range []struct {
		id   string
		fits int
	}{{"", 8}, {"monday", 12}, {"monday", 12}, {"tuesday", 16}} {
		c.ID = step.id
		assert.Equal(t, table, must(c.Fit(c.ctx, blobs())).String())
		assert.EqualValues(t, step.fits, g.fits.Load())
	}
}

func TestTheLargestSearch(t *testing.T) {
	if testing.Short() {
		t.Skip("a thousand activities take a while")
	}
	c := newCluster(t, hookedSearch(maxFits/2, func(_ context.Context, h hooked) error {
		if h.Mix > 0.99 {
			return fmt.Errorf("%w: %g", marginal.ErrValue, h.Mix)
		}
		return nil
	}))
	c.serve(func(w *Worker) { w.Options.MaxConcurrentActivityExecutionSize = 8 })
	caller, started := c.spy()
	c.requireLocal(caller.Fit(c.ctx, blobs()))
	scheduled, pending, most := 0, 0, 0
	for _, event := range c.history(<-started).Events {
		if event.GetActivityTaskScheduledEventAttributes() != nil {
			scheduled, pending = scheduled+1, pending+1
		} else if event.GetActivityTaskCompletedEventAttributes() != nil {
			pending--
		}
		most = max(most, pending)
	}
	assert.Equal(t, []int{maxActivities, maxPending}, []int{scheduled, most})
}

// gone is a client whose server has not answered within the SDK's own deadline.
type gone struct{ client.Client }

func (gone) ExecuteWorkflow(context.Context, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	return nil, context.DeadlineExceeded
}

func TestASilentServerIsNamedAsTheCause(t *testing.T) {
	_, err := Search{Client: gone{}, Queue: "queue", Name: "name", Search: hookedSearch(1, nil)}.Fit(t.Context(), blobs())
	require.ErrorContains(t, err, "the server does not answer")
}

func TestRefusals(t *testing.T) {
	type unused struct{ client.Client }
	for text, test := range map[string]struct {
		change func(*Search)
		want   error
	}{
		"needs a Client":        {func(s *Search) { s.Client = nil }, marginal.ErrSetting},
		"at least 1s":           {func(s *Search) { s.HeartbeatTimeout = 30 }, marginal.ErrSetting},
		"UTF-8":                 {func(s *Search) { s.Data = "\xff" }, marginal.ErrSetting},
		"Data 4096":             {func(s *Search) { s.Data = strings.Repeat("x", 4097) }, marginal.ErrTooLarge},
		"no candidates":         {func(s *Search) { s.Search.Candidates = nil }, marginal.ErrSetting},
		"only the scores of 50": {func(s *Search) { s.Search = hookedSearch(maxFits/2+1, nil) }, marginal.ErrTooLarge},
	} {
		s := Search{Client: unused{}, Queue: "queue", Name: "name", Search: hookedSearch(1, nil)}
		test.change(&s)
		_, err := s.Fit(t.Context(), blobs())
		require.ErrorIs(t, err, test.want)
		require.ErrorContains(t, err, text)
	}
	w := Worker{Client: unused{}, Queue: "queue", Searches: map[string]cv.Search{"name": {}}}
	require.ErrorIs(t, w.Run(t.Context()), marginal.ErrSetting)
	w.Load, w.Options.BackgroundActivityContext = loadBlobs, t.Context()
	require.ErrorIs(t, w.Run(t.Context()), marginal.ErrSetting)
}

func TestWorkflowIDsFitAnSQLServerAndStayDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"n", strings.Repeat("n", 111), strings.Repeat("é", 200), "n" + strings.Repeat("é", 199)} {
		for _, id := range []string{"", strings.Repeat("i", 110), strings.Repeat("i", 111), strings.Repeat("i", 399), strings.Repeat("i", 400)} {
			for _, data := range []string{"a", "b"} {
				got, err := Search{Name: name, ID: id}.workflowID(t.Context(), subject{Name: name, Data: data})
				require.NoError(t, err)
				require.LessOrEqual(t, len(got), 255)
				require.Equal(t, strings.ToValidUTF8(got, "?"), got)
				require.False(t, seen[got], got)
				seen[got] = true
				if id != "" && len(name)+len(id) <= 221 {
					require.Regexp(t, "^"+name+"/[^/]+/"+id+"$", got)
				}
			}
		}
	}
}
