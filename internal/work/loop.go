package work

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// For calls do(i) for each i in [0, n), on the caller's goroutine and on as many
// others as the cap leaves free, so loops nest without exceeding it. Calls start
// in ascending order. After an error or a cancellation none starts, and For
// returns the error of the least i. A panic is raised again in the caller, with
// its first stack; if its value is an error, the new value wraps it.
func For(ctx context.Context, n int, do func(i int) error) error {
	return ForWith(ctx, n, func() struct{} { return struct{}{} }, func(_ struct{}, i int) error { return do(i) })
}

// Ranges is For over consecutive ranges [lo, hi) of at most grain indices. The
// ranges do not depend on the number of workers, so partial sums kept for each
// range and added in order are repeatable.
func Ranges(ctx context.Context, n, grain int, do func(lo, hi int) error) error {
	grain = max(min(grain, n), 1)
	return For(ctx, (n+grain-1)/grain, func(i int) error { return do(i*grain, min((i+1)*grain, n)) })
}

// ForWith is For with scratch space, made once for each goroutine.
func ForWith[S any](ctx context.Context, n int, scratch func() S, do func(s S, i int) error) error {
	if err := ctx.Err(); err != nil || n <= 0 {
		return err
	}
	if n == 1 {
		return do(scratch(), 0)
	}
	l := &loop[S]{ctx: ctx, pool: poolOf(ctx), procs: runtime.GOMAXPROCS(0), n: int64(n), scratch: scratch, do: do}
	l.running.Store(1)
	l.lead()
	if l.panicked != nil {
		panic(l.panicked)
	}
	return l.err
}

type loop[S any] struct {
	ctx     context.Context
	pool    *pool
	procs   int // read once, since it takes the scheduler's lock
	n       int64
	scratch func() S
	do      func(S, int) error

	next    atomic.Int64
	running atomic.Int64
	helpers sync.WaitGroup

	mu       sync.Mutex
	err      error
	errIndex int64
	panicked error
}

// lead waits for the helpers even if the caller's goroutine is made to exit.
func (l *loop[S]) lead() {
	defer l.helpers.Wait()
	l.run(false)
}

func (l *loop[S]) help() { l.run(true) }

func (l *loop[S]) run(helper bool) {
	finished := false
	defer func() {
		if !finished {
			l.abort(recover())
		}
		// Whoever finishes last keeps its slot for the caller. So a caller
		// that only waits lends its own slot to loops nested in the helpers.
		if l.running.Add(-1) > 0 {
			l.pool.release()
		}
	}()
	var s S
	for first := true; ; first = false {
		if helper && l.pool.overLimit(l.procs) {
			finished = true
			return
		}
		i := l.next.Add(1) - 1
		if i >= l.n {
			finished = true
			return
		}
		if i+1 < l.n && l.pool.acquire(l.procs) {
			l.running.Add(1)
			l.helpers.Go(l.help)
			// The runtime keeps the newest goroutine for this core, and an idle one sleeps
			// before stealing it. An empty goroutine becomes the newest, so the helper starts at once.
			l.helpers.Go(func() {})
		}
		if first {
			s = l.scratch()
		}
		l.pool.yield()
		err := l.ctx.Err()
		if err == nil {
			err = l.do(s, int(i))
		}
		if err != nil {
			l.fail(i, err)
		}
	}
}

// abort ends the loop after a panic, or after runtime.Goexit, whose cause is nil.
func (l *loop[S]) abort(cause any) {
	l.next.Store(l.n)
	err, ok := cause.(error)
	if cause == nil {
		err = errors.New("a goroutine exited inside a parallel loop")
	} else if !ok {
		err = fmt.Errorf("%v", cause)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.panicked == nil {
		l.panicked = fmt.Errorf("%w\n\n%s", err, debug.Stack())
	}
}

func (l *loop[S]) fail(i int64, err error) {
	l.next.Store(l.n)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil || i < l.errIndex {
		l.err, l.errIndex = err, i
	}
}
