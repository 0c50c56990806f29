package lsh

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/exact"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// binaryMethod is the [search.Method] of a [BinaryIndex].
type binaryMethod struct{ bits int }

// binaryScan is its finder.
type binaryScan struct{ codes codeBlocks }

func (binaryMethod) Sublinear() bool { return false }

func (m binaryMethod) Brief() search.Method { return m }

func (binaryMethod) NewFinder(ctx context.Context, b *search.Body) (search.Finder, error) {
	codes := newCodeBlocks(b.Len(), b.Dim()/2)
	return binaryScan{codes}, work.Ranges(ctx, b.Len(), 1<<18/b.Dim(), func(lo, hi int) error {
		simd.PutHammingCodes(codes.blocks, lo, search.RowsAsCodes(b.Matrix.Rows(lo, hi, nil)), codes.words)
		return nil
	})
}

var selections search.Pool[[]nearestCodes]

func (b binaryScan) Find(ctx context.Context, segment *search.Segment, queries []search.Query) error {
	scanCost := func(float64) float64 { return float64(len(b.codes.blocks)) * simd.HammingWordCost }
	if queries[0].Set != nil && exact.FilterIsNarrow(ctx, segment, &queries[0], scanCost) {
		return exact.FindByListing(ctx, segment, queries)
	}
	pooled := selections.Get()
	*pooled = array.Resize(*pooled, len(queries))
	start := func(s *nearestCodes, q *search.Query) {
		want := q.K
		if q.Group != nil { // the nearest k rows need not be of k groups
			want = math.MaxInt
		}
		// Where rows are not in the order of their IDs, a later tie may win.
		s.start(b.codes, want, int(max(min(q.Bound, math.MaxInt32), -1)), segment.ByID != nil)
	}
	for from, to := range b.codes.stretches(len(segment.IDs), len(queries)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		for i := range queries {
			s, q := &(*pooled)[i], &queries[i]
			if from == 0 || q.Group != nil {
				start(s, q)
			}
			s.scan(b.codes, search.RowsAsCodes(q.Dense), segment, q, from, to)
			if to < len(segment.IDs) && q.Group == nil {
				continue
			}
			s.offer(segment, q)
		}
	}
	selections.Put(pooled)
	return nil
}
