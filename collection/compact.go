//go:build unix || windows

package collection

import (
	"cmp"
	"context"
	"time"
)

// Compact merges the segments into as few as can be, and rewrites the database file without
// its free pages. Then no file holds anything of the items that were deleted or replaced before
// the call. Without Compact their space is reused, but the database file never shrinks.
//
// It needs disk space for a copy of the database. Writes wait while that is made, and reads go
// on. It waits for reads that began before it, so do not call it in a loop over [Collection.Items].
func (c *Collection) Compact(ctx context.Context) error { return c.copy(ctx, c.compact) }

// Backup copies the items, as one write left them, into a directory that must not exist yet.
// That holds every write that returned before the call, and opens as a collection.
// Reads and writes go on meanwhile. The copy is made under the name dir + ".tmp",
// which only a crash leaves behind.
func (c *Collection) Backup(ctx context.Context, dir string) error {
	return c.copy(ctx, func(ctx context.Context) error { return c.store.Backup(ctx, dir) })
}

// copy calls do with c.copying held, under a context that Close ends.
func (c *Collection) copy(ctx context.Context, do func(context.Context) error) error {
	if _, err := c.current(); err != nil {
		return named(err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.background.ctx, cancel)()
	err := c.copying.acquire(ctx)
	if err == nil {
		defer c.copying.release()
		err = do(ctx)
	}
	if err != nil && c.background.stopped.Load() {
		err = ErrClosed
	}
	return named(err)
}

func (c *Collection) compact(ctx context.Context) error {
	began, err := c.current()
	if err != nil {
		return err
	}
	if err := c.engine.Compact(ctx); err != nil {
		return err
	}
	last, err := c.dropDeleted(ctx, began)
	if err != nil {
		return err
	}
	if err := c.awaitReaders(ctx, last); err != nil {
		return err
	}
	if err := c.maintaining.acquire(ctx); err != nil {
		return err
	}
	defer c.maintaining.release()
	for len(c.saved.garbage) > 0 && c.saved.garbage[0].epoch <= last {
		if _, err := c.collectGarbage(); err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	if err := c.writing.acquire(ctx); err != nil {
		return err
	}
	defer c.writing.release()
	// The engine's first flush passed over the rows that writes were merging, so the log may still have their deleted neighbours.
	if err := c.engine.Flush(ctx); err != nil {
		return err
	}
	return c.store.Shrink(ctx)
}

// dropDeleted turns all that was deleted in a view into garbage, and returns the last epoch of that.
func (c *Collection) dropDeleted(ctx context.Context, began *view) (epoch int64, err error) {
	if err := c.maintaining.acquire(ctx); err != nil {
		return 0, err
	}
	defer c.maintaining.release()
	// One pass over the blocks ends, however fast the writes come.
	for next := int64(0); next < began.nextID; {
		v, err := c.current()
		if err != nil {
			return 0, err
		}
		var from, to int
		if from, to, next = v.index.NextCompaction(next, c.tuning.blockRows); to > from {
			if err := c.merge(ctx, v.index, from, to); err != nil {
				return 0, err
			}
			if err := c.checkpoint(); err != nil {
				return 0, err
			}
		}
	}
	epoch = c.epoch
	return epoch, c.checkpoint()
}

// awaitReaders waits for the reads that began up to an epoch.
func (c *Collection) awaitReaders(ctx context.Context, epoch int64) error {
	for c.hasReaders(epoch) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}
