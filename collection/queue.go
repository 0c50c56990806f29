//go:build unix || windows

package collection

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// groupBytes bounds the requests that a caller writes beside its own.
const groupBytes = 1 << 20

var errWithdrawn = errors.New("a request of the group has been cancelled")

// A queue holds the requests that wait, for group commit: the caller that gets the
// lock writes the others' too, in one transaction. A request stays here until that
// transaction begins, so until then its caller can give up.
type queue struct {
	mu      sync.Mutex
	waiting []*request
}

func (q *queue) add(r *request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, r)
}

// group returns the leader and some others, or nothing if the leader has been taken.
func (q *queue) group(leader *request) []*request {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !slices.Contains(q.waiting, leader) {
		return nil
	}
	group, bytes := []*request{leader}, int64(0)
	for _, r := range q.waiting {
		if r != leader && bytes+r.bytes <= groupBytes {
			group, bytes = append(group, r), bytes+r.bytes
		}
	}
	return group
}

// take removes some requests, or none unless all of them still wait.
func (q *queue) take(requests ...*request) bool {
	taken := make(map[*request]bool, len(requests))
	for _, r := range requests {
		taken[r] = true
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	rest := slices.DeleteFunc(slices.Clone(q.waiting), func(r *request) bool { return taken[r] })
	if len(rest)+len(requests) != len(q.waiting) {
		return false
	}
	q.waiting = rest
	return true
}

// submit returns once r has been written, by this goroutine or another, or has failed.
func (c *Collection) submit(ctx context.Context, r *request) error {
	if err := c.catchUp(ctx); err != nil {
		return err
	}
	c.queue.add(r)
	select {
	case c.writing <- struct{}{}:
		c.lead(ctx, r)
	case <-r.done:
	case <-ctx.Done():
		if c.queue.take(r) {
			return ctx.Err()
		}
	}
	<-r.done
	return r.err
}

// lead writes r and the requests that wait with it, and releases the lock.
func (c *Collection) lead(ctx context.Context, r *request) {
	defer c.writing.release()
	group := c.queue.group(r)
	if group == nil {
		return
	}
	taken, err := c.write(ctx, group)
	if !taken && len(group) > 1 { // the cause may be another's request
		group = group[:1]
		taken, err = c.write(ctx, group)
	}
	if !taken {
		c.queue.take(r)
	}
	for _, r := range group {
		r.err = err
		close(r.done)
	}
}
