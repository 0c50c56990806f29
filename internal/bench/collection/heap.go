//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/marginal/marginal/collection"
)

// watchHeap samples the heap until ctx ends. The function peak describes the most since its last call.
func watchHeap(ctx context.Context, running *sync.WaitGroup) (peak func() string) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var most [2]atomic.Uint64
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			metrics.Read(samples)
			for i := range most {
				most[i].Store(max(most[i].Load(), samples[i].Value.Uint64()))
			}
		}
	})
	return func() string {
		return fmt.Sprintf("the heap reached %d MB with its garbage, and %d MB live", most[0].Swap(0)/1e6, most[1].Swap(0)/1e6)
	}
}

func measureHeap(ctx context.Context, r run) error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	peak, dir, queries := watchHeap(ctx, &watcher), filepath.Join(r.dir, "items"), r.queries()
	c, err := collection.Open(ctx, dir, collection.Settings{Dim: r.dim})
	if err != nil {
		return err
	}
	defer func() { c.Close() }()

	phase := func(name string, puts int, write func() error) error {
		written := bytesWritten()
		took, err := timed(write)
		if err != nil {
			return err
		}
		fmt.Printf("%s: %.0f rows/s; %s\n", name, perSecond(puts, took), peak())
		if c, err = reopen(ctx, c, dir, queries, "straight after the last write"); err != nil {
			return err
		}
		fmt.Printf("the background works for %v more; %s\n", awaitRest(ctx).Round(time.Second), peak())
		r.reportDisk(dir, puts, bytesWritten()-written)
		if c.Len() != r.rows {
			return fmt.Errorf("there are %d items, want %d", c.Len(), r.rows)
		}
		return nil
	}
	if err := phase("ingest", r.rows, func() error { return r.ingest(ctx, c, 0, r.rows) }); err != nil {
		return err
	}
	third := make([]int32, r.rows/3) // one of each three items, in no order
	for i := range third {
		third[i] = int32(3 * i)
	}
	rand.New(rand.NewPCG(7, 8)).Shuffle(len(third), func(i, j int) { third[i], third[j] = third[j], third[i] })
	err = phase("rewriting a third", len(third), func() error {
		return put(ctx, c, len(third), func(i int) collection.Item { return r.item(int(third[i]), r.rows+queryCount+i) })
	})
	if err != nil {
		return err
	}
	for _, w := range workloads() {
		search, took := searcherOf(ctx, c, w.option), make([]time.Duration, queryCount)
		for q := range 2 * queryCount { // the first pass checks the files
			start := time.Now()
			if _, err := search(queries.Row(q % queryCount)); err != nil {
				return err
			}
			took[q%queryCount] = time.Since(start)
		}
		fmt.Printf("queries, %s: %s\n", w.name, quantiles(took))
	}
	err = r.measureSinglePuts(ctx, c)
	fmt.Println("while serving,", peak())
	return err
}
