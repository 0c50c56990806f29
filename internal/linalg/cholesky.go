package linalg

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// Factorise replaces s by the upper triangle R with s = RᵀR. Its only errors are those of ctx.
//
// Cholesky's method finds R a row at a time: row j is what is left of row j of s after the outer
// products of the earlier rows are taken off, divided by the root of its first element, the pivot.
// A pivot that is not positive beyond rounding is replaced by a large one, so that solutions leave
// its direction alone (Wright, 1999). [Symmetric.Definite] tells whether that happened.
func (s *Symmetric) Factorise(ctx context.Context) error { return s.FactoriseSaddle(ctx, s.n) }

// FactoriseSaddle is Factorise for a matrix whose leading block of so many rows is positive
// definite, and whose trailing block is negative semi-definite. It finds s = RᵀSR, where S is 1 for
// the former rows and −1 for the latter. Such a matrix needs no exchange of rows (Vanderbei, 1995).
func (s *Symmetric) FactoriseSaddle(ctx context.Context, positive int) error {
	const columns, roundoff = 256, 0x1p-49
	s.positive, s.repaired = positive, false
	minus, sizes := make([]float64, s.n), make([]float64, s.n) // −S, and the size of each pivot's terms
	for j := range s.n {
		minus[j], sizes[j] = math.Copysign(1, float64(j-positive)), math.Abs(s.Row(j)[j])
	}
	var packed packedStrip
	for lo := 0; lo < s.n; lo += strip {
		err := work.Ranges(ctx, s.n-lo, columns, func(from, to int) error {
			var packed packedStrip
			for t := 0; t < lo; t += depth {
				s.addOuter(lo, lo+strip, lo+from, lo+to, s.a[t*s.stride:], minus[t:min(t+depth, lo)], &packed)
			}
			return nil
		})
		if err != nil {
			return err
		}
		for j := lo; j < min(lo+strip, s.n); j++ {
			// The strip's own rows are taken off a tile at a time, and those of the tile one by one.
			row, tile := s.Row(j)[j:], j-j%simd.TileRows
			if j == tile && j > lo {
				s.addOuter(j, j+simd.TileRows, j-j%simd.PanelWidth, s.n, s.a[lo*s.stride:], minus[lo:j], &packed)
			}
			for t := tile; t < j; t++ {
				floats.AddScaled(row, minus[t]*s.Row(t)[j], s.Row(t)[j:])
			}
			pivot := -minus[j]*row[0] + roundoff*sizes[j]
			if !(pivot > roundoff*sizes[j]/2) {
				pivot, s.repaired = max(sizes[j], 1e-200), true
			}
			floats.Scale(-minus[j]/math.Sqrt(pivot), row)
			row[0] = math.Sqrt(pivot)
			for t := max(j+1, positive); t < s.n; t++ {
				sizes[t] += row[t-j] * row[t-j]
			}
		}
	}
	return nil
}

// Definite reports whether the last factorisation replaced no pivot. It is false if the
// matrix was not finite, or was indefinite beyond rounding.
func (s *Symmetric) Definite() bool { return !s.repaired }

// Solve multiplies v, of length Len, by the inverse of the factorised matrix.
func (s *Symmetric) Solve(v []float64) {
	for j := range v {
		v[j] /= s.Row(j)[j]
		floats.AddScaled(v[j+1:], -v[j], s.Row(j)[j+1:])
	}
	floats.Scale(-1, v[s.positive:])
	for j := len(v) - 1; j >= 0; j-- {
		v[j] = (v[j] - floats.Dot(v[j+1:], s.Row(j)[j+1:])) / s.Row(j)[j]
	}
}
