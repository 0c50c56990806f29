package live

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/marginal/marginal/internal/work"
)

// Two kinds of work run in the background, at most one of each at a time.
//
// A flush joins the recent segments into one, and is quick. A merge indexes the flushed segments
// properly, together with those of like size (Bentley and Saxe, 1980), and rebuilds those with too
// many deleted rows. With time to spare, a row is therefore indexed about log₂ n times. Under heavy
// writing each merge finds more waiting, and a row is indexed once or twice.
type background struct {
	// Stop cancels that work for good.
	Stop func()
	life context.Context

	planning        sync.Mutex
	flusher, merger lane
	running         sync.WaitGroup
	written         atomic.Int64 // the weight of the writes since the last flush began
}

// A lane runs one kind of work. Whoever releases its lock then calls Maintain.
type lane struct {
	lock
	// The last failure in the background, under planning. Nothing starts for a second after it.
	err    error
	failed time.Time
}

func (l *lane) busy() bool { return len(l.lock) > 0 }

const (
	// Flushes are so many times larger while a merge runs, so that fewer segments pile up.
	busyFlush = 8
	// A durable store's writes wait while its recent segments weigh as much as so many flushes.
	mostUnflushed = 2 * busyFlush
)

// A Policy says which segments to merge.
type Policy struct {
	ratio   float64 // a segment joins the smaller ones unless it has so many times their rows
	waste   int     // as in Limits
	rows    int     // at most
	claimed bool    // counts the segments that are being merged, to tell whether work is left
}

func (s *Store[B]) usual() Policy { return Policy{ratio: 2, waste: s.Waste, rows: s.Merged} }

// Tidy is the policy for a store at rest, whose searches gain more by fewer segments than its writes lose.
func (s *Store[B]) Tidy() Policy { return Policy{ratio: 8, waste: s.Waste, rows: s.Merged} }

// Fewest is the policy that leaves the fewest segments, and no deleted row.
func (s *Store[B]) Fewest() Policy {
	return Policy{ratio: math.Inf(1), waste: math.MaxInt, rows: s.Most}
}

var always = func() *atomic.Bool {
	set := new(atomic.Bool)
	set.Store(true)
	return set
}()

// InBackground returns the context of work that nobody waits for.
func InBackground(ctx context.Context) context.Context { return work.LeaveCoreFree(ctx, always) }

// Maintain starts the background work that is due. That keeps the caps of ctx, and outlives it.
func (s *Store[B]) Maintain(ctx context.Context) {
	s.planning.Lock()
	defer s.planning.Unlock()
	due := int64(s.Flush)
	if s.merger.busy() {
		due *= busyFlush
	}
	if s.written.Load() >= due {
		s.start(ctx, &s.flusher, s.flush)
	}
	usual := s.usual()
	if !s.merger.busy() && s.planMerge(s.current.Load(), usual) != nil {
		s.start(ctx, &s.merger, func(ctx context.Context) error {
			return s.rebuild(ctx, Merged, func(now *Snapshot[B]) []int { return s.planMerge(now, usual) })
		})
	}
}

func (s *Store[B]) start(ctx context.Context, l *lane, do func(context.Context) error) {
	if s.Stopped() || l.err != nil && time.Since(l.failed) < time.Second {
		return
	}
	select {
	case l.lock <- struct{}{}:
	default:
		return
	}
	l.err = nil
	s.running.Go(func() {
		detached, cancel := s.untilStopped(context.WithoutCancel(ctx))
		err := do(InBackground(detached))
		cancel()
		s.planning.Lock()
		l.err, l.failed = err, time.Now()
		s.planning.Unlock()
		l.release()
		s.Maintain(ctx)
	})
}

func (s *Store[B]) untilStopped(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(s.life, cancel)
	return ctx, func() {
		forget()
		cancel()
	}
}

