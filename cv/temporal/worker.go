package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

// cpusPerActivity suits a batch, which runs its folds side by side.
const cpusPerActivity = 4

// A Worker runs batches of the searches that it knows. All the workers of a queue
// must know the same searches, and the queue must serve nothing else.
type Worker struct {
	Client   client.Client
	Queue    string
	Searches map[string]cv.Search // by name

	// Load returns the data for a [Search.Data]. Whoever can start a workflow chooses
	// that reference, so confine it, as with [os.Root]. A worker keeps the two data sets
	// that it used last. A failure is tried again, unless it wraps a sentinel of package
	// marginal, [io/fs.ErrNotExist] or [io/fs.ErrPermission].
	Load func(ctx context.Context, reference string) (marginal.Dataset, error)

	// Options are Temporal's, with other defaults for these:
	//
	//   - MaxConcurrentActivityExecutionSize is one for every four CPUs. Raise it for
	//     a Trainer that shares no work and uses one CPU.
	//   - MaxHeartbeatThrottleInterval, within which a cancellation arrives, is 5 seconds.
	//   - WorkerStopTimeout, for which Run waits for its fits to stop, is 5 seconds.
	//
	// Tuner and BackgroundActivityContext must be nil.
	Options worker.Options
}

// Run serves the queue until ctx ends. It then hands its unfinished batches back to
// the server and returns nil. The batches that run at once divide the cap of
// [marginal.WithMemory] evenly, and share the goroutines of [marginal.WithWorkers]
// beside one each of their own.
func (w Worker) Run(ctx context.Context) error {
	o := w.Options
	switch {
	case w.Client == nil || w.Queue == "" || len(w.Searches) == 0 || w.Load == nil:
		return fmt.Errorf("temporal: %w: a Worker needs a Client, a Queue, Searches and Load", marginal.ErrSetting)
	case o.Tuner != nil || o.BackgroundActivityContext != nil || o.MaxConcurrentActivityExecutionSize < 0:
		return fmt.Errorf("temporal: %w: the Options have a Tuner, a BackgroundActivityContext or a negative number of activities", marginal.ErrSetting)
	}
	o.MaxConcurrentActivityExecutionSize = cmp.Or(o.MaxConcurrentActivityExecutionSize, (runtime.GOMAXPROCS(0)-1)/cpusPerActivity+1)
	o.MaxHeartbeatThrottleInterval = cmp.Or(o.MaxHeartbeatThrottleInterval, 5*time.Second)
	o.WorkerStopTimeout = cmp.Or(o.WorkerStopTimeout, 5*time.Second)
	o.BackgroundActivityContext = marginal.ShareMemory(context.WithoutCancel(ctx), o.MaxConcurrentActivityExecutionSize)

	plans := &planCache{searches: w.Searches, load: w.Load}
	poller := worker.New(w.Client, w.Queue, o)
	poller.RegisterWorkflowWithOptions(searchWorkflow, workflow.RegisterOptions{Name: workflowName})
	poller.RegisterActivityWithOptions(func(ctx context.Context, t task) ([]byte, error) {
		payload, err := runTask(ctx, plans, t)
		if err != nil {
			return nil, sent(fmt.Errorf("on worker %s: %w", w.identity(), err))
		}
		return payload, nil
	}, activity.RegisterOptions{Name: activityName})

	interrupt := make(chan any)
	defer context.AfterFunc(ctx, func() { close(interrupt) })()
	if err := poller.Run(interrupt); err != nil {
		return fmt.Errorf("temporal: %w", err)
	}
	return nil
}

func (w Worker) identity() string {
	host, _ := os.Hostname() // the process ID alone must do without it
	return cmp.Or(w.Options.Identity, fmt.Sprintf("%d@%s", os.Getpid(), host))
}

// runTask fails as a whole if it is interrupted, so that no candidate is blamed.
func runTask(ctx context.Context, plans *planCache, t task) (payload []byte, err error) {
	ctx, cancel := context.WithCancel(ctx)
	var heart sync.WaitGroup
	heart.Go(func() { beat(ctx, cancel) })
	defer heart.Wait()
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = permanent{fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())}
		}
	}()

	var outcomes []cv.Outcome
	plan, err := plans.get(ctx, t.subject)
	if err == nil {
		var batches []int
		for b := t.From; b < min(t.To, len(plan.Batches)); b++ {
			batches = append(batches, b)
		}
		if outcomes, err = plan.RunBatch(ctx, batches...); err != nil {
			err = permanent{err}
		}
	}
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	if err != nil {
		return nil, err
	}
	return encodeOutcomes(outcomes, t.MessageBytes)
}

var errInterrupted = errors.New("the batch was interrupted")

// beat sends heartbeats, which the SDK throttles, until ctx ends. It cancels ctx when
// the worker stops; the SDK does so when the server answers that the search is over.
func beat(ctx context.Context, cancel func()) {
	const period = 100 * time.Millisecond
	for {
		select {
		case <-ctx.Done():
			return
		case <-activity.GetWorkerStopChannel(ctx):
			cancel()
		case <-time.After(period):
			activity.RecordHeartbeat(ctx)
		}
	}
}
