package svm

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/gram"
	"github.com/marginal/marginal/internal/simd"
)

// A preciseScorer evaluates machines in float64, on rows of any width.
type preciseScorer struct {
	f        gram.Func
	machines []Machine
	norms    []float64 // ‖vector‖²
	features map[int32]*featureValues
	filled   []*featureValues // those that list no vectors, in the order of their columns
}

// featureValues is one feature of the listed vectors, or of all if the list is nil.
type featureValues struct {
	vectors []int32
	values  []float64
	place   int // among the filled
}

func newPreciseScorer(m *Model) *preciseScorer {
	x := m.wideVectors()
	s := &preciseScorer{gram.Of(m.kernel), m.machines, make([]float64, x.Len()), map[int32]*featureValues{}, nil}
	for row := range x.Len() {
		for column, v := range x.entries(row) {
			f := s.features[column]
			if f == nil {
				f = new(featureValues)
				s.features[column] = f
			}
			f.vectors, f.values = append(f.vectors, int32(row)), append(f.values, v)
			s.norms[row] += v * v
		}
	}
	for _, column := range slices.Sorted(maps.Keys(s.features)) {
		if f := s.features[column]; 3*len(f.values) >= x.Len() {
			filled := make([]float64, x.Len())
			for i, row := range f.vectors {
				filled[row] = f.values[i]
			}
			*f = featureValues{values: filled, place: len(s.filled)}
			s.filled = append(s.filled, f)
		}
	}
	return s
}

// preciseRows is the most rows that share one pass over the support vectors.
const preciseRows = 4 * simd.PanelWidth

// evaluate sets values to that of each machine on n rows of x, from lo on.
func (s *preciseScorer) evaluate(values []float64, w *workspace, x gram.Rows, lo, n int) {
	const width = simd.PanelWidth
	count, depth, tiled := len(s.norms), len(s.filled), n >= width/2
	w.kernels = zeroed(w.kernels, n*count)
	if tiled {
		w.panels = zeroed(w.panels, (n+width-1)/width*width*depth)
	}
	var norms [preciseRows]float64
	for r := range n {
		dots := w.kernels[r*count:][:count]
		for column, v := range (wideRows{Rows: x}).entries(lo + r) {
			norms[r] += v * v
			switch f := s.features[column]; {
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
	w.strip = zeroed(w.strip, height*depth)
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
	for i, dot := range kernels {
		if s.f.Pairing == gram.Distance {
			dot = max(norm+s.norms[i]-2*dot, 0)
		}
		kernels[i] = s.f.Curved(dot)
	}
	for j := range s.machines {
		m, sum := &s.machines[j], 0.0
		for i, vector := range m.Support {
			sum += m.Coefficients[i] * kernels[vector]
		}
		values[j] = sum + m.Bias
	}
}
