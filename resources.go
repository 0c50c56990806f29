package marginal

import (
	"context"
	"sync"

	"github.com/marginal/marginal/internal/work"
)

// WithWorkers returns a context under which a call, with all that it nests, keeps
// at most n goroutines busy, counting the caller's own. Values below 1 mean 1.
// Without it, the calls of a process share GOMAXPROCS-1 goroutines beside their own.
// [Save], [Load] and the readers of binary data take no context, and start no goroutine.
func WithWorkers(ctx context.Context, n int) context.Context {
	return work.WithWorkers(ctx, n)
}

// WithMemory returns a context under which the caches of a call, with all that it
// nests, hold at most so many bytes. The default is 1 GiB. A lower cap costs time.
// In package linear it can also force a weaker method; if that falls short of the tolerance,
// the fit returns an [ErrNotConverged] that names WithMemory.
// Data, models and results are not caches and do not count.
// Package crf counts the scores and messages of inference too, and returns [ErrTooLarge]
// if they cannot fit.
func WithMemory(ctx context.Context, bytes int64) context.Context {
	return work.WithMemory(ctx, bytes)
}

// Progress says how far some long work has come.
type Progress struct {
	Task  string // such as "search" or "k-means"
	Done  int
	Total int // 0 if not known
}

type progressKey struct{}

// WithProgress returns a context under which long work calls report from time to
// time, one call at a time. Only the outermost task reports: a search of settings
// counts its fits, and the fits stay silent. A nil report turns reporting off.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	if report == nil {
		return context.WithValue(ctx, progressKey{}, nil)
	}
	var mu sync.Mutex
	return context.WithValue(ctx, progressKey{}, func(p Progress) {
		mu.Lock()
		defer mu.Unlock()
		report(p)
	})
}

// StartTask is for learners that report progress. It returns the context for the
// task's own calls, which keeps them silent, and a function that adds n to the
// steps done and reports it. That function is safe for concurrent use.
func StartTask(ctx context.Context, task string, total int) (inner context.Context, advance func(n int)) {
	report, ok := ctx.Value(progressKey{}).(func(Progress))
	if !ok {
		return ctx, func(int) {}
	}
	var mu sync.Mutex
	done := 0
	return WithProgress(ctx, nil), func(n int) {
		mu.Lock()
		defer mu.Unlock()
		done += n
		report(Progress{Task: task, Done: done, Total: total})
	}
}
