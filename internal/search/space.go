package search

import (
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/live"
)

// A Space is what never changes about the rows of an index.
type Space struct {
	Metric Metric
	Dim    int
	Sparse bool
}

// ErrZero is the error of an index, a snapshot or a hasher that was only declared.
var ErrZero = fmt.Errorf("%w: a zero value cannot be used; get one from Build, Fit or marginal.Load", marginal.ErrValue)

// CheckBuilt returns [ErrZero] for the space of a zero [Index] or [Snapshot].
func (s Space) CheckBuilt() error {
	if s.Dim == 0 {
		return ErrZero
	}
	return nil
}

// check reports valid vectors that have no place in the space. Each is a row or a query.
// If id is not nil, it gives their IDs for the error.
func (s Space) check(v *Vectors, each string, id func(i int) int64) error {
	if v.Len() > 0 && v.Dim() != s.Dim {
		return fmt.Errorf("%w: each %s has %d features, want %d", marginal.ErrShape, each, v.Dim(), s.Dim)
	}
	for i := 0; s.Metric == Cosine && i < v.Len(); i++ {
		if slices.ContainsFunc(v.Values(i), func(value float32) bool { return value != 0 }) {
			continue
		}
		if id != nil {
			return fmt.Errorf("%w: %s %d, with ID %d, is zero, so it has no angle", marginal.ErrValue, each, i, id(i))
		}
		return fmt.Errorf("%w: %s %d is zero, so it has no angle", marginal.ErrValue, each, i)
	}
	return nil
}

// CheckRows reports rows that have no place in the space.
func (s Space) CheckRows(v *Vectors) error { return s.check(v, "row", nil) }

// CheckQueries reports queries that have no place in the space.
func (s Space) CheckQueries(v *Vectors) error { return s.check(v, "query", nil) }

// adapt returns v as the kind of rows that the space stores.
func (s Space) adapt(v Vectors) Vectors {
	switch {
	case s.Sparse == v.IsSparse:
		return v
	case s.Sparse:
		return Vectors{Sparse: v.Dense.Sparse(), IsSparse: true}
	}
	return Vectors{Dense: v.Sparse.Dense()}
}

// segmentLimits returns the sizes of a method's segments. Mergers stop at about two million rows,
// but from 256 MiB to 4 GiB of dense ones, which bounds their time and memory. Rows that
// arrive together may make a larger segment, of up to 2²⁴ rows or 8 GiB, if the method gains by it.
func (s Space) segmentLimits(method Method) live.Limits {
	rows := 1 << 21
	if !s.Sparse {
		rows = min(max(rows, 1<<26/s.Dim), max(1<<30/s.Dim, 1))
	}
	if !method.Sublinear() {
		return live.Limits{Merged: rows, Most: rows}
	}
	return live.Limits{Merged: rows, Most: max(min(1<<24, math.MaxInt32/s.Dim), rows)}
}
