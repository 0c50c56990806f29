package linalg

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// An Eigen is the decomposition of a symmetric matrix by Householder reduction
// and implicit QR steps (Golub and Van Loan, Matrix Computations, §8.3). Unlike
// gonum's, it can be cancelled, and it records its transformations so that k
// eigenvectors cost O(n²k).
type Eigen struct {
	n      int
	Values []float64 // descending
	order  []int     // where each value lies on the diagonal

	// Row i of the triangle is the u of a reflection I − uuᵀ. Its last entry is 0.
	triangle [][]float64
	sweeps   []sweep
	room     []float64 // for more sweeps
	known    []float64 // the leading eigenvectors, as far as asked for
}

// A sweep is the rotations of one QR step. Rotation i mixes coordinates first+i and first+i+1.
type sweep struct {
	first     int
	rotations []float64 // each cosine and sine
}

// Decompose reads the lower triangle of the n×n matrix a, whose trace should be near 1 or more.
func Decompose(ctx context.Context, a []float64, n int) (*Eigen, error) {
	e := &Eigen{n: n, triangle: lowerTriangle(a, n)}
	diagonal, beside, err := e.tridiagonalise(ctx)
	if err != nil {
		return nil, err
	}
	// The shifts converge cubically; the limit only stops a NaN. An entry that is
	// dropped changes the eigenvectors by far less than the rounding of float32.
	for hi, steps := n-1, 0; hi > 0 && steps < 60*n; steps++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		lo := hi
		for lo > 0 && math.Abs(beside[lo-1]) > 0x1p-32*(math.Abs(diagonal[lo-1])+math.Abs(diagonal[lo]))+negligible {
			lo--
		}
		if lo == hi {
			hi--
			continue
		}
		e.chase(diagonal, beside, lo, hi)
	}
	e.order = array.Range[int](0, n)
	slices.SortStableFunc(e.order, func(a, b int) int { return cmp.Compare(diagonal[b], diagonal[a]) })
	for _, i := range e.order {
		e.Values = append(e.Values, diagonal[i])
	}
	return e, nil
}

// negligible is an entry that does not count in a matrix whose trace is near 1.
const negligible = 1e-24

// lowerTriangle copies the rows of a up to the diagonal, each to the start of a cache line.
func lowerTriangle(a []float64, n int) [][]float64 {
	const line = 8
	rows, room := make([][]float64, n), make([]float64, n*(n+1)/2+line*n)
	for i := range rows {
		rows[i], room = room[:i+1], room[(i+line)/line*line:]
		copy(rows[i], a[i*n:])
	}
	return rows
}

// tridiagonalise clears the rows from the last to the first. A reflection changes A to
// A − uwᵀ − wuᵀ, where w = Au − (uᵀAu/2)u. One pass over the triangle makes that
// change and also finds Au for the next reflection.
func (e *Eigen) tridiagonalise(ctx context.Context) (diagonal, beside []float64, _ error) {
	diagonal, beside = make([]float64, e.n), make([]float64, e.n)
	u, w, product := make([]float64, e.n), make([]float64, e.n), make([]float64, e.n)
	for i, row := range slices.Backward(e.triangle) {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		floats.AddScaled(row, -w[i], u[:i+1])
		floats.AddScaled(row, -u[i], w[:i+1])
		if diagonal[i], row[i] = row[i], 0; i == 0 {
			break
		}
		next := row[:i]
		beside[i-1] = reflector(next)
		for r, above := range e.triangle[:i] {
			above[r] -= 2 * u[r] * w[r]
			product[r] = above[r]*next[r] + simd.SymmetricStep(above[:r], u, w, next, product, w[r], u[r], next[r])
		}
		floats.AddScaled(product[:i], -floats.Dot(next, product[:i])/2, next)
		u, w, product = next, product, w
	}
	return diagonal, beside, nil
}

// reflector replaces x by the u that reflects it onto its last axis, and returns where it lands.
func reflector(x []float64) float64 {
	length, last := math.Sqrt(floats.Dot(x, x)), len(x)-1
	if length <= negligible {
		clear(x)
		return 0
	}
	length = math.Copysign(length, x[last])
	x[last] += length
	floats.Scale(1/math.Sqrt(length*x[last]), x)
	return -length
}

// chase does one QR step, with Wilkinson's shift, on rows lo to hi of the
// tridiagonal matrix that has d on its diagonal and b beside it.
func (e *Eigen) chase(d, b []float64, lo, hi int) {
	half := (d[hi-1] - d[hi]) / 2
	shift := d[hi] - b[hi-1]*b[hi-1]/(half+math.Copysign(math.Hypot(half, b[hi-1]), half))
	x, bulge := d[lo]-shift, b[lo]
	if len(e.room) < 2*(hi-lo) {
		e.room = make([]float64, e.n*max(e.n/4, 2))
	}
	rotations := e.room[:2*(hi-lo)]
	e.sweeps, e.room = append(e.sweeps, sweep{lo, rotations}), e.room[len(rotations):]
	// The rotation is (x, bulge)/r. Each waits for the last, so the squares go ahead of the root.
	diagonal, beside, bulgeSquared := d[lo], b[lo], bulge*bulge
	for i := lo; i < hi; i++ {
		square, unit := x*x+bulgeSquared, 1.0
		if square < 1e-200 { // it may have underflowed
			sin, cos := math.Sincos(math.Atan2(bulge, x))
			x, bulge, bulgeSquared, square, unit = cos, sin, sin*sin, 1, math.Hypot(x, bulge)
		}
		inverse, r := 1/square, math.Sqrt(square)
		c, s := x*inverse*r, bulge*inverse*r
		rotations[2*(i-lo)], rotations[2*(i-lo)+1] = c, s
		if i > lo {
			b[i-1] = r * unit
		}
		t := bulge*(d[i+1]-diagonal) + 2*x*beside
		moved := bulge * t * inverse
		d[i], diagonal, x = diagonal+moved, d[i+1]-moved, x*t*inverse-beside
		if i+1 < hi {
			next := b[i+1]
			beside, bulge, bulgeSquared = c*next, s*next, bulgeSquared*(next*next)*inverse
		}
	}
	d[hi], b[hi-1] = diagonal, x
}

// Vectors returns the k leading eigenvectors, by undoing the transformations on
// unit vectors. Later calls share them.
func (e *Eigen) Vectors(ctx context.Context, k int) ([]float64, error) {
	first := len(e.known) / e.n
	if k <= first {
		return e.known[:k*e.n], nil
	}
	out := make([]float64, k*e.n)
	copy(out, e.known)
	err := work.Ranges(ctx, k-first, simd.StripWidth, func(lo, hi int) error {
		lo, hi = first+lo, first+hi
		byCoordinate := make([]simd.Strip, e.n)
		for l, i := range e.order[lo:hi] {
			byCoordinate[i][l] = 1
		}
		for at, s := range slices.Backward(e.sweeps) {
			if at%256 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			simd.RotateStrips(byCoordinate[s.first:][:len(s.rotations)/2+1], s.rotations)
		}
		var along simd.Strip // each vector's product with u
		for i, u := range e.triangle {
			along.Reflect(byCoordinate, u, e.triangle[min(i+1, e.n-1)])
		}
		for j := range byCoordinate {
			for l, v := range byCoordinate[j][:hi-lo] {
				out[(lo+l)*e.n+j] = v
			}
		}
		return nil
	})
	if err == nil {
		e.known = out
	}
	return out, err
}
