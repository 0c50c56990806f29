package work

import (
	"context"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCollectRunsOnlyWhereItPays(t *testing.T) {
	collects := func(ctx context.Context, garbage int64) bool {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		Collect(ctx, garbage)
		runtime.ReadMemStats(&after)
		return after.NumForcedGC > before.NumForcedGC
	}
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	require.True(t, collects(t.Context(), 20<<20))
	require.False(t, collects(t.Context(), 1<<20))

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.False(t, collects(ended, 20<<20))

	programHeap := make([]byte, 200<<20)
	require.False(t, collects(t.Context(), 20<<20))
	runtime.KeepAlive(programHeap)

	debug.SetGCPercent(-1)
	require.False(t, collects(t.Context(), 1<<30))
}
