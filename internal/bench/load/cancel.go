package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/marginal/marginal"
)

// A watch is a context that notes the longest stretch in which nobody asked it for its
// error. A cancellation at the start of that stretch would wait for the end.
type watch struct {
	context.Context
	start time.Time
	last  atomic.Int64 // since start

	mu         sync.Mutex
	from, deaf time.Duration
	endedBy    string
}

func (w *watch) Err() error {
	now := time.Since(w.start)
	if last := time.Duration(w.last.Swap(int64(now))); now-last > time.Millisecond {
		w.mu.Lock()
		defer w.mu.Unlock()
		if now-last > w.deaf {
			w.from, w.deaf, w.endedBy = last, now-last, asker()
		}
	}
	return w.Context.Err()
}

// asker returns the place that called Err, past any parallel loop.
func asker() string {
	for skip := 2; ; skip++ {
		_, file, line, ok := runtime.Caller(skip)
		if !ok {
			return ""
		}
		if !strings.Contains(file, "/internal/work/") {
			return fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(file)), path.Base(file), line)
		}
	}
}

// cancelAfter returns how long a call ran, and its watch.
func cancelAfter(after time.Duration, run runner) (time.Duration, *watch) {
	runtime.GC() // so that the call reuses memory, which is the slow way to get it
	ctx, cancel := context.WithTimeout(context.Background(), after)
	defer cancel()
	w := &watch{Context: ctx, start: time.Now()}
	expectEnd(run(w))
	_ = w.Err()
	return time.Since(w.start), w
}

// expectEnd panics unless a call was done or was stopped.
func expectEnd(err error) {
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) && !errors.Is(err, marginal.ErrNotConverged) {
		check(err)
	}
}

// reportCancelling cancels each call at the end of the span, at its start, a third of
// the way, and where it was longest without a look at its context.
func reportCancelling(r report) {
	r.row("ms\tran for\tworst wait after cancelling\tlongest without a look\tfrom\tuntil")
	for name, run := range calls(r.wanted) {
		ran, deafest := cancelAfter(r.span, run)
		worst := max(ran-r.span, 0)
		for _, after := range []time.Duration{time.Millisecond, min(ran, r.span) / 3, deafest.from + time.Millisecond} {
			took, w := cancelAfter(after, run)
			if worst = max(worst, took-after); w.deaf > deafest.deaf {
				deafest = w
			}
		}
		r.row("%s\t%.0f\t%.1f\t%.1f\t%.0f\t%s", name, milliseconds(ran), milliseconds(worst), milliseconds(deafest.deaf), milliseconds(deafest.from), deafest.endedBy)
	}
}
