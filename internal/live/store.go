package live

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

const (
	// MaxRows is the most rows that a store holds.
	MaxRows = math.MaxInt32
	// WasteRatio says that a segment is rebuilt once more than one in so many of its rows is deleted.
	WasteRatio = 32
)

// A Store holds the current snapshot and orders the writes to it.
type Store[B any] struct {
	Limits  Limits
	current atomic.Pointer[Snapshot[B]]
	turn    chan struct{} // a lock on publishing, whose wait can be cancelled

	writers atomic.Int32
	served  atomic.Bool // once it has been used during a write, writes leave a core free
}

// Limits are on the rows of a segment.
type Limits struct {
	Merged int // a segment of half so many is not merged with others
	Most   int
}

// NewStore returns an empty store.
func NewStore[B any](limits Limits) *Store[B] {
	s := &Store[B]{turn: make(chan struct{}, 1), Limits: limits}
	s.current.Store(&Snapshot[B]{})
	return s
}

// Snapshot returns the rows as the last finished write left them.
func (s *Store[B]) Snapshot() *Snapshot[B] {
	if !s.served.Load() && s.writers.Load() > 0 {
		s.served.Store(true)
	}
	return s.current.Load()
}

// Restore fills a new store with saved segments.
func (s *Store[B]) Restore(segments []Segment[B]) { s.current.Store(&Snapshot[B]{Segments: segments}) }

// A Pick is some rows of a body.
type Pick[B any] struct {
	Body B
	Rows []int32
}

// A Change is one write.
type Change[B any] struct {
	// Add holds the new rows, and IDs names them. Of rows with one ID, the last counts.
	Add B
	IDs []int64
	// Delete lists IDs to remove, if they are there.
	Delete []int64
	// Build returns a body of copies of the picked rows, in order. Those of several writes run at once.
	Build func(ctx context.Context, picks []Pick[B]) (B, error)
}

// Write applies all of a change or, if it fails, none.
// It returns the number of rows that were replaced or deleted.
func (s *Store[B]) Write(ctx context.Context, change Change[B]) (removed int, err error) {
	w := write[B]{Change: change, base: s.Snapshot()}
	s.writers.Add(1)
	defer s.writers.Add(-1)
	defer w.release()
	if err := w.fits(w.base); err != nil {
		return 0, err
	}
	if err := w.merge(work.LeaveCoreFree(ctx, &s.served), s.Limits); err != nil {
		return 0, err
	}
	// Most of what others have written meanwhile can be searched before taking the turn.
	if err := w.locate(ctx, s.current.Load()); err != nil {
		return 0, err
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	old := s.current.Load()
	if err := cmp.Or(w.fits(old), w.locate(ctx, old), ctx.Err()); err != nil {
		return 0, err
	}
	next := w.successor(old)
	s.current.Store(next)
	return old.Len() + w.added - next.Len(), nil
}

func (c *Change[B]) fits(s *Snapshot[B]) error {
	if s.Len() > MaxRows-len(c.IDs) {
		return fmt.Errorf("%w: an index holds at most %d rows", marginal.ErrTooLarge, MaxRows)
	}
	return nil
}
