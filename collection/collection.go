//go:build unix || windows

package collection

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"sync"

	"github.com/marginal/marginal/collection/internal/inverted"
	"github.com/marginal/marginal/collection/internal/store"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/search"
)

// Beside these, errors wrap those of package marginal, of a context or of the file system.
// A damaged or missing file is marginal.ErrFormat, and the message names it.
var (
	// ErrNotFound means that no item has the key.
	ErrNotFound = errors.New("no such item")
	// ErrLocked means that the directory is open already, in this process or another.
	ErrLocked = store.ErrLocked
	// ErrClosed means that the collection is not open. It wraps fs.ErrClosed.
	ErrClosed = store.ErrClosed
	// ErrReopen means that the disk failed in the last step of a write, which may or may not
	// have been saved. Reading goes on, but all writes fail until the collection is reopened.
	ErrReopen = store.ErrReopen
)

// A Collection is an open directory of items. It is safe for concurrent use.
// Each read sees the items as one finished write left them, and never waits for a sync.
type Collection struct {
	// Every put gives its item a new ID, so what is stored under an ID never changes. The
	// store has the items' records, the engine their vectors, and the view their index.
	settings Settings
	secret   secret
	tuning   tuning
	store    *store.Store
	engine   *search.Index

	mu      sync.Mutex    // guards the three fields below, and is held while the engine publishes a write
	view    *view         // nil once closed
	epoch   int64         // counts checkpoints
	readers map[int64]int // by the epoch in which they began

	// The locks are taken in this order.
	copying     lock // for Backup and Compact
	maintaining lock // guards saved
	writing     lock // for replacing the view

	queue      queue
	saved      saved
	background background
}

// A view is the items at one moment, but for their vectors. It is immutable.
type view struct {
	counters
	index  *inverted.Index
	schema schema
	logged int64 // grows with each write, by the cost of replaying it
}

// A lock is a mutex whose wait can be cancelled, and that serves in turn.
type lock chan struct{}

func (l lock) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l lock) release() { <-l }

// current returns the latest view.
func (c *Collection) current() (*view, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.view == nil {
		return nil, ErrClosed
	}
	return c.view, nil
}

// Len returns the number of items, or 0 once closed.
func (c *Collection) Len() int {
	v, err := c.current()
	if err != nil {
		return 0
	}
	return int(v.items)
}

// Settings returns the collection's settings, with every attribute that it knows.
func (c *Collection) Settings() Settings {
	s := c.settings
	if v, err := c.current(); err == nil {
		s.Attributes = maps.Clone(v.schema)
	}
	return s
}

// Close stops the work in the background, waits for a write that is under way, and releases the
// directory. It has nothing to save. Other calls that are under way may fail with [ErrClosed].
func (c *Collection) Close() error {
	if c.store == nil || !c.background.stop() {
		return named(ErrClosed)
	}
	for _, l := range []lock{c.copying, c.maintaining, c.writing} {
		l <- struct{}{}
		defer l.release()
	}
	c.mu.Lock()
	c.view = nil
	c.mu.Unlock()
	return named(errors.Join(c.engine.Close(), c.store.Close()))
}

func named(err error) error {
	if errors.Is(err, fs.ErrClosed) { // the engine says so in its own words
		err = ErrClosed
	}
	return estimator.In("collection", err)
}
