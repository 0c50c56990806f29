package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"time"
)

// liveHeap returns the bytes that are still reachable when the merges have ended.
func liveHeap() int64 {
	awaitMerges()
	runtime.GC()
	// An index that was dropped stays reachable until its cleanup has run.
	cleanups := []metrics.Sample{{Name: "/gc/cleanups/queued:cleanups"}, {Name: "/gc/cleanups/executed:cleanups"}}
	for metrics.Read(cleanups); cleanups[1].Value.Uint64() < cleanups[0].Value.Uint64(); metrics.Read(cleanups) {
		time.Sleep(time.Millisecond)
	}
	runtime.GC() // which also empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// resident returns the bytes of the process that are in memory, or 0 if the system is not Linux.
func resident() int64 {
	var size, pages int64
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &size, &pages)
	return pages * int64(os.Getpagesize())
}

// churn has two writers make so many writes of n rows each, with a search after each.
func churn(writers [2]writer, writes, n int) {
	var group sync.WaitGroup
	for _, w := range writers {
		group.Go(func() {
			for i := range writes / 2 {
				w.write(n)
				must(w.Search(context.Background(), w.rows.Row(i), 10))
			}
		})
	}
	group.Wait()
	awaitMerges()
}

// awaitMerges returns once no index of the process is merging.
func awaitMerges() {
	stacks := make([]byte, 1<<20)
	for bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("marginal/internal/live.")) {
		time.Sleep(time.Millisecond)
	}
}

func reportMemory(r report) {
	const n, rounds, writes = 20_000, 8, 10
	r.row("MB after writing %d rows so many times\t\t0\t1\t2\t3\t4\t5\t6\t7\t8", n)
	rows := clustered(n, servedDim, n/100)
	for _, d := range servedDesigns {
		if !r.wanted.MatchString(d.name) {
			continue
		}
		debug.FreeOSMemory()
		before := liveHeap()
		x := indexOf(must(d.build(context.Background(), rows)))
		writers := [2]writer{newWriter(x, rows, 1), newWriter(x, rows, 2)}
		var heap, process strings.Builder
		for round := range rounds + 1 {
			if round > 0 {
				churn(writers, writes, n/writes)
			}
			fmt.Fprintf(&process, "\t%.0f", float64(resident())/1e6)
			fmt.Fprintf(&heap, "\t%.1f", float64(liveHeap()-before)/1e6)
		}
		runtime.KeepAlive(x)
		r.row("%s\theap of the index%s\n\tresident process%s", d.name, &heap, &process)
	}
}
