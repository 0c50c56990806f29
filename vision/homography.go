package vision

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// A Homography is a 3×3 matrix, row after row, that maps the points of one image to those
// of another. The last row of an affine map is 0, 0, 1.
type Homography [9]float64

// Apply returns the image of a point.
func (h Homography) Apply(x, y float64) (u, v float64) {
	w := h[6]*x + h[7]*y + h[8]
	return (h[0]*x + h[1]*y + h[2]) / w, (h[3]*x + h[4]*y + h[5]) / w
}

// Inverse returns the map back. That of a singular map is not finite.
func (h Homography) Inverse() Homography {
	inverse := Homography{
		h[4]*h[8] - h[5]*h[7], h[2]*h[7] - h[1]*h[8], h[1]*h[5] - h[2]*h[4],
		h[5]*h[6] - h[3]*h[8], h[0]*h[8] - h[2]*h[6], h[2]*h[3] - h[0]*h[5],
		h[3]*h[7] - h[4]*h[6], h[1]*h[6] - h[0]*h[7], h[0]*h[4] - h[1]*h[3],
	}
	det := h[0]*inverse[0] + h[1]*inverse[3] + h[2]*inverse[6]
	for i := range inverse {
		inverse[i] /= det
	}
	return inverse
}

// then returns the map that applies h and then g.
func (h Homography) then(g Homography) (both Homography) {
	for i := range both {
		row, column := g[i/3*3:], h[i%3:]
		both[i] = row[0]*column[0] + row[1]*column[3] + row[2]*column[6]
	}
	return both
}

// jacobian returns the derivatives (a b; c d) of the map at a point.
func (h *Homography) jacobian(x, y float64) (a, b, c, d float64) {
	s := 1 / (h[6]*x + h[7]*y + h[8])
	u, v := s*(h[0]*x+h[1]*y+h[2]), s*(h[3]*x+h[4]*y+h[5])
	return s * (h[0] - u*h[6]), s * (h[1] - u*h[7]), s * (h[3] - v*h[6]), s * (h[4] - v*h[7])
}

// moments holds weighted sums of the products of x, y and 1.
type moments struct{ xx, xy, yy, x, y, one float64 }

func (m *moments) add(w, x, y float64) {
	m.xx, m.xy, m.yy, m.x, m.y, m.one = m.xx+w*x*x, m.xy+w*x*y, m.yy+w*y*y, m.x+w*x, m.y+w*y, m.one+w
}

// fitHomography solves u·(h₆x + h₇y + 1) = h₀x + h₁y + h₂, and likewise for v, by least
// squares, with h₆ = h₇ = 0 unless perspective is set. Each pair counts in inverse proportion
// to its tolerance. Both images' points are first centred and scaled (Hartley, 1997).
func fitHomography(pairs []pointPair, some []int, perspective bool) (h Homography, ok bool) {
	var first, second moments
	for _, i := range some {
		first.add(1, pairs[i].x, pairs[i].y)
		second.add(1, pairs[i].u, pairs[i].v)
	}
	from, to := first.normalising(), second.normalising()
	var m, mu, mv, mr moments // weighted also by u, by v, and by u² + v²
	for _, i := range some {
		p := &pairs[i]
		x, y, u, v := from[0]*p.x+from[2], from[4]*p.y+from[5], to[0]*p.u+to[2], to[4]*p.v+to[5]
		w := 1 / (p.tolerance * p.tolerance)
		m.add(w, x, y)
		mu.add(w*u, x, y)
		mv.add(w*v, x, y)
		mr.add(w*(u*u+v*v), x, y)
	}
	normal := blas64.Symmetric{N: 6, Stride: 8, Uplo: blas.Upper, Data: []float64{
		m.xx, m.xy, m.x, 0, 0, 0, -mu.xx, -mu.xy,
		0, m.yy, m.y, 0, 0, 0, -mu.xy, -mu.yy,
		0, 0, m.one, 0, 0, 0, -mu.x, -mu.y,
		0, 0, 0, m.xx, m.xy, m.x, -mv.xx, -mv.xy,
		0, 0, 0, 0, m.yy, m.y, -mv.xy, -mv.yy,
		0, 0, 0, 0, 0, m.one, -mv.x, -mv.y,
		0, 0, 0, 0, 0, 0, mr.xx, mr.xy,
		0, 0, 0, 0, 0, 0, 0, mr.yy,
	}}
	h = Homography{mu.x, mu.y, mu.one, mv.x, mv.y, mv.one, 0, 0, 1} // the right side, solved in place
	if perspective {
		normal.N, h[6], h[7] = 8, -mr.x, -mr.y
	}
	factor, ok := lapack64.Potrf(normal)
	if !ok {
		return h, false
	}
	lapack64.Potrs(factor, blas64.General{Rows: normal.N, Cols: 1, Stride: 1, Data: h[:]})
	return from.then(h).then(to.Inverse()), true
}

// normalising returns the map that gives the points a mean of 0 and a mean square of 1.
func (m *moments) normalising() Homography {
	x, y := m.x/m.one, m.y/m.one
	s := 1 / math.Sqrt(max((m.xx+m.yy)/m.one-x*x-y*y, 1e-12))
	return Homography{s, 0, -s * x, 0, s, -s * y, 0, 0, 1}
}
