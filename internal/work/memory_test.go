package work

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReservationsKeepToTheWholeCap(t *testing.T) {
	withProcs(t, 8)
	ctx := ShareMemory(ShareMemory(WithMemory(t.Context(), 1000), 8), 2)
	require.EqualValues(t, 1000, WholeMemory(ctx))
	var held atomic.Int64
	require.NoError(t, For(ctx, 200, func(i int) error {
		bytes := int64(1 + i*37%1000)
		release, err := Reserve(ctx, float64(bytes))
		if err != nil {
			return err
		}
		defer release()
		assert.LessOrEqual(t, held.Add(bytes), int64(1000))
		runtime.Gosched()
		held.Add(-bytes)
		return nil
	}))
}

func TestACancelledReservationHoldsNothing(t *testing.T) {
	ctx := DivideMemory(WithMemory(t.Context(), 1000), 2)
	release, err := Reserve(ctx, 600)
	require.NoError(t, err)
	waiting, cancel := context.WithCancel(ctx)
	go cancel()
	_, err = Reserve(waiting, 600)
	require.ErrorIs(t, err, context.Canceled)
	release()
	assert.Empty(t, memoryOf(ctx).semaphore.taken)

	release, err = Reserve(ctx, 5000)
	require.NoError(t, err)
	assert.Len(t, memoryOf(ctx).semaphore.taken, parts)
	release()
}

func TestAWaitingReservationLendsItsWorker(t *testing.T) {
	withProcs(t, 4)
	ctx := ShareMemory(WithMemory(WithWorkers(t.Context(), 2), 1000), 2)
	var lent atomic.Bool
	require.NoError(t, For(ctx, 2, func(int) error {
		release, err := Reserve(ctx, 600)
		if err != nil {
			return err
		}
		defer release()
		if !lent.Swap(true) {
			assert.Eventually(t, func() bool { return poolOf(ctx).helpers.Load() == 0 }, time.Minute, time.Millisecond)
		}
		return nil
	}))
	assert.Zero(t, poolOf(ctx).helpers.Load())
}
