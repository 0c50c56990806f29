package linalg

import (
	"context"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A Symmetric is the upper triangle of a matrix, and after [Symmetric.Factorise] its Cholesky
// factor. The zero value is ready for Reset.
type Symmetric struct {
	n, stride int
	a         []float64
	positive  int // the number of positive pivots, which come first
	repaired  bool
}

// Outer products are summed into a strip of rows, so many (depth) at a time.
const strip, depth = 32, 64

func roundUp(n, step int) int { return (n + step - 1) / step * step }

// Reset makes s a zero matrix of n rows, and reuses its memory.
func (s *Symmetric) Reset(n int) {
	s.n, s.stride = n, roundUp(n, simd.PanelWidth)+8 // a power of two would crowd the cache
	if size := roundUp(n, simd.TileRows) * s.stride; cap(s.a) < size {
		s.a = make([]float64, size)
	} else {
		s.a = s.a[:size]
		clear(s.a)
	}
}

// Len returns the number of rows.
func (s *Symmetric) Len() int { return s.n }

// Row returns row i, for the caller to read or fill. Only Row(i)[i:] has a meaning.
func (s *Symmetric) Row(i int) []float64 { return s.a[i*s.stride:][:s.n] }

// At returns an element from either triangle.
func (s *Symmetric) At(i, j int) float64 { return s.a[min(i, j)*s.stride+max(i, j)] }

// AddGram adds Σ weights[i]·x[i]·x[i]ᵀ. It calls fill to write each x[i] whose weight is not 0,
// perhaps several times and on several goroutines.
func (s *Symmetric) AddGram(ctx context.Context, weights []float64, fill func(x []float64, i int)) error {
	// Each worker sums its own rows of s, so their number changes no bit.
	workers := min(work.Workers(ctx), s.n/(2*strip)+1)
	return work.For(ctx, workers, func(worker int) error {
		block, scales := make([]float64, min(depth, len(weights))*s.stride), make([]float64, 0, depth)
		var packed packedStrip
		for i := 0; i < len(weights) && ctx.Err() == nil; scales = scales[:0] {
			for ; i < len(weights) && len(scales) < depth; i++ {
				if weights[i] != 0 {
					fill(block[len(scales)*s.stride:][:s.n], i)
					scales = append(scales, weights[i])
				}
			}
			for lo := worker * strip; lo < s.n; lo += workers * strip {
				s.addOuter(lo, lo+strip, lo, s.n, block, scales, &packed)
			}
		}
		return ctx.Err()
	})
}

type packedStrip [strip * depth]float64

// addOuter adds Σ scales[t]·b[t]·b[t]ᵀ to some columns of rows lo to hi, a strip at most.
// The vectors b[t] lie as the rows of s do.
func (s *Symmetric) addOuter(lo, hi, from, to int, b, scales []float64, packed *packedStrip) {
	const height, width = simd.TileRows, simd.PanelWidth
	hi, size := min(hi, s.n), len(scales)*height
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
