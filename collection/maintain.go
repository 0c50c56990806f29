//go:build unix || windows

package collection

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/marginal/marginal/collection/internal/inverted"
	"github.com/marginal/marginal/collection/internal/store"
)

// tuning holds what tests change, to reach with few items the states of many.
type tuning struct {
	blockRows  int           // the most in a block of the index
	checkpoint int64         // after so much of view.logged, or so many bytes of dropped items; also what Open leaves in the log
	rest       time.Duration // without a write, after which the collection is tidied
	disk       store.Disk
}

// A checkpoint follows about 25,000 items with short keys and a few attributes.
var defaultTuning = tuning{blockRows: inverted.MaxRows, checkpoint: 4 << 20, rest: time.Second}

// background is the two goroutines that run until Close. One looks after the
// index of keys and attributes. The other has the engine tidy its segments.
type background struct {
	ctx        context.Context
	cancel     context.CancelFunc
	stopped    atomic.Bool
	goroutines sync.WaitGroup
	forIndex   chan struct{}
	forEngine  chan struct{}
}

func (c *Collection) startBackground(ctx context.Context) {
	b := &c.background
	b.ctx, b.cancel = context.WithCancel(context.WithoutCancel(ctx))
	b.forIndex, b.forEngine = make(chan struct{}, 1), make(chan struct{}, 1)
	b.wake()
	opened := c.view.index
	b.goroutines.Go(func() {
		_ = opened.LoadKeys(b.ctx) // so that the first write need not; that reports any damage
		opened = nil
		b.serve(b.forIndex, c.tuning.rest, func(atRest bool) error {
			for {
				if worked, err := c.maintain(b.ctx, atRest && len(b.forIndex) == 0); err != nil || !worked {
					return err
				}
			}
		})
	})
	b.goroutines.Go(func() {
		b.serve(b.forEngine, c.tuning.rest, func(atRest bool) error {
			if !atRest {
				return nil
			}
			return c.engine.Tidy(b.ctx)
		})
	})
}

// serve calls do after writes, and once more when they have stopped. After a failure, such as a
// full disk, it tries again ever more slowly. Writes report the failure if they get too far ahead.
func (b *background) serve(woken <-chan struct{}, rest time.Duration, do func(atRest bool) error) {
	timer, wait := time.NewTimer(rest), rest
	defer timer.Stop()
	for failed := false; ; {
		select {
		case <-b.ctx.Done():
			return
		case <-woken:
			if !failed || wait > rest { // writes must not put off another try for ever
				failed, wait = failed || do(false) != nil, rest
				timer.Reset(wait)
			}
		case <-timer.C:
			if failed = do(true) != nil; failed {
				wait = min(2*wait, 5*time.Minute)
				timer.Reset(wait)
			}
		}
	}
}

func (b *background) wake() {
	signal(b.forIndex)
	signal(b.forEngine)
}

func signal(woken chan<- struct{}) {
	select {
	case woken <- struct{}{}:
	default:
	}
}

// stop waits for the goroutines, and reports whether this was the first call.
func (b *background) stop() bool {
	if b.stopped.Swap(true) {
		return false
	}
	b.cancel()
	b.goroutines.Wait()
	return true
}

// maintain does a short step of each kind of work that is due, and reports whether there was any.
func (c *Collection) maintain(ctx context.Context, atRest bool) (worked bool, err error) {
	if err := c.maintaining.acquire(ctx); err != nil {
		return false, err
	}
	defer c.maintaining.release()
	v, err := c.current()
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return false, err
	}
	if from, to := v.index.NextMerge(c.tuning.blockRows); to > 0 {
		if worked, err = true, c.merge(ctx, v.index, from, to); err != nil {
			return false, err
		}
	}
	unsaved := v.logged - c.saved.logged.Load() + c.saved.droppedBytes
	if unsaved >= c.tuning.checkpoint || atRest && !worked && (unsaved > 0 || !c.saved.holds(v.index)) {
		if worked, err = true, c.checkpoint(); err != nil {
			return false, err
		}
	}
	for range 1 + len(c.saved.garbage)/8 { // more, the further it is behind
		if collected, err := c.collectGarbage(); err != nil || !collected || ctx.Err() != nil {
			return worked, cmp.Or(err, ctx.Err())
		}
		worked = true
	}
	return worked, nil
}

// holds reports whether all the blocks of an index are stored.
func (s *saved) holds(index *inverted.Index) bool {
	return !slices.ContainsFunc(index.Entries, func(e inverted.Entry) bool { return s.blocks[e.Block].deleted == nil })
}

// merge joins some blocks while writes go on, and then takes a writer's turn to publish the result.
func (c *Collection) merge(ctx context.Context, index *inverted.Index, from, to int) error {
	m, err := index.Merge(ctx, from, to)
	if err == nil {
		err = c.writing.acquire(ctx)
	}
	if err != nil {
		return err
	}
	defer c.writing.release()
	next := *c.view // which only a holder of c.writing replaces
	next.index = next.index.Merged(m)
	c.saved.dropped, c.saved.droppedBytes = append(c.saved.dropped, m.Dropped...), c.saved.droppedBytes+m.DroppedBytes
	c.mu.Lock()
	defer c.mu.Unlock()
	c.view = &next
	return nil
}

// catchUp makes a writer help if checkpoints have fallen behind, which bounds the time of the next Open.
func (c *Collection) catchUp(ctx context.Context) error {
	for {
		v, err := c.current()
		if err != nil || v.logged-c.saved.logged.Load() < 2*c.tuning.checkpoint {
			return err
		}
		if _, err := c.maintain(ctx, false); err != nil {
			return err
		}
	}
}
