package work

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withProcs runs a test on so many processors, and checks that it frees every place.
func withProcs(t *testing.T, n int) {
	t.Helper()
	before := runtime.GOMAXPROCS(n)
	t.Cleanup(func() {
		runtime.GOMAXPROCS(before)
		assert.Zero(t, root.helpers.Load(), "places still taken")
	})
}

// meeting returns a function that returns once n goroutines are inside it.
func meeting(n int64) func() error {
	var arrived atomic.Int64
	all := make(chan struct{})
	return func() error {
		if arrived.Add(1) == n {
			close(all)
		}
		select {
		case <-all:
			return nil
		case <-time.After(10 * time.Second):
			return errors.New("too few goroutines came")
		}
	}
}

func TestForCallsEachIndexOnce(t *testing.T) {
	withProcs(t, 4)
	for _, n := range []int{-1, 0, 1, 2, 1000} {
		calls := make([]int, max(n, 0))
		require.NoError(t, For(t.Context(), n, func(i int) error { calls[i]++; return nil }))
		for _, c := range calls {
			require.Equal(t, 1, c)
		}
	}
}

func TestRanges(t *testing.T) {
	for _, c := range []struct {
		n, grain int
		want     [][2]int
	}{
		{0, 3, nil},
		{7, 3, [][2]int{{0, 3}, {3, 6}, {6, 7}}},
		{2, 0, [][2]int{{0, 1}, {1, 2}}},
		{5, math.MaxInt, [][2]int{{0, 5}}},
	} {
		var got [][2]int
		require.NoError(t, Ranges(WithWorkers(t.Context(), 1), c.n, c.grain, func(lo, hi int) error {
			got = append(got, [2]int{lo, hi})
			return nil
		}))
		assert.Equal(t, c.want, got)
	}
}

func TestForWithMakesScratchOnceAGoroutine(t *testing.T) {
	withProcs(t, 3)
	var made atomic.Int64
	meet := meeting(3)
	require.NoError(t, ForWith(t.Context(), 300, func() *int { made.Add(1); return new(int) }, func(calls *int, _ int) error {
		*calls++ // the race detector objects if it is shared
		return meet()
	}))
	assert.EqualValues(t, 3, made.Load())
}

func TestNestedLoopsShareTheCap(t *testing.T) {
	withProcs(t, 6)
	for workers, want := range map[int]int64{-1: 1, 1: 1, 3: 3, 100: 6} {
		ctx := WithWorkers(t.Context(), workers)
		var mu sync.Mutex
		var busy, peak int64
		count := func(by int64) {
			mu.Lock()
			defer mu.Unlock()
			busy += by
			peak = max(peak, busy)
		}
		meet := meeting(want)
		require.NoError(t, For(ctx, 2, func(int) error {
			return For(WithWorkers(ctx, 50), 8, func(int) error {
				return For(ctx, 4, func(int) error {
					count(1)
					defer count(-1)
					time.Sleep(50 * time.Microsecond)
					return meet()
				})
			})
		}))
		assert.Equal(t, want, peak)
		assert.EqualValues(t, want, Workers(WithWorkers(ctx, 50)))
		assert.Zero(t, poolOf(ctx).helpers.Load())
	}
}

func TestAWaitingCallerLendsItsPlace(t *testing.T) {
	withProcs(t, 2)
	ctx := t.Context()
	require.NoError(t, For(ctx, 2, func() func(int) error {
		both := meeting(2)
		return func(i int) error {
			if err := both(); err != nil || i == 0 {
				return err
			}
			for deadline := time.Now().Add(10 * time.Second); root.helpers.Load() > 0 && time.Now().Before(deadline); {
				runtime.Gosched()
			}
			inner := meeting(2)
			return For(ctx, 2, func(int) error { return inner() })
		}
	}()))
}

func TestForReturnsTheErrorOfTheLeastIndex(t *testing.T) {
	withProcs(t, 4)
	var calls atomic.Int64
	err := For(t.Context(), 1000, func(i int) error {
		calls.Add(1)
		if i == 5 {
			time.Sleep(5 * time.Millisecond)
		}
		if i >= 5 {
			return fmt.Errorf("index %d", i)
		}
		return nil
	})
	require.EqualError(t, err, "index 5")
	assert.LessOrEqual(t, calls.Load(), int64(5+4))
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(WithWorkers(t.Context(), 1))
	calls := 0
	do := func(int) error {
		if calls++; calls == 3 {
			cancel()
		}
		return nil
	}
	for _, n := range []int{100, 0, 1, 2} {
		require.ErrorIs(t, For(ctx, n, do), context.Canceled)
	}
	assert.Equal(t, 3, calls)
}

func TestAHelpersEndIsRaisedInTheCaller(t *testing.T) {
	withProcs(t, 2)
	raised := func(end func()) (err error) {
		defer func() { err, _ = recover().(error) }()
		meet := meeting(2)
		_ = For(t.Context(), 2, func(i int) error {
			if meet() == nil && i == 1 {
				end()
			}
			return nil
		})
		return nil
	}
	require.ErrorContains(t, raised(func() { panic("boom") }), "boom")
	require.ErrorContains(t, raised(func() { panic("boom") }), "loop_test.go")
	require.ErrorIs(t, raised(func() { panic(io.EOF) }), io.EOF)
	require.ErrorContains(t, raised(runtime.Goexit), "exited")
}

func TestAnExitingCallerWaitsForItsHelpers(t *testing.T) {
	withProcs(t, 2)
	var helped atomic.Bool
	var caller sync.WaitGroup
	meet := meeting(2)
	caller.Go(func() {
		_ = For(t.Context(), 2, func(i int) error {
			if meet() == nil && i == 0 {
				runtime.Goexit()
			}
			time.Sleep(10 * time.Millisecond)
			helped.Store(true)
			return nil
		})
	})
	caller.Wait()
	assert.True(t, helped.Load())
}

func TestMemory(t *testing.T) {
	withProcs(t, 4)
	assert.EqualValues(t, DefaultMemory, Memory(t.Context()))
	assert.Zero(t, Memory(WithMemory(t.Context(), -5)))
	for tasks, want := range map[int]int64{0: 1200, 1: 1200, 3: 400, 9: 300} {
		assert.Equal(t, want, Memory(ShareMemory(WithMemory(t.Context(), 1200), tasks)))
	}
}

func BenchmarkFor(b *testing.B) {
	for _, n := range []int{2, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_ = For(b.Context(), n, func(int) error { return nil })
			}
		})
	}
}

func TestLoopsLeaveACoreFreeMidway(t *testing.T) {
	withProcs(t, 3)
	var others atomic.Bool
	var inside, most atomic.Int64
	all := meeting(3)
	require.NoError(t, For(LeaveCoreFree(t.Context(), &others), 40, func(i int) error {
		if i < 3 {
			others.Store(all() == nil)
			return nil
		}
		if n := inside.Add(1); n > 2 {
			most.Store(n)
		}
		time.Sleep(100 * time.Microsecond)
		inside.Add(-1)
		return nil
	}))
	assert.True(t, others.Load(), "three worked at first")
	assert.Zero(t, most.Load(), "and then at most two")
}
