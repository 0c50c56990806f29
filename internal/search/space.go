package search

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/live"
)

// A Space is what never changes about the rows of an index.
type Space struct {
	Metric    Metric
	Dim       int
	Sparse    bool
	Precision Precision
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

func (s Space) validate() error {
	switch {
	case s.Dim <= 0:
		return fmt.Errorf("%w: the rows have no features; an empty index needs Dim too", marginal.ErrShape)
	case s.Precision < Float32 || s.Precision > Int8:
		return fmt.Errorf("%w: Rows is %d, want Float32, Float16 or Int8", marginal.ErrSetting, s.Precision)
	case s.Precision != Float32 && (s.Sparse || s.Metric == Hamming):
		return fmt.Errorf("%w: only dense rows can be kept as Float16 or Int8", marginal.ErrUnsupported)
	}
	return nil
}

// bodyOf checks valid rows, and returns them as they are to be stored. For an error, id gives their IDs.
func (s Space) bodyOf(ctx context.Context, rows Vectors, id func(row int) int64) (*Body, error) {
	if err := s.check(&rows, "row", id); err != nil {
		return nil, err
	}
	if rows = s.adapt(rows); s.Precision == Float32 {
		return &Body{Matrix: MatrixOf(rows.Dense), Sparse: rows.Sparse, IsSparse: rows.IsSparse}, nil
	}
	m, err := s.rounded(ctx, rows.Dense, id)
	return &Body{Matrix: m, spare: true}, err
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

// WasteRatio says that a segment in memory is rebuilt once more than one in so many of its rows is deleted.
const WasteRatio = 32

// limits returns the sizes of a method's segments. Merges stop at about two million rows,
// but from 256 MiB to 4 GiB of dense ones, which bounds their time and memory. Rows that
// arrive together may make a larger segment, of up to 2²⁴ rows or 8 GiB, if the method gains by it.
// A write merges about a millisecond's work, and a flush takes about ten.
func (s Space) limits(method Method) live.Limits {
	l := live.Limits{Merged: 1 << 21, Waste: WasteRatio, Inline: 1 << 18, Flush: 1 << 21}
	if !s.Sparse {
		l.Merged = min(max(l.Merged, 1<<26/s.Dim), max(1<<30/s.Dim, 1))
	}
	if l.Most = l.Merged; method.Sublinear() {
		l.Most = max(min(1<<24, math.MaxInt32/s.Dim), l.Merged)
	}
	return l
}
