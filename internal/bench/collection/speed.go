//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

func timed(do func() error) (time.Duration, error) {
	runtime.GC()
	start := time.Now()
	err := do()
	return time.Since(start), err
}

func perSecond(n int, took time.Duration) float64 { return float64(n) / took.Seconds() }

// put writes n items in batches. Making their keys and attributes counts towards the time.
func put(ctx context.Context, c *collection.Collection, n int, item func(i int) collection.Item) error {
	batch := make([]collection.Item, 0, batchSize)
	for i := range n {
		if batch = append(batch, item(i)); len(batch) == batchSize || i+1 == n {
			if err := c.Put(ctx, batch...); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return nil
}

func (d data) ingest(ctx context.Context, c *collection.Collection, from, to int) error {
	return put(ctx, c, to-from, func(i int) collection.Item { return d.item(from+i, from+i) })
}

// awaitRest returns once the process has been idle for two seconds, and how long it worked before.
func awaitRest(ctx context.Context) time.Duration {
	const tick = 100 * time.Millisecond
	start, lastBusy := time.Now(), time.Now()
	for used := processorTime(); time.Since(lastBusy) < 2*time.Second && ctx.Err() == nil; {
		time.Sleep(tick)
		now := processorTime()
		if now-used > tick/20 {
			lastBusy = time.Now()
		}
		used = now
	}
	return lastBusy.Sub(start)
}

func measureSpeed(ctx context.Context, r run) error {
	var bare *lsh.Index
	r.held = r.vectors(0, r.rows)
	queries, dir := r.queries(), filepath.Join(r.dir, "items")
	building, err := timed(func() (err error) {
		bare, err = lsh.Cells{}.Build(ctx, r.held, nil)
		return err
	})
	if err != nil {
		return err
	}
	fmt.Printf("lsh.Cells.Build: %.0f rows/s\n", perSecond(r.rows, building))

	c, err := collection.Open(ctx, dir, collection.Settings{Dim: r.dim})
	if err != nil {
		return err
	}
	defer func() { c.Close() }()
	written := bytesWritten()
	ingesting, err := timed(func() error { return r.ingest(ctx, c, 0, r.rows) })
	if err != nil {
		return err
	}
	fmt.Printf("ingest: %.0f rows/s, %.2f of Build's\n", perSecond(r.rows, ingesting), building.Seconds()/ingesting.Seconds())
	if c, err = reopen(ctx, c, dir, queries, "straight after the last write"); err != nil {
		return err
	}
	fmt.Printf("the background works for %v more\n", awaitRest(ctx).Round(100*time.Millisecond))
	r.reportDisk(dir, r.rows, bytesWritten()-written)
	if c, err = reopen(ctx, c, dir, queries, "at rest"); err != nil {
		return err
	}
	if err := compareQueries(ctx, c, bare, queries, workloads()); err != nil {
		return err
	}
	compacting, err := timed(func() error { return c.Compact(ctx) })
	if err != nil {
		return err
	}
	fmt.Printf("after Compact, which took %v:\n", compacting.Round(time.Millisecond))
	if err := compareQueries(ctx, c, bare, queries, workloads()[:1]); err != nil {
		return err
	}
	return cmp.Or(r.measureBusyQueries(ctx, c, queries), r.measureSinglePuts(ctx, c))
}

// reopen times Open. Close saves nothing, so Open has the same to do as after a crash.
func reopen(ctx context.Context, c *collection.Collection, dir string, queries marginal.Dense, when string) (*collection.Collection, error) {
	if err := c.Close(); err != nil {
		return c, err
	}
	runtime.GC()
	start := time.Now()
	opened, err := collection.Open(ctx, dir, collection.Settings{})
	if err != nil {
		return c, err
	}
	opening := time.Since(start)
	_, err = opened.Search(ctx, queries.Row(0), k)
	fmt.Printf("reopening %s: %d ms, or %d ms with the first search\n", when, opening.Milliseconds(), time.Since(start).Milliseconds())
	return opened, err
}

func compareQueries(ctx context.Context, c *collection.Collection, bare *lsh.Index, queries marginal.Dense, workloads []workload) error {
	for _, w := range workloads {
		truth, err := w.truth(ctx, bare, queries)
		if err != nil {
			return err
		}
		ours, err := searcherOf(ctx, c, w.option).score(queries, truth)
		if err != nil {
			return err
		}
		if fmt.Printf("queries, %s: %v\n", w.name, ours); w.sql != "" {
			continue
		}
		alone, err := searcher(func(query []float32) ([]int64, error) {
			hits, err := bare.Search(ctx, query, k)
			return idsOf(hits), err
		}).score(queries, truth)
		grouped, groupErr := searcherOf(ctx, c, collection.BestPer("video")).score(queries, truth)
		if err = cmp.Or(err, groupErr); err != nil {
			return err
		}
		fmt.Printf("  bare lsh.Cells: %v; the collection takes %.2f times as long\n", alone, ours.took.Seconds()/alone.took.Seconds())
		fmt.Printf("  best of each video: %d µs\n", grouped.took.Microseconds())
	}
	return nil
}

func idsOf(hits []knn.Hit) []int64 {
	ids := make([]int64, len(hits))
	for i, hit := range hits {
		ids[i] = hit.ID
	}
	return ids
}

// measureBusyQueries times a query each millisecond, while half as many items again are put at full speed.
func (r run) measureBusyQueries(ctx context.Context, c *collection.Collection, queries marginal.Dense) error {
	var writer sync.WaitGroup
	var writeErr error
	writing, done := context.WithCancel(ctx)
	defer done()
	start := time.Now()
	writer.Go(func() {
		defer done()
		writeErr = r.ingest(writing, c, r.rows+queryCount, r.rows+queryCount+r.rows/2)
	})
	var took, late []time.Duration
	var err error
	for err == nil && (writing.Err() == nil || took == nil) {
		due := time.Now().Add(time.Millisecond)
		time.Sleep(time.Millisecond)
		began := time.Now()
		_, err = c.Search(ctx, queries.Row(len(took)%queryCount), k)
		took, late = append(took, time.Since(began)), append(late, time.Since(due))
	}
	done()
	writer.Wait()
	fmt.Printf("queries during an ingest of %.0f rows/s: %s\n", perSecond(r.rows/2, time.Since(start)), quantiles(took))
	fmt.Printf("  with the wait for the timer and a core: %s\n", quantiles(late))
	return cmp.Or(err, writeErr)
}

func quantiles(took []time.Duration) string {
	slices.Sort(took)
	at := func(percent int) int64 { return took[(len(took)-1)*percent/100].Microseconds() }
	return fmt.Sprintf("median %d µs, p99 %d µs (%.1f times), worst %d µs, of %d", at(50), at(99), float64(at(99))/float64(at(50)), at(100), len(took))
}

// measureSinglePuts replaces items one by one, from one goroutine and from many.
func (r run) measureSinglePuts(ctx context.Context, c *collection.Collection) error {
	const puts = 1920
	for _, writers := range []int{1, 32} {
		var running sync.WaitGroup
		took, errs := make([]time.Duration, puts), make([]error, writers)
		start := time.Now()
		for w := range writers {
			running.Go(func() {
				for i := w; i < puts && errs[w] == nil; i += writers {
					began := time.Now()
					errs[w] = c.Put(ctx, r.item(i*(r.rows/puts), i))
					took[i] = time.Since(began)
				}
			})
		}
		running.Wait()
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		fmt.Printf("single puts, %d at a time: %.0f a second; %s\n", writers, perSecond(puts, time.Since(start)), quantiles(took))
	}
	return nil
}

func (r run) reportDisk(dir string, puts int, written int64) {
	entries, _ := os.ReadDir(dir)
	sizes := map[string]float64{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			sizes[filepath.Ext(entry.Name())] += float64(info.Size()) / 1e6
		}
	}
	itemBytes := float64(4*r.dim + len(keyOf(0)+"tenant"+tenantOf(0)+"video"+videoOf(r.rows)+"taken") + 8)
	fmt.Printf("disk: %.0f MB of database, and %.0f MB in %d segments, for %.0f MB of items; wrote %.1f times what was put\n",
		sizes[".db"], sizes[".segment"], (len(entries)-2)/2, itemBytes*float64(r.rows)/1e6, float64(written)/itemBytes/float64(puts))
}
