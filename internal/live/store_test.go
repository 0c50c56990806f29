package live

import (
	"context"
	"errors"
	"maps"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// newStore returns a store whose bodies are a number for each row. It calls building before it builds one.
func newStore(t *testing.T, limits Limits, building func(context.Context, Stage) error) *Store[[]int64] {
	s := NewStore(Settings[[]int64]{
		Limits: limits, Weight: func(body []int64) int { return len(body) }, Guard: func(f func() error) error { return f() },
		Build: func(ctx context.Context, rows Selection[[]int64], stage Stage) (body []int64, _ error) {
			for _, ref := range rows.Rows {
				body = append(body, rows.Bodies[ref.Body][ref.Row])
			}
			return body, building(ctx, stage)
		},
	})
	t.Cleanup(s.Close)
	return s
}

func contents(t *testing.T, s *Snapshot[[]int64]) map[int64]int64 {
	rows := map[int64]int64{}
	for _, segment := range s.Segments {
		require.True(t, segment.Count() > 0 && segment.Ordered())
		for _, row := range segment.Kept() {
			rows[segment.IDs[row]] = segment.Body[row]
		}
	}
	require.Len(t, rows, s.Len())
	return rows
}

func TestSegmentsStayFewAndWithinTheLimit(t *testing.T) {
	const limit = 400
	var built atomic.Int64
	r, want, written := rand.New(rand.NewPCG(1, 2)), map[int64]int64{}, 0
	s := newStore(t, Limits{Merged: limit, Most: limit, Waste: 32, Inline: 8, Flush: 24}, func(context.Context, Stage) error { return nil })
	build := s.Build
	s.Build = func(ctx context.Context, rows Selection[[]int64], stage Stage) ([]int64, error) {
		built.Add(int64(len(rows.IDs)))
		return build(ctx, rows, stage)
	}
	for step := range 1500 {
		ids := make([]int64, 1+499*(step%500/499))
		gone := r.Int64N(20_000)
		delete(want, gone)
		for i := range ids {
			ids[i] = r.Int64N(20_000)
			want[ids[i]] = ids[i]
		}
		_, err := s.Write(t.Context(), Change[[]int64]{Add: ids, IDs: ids, Delete: []int64{gone}})
		require.NoError(t, err)
		s.running.Wait()
		written += len(ids)
		require.LessOrEqual(t, len(s.Snapshot().Segments), 2*s.Snapshot().Len()/limit+bits.Len(limit))
	}
	for _, segment := range s.Snapshot().Segments {
		require.LessOrEqual(t, len(segment.IDs), limit)
		require.LessOrEqual(t, len(segment.IDs)-segment.Count(), len(segment.IDs)/32)
	}
	require.Equal(t, want, contents(t, s.Snapshot()))
	require.Less(t, int(built.Load()), 2*written*bits.Len(limit))
}

func TestRecentSegmentsDoNotPileUpFromOneRestoreToTheNext(t *testing.T) {
	const rows, writes = 10, 64
	var segments []Segment[[]int64]
	for write := range int64(writes) {
		s := newStore(t, Limits{Merged: 1000, Most: 1000, Waste: 32, Inline: 8, Flush: 24}, func(context.Context, Stage) error { return nil })
		s.Restore(segments)
		ids := make([]int64, rows)
		for i := range ids {
			ids[i] = rows*write + int64(i)
		}
		_, err := s.Write(t.Context(), Change[[]int64]{Add: ids, IDs: ids})
		require.NoError(t, err)
		s.running.Wait()
		segments = s.Snapshot().Segments
	}
	require.LessOrEqual(t, len(segments), bits.Len(writes))
}

func TestWritesGoOnWhileAMergeDoesNotEnd(t *testing.T) {
	const rows, flush = 20_000, 64
	proceed, want := make(chan struct{}), map[int64]int64{}
	s := newStore(t, Limits{Merged: rows, Most: rows, Waste: 32, Inline: 16, Flush: flush}, func(ctx context.Context, stage Stage) error {
		if stage == Merged {
			<-proceed
		}
		return ctx.Err()
	})
	for i := range int64(rows) {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := s.Write(ctx, Change[[]int64]{Add: []int64{i}, IDs: []int64{i * 7 % 3001}})
		cancel()
		require.NoError(t, err)
		want[i*7%3001] = i
		require.NoError(t, s.in(t.Context(), &s.flusher, func(context.Context) error { return nil }))
	}
	held := 0
	for _, segment := range s.Snapshot().Segments {
		held += len(segment.IDs)
	}
	require.Less(t, held, 2*len(want)+2*busyFlush*flush, "flushes drop replaced rows meanwhile")
	require.Equal(t, want, contents(t, s.Snapshot()))
	close(proceed)
	require.NoError(t, s.Compact(t.Context(), s.Fewest(), 0))
	require.Len(t, s.Snapshot().Segments, 1)
	require.Len(t, s.Snapshot().Segments[0].IDs, len(want))
	require.Equal(t, want, contents(t, s.Snapshot()))
}

// A write that starts inside a build overtakes it, as one of another goroutine may.
// A row is the number of the write that added it.
func TestWritesThatOvertakeMergesMatchAMap(t *testing.T) {
	r, want, writes, depth := rand.New(rand.NewPCG(3, 4)), map[int64]int64{}, int64(0), 0
	someIDs := func() []int64 {
		ids := make([]int64, r.IntN(1<<r.IntN(9)))
		for i := range ids {
			ids[i] = r.Int64N(150)
		}
		return ids
	}
	errBuild, past := errors.New("no build"), map[*Snapshot[[]int64]]map[int64]int64{}
	var write func()
	s := newStore(t, Limits{Merged: 40, Most: 60, Waste: 32, Inline: 50, Flush: 100}, func(context.Context, Stage) error {
		for depth < 4 && r.IntN(3) == 0 {
			write()
		}
		if r.IntN(20) == 0 {
			return errBuild
		}
		return nil
	})
	s.Stop() // the test merges by itself
	write = func() {
		depth++
		defer func() { depth-- }()
		writes++
		number, change := writes, Change[[]int64]{}
		switch r.IntN(6) {
		case 0:
			_ = s.flush(t.Context())
		case 1:
			_ = s.rebuild(t.Context(), Merged, func(now *Snapshot[[]int64]) []int { return s.planMerge(now, s.Fewest()) })
		case 2:
			change.Delete = someIDs()
		default:
			change.IDs = someIDs()
		}
		change.Add = slices.Repeat([]int64{number}, len(change.IDs))
		if removed, err := s.Write(t.Context(), change); !errors.Is(err, errBuild) {
			require.NoError(t, err)
			before := len(want)
			for _, id := range slices.Concat(change.IDs, change.Delete) {
				delete(want, id)
			}
			require.Equal(t, before-len(want), removed)
			for _, id := range change.IDs {
				want[id] = number
			}
		}
		require.True(t, maps.Equal(want, contents(t, s.Snapshot())), "write %d", number)
		past[s.Snapshot()] = maps.Clone(want)
	}
	for writes < 2000 {
		write()
		require.LessOrEqual(t, len(s.Snapshot().Segments), 20)
		for _, segment := range s.Snapshot().Segments {
			require.False(t, segment.claimed.Load())
		}
	}
	for snapshot, rows := range past {
		require.True(t, maps.Equal(rows, contents(t, snapshot)))
	}
}
