// Package work runs loops in parallel under the caps that a context carries.
//
// A loop runs on its caller's goroutine, and starts a helper goroutine whenever a slot is
// free. Slots are counted in a tree of pools: the root has GOMAXPROCS, and each
// [WithWorkers] adds a child with a cap of its own. A helper takes a slot in its pool and
// in every ancestor, and a loop never waits for one, so nested loops neither exceed a cap
// nor deadlock. The cap on memory is divided among the tasks that run at once, and a task
// that needs more than its share waits on a semaphore ([Reserve]).
package work

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"
)

type poolKey struct{}

// A pool counts the goroutines that help the callers of parallel loops.
type pool struct {
	parent    *pool
	workers   int // the caller and its helpers; unused in the root
	helpers   atomic.Int64
	spareCore *atomic.Bool // if not nil, tells when to leave a core to others
}

// size returns how many goroutines may work now, of a process that runs procs at once.
func (p *pool) size(procs int) int64 {
	switch {
	case p == &root:
		return int64(procs)
	case p.spareCore != nil && p.spareCore.Load():
		return int64(procs - 1)
	}
	return int64(p.workers)
}

// overLimit reports whether p or an ancestor has shrunk below the helpers that it has.
func (p *pool) overLimit(procs int) bool {
	for ; p != &root; p = p.parent {
		if p.spareCore != nil && p.helpers.Load() >= p.size(procs) {
			return true
		}
	}
	return false
}

// root holds all calls in the process to GOMAXPROCS.
var root pool

func poolOf(ctx context.Context) *pool {
	if p, ok := ctx.Value(poolKey{}).(*pool); ok {
		return p
	}
	return &root
}

// acquire takes a slot for one helper in p and its ancestors, or in none.
// The root has room for procs goroutines.
func (p *pool) acquire(procs int) bool {
	if p == nil {
		return true
	}
	for {
		n := p.helpers.Load()
		if n >= p.size(procs)-1 {
			return false
		}
		if p.helpers.CompareAndSwap(n, n+1) {
			break
		}
	}
	if !p.parent.acquire(procs) {
		p.helpers.Add(-1)
		return false
	}
	return true
}

func (p *pool) release() {
	for ; p != nil; p = p.parent {
		p.helpers.Add(-1)
	}
}

// WithWorkers lowers the number of goroutines that work under ctx to n, or to 1 if n is less.
func WithWorkers(ctx context.Context, n int) context.Context {
	return context.WithValue(ctx, poolKey{}, &pool{parent: poolOf(ctx), workers: max(n, 1)})
}

// LeaveCoreFree makes loops under ctx leave one core free, and yield between tasks, from the moment that others is set.
// With every core busy, a goroutine that wakes waits 10 to 20 ms to be scheduled.
func LeaveCoreFree(ctx context.Context, others *atomic.Bool) context.Context {
	return context.WithValue(ctx, poolKey{}, &pool{parent: poolOf(ctx), workers: math.MaxInt, spareCore: others})
}

// Yield lets other goroutines run if ctx leaves a core free, and returns its error.
func Yield(ctx context.Context) error {
	poolOf(ctx).yield()
	return ctx.Err()
}

func (p *pool) yield() {
	for ; p != &root; p = p.parent {
		if p.spareCore != nil && p.spareCore.Load() {
			runtime.Gosched()
			return
		}
	}
}

// Workers returns the most goroutines that a loop under ctx may use.
func Workers(ctx context.Context) int {
	n := runtime.GOMAXPROCS(0)
	for p := poolOf(ctx); p != &root; p = p.parent {
		n = min(n, p.workers)
	}
	return n
}
