package work

import (
	"context"
	"math"
	"time"
)

// DefaultMemory is the cap on caches, in bytes, where the context sets none.
const DefaultMemory = 1 << 30

type memoryKey struct{}

// A memory is a cap, and one task's share of it.
type memory struct {
	share, whole int64
	semaphore    *semaphore // nil until the cap is shared
}

// A semaphore counts the parts of a cap that tasks have reserved.
type semaphore struct {
	taken chan struct{} // holds a value for each part
	queue chan struct{} // lets one task take parts at a time, so that no two wait for each other's
}

const parts = 256

func memoryOf(ctx context.Context) memory {
	if m, ok := ctx.Value(memoryKey{}).(memory); ok {
		return m
	}
	return memory{share: DefaultMemory, whole: DefaultMemory}
}

// WithMemory sets the bytes that caches under ctx may hold. A caller that keeps
// a cache passes on what is left.
func WithMemory(ctx context.Context, bytes int64) context.Context {
	return context.WithValue(ctx, memoryKey{}, memory{share: max(bytes, 0), whole: max(bytes, 0)})
}

// Memory returns the bytes that caches under ctx may hold. A share depends on the
// number of workers, so it must not change a result.
func Memory(ctx context.Context) int64 { return memoryOf(ctx).share }

// WholeMemory returns the cap before it was shared. A task may choose its method by it,
// and then has to [Reserve] what that needs.
func WholeMemory(ctx context.Context) int64 { return memoryOf(ctx).whole }

// ShareMemory returns the context for each of so many tasks of one parallel loop.
func ShareMemory(ctx context.Context, tasks int) context.Context {
	return DivideMemory(ctx, min(tasks, Workers(ctx)))
}

// DivideMemory returns the context for each of n tasks that run at once.
func DivideMemory(ctx context.Context, n int) context.Context {
	if n <= 1 {
		return ctx
	}
	m := memoryOf(ctx)
	m.share /= int64(n)
	if m.semaphore == nil {
		m.semaphore = &semaphore{make(chan struct{}, parts), make(chan struct{}, 1)}
	}
	return context.WithValue(ctx, memoryKey{}, m)
}

// Reserve waits until the tasks that share a cap have left so many bytes of it free, or all of it.
// Meanwhile their loops may use its worker. The caller must release the bytes before it reserves again.
func Reserve(ctx context.Context, bytes float64) (release func(), err error) {
	m, held := memoryOf(ctx), 0
	release = func() {
		for ; held > 0; held-- {
			<-m.semaphore.taken
		}
	}
	if m.semaphore == nil || bytes <= 0 {
		return release, nil
	}
	w := waiter{pool: poolOf(ctx)}
	defer w.resume(ctx)
	if err := w.send(ctx, m.semaphore.queue); err != nil {
		return nil, err
	}
	defer func() { <-m.semaphore.queue }()
	for want := int(min(math.Ceil(parts*bytes/float64(max(m.whole, 1))), parts)); held < want; held++ {
		if err := w.send(ctx, m.semaphore.taken); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

// A waiter gives up its slot in a pool once it has to wait.
type waiter struct {
	pool *pool
	idle bool
}

func (w *waiter) send(ctx context.Context, to chan<- struct{}) error {
	select {
	case to <- struct{}{}:
		return nil
	default:
	}
	if !w.idle {
		w.idle = true
		w.pool.release()
	}
	select {
	case to <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// resume takes the slot back. It waits for room under [WithWorkers], but not in the
// root, which unrelated calls can fill for long and which the scheduler enforces anyway.
func (w *waiter) resume(ctx context.Context) {
	for w.idle && !w.pool.acquire(math.MaxInt) {
		if ctx.Err() != nil {
			for p := w.pool; p != nil; p = p.parent {
				p.helpers.Add(1)
			}
			return
		}
		time.Sleep(time.Millisecond)
	}
}
