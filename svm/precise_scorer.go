package svm

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
)

// A preciseScorer evaluates machines in float64, on rows of any width.
type preciseScorer struct {
	f        gram.Func
	machines []Machine
	norms    []float64 // ‖vector‖²
	dim      int
	numbers  gram.Numbering
	features []featureValues  // by number
	filled   []*featureValues // those that list no vectors, in the order of their columns
}

// featureValues is one feature of the listed vectors, or of all if the list is nil.
type featureValues struct {
	vectors []int32
	values  []float64
	place   int // among the filled
}

func newPreciseScorer(f gram.Func, x wideRows, machines []Machine) *preciseScorer {
	n := x.Len()
	s := &preciseScorer{f: f, machines: machines, norms: make([]float64, n), dim: x.Dim()}
	sparse, _ := x.Sparse()
	s.numbers.Reset(len(sparse.Values)+len(x.Dense().Data), s.dim)
	var columns []int32
	var counts []int
	for row := range n {
		for column := range x.entries(row) {
			number := int(s.numbers.Add(column))
			if number == len(counts) {
				columns, counts = append(columns, column), append(counts, 0)
			}
			counts[number]++
		}
	}
	s.features = make([]featureValues, len(counts))
	slices.Sort(columns)
	for _, column := range columns {
		number := s.numbers.Find(column)
		if f, count := &s.features[number], counts[number]; 3*count < n {
			f.vectors, f.values = make([]int32, 0, count), make([]float64, 0, count)
		} else {
			f.values, f.place, s.filled = make([]float64, n), len(s.filled), append(s.filled, f)
		}
	}
	for row := range n {
		var norm float64
		for column, v := range x.entries(row) {
			if f := s.feature(column); f.vectors == nil {
				f.values[row] = v
			} else {
				f.vectors, f.values = append(f.vectors, int32(row)), append(f.values, v)
			}
			norm += v * v
		}
		s.norms[row] = norm
	}
	return s
}

// feature returns the values in a column, or nil if no vector has any.
func (s *preciseScorer) feature(column int32) *featureValues {
	if int(column) < s.dim {
		if number := s.numbers.Find(column); number >= 0 {
			return &s.features[number]
		}
	}
	return nil
}

// preciseRows is the most rows that share one pass over the support vectors.
const preciseRows = 4 * simd.PanelWidth

// evaluate sets values to that of each machine on n rows of x, from lo on.
func (s *preciseScorer) evaluate(values []float64, w *workspace, x gram.Rows, lo, n int) {
	const width = simd.PanelWidth
	count, depth, tiled := len(s.norms), len(s.filled), n >= width/2
	w.kernels = array.Zeros(w.kernels, n*count)
	if tiled {
		w.panels = array.Zeros(w.panels, (n+width-1)/width*width*depth)
	}
	var norms [preciseRows]float64
	for r := range n {
		dots := w.kernels[r*count:][:count]
		for column, v := range (wideRows{Rows: x}).entries(lo + r) {
			norms[r] += v * v
			switch f := s.feature(column); {
			case f == nil:
			case f.vectors != nil:
				for i, vector := range f.vectors {
					dots[vector] += v * f.values[i]
				}
			case tiled:
				w.panels[(r/width*depth+f.place)*width+r%width] = float32(v)
			default:
				floats.AddScaled(dots, v, f.values)
			}
		}
	}
	if tiled && depth > 0 {
		s.addTiles(w, n)
	}
	for r := range n {
		s.finish(values[r*len(s.machines):], w.kernels[r*count:][:count], norms[r])
	}
}

// addTiles adds the products over the filled features to the dot products of n rows.
func (s *preciseScorer) addTiles(w *workspace, n int) {
	const height, width = simd.TileRows, simd.PanelWidth
	count, depth := len(s.norms), len(s.filled)
	w.strip = array.Zeros(w.strip, height*depth)
	for from := 0; from < count; from += height {
		for k, f := range s.filled {
			copy(w.strip[k*height:][:height], f.values[from:])
		}
		for first := 0; first < n; first += width {
			var tile simd.Tile64
			tile.Add(w.strip, w.panels[first*depth:][:width*depth])
			for r := range min(width, n-first) {
				for i := range min(height, count-from) {
					w.kernels[(first+r)*count+from+i] += tile[i*width+r]
				}
			}
		}
	}
}

// finish turns a row's dot products into the value of each machine.
func (s *preciseScorer) finish(values, kernels []float64, norm float64) {
	if s.f.Pairing == gram.Distance && s.f.Curve == gram.Exp {
		for i, dot := range kernels {
			kernels[i] = -s.f.Gamma * max(norm+s.norms[i]-2*dot, 0)
		}
		simd.ExpNegative64(kernels, kernels)
	} else {
		for i, dot := range kernels {
			kernels[i] = s.f.Curved(dot)
		}
	}
	for j := range s.machines {
		m, sum := &s.machines[j], 0.0
		for i, vector := range m.Support {
			sum += m.Coefficients[i] * kernels[vector]
		}
		values[j] = sum + m.Bias
	}
}