// awaitFlush holds a write back while the recent segments take too much memory.
func (s *Store[B]) awaitFlush(ctx context.Context) error {
	for s.recentWeight() >= mostUnflushed*int64(s.Flush) {
		s.planning.Lock()
		s.start(ctx, &s.flusher, s.flush)
		err := s.flusher.err
		s.planning.Unlock()
		if err == nil {
			err = s.in(ctx, &s.flusher, func(context.Context) error { return nil })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// in waits for a lane, and runs do in it.
func (s *Store[B]) in(ctx context.Context, l *lane, do func(context.Context) error) error {
	if err := l.acquire(ctx); err != nil {
		return err
	}
	defer s.Maintain(ctx)
	defer l.release()
	if err := s.life.Err(); err != nil {
		return err
	}
	ctx, cancel := s.untilStopped(ctx)
	defer cancel()
	return do(ctx)
}

// rebuild replaces the segments that plan chooses by new ones.
func (s *Store[B]) rebuild(ctx context.Context, stage Stage, plan func(*Snapshot[B]) []int) error {
	return s.Guard(func() error {
		w := write[B]{store: s, base: s.current.Load(), stage: stage}
		err := w.locate(ctx, w.base)
		if err == nil {
			_, err = w.apply(ctx, plan(w.base))
		}
		return err
	})
}

// flush joins the recent segments, and the flushed ones that are half deleted.
func (s *Store[B]) flush(ctx context.Context) error {
	written := s.written.Load()
	err := s.rebuild(ctx, Flushed, func(now *Snapshot[B]) (chosen []int) {
		for i, segment := range now.Segments {
			if segment.Stage == Recent || segment.Stage == Flushed && wasteful(len(segment.IDs), segment.Count(), 2) {
				chosen = append(chosen, i)
			}
		}
		return chosen
	})
	if err == nil {
		s.written.Add(-written)
	}
	return err
}

// planMerge chooses the segments that must be rebuilt, as many as fit, and then the smallest
// others up to the last that is small beside those before it. It returns nil if there is nothing to gain.
func (s *Store[B]) planMerge(now *Snapshot[B], p Policy) []int {
	var chosen []int
	rows, worthwhile := 0, 0
	for _, urgent := range []bool{true, false} {
		for i := range slices.Backward(now.Segments) {
			segment := &now.Segments[i]
			left := segment.Count()
			must := segment.Stage == Flushed || wasteful(len(segment.IDs), left, p.waste)
			if must != urgent || segment.claimed.Load() && !p.claimed || segment.Stage == Recent && (s.durable() || !must) || rows > 0 && left > p.rows-rows {
				continue
			}
			if chosen = append(chosen, i); must || float64(left) < p.ratio*float64(rows) {
				worthwhile = len(chosen)
			}
			rows += left
		}
	}
	if worthwhile == 0 {
		return nil
	}
	return chosen[:worthwhile]
}

// Compact flushes the recent segments if they have had writes of some weight, and then merges until the
// policy asks no more of the segments that there were.
func (s *Store[B]) Compact(ctx context.Context, p Policy, leastWritten int) error {
	return s.in(ctx, &s.merger, func(ctx context.Context) error {
		if s.written.Load() >= int64(leastWritten) {
			if err := s.FlushNow(ctx); err != nil {
				return err
			}
		}
		for before := s.current.Load(); ; {
			now := s.current.Load()
			if !slices.ContainsFunc(s.planMerge(now, p), func(i int) bool { return before.index(&now.Segments[i].Rows) >= 0 }) {
				return nil
			}
			if err := s.rebuild(ctx, Merged, func(now *Snapshot[B]) []int { return s.planMerge(now, p) }); err != nil {
				return err
			}
		}
	})
}

// Settle finishes the flushes and merges that added rows have made due, but starts none for deleted
// rows. Without it, a process that adds a few rows, saves them and exits would never merge.
func (s *Store[B]) Settle(ctx context.Context) error {
	p := s.usual()
	p.waste, p.claimed = 1, true
	if s.written.Load() < int64(s.Flush) && s.planMerge(s.current.Load(), p) == nil {
		return nil
	}
	p.claimed = false
	return s.Compact(ctx, p, s.Flush)
}

// FlushNow flushes, however little has been written.
func (s *Store[B]) FlushNow(ctx context.Context) error { return s.in(ctx, &s.flusher, s.flush) }

// Stopped reports whether Stop or Close has been called.
func (s *Store[B]) Stopped() bool { return s.life.Err() != nil }

// Close stops the background work, and waits for it and for any Compact. The last snapshot stays.
func (s *Store[B]) Close() {
	s.planning.Lock()
	s.Stop()
	s.planning.Unlock()
	s.running.Wait()
	for _, l := range []lock{s.merger.lock, s.flusher.lock, s.turn} {
		l <- struct{}{}
		l.release()
	}
}
