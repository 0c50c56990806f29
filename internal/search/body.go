package search

import (
	"context"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/live"
	"github.com/marginal/marginal/internal/simd"
)

// A Method is a way to index rows.
type Method interface {
	// NewFinder indexes a body, which has no finder yet.
	NewFinder(ctx context.Context, b *Body) (Finder, error)
	// DecodeFinder rebuilds what a finder's Encode returned. It notes in r whatever
	// could make a search panic. For a kind of finder that only earlier versions wrote
	// it returns nil, and the rows are indexed again.
	DecodeFinder(r *container.Reader, b *Body) Finder
	// Sublinear reports whether one segment is searched much faster than its parts would be.
	Sublinear() bool
}

// A Finder chooses the rows of a segment that a query should measure.
type Finder interface {
	// Find calls [Query.Measure] for admitted rows, for each at most once a query.
	// There is at least one query, and all have the same goal.
	Find(ctx context.Context, segment *Segment, queries []Query) error
	// Encode returns the finder's arrays, without copying them.
	Encode() *container.Record
}

// A JointFinder searches all the segments of a snapshot as one, its own and the others.
type JointFinder interface {
	Finder
	// FindAll is Find for every segment.
	FindAll(ctx context.Context, segments []Segment, queries []Query) error
	// Order returns an order of queries in which neighbours read the same rows, or nil.
	Order(ctx context.Context, queries marginal.Dense) ([]int32, error)
}

// A Body is the vectors of a segment and the finder over them.
type Body struct {
	Vectors
	Metric Metric
	Finder Finder
	spare  bool // its rows are on their way in, and a segment may keep them without a copy

	// For a body that stays in a mapped file:
	file   *container.Mapping
	blocks *container.Blocks // of the dense rows
	load   func() error      // checks the rest and sets Finder, once
	// CheckFinder, if DecodeFinder sets it, verifies the arrays that the finder checks only as it reads them.
	CheckFinder func() error
}

// A Segment is a body with the IDs of its rows.
type Segment = live.Segment[*Body]

// Check verifies the rows from lo up to hi, if this is their first use since mapping.
func (b *Body) Check(lo, hi int) error {
	if b.blocks == nil {
		return nil
	}
	return b.blocks.Check(4*lo*b.Dense.Dim, 4*hi*b.Dense.Dim)
}

// Admits reports whether a row is in the snapshot and passes q's filter.
func (q *Query) Admits(segment *Segment, row int) bool {
	return segment.Has(row) && (q.Filter == nil || q.Filter(segment.IDs[row]))
}

// Measure offers an admitted row, and returns its distance.
func (q *Query) Measure(segment *Segment, row int) (distance float64) {
	b := segment.Body
	if err := b.Check(row, row+1); err != nil {
		q.err = err
		return math.Inf(1)
	}
	if b.IsSparse {
		columns, values := b.Sparse.Row(row)
		distance = b.Metric.sparseDistance(q, columns, values)
	} else {
		distance = b.Metric.DenseDistance(q, b.Dense.Row(row))
	}
	if q.Cost += simd.MeasureCost(b.Dense.Dim); distance <= q.Bound {
		q.Offer(segment.IDs[row], distance)
	}
	return distance
}

// MeasureAll measures every admitted row.
func (q *Query) MeasureAll(ctx context.Context, segment *Segment) error {
	for row := range segment.IDs {
		if row%32 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if q.Admits(segment, row) {
			q.Measure(segment, row)
		}
	}
	return nil
}
