package linear

import (
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// A scorer sets scores to w·x + b for the rows from lo on, in float64. It serves one goroutine.
type scorer func(scores []float64, lo int)

// scorers returns a maker of scorers. With several labels, and rows enough to repay it, they
// share a copy of the weights that is laid out to serve many labels at once.
func (m *Model) scorers(x marginal.Input, size int, memory int64) func() scorer {
	k := len(m.intercepts)
	shared := k > 2 && 8*int64(len(m.weights)) <= memory
	var dot func(i int, w []float32) float64
	switch x := x.(type) {
	case marginal.Dense:
		if shared && x.Len() >= 2*simd.PanelWidth && x.Dim == m.dim && x.Dim > 0 {
			return m.tileScorers(x)
		}
		dot = func(i int, w []float32) float64 { return sharedDot(w, x.Row(i)) }
	case marginal.Sparse:
		if shared && size > x.Dim && x.Dim <= m.dim {
			return m.featureScorers(x)
		}
		dot = func(i int, w []float32) (sum float64) {
			features, values := x.Row(i)
			for at, j := range features {
				if uint(j) < uint(len(w)) {
					sum += float64(values[at]) * float64(w[j])
				}
			}
			return sum
		}
	}
	return func() scorer {
		return func(scores []float64, lo int) {
			for i := range len(scores) / k {
				row := scores[i*k:][:k]
				for j, b := range m.intercepts {
					row[j] = dot(lo+i, m.column(j)) + b
				}
			}
		}
	}
}

// tileScorers multiply a panel of dense rows by a few labels' weights at a time.
func (m *Model) tileScorers(x marginal.Dense) func() scorer {
	const height, width = simd.TileRows, simd.PanelWidth
	k, d := len(m.intercepts), m.dim
	weights := make([]float64, (k+height-1)/height*height*d)
	for c := range k {
		to := weights[c/height*height*d+c%height:]
		for j, w := range m.column(c) {
			to[j*height] = float64(w)
		}
	}
	stride := len(weights) / d
	biases := append(slices.Clone(m.intercepts), make([]float64, stride-k)...)
	return func() scorer {
		panel, block := make([]float32, width*d), make([]float64, width*stride)
		return func(scores []float64, lo int) {
			for ; len(scores) > 0; lo += width {
				n := min(width, len(scores)/k)
				simd.Transpose(panel, width, x.Data[lo*d:], d, n, d)
				for c := 0; c < k; c += height {
					var tile simd.Tile64
					tile.Add(weights[c*d:][:height*d], panel)
					tile.StoreTransposed(block[c:], stride, (*[height]float64)(biases[c:]))
				}
				for i := range n {
					scores = scores[copy(scores, block[i*stride:][:k]):]
				}
			}
		}
	}
}

// featureScorers add up, for each value of a sparse row, its feature's weights of all labels.
func (m *Model) featureScorers(x marginal.Sparse) func() scorer {
	k := len(m.intercepts)
	weights := make([]float32, m.dim*k+simd.PanelWidth)
	simd.Transpose(weights, k, m.weights, m.dim, k, m.dim)
	score := func(scores []float64, lo int) {
		for i := range len(scores) / k {
			row := scores[i*k:][:k]
			features, values := x.Row(lo + i)
			simd.GatherRows64(row, weights, features, values)
			for j, b := range m.intercepts {
				row[j] += b
			}
		}
	}
	return func() scorer { return score }
}
