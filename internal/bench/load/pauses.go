package main

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/marginal/marginal"
)

// stoppingTimes returns how long the collector has had to wait for goroutines to stop.
func stoppingTimes() *metrics.Float64Histogram {
	sample := []metrics.Sample{{Name: "/sched/pauses/stopping/gc:seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64Histogram()
}

// reportPauses forces collections on one core while each call runs on the others.
func reportPauses(r report) {
	r.row("µs to stop the world, at most\tp50\tp99\tworst\tstops")
	r.pausesDuring("idle", func(ctx context.Context) error {
		<-ctx.Done()
		return nil
	})
	r.pausesDuring("plain Go loop", func(ctx context.Context) error {
		for ctx.Err() == nil {
			signsOfRow(make([]float32, 1<<10))
		}
		return nil
	})
	for name, run := range calls(r.wanted) {
		r.pausesDuring(name, run)
	}
}

func (r report) pausesDuring(name string, run runner) {
	runtime.GC()
	ctx, cancel := context.WithTimeout(marginal.WithWorkers(context.Background(), runtime.GOMAXPROCS(0)-1), r.span*2/3)
	defer cancel()
	before := stoppingTimes()
	var group sync.WaitGroup
	group.Go(func() {
		for ctx.Err() == nil {
			expectEnd(run(ctx))
		}
	})
	for ctx.Err() == nil {
		runtime.GC()
	}
	group.Wait()
	after := stoppingTimes()
	var stops []time.Duration
	for i, count := range after.Counts {
		for range count - before.Counts[i] {
			stops = append(stops, time.Duration(after.Buckets[i+1]*1e9))
		}
	}
	at := func(percent int) int64 { return percentile(stops, percent).Microseconds() }
	r.row("%s\t%d\t%d\t%d\t%d", name, at(50), at(99), at(100), len(stops))
}
