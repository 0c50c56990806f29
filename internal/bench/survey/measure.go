package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"
)

// The rule of timing, which peers/serve.py follows too.
const (
	leastSample = time.Millisecond // a shorter operation is repeated within a sample
	leastSpent  = 60 * time.Millisecond
	mostSpent   = 600 * time.Millisecond
	leastCount  = 3 // samples, unless mostSpent comes first
)

const heading = "case\tsize\tinput\tseconds\tbytes\tgrowth\tpeer\tpeer seconds\tratio\tquality\tpeer quality"

// A result is one line of the table.
type result struct {
	name, shape string
	size        size
	seconds     float64
	bytes       uint64  // allocated by one run
	growth      float64 // the tenfold time over the usual
	quality     *float64
	peer        peerResult
}

func (r result) String() string {
	number := func(format string, v float64) string {
		if v == 0 {
			return ""
		}
		return fmt.Sprintf(format, v)
	}
	score := func(v *float64) string {
		if v == nil {
			return ""
		}
		return fmt.Sprintf("%.5g", *v)
	}
	return strings.TrimRight(strings.Join([]string{
		r.name, sizeNames[r.size], r.shape, number("%.3g", r.seconds), fmt.Sprint(r.bytes), number("%.1f", r.growth),
		r.peer.Name, number("%.3g", r.peer.Seconds), number("%.2f", r.peer.Seconds/r.seconds),
		score(r.quality), score(r.peer.Quality),
	}, "\t"), "\t")
}

// measure times a case at one size, and then its peers if there are any.
func measure(b benchmark, s size, seed uint64, others *peers) (r result, err error) {
	folder, err := os.MkdirTemp("", "survey")
	if err != nil {
		return r, err
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case setupError:
			err = failure.error
		default:
			panic(failure)
		}
		err = errors.Join(err, os.RemoveAll(folder))
	}()
	t := newTrial(context.Background(), s, seed, folder)
	t.hasPeer = others != nil
	op := b.setup(t)

	r = result{name: b.name, shape: t.shape, size: s}
	if r.seconds, r.bytes, err = bestTime(t.ctx, op); err != nil {
		return r, err
	}
	if t.quality != nil {
		r.quality = new(t.quality())
	}
	if others != nil {
		r.peer, err = others.time(b.name, t)
	}
	return r, err
}

// bestTime returns the seconds of one run in the best sample, and the mean bytes that a run allocates.
func bestTime(ctx context.Context, op operation) (seconds float64, bytes uint64, err error) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	var spent time.Duration
	runs, repeats := 0, 1
	for count := 0; spent < leastSpent || (count < leastCount && spent < mostSpent); count++ {
		start := time.Now()
		for range repeats {
			if err := op(ctx); err != nil {
				return 0, 0, err
			}
		}
		sample := time.Since(start)
		if each := sample.Seconds() / float64(repeats); count == 0 || each < seconds {
			seconds = each
		}
		spent += sample
		runs += repeats
		if sample < leastSample {
			repeats *= 4
		}
	}
	runtime.ReadMemStats(&after)
	return seconds, (after.TotalAlloc - before.TotalAlloc) / uint64(runs), nil
}
