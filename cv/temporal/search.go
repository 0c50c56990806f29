package temporal

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

const (
	defaultHeartbeatTimeout = 30 * time.Second
	cancelTimeout           = 5 * time.Second
	maxNameBytes            = 400
	maxWorkflowIDBytes      = 255 // what a server on an SQL database can store
	maxReferenceBytes       = 4096
)

// A Search is a [cv.Search] that runs on the workers of a task queue.
type Search struct {
	Client client.Client
	Queue  string
	Name   string    // under which the workers know Search
	Search cv.Search // equal to theirs; SkipRefit is the caller's own choice
	Data   string    // from which their Load gets the data, such as a path

	// ID, if set, makes the table last: another Fit with the same ID, search and data
	// gets it without any work, for as long as the server retains the workflow.
	ID string
	// HeartbeatTimeout is how long a worker may be silent before its batch goes to
	// another. It is at least a second, and 30 seconds by default.
	HeartbeatTimeout time.Duration
}

// Fit returns what [cv.Search.Fit] does, given the same data that the workers load.
// It waits for workers if there are none, and refits the winner itself. Progress is
// reported as the task "search", in fits, as their activities end. If no candidate
// converges, Fit also repeats their fits itself, to score them.
//
// If the same search is already running, as after a crash of the caller, Fit joins it.
// Cancelling ctx cancels the search, also for other callers that have joined it.
//
// The error of a failed candidate keeps its text, and matches the same sentinels of
// this module and of packages context, io and io/fs.
func (s Search) Fit(ctx context.Context, data marginal.Dataset) (*cv.Result, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	if fits := len(s.Search.Candidates); fits > maxFits {
		return nil, errTooManyFits(fits)
	}
	plan, err := s.Search.Plan(ctx, data)
	if err != nil {
		return nil, err
	}
	if len(plan.Jobs) > maxFits {
		return nil, errTooManyFits(len(plan.Jobs))
	}
	r := request{
		subject:          subject{Name: s.Name, Data: s.Data},
		Batches:          len(plan.Batches),
		HeartbeatTimeout: cmp.Or(s.HeartbeatTimeout, defaultHeartbeatTimeout),
	}
	if r.DataPrint, err = printOfData(ctx, data); err != nil {
		return nil, err
	}
	if r.SearchPrint, err = printOfSearch(ctx, s.Search, plan, data); err != nil {
		return nil, err
	}
	return plan.Fit(ctx, func(ctx context.Context, advance func(int)) ([]cv.Outcome, error) {
		outcomes, err := s.run(ctx, r, advance)
		if err != nil {
			return nil, fmt.Errorf("temporal: search %q: %w", s.Name, err)
		}
		return outcomes, nil
	})
}

func (s Search) check() error {
	switch {
	case s.Client == nil || s.Queue == "" || s.Name == "":
		return fmt.Errorf("temporal: %w: a Search needs a Client, a Queue and a Name", marginal.ErrSetting)
	case s.HeartbeatTimeout != 0 && s.HeartbeatTimeout < time.Second:
		return fmt.Errorf("temporal: %w: HeartbeatTimeout is %v, want at least 1s", marginal.ErrSetting, s.HeartbeatTimeout)
	case !utf8.ValidString(s.Name) || !utf8.ValidString(s.ID) || !utf8.ValidString(s.Data):
		return fmt.Errorf("temporal: %w: Name, ID and Data must be UTF-8", marginal.ErrSetting)
	case max(len(s.Name), len(s.ID)) > maxNameBytes || len(s.Data) > maxReferenceBytes:
		return fmt.Errorf("temporal: %w: Name and ID may have %d bytes each, and Data %d", marginal.ErrTooLarge, maxNameBytes, maxReferenceBytes)
	}
	return nil
}

func errTooManyFits(fits int) error {
	return fmt.Errorf("temporal: %w: %d fits or more, but only the scores of %d fit in Temporal's payload limit of 2 MB; split the candidates",
		marginal.ErrTooLarge, fits, maxFits)
}

// workflowID returns Name/hash or Name/hash/ID. If that is too long, it returns the
// start of it and a hash of the whole.
func (s Search) workflowID(ctx context.Context, of subject) (string, error) {
	key, err := hashOf(ctx, []any{s.Queue, of})
	id := s.Name + "/" + key
	if s.ID != "" {
		id += "/" + s.ID
	}
	if err != nil || len(id) <= maxWorkflowIDBytes {
		return id, err
	}
	key, err = hashOf(ctx, id)
	return strings.ToValidUTF8(id[:maxWorkflowIDBytes-len(key)-1], "") + "/" + key, err
}

func (s Search) run(ctx context.Context, r request, advance func(int)) ([]cv.Outcome, error) {
	id, err := s.workflowID(ctx, r.subject)
	if err != nil {
		return nil, err
	}
	options := client.StartWorkflowOptions{
		ID:                       id,
		TaskQueue:                s.Queue,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
	if s.ID != "" {
		options.WorkflowIDReusePolicy = enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY
	}
	var payload []byte
	reported := 0
	run, err := s.start(ctx, options, r)
	if err == nil {
		watching, stop := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() { reported = s.watch(watching, options.ID, advance) })
		err = run.Get(ctx, &payload)
		stop()
		watcher.Wait()
	}
	if cause := interruption(ctx); err != nil && cause != nil {
		return nil, s.cancel(ctx, options.ID, cause)
	}
	if err != nil {
		return nil, received(err)
	}
	outcomes, err := decodeOutcomes(payload)
	if len(outcomes) > reported {
		advance(len(outcomes) - reported)
	}
	return outcomes, err
}

// interruption is ctx.Err, but for a deadline that the server noticed first.
func interruption(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	return ctx.Err()
}

// start starts the workflow or joins it. One that has been told to cancel must end first.
func (s Search) start(ctx context.Context, options client.StartWorkflowOptions, r request) (client.WorkflowRun, error) {
	for {
		run, err := s.Client.ExecuteWorkflow(ctx, options, workflowName, r)
		if err != nil {
			return nil, err
		}
		state, err := s.Client.DescribeWorkflow(ctx, run.GetID(), run.GetRunID())
		if err != nil {
			return nil, err
		}
		if !state.RawResponse.GetWorkflowExtendedInfo().GetCancelRequested() {
			return run, nil
		}
		if err := run.Get(ctx, nil); !wasCancelled(err) {
			return run, received(err)
		}
	}
}

// watch reports progress until ctx ends, and returns how many fits it has reported.
func (s Search) watch(ctx context.Context, workflowID string, advance func(int)) (reported int) {
	for pause := 100 * time.Millisecond; ; pause = min(pause+pause/4, 5*time.Second) {
		select {
		case <-ctx.Done():
			return reported
		case <-time.After(pause):
		}
		// A query fails while no worker is up, which only delays the report.
		var done int
		if answer, err := s.Client.QueryWorkflow(ctx, workflowID, "", progressQuery); err == nil && answer.Get(&done) == nil && done > reported {
			advance(done - reported)
			reported = done
		}
	}
}

// cancel cancels the workflow, if it has started, and returns the cause.
func (s Search) cancel(ctx context.Context, workflowID string, cause error) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer stop()
	if err := s.Client.CancelWorkflow(ctx, workflowID, ""); err != nil && !wasNotFound(err) {
		return fmt.Errorf("%w, but workflow %q may still be running: %w", cause, workflowID, err)
	}
	return cause
}
