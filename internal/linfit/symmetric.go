package linfit

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A symmetric is the upper triangle of a float64 matrix, and after factorise its Cholesky factor.
// Gonum's takes several times as long, cannot be cancelled, and stops at a bad pivot.
type symmetric struct {
	n, stride int
	a         []float64
	positive  int // the number of positive pivots, which come first
}

// Products are summed into a strip of rows, over so many outer products at a time.
const strip, depth = 32, 64

type packedStrip [strip * depth]float64

func roundUp(n, step int) int { return (n + step - 1) / step * step }

// reset makes s a zero matrix of n rows.
func (s *symmetric) reset(n int) {
	s.n, s.positive, s.stride = n, n, roundUp(n, simd.PanelWidth)+8 // a power of two would crowd the cache
	if size := roundUp(n, simd.TileRows) * s.stride; cap(s.a) < size {
		s.a = make([]float64, size)
	} else {
		s.a = s.a[:size]
		clear(s.a)
	}
}

func (s *symmetric) row(i int) []float64 { return s.a[i*s.stride:][:s.n] }

// at returns an element from either triangle.
func (s *symmetric) at(i, j int) float64 { return s.a[min(i, j)*s.stride+max(i, j)] }

// addOuter adds Σ scales[t]·b[t]·b[t]ᵀ to some columns of the strip that starts at row lo.
// The vectors b[t] lie as the rows of s do.
func (s *symmetric) addOuter(lo, from, to int, b, scales []float64, packed *packedStrip) {
	const height, width = simd.TileRows, simd.PanelWidth
	hi, size := min(lo+strip, s.n), len(scales)*height
	for t, scale := range scales {
		for i := lo; i < hi; i += height {
			p, v := packed[(i-lo)*depth+t*height:][:height], b[t*s.stride+i:][:height]
			p[0], p[1], p[2], p[3] = scale*v[0], scale*v[1], scale*v[2], scale*v[3]
		}
	}
	for j := from; j < to; j += width {
		for i := lo; i < min(hi, j+width); i += height {
			simd.AddOuter64(s.a[i*s.stride+j:], s.stride, packed[(i-lo)*depth:][:size], b[j:], s.stride)
		}
	}
}

// factorise finds R with s = Rᵀ·S·R, where S is 1 for the first s.positive rows and −1 for the
// rest. That is Cholesky's method, which needs no pivoting on such a quasi-definite matrix
// (Vanderbei, 1995). A pivot that rounding has destroyed is replaced by a large one, so that
// solutions leave its direction alone (Wright, 1999).
func (s *symmetric) factorise(ctx context.Context) error {
	const columns = 256
	minus, sizes := make([]float64, s.n), make([]float64, s.n) // −S, and the size of each pivot's terms
	for j := range s.n {
		minus[j], sizes[j] = math.Copysign(1, float64(j-s.positive)), math.Abs(s.row(j)[j])
	}
	for lo := 0; lo < s.n; lo += strip {
		err := work.Ranges(ctx, s.n-lo, columns, func(from, to int) error {
			var packed packedStrip
			for t := 0; t < lo; t += depth {
				s.addOuter(lo, lo+from, lo+to, s.a[t*s.stride:], minus[t:min(t+depth, lo)], &packed)
			}
			return nil
		})
		if err != nil {
			return err
		}
		for j := lo; j < min(lo+strip, s.n); j++ {
			row := s.row(j)[j:]
			for t := lo; t < j; t++ {
				floats.AddScaled(row, minus[t]*s.row(t)[j], s.row(t)[j:])
			}
			pivot := -minus[j]*row[0] + roundoff*sizes[j]
			if !(pivot > roundoff*sizes[j]/2) {
				pivot = max(sizes[j], 1e-200)
			}
			floats.Scale(-minus[j]/math.Sqrt(pivot), row)
			row[0] = math.Sqrt(pivot)
			for t := max(j+1, s.positive); t < s.n; t++ {
				sizes[t] += row[t-j] * row[t-j]
			}
		}
	}
	return nil
}

// solve multiplies v by the inverse of the factorised matrix.
func (s *symmetric) solve(v []float64) {
	for j := range v {
		v[j] /= s.row(j)[j]
		floats.AddScaled(v[j+1:], -v[j], s.row(j)[j+1:])
	}
	floats.Scale(-1, v[s.positive:])
	for j := len(v) - 1; j >= 0; j-- {
		v[j] = (v[j] - floats.Dot(v[j+1:], s.row(j)[j+1:])) / s.row(j)[j]
	}
}
