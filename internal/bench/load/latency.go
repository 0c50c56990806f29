package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/marginal/marginal"
)

const servedRows, servedDim, servedCentres = 100_000, 128, 1000

// A writer replaces and deletes random rows of a served index.
type writer struct {
	index
	rows   marginal.Dense
	random *rand.Rand
}

func newWriter(x index, rows marginal.Dense, seed uint64) writer {
	return writer{x, rows, rand.New(rand.NewPCG(seed, 0))}
}

// write upserts n rows or, one time in ten, deletes as many.
func (w writer) write(n int) {
	ids := make([]int64, n)
	for i := range ids {
		ids[i] = w.random.Int64N(int64(w.rows.Len()))
	}
	if w.random.IntN(10) == 0 {
		must(w.Delete(context.Background(), ids...))
		return
	}
	first := w.random.IntN(w.rows.Len() - n)
	check(w.Upsert(context.Background(), w.rows.Slice(first, first+n), ids))
}

// paced calls do at intervals, or back to back if that is 0, and returns how long each
// call took. It counts from when the call was due, so waiting for a core counts too.
func paced(total, interval time.Duration, do func(i int)) []time.Duration {
	var took []time.Duration
	for start := time.Now(); time.Since(start) < total; {
		due := time.Now().Add(interval)
		time.Sleep(interval)
		do(len(took))
		took = append(took, time.Since(due))
	}
	return took
}

func percentile(sorted []time.Duration, percent int) time.Duration {
	return sorted[(len(sorted)-1)*percent/100]
}

func quantiles(took []time.Duration) string {
	if len(took) == 0 {
		return "\t\t"
	}
	slices.Sort(took)
	at := func(percent int) float64 { return milliseconds(percentile(took, percent)) }
	return fmt.Sprintf("%.3f\t%.3f\t%.1f", at(50), at(99), at(100))
}

// reportLatency times a query each millisecond, beside writers. Of two writers it
// times the one of single rows, which shows whether batches hold it up.
func reportLatency(r report) {
	r.row("ms, %d rows\twrites\tquery p50\tp99\tworst\twrite p50\tp99\tworst\twrites timed", servedRows)
	all := clustered(servedRows+servedCentres, servedDim, servedCentres)
	rows, queries, total := all.Slice(0, servedRows), all.Slice(servedRows, all.Len()), 5*r.span
	for _, d := range servedDesigns {
		if !r.wanted.MatchString(d.name) {
			continue
		}
		x := indexOf(must(d.build(context.Background(), rows)))
		write := func(n int, interval time.Duration) []time.Duration {
			w := newWriter(x, rows, uint64(n)+uint64(interval))
			return paced(total, interval, func(int) { w.write(n) })
		}
		for _, load := range []struct {
			name     string
			size     int // of the writes that are timed
			interval time.Duration
			beside   int // the size of another writer's
		}{{name: "none"}, {name: "1 row", size: 1}, {name: "1000 rows", size: 1000}, {"1 row a ms, beside 1000", 1, time.Millisecond, 1000}} {
			var writers sync.WaitGroup
			var writes []time.Duration
			if load.size > 0 {
				writers.Go(func() { writes = write(load.size, load.interval) })
			}
			if load.beside > 0 {
				writers.Go(func() { write(load.beside, time.Nanosecond) })
			}
			searches := paced(total, time.Millisecond, func(i int) { must(x.Search(context.Background(), queries.Row(i%queries.Len()), 10)) })
			writers.Wait()
			r.row("%s\t%s\t%s\t%s\t%d", d.name, load.name, quantiles(searches), quantiles(writes), len(writes))
		}
	}
}
