package live

import (
	"context"
	"errors"
	"maps"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A body is the IDs that its rows were added under, so a row must equal its ID.
func TestSegmentsStayFewAndWithinTheLimit(t *testing.T) {
	const limit = 200
	r, s, want, built := rand.New(rand.NewPCG(1, 2)), NewStore[[]int64](Limits{limit, limit}), map[int64]bool{}, 0
	build := func(_ context.Context, picks []Pick[[]int64]) (body []int64, _ error) {
		for _, pick := range picks {
			for _, row := range pick.Rows {
				body = append(body, pick.Body[row])
			}
		}
		built += len(body)
		return body, nil
	}
	written := 0
	for step := range 1500 {
		ids := make([]int64, 1+499*(step%500/499))
		for i := range ids {
			ids[i] = r.Int64N(20_000)
			want[ids[i]] = true
		}
		gone := r.Int64N(20_000)
		want[gone] = slices.Contains(ids, gone)
		_, err := s.Write(t.Context(), Change[[]int64]{Add: ids, IDs: ids, Delete: []int64{gone}, Build: build})
		require.NoError(t, err)
		written += len(ids)
		require.LessOrEqual(t, len(s.Snapshot().Segments), 2*s.Snapshot().Len()/limit+bits.Len(limit))
	}
	for _, segment := range s.Snapshot().Segments {
		require.Equal(t, segment.IDs, segment.Body)
		require.LessOrEqual(t, len(segment.IDs), limit)
		require.LessOrEqual(t, len(segment.IDs)-segment.Count(), len(segment.IDs)/WasteRatio)
		require.True(t, segment.Ordered())
	}
	for id, there := range want {
		_, _, found := s.Snapshot().Find(id)
		require.Equal(t, there, found, "ID %d", id)
	}
	require.Less(t, built, 2*written*bits.Len(limit))
}

// A write that starts inside another's Build overtakes it, as one of another goroutine may.
// A row is the number of the write that added it.
func TestWritesThatOvertakeMergesMatchAMap(t *testing.T) {
	r, s, want, writes := rand.New(rand.NewPCG(3, 4)), NewStore[[]int](Limits{40, 60}), map[int64]int{}, 0
	contents := func(s *Snapshot[[]int]) map[int64]int {
		rows := map[int64]int{}
		for _, segment := range s.Segments {
			require.NotZero(t, segment.Count())
			for _, row := range segment.Kept() {
				rows[segment.IDs[row]] = segment.Body[row]
			}
		}
		require.Len(t, rows, s.Len())
		return rows
	}
	someIDs := func() []int64 {
		ids := make([]int64, r.IntN(1<<r.IntN(9)))
		for i := range ids {
			ids[i] = r.Int64N(150)
		}
		return ids
	}
	errBuild, past := errors.New("no build"), map[*Snapshot[[]int]]map[int64]int{}
	var write func(depth int)
	write = func(depth int) {
		writes++
		number, change := writes, Change[[]int]{}
		if r.IntN(3) == 0 {
			change.Delete = someIDs()
		} else {
			change.IDs = someIDs()
		}
		change.Add = slices.Repeat([]int{number}, len(change.IDs))
		change.Build = func(_ context.Context, picks []Pick[[]int]) (body []int, _ error) {
			for depth < 3 && r.IntN(3) == 0 {
				write(depth + 1)
			}
			if r.IntN(20) == 0 {
				return nil, errBuild
			}
			for _, pick := range picks {
				for _, row := range pick.Rows {
					body = append(body, pick.Body[row])
				}
			}
			return body, nil
		}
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
		require.True(t, maps.Equal(want, contents(s.Snapshot())), "write %d", number)
		past[s.Snapshot()] = maps.Clone(want)
	}
	for writes < 2000 {
		write(0)
		require.LessOrEqual(t, len(s.Snapshot().Segments), 20)
		for _, segment := range s.Snapshot().Segments {
			require.False(t, segment.claimed.Load())
		}
	}
	for snapshot, rows := range past {
		require.True(t, maps.Equal(rows, contents(snapshot)))
	}
}
