package temporal

import (
	"slices"
	"time"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/marginal/marginal/cv"
)

// Running searches depend on these names, on the fields of request and task, and on
// the order in which the workflow schedules activities.
const (
	workflowName  = "marginal.cv.Search"
	activityName  = "marginal.cv.RunBatch"
	progressQuery = "fits"
)

// A server allows by default 2 MB in a payload, 51,200 events and 50 MB in a history,
// and 2,000 pending activities. An activity makes up to 6 events.
const (
	maxFits           = 50_000    // of up to 26 bytes each
	maxMessageBytes   = 512 << 10 // of all the failures in one payload
	historyOfMessages = 8 << 20   // bytes of failures from all the activities
	maxActivities     = 1000
	maxPending        = 256
)

const (
	maxAttempts     = 10                   // a batch that kills its workers must not do so for ever
	maxActivityTime = 365 * 24 * time.Hour // heartbeats tell a dead worker from a slow fit
)

// A subject identifies a search and its data.
type subject struct {
	Name, Data             string
	SearchPrint, DataPrint fingerprint
}

// A request is the input of the workflow.
type request struct {
	subject
	Batches          int
	HeartbeatTimeout time.Duration
}

// A task is the input of an activity.
type task struct {
	subject
	From, To     int // a range of batches
	MessageBytes int // its share of the room for failures
}

// searchWorkflow runs all the batches and returns their encoded outcomes.
func searchWorkflow(ctx workflow.Context, r request) ([]byte, error) {
	done := 0
	if err := workflow.SetQueryHandler(ctx, progressQuery, func() (int, error) { return done, nil }); err != nil {
		return nil, err
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout:   maxActivityTime,
		HeartbeatTimeout:      r.HeartbeatTimeout,
		RetryPolicy:           &sdk.RetryPolicy{MaximumAttempts: maxAttempts},
		DisableEagerExecution: true, // which favours the worker that runs the workflow
	})
	n := min(r.Batches, maxActivities)
	parts := make([][]cv.Outcome, n)
	pending := workflow.NewSelector(ctx)
	var err error
	for started, ended := 0, 0; ended < n; ended++ {
		for ; started < min(ended+maxPending, n); started++ {
			i := started
			t := task{r.subject, i * r.Batches / n, (i + 1) * r.Batches / n, min(historyOfMessages/n, maxMessageBytes)}
			pending.AddFuture(workflow.ExecuteActivity(ctx, activityName, t), func(f workflow.Future) {
				var payload []byte
				if err = f.Get(ctx, &payload); err == nil {
					parts[i], err = decodeOutcomes(payload)
					done += len(parts[i])
				}
			})
		}
		// Once the workflow has ended, the next heartbeat stops each running activity.
		if pending.Select(ctx); err != nil {
			return nil, err
		}
	}
	return encodeOutcomes(slices.Concat(parts...), maxMessageBytes)
}
