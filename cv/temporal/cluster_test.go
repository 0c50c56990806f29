package temporal

import (
	"context"
	"crypto/rand"
	"log/slog"
	"math"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// eager options notice a cancellation or a dead worker sooner than the defaults do.
var eager = worker.Options{MaxHeartbeatThrottleInterval: 200 * time.Millisecond, StickyScheduleToStartTimeout: time.Second, WorkerStopTimeout: time.Second}

// A cluster is a queue of its own on the server at $MARGINAL_TEMPORAL, with a search.
type cluster struct {
	Search
	t   *testing.T
	ctx context.Context
}

func newCluster(t *testing.T, search cv.Search) *cluster {
	t.Helper()
	address := os.Getenv("MARGINAL_TEMPORAL")
	if address == "" && os.Getenv("MARGINAL_NEED_PEERS") != "" {
		t.Fatal("$MARGINAL_TEMPORAL is not set")
	} else if address == "" {
		t.Skip("$MARGINAL_TEMPORAL is not set")
	}
	t.Parallel()
	c, err := client.Dial(client.Options{HostPort: address, Logger: silent})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return &cluster{Search{Client: c, Queue: rand.Text(), Name: "search", Search: search, Data: "blobs"}, t, ctx}
}

// serve starts a worker that agrees with the caller, but for the changes.
func (c *cluster) serve(changes ...func(*Worker)) (stop func()) {
	w := Worker{Client: c.Client, Queue: c.Queue, Searches: map[string]cv.Search{c.Name: c.Search.Search}, Load: loadBlobs, Options: eager}
	for _, change := range changes {
		change(&w)
	}
	ctx, cancel := context.WithCancel(c.ctx)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(c.t, w.Run(ctx)) })
	stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(stop)
	return stop
}

// fitAside starts Fit and returns a function that waits for it.
func (c *cluster) fitAside(ctx context.Context) func() (*cv.Result, error) {
	wait := sync.OnceValues(func() (*cv.Result, error) { return c.Fit(ctx, blobs()) })
	go func() { _, _ = wait() }()
	return wait
}

func (c *cluster) requireLocal(got *cv.Result, err error) {
	c.t.Helper()
	require.NoError(c.t, err)
	want, err := c.Search.Search.Fit(c.ctx, blobs())
	require.NoError(c.t, err)
	require.Equal(c.t, want.String(), got.String())
	require.Len(c.t, got.Trials, len(want.Trials))
	for i, w := range want.Trials {
		g := got.Trials[i]
		require.Equal(c.t, bits(append(w.Folds, w.Score, w.Mean, w.StdDev)), bits(append(g.Folds, g.Score, g.Mean, g.StdDev)), w.Name)
	}
	require.Equal(c.t, must(want.Predict(c.ctx, blobs().X)), must(got.Predict(c.ctx, blobs().X)))
}

func (c *cluster) history(workflowID string) *history.History {
	var h history.History
	for events := c.Client.GetWorkflowHistory(c.ctx, workflowID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		h.Events = append(h.Events, must(events.Next()))
	}
	return &h
}

// A spy notes which workflow a caller starts.
type spy struct {
	client.Client
	started chan string
}

func (s spy) ExecuteWorkflow(ctx context.Context, o client.StartWorkflowOptions, w any, args ...any) (client.WorkflowRun, error) {
	defer func() { s.started <- o.ID }()
	return s.Client.ExecuteWorkflow(ctx, o, w, args...)
}

func (c *cluster) spy() (caller *cluster, started chan string) {
	copied, started := *c, make(chan string, 16)
	copied.Client = spy{c.Client, started}
	return &copied, started
}

func blobs() marginal.Dataset {
	const rows, dim = 90, 6
	random := mathrand.New(mathrand.NewPCG(1, 2))
	x, classes := marginal.Dense{Dim: dim}, make([]int, rows)
	for i := range rows {
		classes[i] = i % 3
		for range dim {
			x.Data = append(x.Data, float32(random.NormFloat64()))
		}
		x.Row(i)[i%3] += 2
	}
	return marginal.Dataset{X: x, Y: marginal.NewClasses(classes)}
}

func loadBlobs(context.Context, string) (marginal.Dataset, error) { return blobs(), nil }

// hooked calls a hook, and then learns to score each class by a feature.
type hooked struct {
	Mix  float64
	hook func(context.Context, hooked) error `fingerprint:"-"`
}

func hookedSearch(candidates int, hook func(context.Context, hooked) error) cv.Search {
	s := cv.Search{Split: cv.KFold{K: 2}}
	for i := range candidates {
		s.Candidates = append(s.Candidates, cv.Candidate{Name: "hooked", Trainer: hooked{float64(i) / float64(candidates), hook}})
	}
	return s
}

func (h hooked) Train(ctx context.Context, _ marginal.Dataset) (marginal.Predictor, error) {
	if h.hook == nil {
		return h, nil
	}
	return h, h.hook(ctx, h)
}

func (h hooked) Predict(_ context.Context, x marginal.Input) (*marginal.Prediction, error) {
	var scores []float64
	rows, _ := x.(marginal.Dense)
	for row := range slices.Chunk(rows.Data, rows.Dim) {
		for j := range 3 {
			scores = append(scores, float64(row[j])+h.Mix*float64(row[j+3]))
		}
	}
	return marginal.DecideClasses(marginal.NewClasses([]int{0, 1, 2}).Labels, scores), nil
}

func bits(values []float64) (all []uint64) {
	for _, v := range values {
		all = append(all, math.Float64bits(v))
	}
	return all
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func receive[T any](c *cluster, from <-chan T) (v T) {
	c.t.Helper()
	select {
	case v = <-from:
	case <-c.ctx.Done():
		c.t.Fatal("timed out")
	}
	return v
}
