package linear

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A system is Newton's equations for an [interior]. Unlike a [cholesky] it needs all of float64.
type system struct {
	lower   []float64 // the Hessian on and below the diagonal, and then its factor L
	inverse []float64 // of L's diagonal, or 0 for a variable that rounding made a sum of earlier ones
}

// factorise sets up the equations for shares that give so much.
func (e *pieces) factorise(ctx context.Context, give []float64) error {
	n := e.size
	if e.lower == nil {
		e.lower, e.inverse = make([]float64, n*n), make([]float64, n)
	}
	if err := e.setLoss(ctx, give); err != nil {
		return err
	}
	e.addPenalty(give)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		row := e.lower[i*n:][:i+1]
		e.forward(row[:i])
		pivot := row[i] - floats.Dot(row[:i], row[:i])
		if e.inverse[i] = 0; pivot > 1e-15*row[i] {
			e.inverse[i] = 1 / math.Sqrt(pivot)
		}
	}
	return ctx.Err()
}

// setLoss sets the rows' second derivatives, a pair of columns at a time, or parts of the only one.
func (e *pieces) setLoss(ctx context.Context, give []float64) error {
	clear(e.lower)
	if e.k > 1 {
		return work.For(ctx, e.k*e.k, func(pair int) error {
			if c, other := pair/e.k, pair%e.k; other <= c {
				e.addBlock(ctx, e.lower[(c*e.size+other)*e.width:], e.rows, give, c, other)
			}
			return ctx.Err()
		})
	}
	sums := make([][]float64, min(len(e.parts), 4))
	err := work.For(ctx, len(sums), func(i int) error {
		sums[i] = make([]float64, len(e.lower))
		e.addBlock(ctx, sums[i], e.rows[len(e.rows)*i/len(sums):len(e.rows)*(i+1)/len(sums)], give, 0, 0)
		return ctx.Err()
	})
	for i := 0; i < len(sums) && err == nil; i++ {
		floats.Add(e.lower, sums[i])
	}
	return err
}

// addBlock adds some rows' second derivatives by the weights of two columns.
func (e *pieces) addBlock(ctx context.Context, block []float64, rows []term, give []float64, c, other int) {
	n, d, first := e.size, e.x.dim, e.classes-e.k
	var dense outerSum
	for i, t := range rows {
		if i%256 == 0 && ctx.Err() != nil {
			return
		}
		g := give[t.lo:t.hi]
		rest, bend := others(g, first+c), -g[first+other]
		if c == other {
			bend = rest
		}
		bend *= t.cost * g[first+c] / (g[first+c] + rest)
		features, values := e.x.row(t.row)
		if len(values) == d {
			dense.add(bend, values)
			continue
		}
		block[d*n+d] += bend
		for at, j := range features {
			line, factor := block[int(j)*n:], bend*float64(values[at])
			block[d*n+int(j)] += factor
			for q, earlier := range features[:at+1] {
				line[earlier] += factor * float64(values[q])
			}
		}
	}
	dense.flush()
	for j := range e.width {
		for earlier := range j + 1 {
			block[j*n+earlier] += dense.at(j, earlier)
			block[earlier*n+j] = block[j*n+earlier]
		}
	}
}

// An outerSum is the lower triangle of Σ factor·x·xᵀ, for rows x with a 1 appended.
type outerSum struct {
	tiles   [][]simd.Tile64
	row     []float32 // padded to whole tiles
	scaled  []float64 // the waiting rows times their factors, in strips as high as a tile
	panels  []float32 // the waiting rows, in strips as wide as a tile
	waiting int
}

func (s *outerSum) add(factor float64, values []float32) {
	const height, width = simd.TileRows, simd.PanelWidth
	if s.row == nil {
		for lo := 0; lo <= len(values); lo += height {
			s.tiles = append(s.tiles, make([]simd.Tile64, min(lo+height-1, len(values))/width+1))
		}
		s.scaled = make([]float64, len(s.tiles)*height*blockDepth)
		s.panels = make([]float32, (len(values)/width+1)*width*blockDepth)
		s.row = make([]float32, len(values)+height+width)
		s.row[len(values)] = 1
	}
	copy(s.row, values)
	for lo := 0; lo <= len(values); lo += height {
		to := (*[height]float64)(s.scaled[lo*blockDepth+s.waiting*height:])
		for i, v := range (*[height]float32)(s.row[lo:]) {
			to[i] = factor * float64(v)
		}
	}
	for lo := 0; lo <= len(values); lo += width {
		copy(s.panels[lo*blockDepth+s.waiting*width:], s.row[lo:lo+width])
	}
	if s.waiting++; s.waiting == blockDepth {
		s.flush()
	}
}

func (s *outerSum) flush() {
	const height, width = simd.TileRows, simd.PanelWidth
	for i, line := range s.tiles {
		for j := range line {
			line[j].Add(s.scaled[i*height*blockDepth:][:s.waiting*height], s.panels[j*width*blockDepth:][:s.waiting*width])
		}
	}
	s.waiting = 0
}

// at returns a value of what was flushed.
func (s *outerSum) at(i, j int) float64 {
	if s.tiles == nil {
		return 0
	}
	return s.tiles[i/simd.TileRows][j/simd.PanelWidth][i%simd.TileRows*simd.PanelWidth+j%simd.PanelWidth]
}

// addPenalty adds the penalty's second derivatives. They are all that a base's weight has.
func (e *pieces) addPenalty(give []float64) {
	n := e.size
	for j := 0; j < e.width && e.k > 1; j++ {
		base := e.base[j]*e.width + j
		for at := range n {
			e.lower[base*n+at], e.lower[at*n+base] = 0, 0
		}
	}
	for at := range n {
		j, bend := at%e.width, 1.0
		if j == e.x.dim {
			continue
		}
		if e.penalty == L1 {
			g := give[e.penalties[at-at/e.width].lo:]
			bend = 4 * g[0] * g[1] / (g[0] + g[1])
		}
		e.lower[at*n+at] += bend
		if base := e.base[j]*e.width + j; e.k > 1 && base != at {
			e.lower[base*n+base] += bend
			e.lower[max(at, base)*n+min(at, base)] += bend
		}
	}
}

// forward multiplies v by the inverse of as many rows of L.
func (s *system) forward(v []float64) {
	for i := range v {
		v[i] = (v[i] - floats.Dot(s.lower[i*len(s.inverse):][:i], v[:i])) * s.inverse[i]
	}
}

// solve multiplies v by the inverse of the Hessian.
func (s *system) solve(v []float64) {
	s.forward(v)
	for i := len(v) - 1; i >= 0; i-- {
		v[i] *= s.inverse[i]
		floats.AddScaled(v[:i], -v[i], s.lower[i*len(v):][:i])
	}
}
