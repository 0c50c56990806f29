package live

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// MaxRows is the most rows that a store holds.
const MaxRows = math.MaxInt32

// A Store holds the current snapshot, and orders the writes and the merges.
type Store[B any] struct {
	Settings[B]
	current atomic.Pointer[Snapshot[B]]
	turn    lock // on publishing

	writers atomic.Int32
	served  atomic.Bool // once it has been used during a write, writes leave a core free

	background
}

// Settings say how a store makes segments, and how large.
type Settings[B any] struct {
	Limits
	// Weight is the work of copying a body, in the units of Limits.
	Weight func(B) int
	// Build returns a body of the selected rows, in order. Several calls may run at once.
	Build func(ctx context.Context, rows Selection[B], stage Stage) (B, error)
	// Guard calls f, which reads the segments of the current snapshot.
	Guard func(f func() error) error

	// The rest are set if the store is durable: all but its Recent segments are in files.
	// Commit is called before a flush or a merge is published, and can refuse it.
	Commit func(next *Snapshot[B]) error
	// Release is given each body that has left the store, or that was built and not offered to Commit.
	Release func(body B, offered bool)
}

// Limits are on the size of a segment.
type Limits struct {
	Merged int // the rows up to which segments are merged in the background
	Most   int // rows
	Waste  int // a segment is rebuilt once more than one in so many of its rows is deleted
	Inline int // the weight up to which a write merges recent segments with its own
	Flush  int // the weight of writes after which the recent segments are flushed
}

// A Selection is rows of several bodies.
type Selection[B any] struct {
	Bodies []B
	Rows   []Ref
	IDs    []int64
}

// A Ref is a row of one of a selection's bodies.
type Ref struct{ Body, Row int32 }

// A lock is a mutex whose wait can be cancelled.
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

// NewStore returns an empty store.
func NewStore[B any](settings Settings[B]) *Store[B] {
	s := &Store[B]{Settings: settings, turn: make(lock, 1)}
	s.life, s.Stop = context.WithCancel(context.Background())
	s.flusher.lock, s.merger.lock = make(lock, 1), make(lock, 1)
	s.current.Store(&Snapshot[B]{})
	return s
}

func (s *Store[B]) durable() bool { return s.Commit != nil }

// Snapshot returns the rows as the last finished write left them.
func (s *Store[B]) Snapshot() *Snapshot[B] {
	if !s.served.Load() && s.writers.Load() > 0 {
		s.served.Store(true)
	}
	return s.current.Load()
}

// Restore fills a new store with saved segments. The recent ones count towards the next flush.
func (s *Store[B]) Restore(segments []Segment[B]) {
	s.current.Store(&Snapshot[B]{Segments: segments})
	s.written.Store(s.recentWeight())
}

func (s *Store[B]) recentWeight() (weight int64) {
	for _, segment := range s.current.Load().Segments {
		if segment.Stage == Recent {
			weight += int64(s.Weight(segment.Body))
		}
	}
	return weight
}

// A Change is one write.
type Change[B any] struct {
	// Add holds the new rows, and IDs names them. Of rows with one ID, the last counts.
	Add B
	IDs []int64
	// Delete lists IDs to remove, if they are there.
	Delete []int64
	// Commit, if not nil, is called when nothing else can fail, and can refuse the change.
	Commit func() error
}

// Write applies all of a change or, if it fails, none. It returns the number of rows that were
// replaced or deleted. Beside its own rows, it indexes at most the weight Inline.
func (s *Store[B]) Write(ctx context.Context, change Change[B]) (removed int, err error) {
	if s.durable() {
		if err := s.awaitFlush(ctx); err != nil {
			return 0, err
		}
	}
	weight, stage := 0, Recent
	if len(change.IDs) > 0 {
		weight = s.Weight(change.Add)
	}
	if weight >= s.Flush && !s.durable() {
		stage = Merged
	}
	// A durable store's files may be released by anyone who has the turn.
	unlock := func() {}
	if s.durable() {
		if err := s.turn.acquire(ctx); err != nil {
			return 0, err
		}
		unlock = sync.OnceFunc(s.turn.release)
	}
	defer unlock()
	err = s.Guard(func() error {
		w := write[B]{Change: change, store: s, base: s.Snapshot(), stage: stage, hasTurn: s.durable()}
		s.writers.Add(1)
		defer s.writers.Add(-1)
		if err := cmp.Or(w.fits(w.base), w.locate(ctx, w.base)); err != nil {
			return err
		}
		removed, err = w.apply(work.LeaveCoreFree(ctx, &s.served), w.inline(weight))
		return err
	})
	if unlock(); err != nil {
		return 0, err
	}
	if stage == Recent {
		s.written.Add(int64(weight))
	}
	s.Maintain(ctx)
	return removed, nil
}

func (c *Change[B]) fits(s *Snapshot[B]) error {
	if s.Len() > MaxRows-len(c.IDs) {
		return fmt.Errorf("%w: an index holds at most %d rows", marginal.ErrTooLarge, MaxRows)
	}
	return nil
}
