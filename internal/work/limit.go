// Package work runs loops in parallel under the caps that a context carries.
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
	parent  *pool
	workers int // the caller and its helpers; unused in the root
	helpers atomic.Int64
	polite  *atomic.Bool // if not nil, tells when to leave a core to others
}

// size returns how many goroutines may work now, of a process that runs procs at once.
func (p *pool) size(procs int) int64 {
	switch {
	case p == &root:
		return int64(procs)
	case p.polite != nil && p.polite.Load():
		return int64(procs - 1)
	}
	return int64(p.workers)
}

// crowded reports whether p or an ancestor has shrunk below the helpers that it has.
func (p *pool) crowded(procs int) bool {
	for ; p != &root; p = p.parent {
		if p.polite != nil && p.helpers.Load() >= p.size(procs) {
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

// acquire takes a place for one helper in p and its ancestors, or in none.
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

// Politely makes loops under ctx leave one core free from the moment that others is set.
// With every core busy, a goroutine that wakes waits 10 to 20 ms to be scheduled.
func Politely(ctx context.Context, others *atomic.Bool) context.Context {
	return context.WithValue(ctx, poolKey{}, &pool{parent: poolOf(ctx), workers: math.MaxInt, polite: others})
}

// Workers returns the most goroutines that a loop under ctx may use.
func Workers(ctx context.Context) int {
	n := runtime.GOMAXPROCS(0)
	for p := poolOf(ctx); p != &root; p = p.parent {
		n = min(n, p.workers)
	}
	return n
}
