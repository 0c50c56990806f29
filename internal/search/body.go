package search

import (
	"context"
	"math"
	"sync/atomic"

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
	// Brief returns the method for rows that will soon be indexed again. DecodeFinder reads its finders too.
	Brief() Method
	// StoredType is that of a saved index, and EncodeSettings adds what the method needs to it.
	StoredType() string
	EncodeSettings(e *marginal.Encoder)
}

// A Finder chooses the rows of a segment that a query should measure.
type Finder interface {
	// Find calls [Query.Measure] for admitted rows, for each at most once a query.
	// There is at least one query, and all have the same goal.
	Find(ctx context.Context, segment *Segment, queries []Query) error
	// Encode returns the finder's arrays, without copying the large ones. They hold no code of a row that rows lacks.
	Encode(rows *live.Rows) *container.Record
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
	Matrix   Matrix // or else
	Sparse   marginal.Sparse
	IsSparse bool

	Metric Metric
	Finder Finder
	spare  bool // its rows are on their way in, and a segment may keep them without a copy
	saved  bool // its rows came from a file

	// For a body that stays in a mapped file:
	file         *container.Mapping
	blocks       *container.Blocks // of the dense rows
	checked      atomic.Bool       // all of those
	load         func() error      // checks the rest and sets Finder, once
	sparseWeight int               // which is known before load
	// A durable index has the finder in a second file.
	indexFile *container.Mapping
	names     SegmentFiles
	// CheckFinder, if DecodeFinder sets it, verifies the arrays that the finder checks only as it reads them.
	CheckFinder func() error
}

// A Segment is a body with the IDs of its rows.
type Segment = live.Segment[*Body]

// Len returns the number of rows.
func (b *Body) Len() int { return b.Matrix.Len() + b.Sparse.Len() }

// Dim returns the number of features.
func (b *Body) Dim() int { return b.Matrix.Dim + b.Sparse.Dim }

// rowWeight is the work of indexing a row beside its values, in values.
const rowWeight = 128

func (b *Body) weight() int {
	if b.sparseWeight > 0 {
		return b.sparseWeight
	}
	values := int64(b.Len()) * int64(rowWeight+b.Matrix.Dim)
	if n := b.Sparse.Len(); n > 0 {
		values += int64(b.Sparse.Offsets[n] - b.Sparse.Offsets[0])
	}
	return int(min(values, math.MaxInt32/2))
}

// withFinder returns a body of the same rows, which have been checked.
func (b *Body) withFinder(finder Finder) *Body {
	return &Body{Matrix: b.Matrix, Sparse: b.Sparse, IsSparse: b.IsSparse, Metric: b.Metric, Finder: finder}
}

func (b *Body) appendFiles(files []*container.Mapping) []*container.Mapping {
	for _, file := range [...]*container.Mapping{b.file, b.indexFile} {
		if file != nil {
			files = append(files, file)
		}
	}
	return files
}

// Check verifies the rows from lo up to hi, if this is their first use since mapping.
func (b *Body) Check(lo, hi int) error {
	if b.blocks == nil || b.checked.Load() {
		return nil
	}
	return b.blocks.Check(4*lo*b.Matrix.Width, 4*hi*b.Matrix.Width)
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
		distance = b.Metric.DenseDistance(q, b.Matrix.Row(row, &q.row))
	}
	if q.Cost += simd.MeasureCost(b.Matrix.Width); distance <= q.Bound {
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
