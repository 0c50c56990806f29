package main

import (
	"bytes"
	"context"
	"flag"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/lsh"
)

var (
	soakWrites = flag.Int("writes", 30, "how many writes each writer of the soak makes")
	soakSeed   = flag.Uint64("seed", 1, "seeds the soak's writes and queries")
)

func writesEach() int {
	if testing.Short() {
		return *soakWrites / 3
	}
	return *soakWrites
}

// Each writer owns a range of IDs, so that a plain map can follow it.
const writers, idsEach, soakDim = 3, 800, 64

// A soak is an index that is written and read at once, and what it should hold.
type soak struct {
	*testing.T
	model   marginal.Storable
	exact   bool
	pool    marginal.Dense // the rows to write and to search for
	ledgers [writers]ledger
	writes  atomic.Int64
	reads   atomic.Int64
}

func TestSoak(t *testing.T) {
	sparseDesign := design{"sparse", func(ctx context.Context, x marginal.Dense) (marginal.Storable, error) {
		return knn.Exact{}.Build(ctx, x.Sparse(), nil)
	}}
	for _, c := range []struct {
		design
		exact bool
	}{
		{exactDesign, true}, {sparseDesign, true}, {binaryDesign, true}, {design{"mapped", mappedBy(t)}, true},
		// An effort is set, since so few rows would not be hashed otherwise.
		{designOf("lsh.Cells", lsh.Cells{Probes: 4}.Build), false},
		{designOf("lsh.Hamming", lsh.Hamming{Bits: 64, Candidates: 50}.Build), false},
		{designOf("lsh.Tables", lsh.Tables{Count: 4, Bits: 8, Probes: 8}.Build), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			goroutines := runtime.NumGoroutine()
			newSoak(t, c.design, c.exact).run()
			// A goroutine may outlive by a moment the wait for it.
			for deadline := time.Now().Add(10 * time.Second); runtime.NumGoroutine() > goroutines; runtime.Gosched() {
				require.True(t, time.Now().Before(deadline), "a goroutine is left")
			}
		})
	}
}

func mappedBy(t *testing.T) func(context.Context, marginal.Dense) (marginal.Storable, error) {
	return func(ctx context.Context, x marginal.Dense) (marginal.Storable, error) {
		path := filepath.Join(t.TempDir(), "index.mrgl")
		check(marginal.SaveFile(path, must(knn.Exact{}.Build(ctx, x, nil))))
		model, file, err := marginal.Open[*knn.Index](path)
		t.Cleanup(func() { assert.NoError(t, file.Close()) })
		return model, err
	}
}

func newSoak(t *testing.T, d design, exact bool) *soak {
	s := &soak{T: t, exact: exact, pool: clustered(2*writers*idsEach, soakDim, 40)}
	for i, value := range s.pool.Data { // Rows of bits are the same to every index.
		if s.pool.Data[i] = 0; value > 0 {
			s.pool.Data[i] = 1
		}
	}
	s.model = must(d.build(t.Context(), s.pool.Slice(0, writers*idsEach)))
	if hashed, ok := s.model.(*lsh.Index); ok {
		require.False(t, must(hashed.Tuning())[0].Exact)
	}
	words := signsOfRow(s.pool.Data)
	for w := range s.ledgers {
		rows := state{}
		for _, id := range idRange(w*idsEach, idsEach) {
			rows[id] = words[id]
		}
		s.ledgers[w].states = []state{rows}
	}
	return s
}

func (s *soak) run() {
	var writing, reading sync.WaitGroup
	var ended atomic.Bool
	for w := range writers {
		writing.Go(func() {
			r := rand.New(rand.NewPCG(*soakSeed, uint64(w)))
			for i := 0; i < writesEach() && !s.Failed(); i++ {
				s.write(r, w)
				// Neither side runs far ahead of the other, however they are scheduled.
				for n := s.writes.Add(1); s.reads.Load() < n/2-writers && !s.Failed(); {
					runtime.Gosched()
				}
			}
		})
	}
	for reader := range 2 {
		reading.Go(func() {
			r := rand.New(rand.NewPCG(*soakSeed, uint64(writers+reader)))
			snapshots := map[view]state{}
			for !ended.Load() && !s.Failed() {
				s.read(r, snapshots)
				for n := s.reads.Add(1); n > s.writes.Load()+writers && !ended.Load(); {
					runtime.Gosched()
				}
			}
			for snapshot, rows := range snapshots {
				s.expectSame(rows, s.contents(snapshot), "a snapshot has changed")
			}
		})
	}
	writing.Wait()
	ended.Store(true)
	reading.Wait()
	s.expectContents("the end", func() view { return snapshotOf(s.model) })
}

