package feature

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A Position says where a descriptor was taken, in fractions of the item's width and
// height, from 0 to 1. Items of one dimension, such as sounds, leave Y at 0.
type Position struct{ X, Y float32 }

// A Set is the local descriptors of one item, such as the SIFT descriptors of an image.
// It may have none. No function of this module writes to its slices.
type Set struct {
	Dim       int        // the length of a descriptor
	Values    []float32  // the descriptors, one after the other
	Bytes     []uint8    // in place of Values, in a quarter of the memory
	Scale     float32    // the byte b stands for Scale·b; the default is 1
	Positions []Position // one for each descriptor, or none
}

// Len returns the number of descriptors.
func (s Set) Len() int {
	if s.Dim <= 0 {
		return 0
	}
	return (len(s.Values) + len(s.Bytes)) / s.Dim
}

// Dense returns the descriptors as rows, which share their memory with any Values.
func (s Set) Dense() marginal.Dense {
	if len(s.Bytes) == 0 {
		return marginal.Dense{Data: s.Values, Dim: s.Dim}
	}
	return s.rows(make([]float32, len(s.Bytes)), 0, s.Len())
}

// rows returns the descriptors from lo up to hi. Bytes are converted into buffer.
func (s Set) rows(buffer []float32, lo, hi int) marginal.Dense {
	if len(s.Bytes) == 0 {
		return marginal.Dense{Data: s.Values[lo*s.Dim : hi*s.Dim], Dim: s.Dim}
	}
	buffer = buffer[:(hi-lo)*s.Dim]
	simd.FloatsOfBytes(buffer, s.Bytes[lo*s.Dim:hi*s.Dim])
	simd.ScaleBy(buffer, buffer, float64(cmp.Or(s.Scale, 1)))
	return marginal.Dense{Data: buffer, Dim: s.Dim}
}

// Validate reports lengths that do not fit together, values that are not finite, and
// positions outside the unit square.
func (s Set) Validate() error {
	values := len(s.Values) + len(s.Bytes)
	switch {
	case len(s.Values) > 0 && len(s.Bytes) > 0:
		return fmt.Errorf("%w: the set has both Values and Bytes", marginal.ErrShape)
	case s.Dim < 0 || values != s.Len()*s.Dim:
		return fmt.Errorf("%w: %d values are not descriptors of length %d", marginal.ErrShape, values, s.Dim)
	case len(s.Positions) > 0 && len(s.Positions) != s.Len():
		return fmt.Errorf("%w: %d descriptors and %d positions", marginal.ErrShape, s.Len(), len(s.Positions))
	case !(math.Abs(float64(s.Scale)) <= math.MaxFloat32/256):
		return fmt.Errorf("%w: the Scale of the bytes is %g", marginal.ErrNotFinite, s.Scale)
	}
	if at := simd.FirstNonFinite(s.Values); at >= 0 {
		return fmt.Errorf("%w: descriptor %d, feature %d is %g", marginal.ErrNotFinite, at/s.Dim, at%s.Dim, s.Values[at])
	}
	for i, p := range s.Positions {
		if !(p.X >= 0 && p.X <= 1 && p.Y >= 0 && p.Y <= 1) {
			return fmt.Errorf("%w: descriptor %d is at (%g, %g), want fractions from 0 to 1", marginal.ErrValue, i, p.X, p.Y)
		}
	}
	return nil
}

// Sets is an input whose rows are each a [Set]. They are held ([SetsOf]), or computed
// when they are read ([SetsOnDemand]). The zero value has no rows.
type Sets struct {
	source *setSource
	rows   []int // of the source
}

// A setSource gives the sets that an input and all its subsets draw on.
type setSource struct {
	get    func(ctx context.Context, row int) (Set, error)
	stored bool // get needs no cache: the sets are held, or it has one
}

// SetsOf returns the input that has the given sets as its rows.
func SetsOf(sets ...Set) Sets {
	sets = slices.Clone(sets)
	x := SetsOnDemand(len(sets), func(_ context.Context, row int) (Set, error) { return sets[row], nil })
	x.source.stored = true
	return x
}

// SetsOnDemand returns n rows that compute makes whenever they are read, so that pooling
// them holds one set for each worker. The function is called from several goroutines at
// once. It must give the same set for a row every time, and not write to it afterwards.
func SetsOnDemand(n int, compute func(ctx context.Context, row int) (Set, error)) Sets {
	n = max(n, 0)
	return Sets{source: &setSource{get: compute}, rows: span(0, n)}
}

// Len returns the number of rows.
func (x Sets) Len() int { return len(x.rows) }

// Subset returns the Sets of the given rows. It computes and copies no descriptor.
func (x Sets) Subset(rows []int) marginal.Input {
	return Sets{source: x.source, rows: array.Pick(x.rows, rows)}
}

// Validate reports a missing function. Each set is checked when it is read.
func (x Sets) Validate() error {
	if x.Len() > 0 && x.source.get == nil {
		return fmt.Errorf("%w: the function that computes the sets is nil", marginal.ErrSetting)
	}
	return nil
}

// At returns the set of a row, which is valid. It panics if the row is out of range.
func (x Sets) At(ctx context.Context, row int) (Set, error) {
	s, err := x.at(ctx, row)
	return s, named(err)
}

func (x Sets) at(ctx context.Context, row int) (Set, error) {
	if err := cmp.Or(ctx.Err(), x.Validate()); err != nil {
		return Set{}, err
	}
	s, err := x.source.get(ctx, x.rows[row])
	if err == nil {
		err = s.Validate()
	}
	if err != nil {
		return Set{}, x.inRow(row, err)
	}
	return s, nil
}

// inRow names a row by its number in the input that the caller made, not in a fold.
func (x Sets) inRow(row int, err error) error { return fmt.Errorf("set %d: %w", x.rows[row], err) }

func asSets(x marginal.Input) (Sets, error) {
	sets, ok := x.(Sets)
	if !ok {
		return sets, fmt.Errorf("%w: the rows are a %T, want feature.Sets of local descriptors", marginal.ErrUnsupported, x)
	}
	return sets, nil
}

func trainingSets(ctx context.Context, data marginal.Dataset) (Sets, error) {
	x, err := trainingRows(ctx, data)
	if err != nil {
		return Sets{}, err
	}
	return asSets(x)
}
