package vision

import (
	"math"

	"gonum.org/v1/gonum/mat"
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

// fitHomography solves u·(h₆x + h₇y + 1) = h₀x + h₁y + h₂, and likewise for v, by least
// squares, with h₆ = h₇ = 0 unless perspective is set. Each pair counts in inverse proportion
// to its tolerance. Both images' points are first centred and scaled (Hartley, 1997).
func fitHomography(pairs []pointPair, perspective bool) (h Homography, ok bool) {
	from := normalising(pairs, func(p *pointPair) (x, y float64) { return p.x, p.y })
	to := normalising(pairs, func(p *pointPair) (x, y float64) { return p.u, p.v })
	unknowns := 6
	if perspective {
		unknowns = 8
	}
	normal, right := make([]float64, unknowns*unknowns), make([]float64, unknowns)
	for _, p := range pairs {
		x, y := from.Apply(p.x, p.y)
		u, v := to.Apply(p.u, p.v)
		for _, row := range [2][9]float64{{x, y, 1, 0, 0, 0, -u * x, -u * y, u}, {0, 0, 0, x, y, 1, -v * x, -v * y, v}} {
			for i := range unknowns {
				weighted := row[i] / (p.tolerance * p.tolerance)
				right[i] += weighted * row[8]
				for j := i; j < unknowns; j++ {
					normal[i*unknowns+j] += weighted * row[j]
				}
			}
		}
	}
	var factor mat.Cholesky
	if !factor.Factorize(mat.NewSymDense(unknowns, normal)) ||
		factor.SolveVecTo(mat.NewVecDense(unknowns, h[:unknowns]), mat.NewVecDense(unknowns, right)) != nil {
		return h, false
	}
	h[8] = 1
	return from.then(h).then(to.Inverse()), true
}

// normalising returns the map that gives some points a mean of 0 and a mean square of 1.
func normalising(pairs []pointPair, point func(*pointPair) (x, y float64)) Homography {
	var meanX, meanY, square float64
	n := float64(len(pairs))
	for i := range pairs {
		x, y := point(&pairs[i])
		meanX, meanY, square = meanX+x/n, meanY+y/n, square+(x*x+y*y)/n
	}
	s := 1 / math.Sqrt(max(square-meanX*meanX-meanY*meanY, 1e-12))
	return Homography{s, 0, -s * meanX, 0, s, -s * meanY, 0, 0, 1}
}