// A fuse is a context that is cancelled once it has been asked so many times.
type fuse struct {
	context.Context
	left atomic.Int64
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

// write upserts or deletes some of a writer's rows, and may be cancelled. Then it reads them back.
func (s *soak) write(r *rand.Rand, w int) {
	ctx := &fuse{Context: s.Context()}
	if ctx.left.Store(math.MaxInt64); r.IntN(4) == 0 {
		ctx.left.Store(r.Int64N(1 << r.IntN(8)))
	}
	ids := make([]int64, 1+r.IntN(1<<r.IntN(7)))
	for i := range ids {
		ids[i] = int64(w*idsEach + r.IntN(idsEach))
	}
	l := &s.ledgers[w]
	var err error
	if r.IntN(4) == 0 {
		lost, deleted := l.begin(ids, nil), 0
		if deleted, err = indexOf(s.model).Delete(ctx, ids...); err == nil {
			assert.Equal(s, lost, deleted)
		}
	} else {
		first := r.IntN(s.pool.Len() - len(ids))
		rows := s.pool.Slice(first, first+len(ids))
		l.begin(ids, signsOfRow(rows.Data))
		err = indexOf(s.model).Upsert(ctx, rows, ids)
	}
	if err != nil {
		assert.ErrorIs(s, err, context.Canceled)
	}
	want := l.end(err == nil)
	s.expectSame(want, s.contents(snapshotOf(s.model)).of(w), "a writer does not read what it wrote")
}

// read makes one read of any kind.
func (s *soak) read(r *rand.Rand, snapshots map[view]state) {
	first := r.IntN(s.pool.Len() - 4)
	q := question{queries: s.pool.Slice(first, first+1), k: 1 + r.IntN(100), radius: soakDim, every: 1 + 6*r.Int64N(2), complete: s.exact}
	filter := []knn.Option{knn.Filter(q.allows)}[:min(q.every-1, 1)]
	switch kind := r.IntN(16); {
	case kind < 5:
		s.expectHits(q, func(v view) [][]knn.Hit {
			return [][]knn.Hit{must(v.Search(s.Context(), q.queries.Data, q.k, filter...))}
		})
	case kind < 9:
		q.queries = s.pool.Slice(first, first+4)
		s.expectHits(q, func(v view) [][]knn.Hit { return must(v.SearchBatch(s.Context(), q.queries, q.k, filter...)) })
	case kind < 13:
		q.k, q.radius = math.MaxInt, 15+r.IntN(15)
		s.expectHits(q, func(v view) [][]knn.Hit {
			return [][]knn.Hit{must(v.Within(s.Context(), q.queries.Data, math.Sqrt(float64(q.radius)+0.5), filter...))}
		})
	case kind < 15:
		var snapshot view
		rows := s.expectContents("a snapshot", func() view {
			snapshot = snapshotOf(s.model)
			return snapshot
		})
		if len(snapshots) < 50 {
			snapshots[snapshot] = rows
		}
	default:
		s.expectContents("a saved index", func() view {
			var file bytes.Buffer
			check(marginal.Save(&file, s.model))
			return snapshotOf(must(marginal.Load[marginal.Storable](&file)))
		})
	}
}

// expectHits fails unless, for each writer, one of its states explains all the hits.
func (s *soak) expectHits(q question, search func(view) [][]knn.Hit) {
	var hits [][]knn.Hit
	for w, states := range s.during(func() { hits = search(viewOf(s.model)) }) {
		assert.True(s, slices.ContainsFunc(states, func(rows state) bool { return q.explains(rows, w, hits) }),
			"no state of writer %d gives the hits %v", w, hits)
	}
}

// expectContents fails unless what take returns holds, for each writer, one of its states.
func (s *soak) expectContents(of string, take func() view) state {
	var taken view
	possible := s.during(func() { taken = take() })
	rows := s.contents(taken)
	for w, states := range possible {
		assert.True(s, slices.ContainsFunc(states, rows.of(w).equals), "%s has no state of writer %d", of, w)
	}
	return rows
}

func (s *soak) expectSame(want, got state, message string) { assert.True(s, want.equals(got), message) }

// during returns the states that each writer's rows may have had while f ran.
func (s *soak) during(f func()) (states [writers][]state) {
	var first [writers]int
	for w := range first {
		first[w] = s.ledgers[w].settled()
	}
	f()
	for w := range states {
		states[w] = s.ledgers[w].since(first[w])
	}
	return states
}

func (s *soak) contents(v view) state {
	ids, rows := must(v.IDs()), state{}
	for i, word := range wordsOf(s.Context(), v, ids) {
		rows[ids[i]] = word
	}
	assert.Equal(s, len(ids), len(rows), "an ID is there twice")
	assert.Equal(s, len(ids), v.Len())
	return rows
}

// An index that kept its replaced rows would end at several times its size.
func TestMemoryStaysLevelUnderChurn(t *testing.T) {
	const n = 4000
	rows := clustered(n, soakDim, 40)
	for _, d := range servedDesigns {
		must(d.build(t.Context(), rows)) // so that tables that are made once do not count
		before := liveHeap()
		x := indexOf(must(d.build(t.Context(), rows)))
		// A written index also keeps the order of its IDs and the stamps of deletes.
		built := liveHeap() - before + (4+8)*n
		churn([2]writer{newWriter(x, rows, 1), newWriter(x, rows, 2)}, *soakWrites, n/8)
		assert.Less(t, liveHeap()-before, built*5/4, d.name)
		runtime.KeepAlive(x)
	}
	runtime.KeepAlive(rows)
}
