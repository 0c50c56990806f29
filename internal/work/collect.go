package work

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
)

// Collect frees the heap's garbage, where the caller has just dropped about so many bytes and is
// about to allocate more. Left alone, Go lets the heap double first, so the peak of a job with
// several large phases would be their sum.
//
// A collection takes time in proportion to the live heap. So there is none unless the garbage is
// a fair share of that, nor where the program has turned the collector off. If ctx ends,
// Collect returns at once and the collection finishes by itself.
func Collect(ctx context.Context, garbage int64) {
	const least, share = 16 << 20, 8
	if garbage < least {
		return
	}
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(heap)
	if off := int64(heap[1].Value.Uint64()) < 0; off || uint64(garbage) < heap[0].Value.Uint64()/share || ctx.Err() != nil {
		return
	}
	done := make(chan struct{})
	go func() {
		debug.FreeOSMemory() // The next phase's arrays may not fit in the holes that this one leaves.
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}
