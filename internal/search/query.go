package search

import (
	"cmp"
	"context"
	"math"
	"sync"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/topk"
	"github.com/marginal/marginal/internal/work"
)

// A Query is a vector, in the form of the rows that it is compared with, and its hits so far.
type Query struct {
	topk.Collector
	Dense       []float32
	Columns     []int32
	Values      []float32
	SquaredNorm float64
	// Cost adds up the rough time of the search, as [simd.MeasureCost] counts it.
	Cost float64

	row    []float32 // that is being measured, unless it is stored as float32
	err    error     // of a row that could not be read
	places []uint16  // where in Columns to look for a column, by its low bits
}

// Start begins a search for row i of from, among sparse or dense rows. It copies
// the vector, so that a pool keeps nothing of the caller's.
func (q *Query) Start(from *Vectors, i int, sparse bool, goal topk.Goal) {
	q.Reset(goal)
	q.Dense, q.Columns, q.Values, q.Cost, q.err = q.Dense[:0], q.Columns[:0], q.Values[:0], 0, nil
	switch {
	case sparse && from.IsSparse:
		columns, values := from.Sparse.Row(i)
		q.Columns, q.Values = append(q.Columns, columns...), append(q.Values, values...)
	case sparse:
		for j, v := range from.Dense.Row(i) {
			if v != 0 {
				q.Columns, q.Values = append(q.Columns, int32(j)), append(q.Values, v)
			}
		}
	case from.IsSparse:
		q.Dense = array.Resize(q.Dense, from.Dim())
		clear(q.Dense)
		columns, values := from.Sparse.Row(i)
		for j, column := range columns {
			q.Dense[column] = values[j]
		}
	default:
		q.Dense = append(q.Dense, from.Dense.Row(i)...)
	}
	if sparse {
		q.placeColumns()
	}
	q.SquaredNorm = simd.Dot64(q.Dense, q.Dense) + SumOfSquares(q.Values)
}

// CeilDiv returns a/b rounded up.
func CeilDiv(a, b int) int { return (a + b - 1) / b }

// A Pool keeps scratch space from one search to the next.
type Pool[T any] struct{ pool sync.Pool }

// Get returns a used T or a new one.
func (p *Pool[T]) Get() *T {
	if used, ok := p.pool.Get().(*T); ok {
		return used
	}
	return new(T)
}

// Put gives back a T that refers to no index, and that no failure has left half used.
func (p *Pool[T]) Put(used *T) { p.pool.Put(used) }

var queryPool Pool[[]Query]

// One appends to dst the hits of the only row of queries, whose values are valid.
func One[H topk.AnyHit](ctx context.Context, dst []H, s Snapshot, queries *Vectors, goal topk.Goal) ([]H, error) {
	if err := cmp.Or(s.CheckBuilt(), s.CheckQueries(queries)); err != nil {
		return dst, err
	}
	out := [1][]H{dst}
	err := searchSome(ctx, out[:], s, queries, []int32{0}, goal)
	return out[0], err
}

// Batch returns the hits of each query.
func Batch[H topk.AnyHit](ctx context.Context, s Snapshot, queries *Vectors, goal topk.Goal) ([][]H, error) {
	if err := cmp.Or(s.CheckBuilt(), s.CheckQueries(queries)); err != nil {
		return nil, err
	}
	files, err := s.hold() // so that the batch can finish if the file is closed
	if err != nil {
		return nil, err
	}
	defer container.Release(files)
	// Queries that run together read the codes from memory once. Each worker gets
	// the same number of batches, made of whole groups.
	mostTogether := 32 * simd.ProbeGroup
	switch {
	case s.Len() <= 1<<15/s.Dim || s.Dim <= 4 && s.Metric != Hamming && goal.Filter == nil:
		// There is little to share, and a worker that starts late should take less.
		mostTogether = 4 * simd.ProbeGroup
	case goal.K < math.MaxInt: // their hits should stay in cache
		mostTogether = min(max((1<<12)/max(goal.K, 1), 4), 32) * simd.ProbeGroup
	}
	n, workers := queries.Len(), work.Workers(ctx)
	batches := workers * CeilDiv(max(n, 1), workers*mostTogether)
	size := simd.ProbeGroup * CeilDiv(n, batches*simd.ProbeGroup)
	if n <= workers {
		size = 1
	}
	order, err := s.order(ctx, queries)
	if err != nil {
		return nil, err
	}
	out := make([][]H, n)
	err = work.Ranges(ctx, n, size, func(lo, hi int) error {
		return searchSome(ctx, out, s, queries, order[lo:hi], goal)
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// jointFinder returns that of the largest segment which has one, or nil. The snapshot must be in use.
func (s Snapshot) jointFinder() JointFinder {
	for i := range s.Segments {
		if joint, ok := s.Segments[i].Body.Finder.(JointFinder); ok {
			return joint
		}
	}
	return nil
}

// order returns the order in which to search for queries.
func (s Snapshot) order(ctx context.Context, queries *Vectors) (order []int32, err error) {
	err = s.Use(func() error {
		if joint := s.jointFinder(); joint != nil && !queries.IsSparse {
			order, err = joint.Order(ctx, queries.Dense)
		}
		return err
	})
	if order == nil {
		order = array.Range[int32](0, queries.Len())
	}
	return order, err
}

// searchSome appends to out[i] the hits of query i, for each i that is listed.
func searchSome[H topk.AnyHit](ctx context.Context, out [][]H, s Snapshot, vectors *Vectors, listed []int32, goal topk.Goal) error {
	if err := ctx.Err(); err != nil || goal.K == 0 {
		return err
	}
	pooled := queryPool.Get()
	*pooled = array.Resize(*pooled, len(listed))
	queries := *pooled
	for i := range queries {
		queries[i].Start(vectors, int(listed[i]), s.Sparse, goal)
	}
	err := s.Use(func() error {
		if err := s.find(ctx, queries); err != nil {
			return err
		}
		for i := range queries {
			if err := queries[i].err; err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for at, i := range listed {
		out[i] = topk.Append(out[i], &queries[at].Collector)
	}
	queryPool.Put(pooled)
	return nil
}

func (s Snapshot) find(ctx context.Context, queries []Query) error {
	if joint := s.jointFinder(); joint != nil {
		return joint.FindAll(ctx, s.Segments, queries)
	}
	for i := range s.Segments {
		if err := s.Segments[i].Body.Finder.Find(ctx, &s.Segments[i], queries); err != nil {
			return err
		}
	}
	return nil
}
