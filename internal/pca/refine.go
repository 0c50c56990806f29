package pca

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/linalg"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// refine finds k axes in float64. It may start from the vectors of an answer that failed its check.
//
// Each step finds the Ritz vectors of a subspace by Jacobi's method, which keeps the
// relative accuracy of small eigenvalues (Demmel and Veselić, 1992). Where C is affordable,
// the subspace is the whole space, and its eigenvectors leave Jacobi's method little to do.
// Otherwise the next subspace is spanned by the products of the Ritz vectors with C and, if
// there is room, by the last two sets of Ritz vectors, as in LOBPCG (Knyazev, 2001).
func (p *problem) refine(ctx context.Context, k int, start []float32) (spectrum, error) {
	const maxSteps, maxBlock, maxBasis = 300, 128, 1 << 25
	size, multiply := p.blockSize(k), p.multiply64
	var basis [][]float64
	whole := p.isDirect(k) || p.n > p.dim && p.dim <= directDim
	if whole {
		var err error
		if basis, multiply, err = p.decompose64(ctx); err != nil {
			return spectrum{}, err
		}
		size = p.dim
	} else {
		basis = matrix(size, p.dim)
		for at, v := range start {
			basis[at/p.dim][at%p.dim] = float64(v)
		}
	}
	random := rand.New(rand.NewPCG(p.Seed, uint64(size)))
	var previous [][]float64
	for step := 0; ; step++ {
		if !whole || step > 0 {
			if err := orthonormalise64(ctx, basis, random); err != nil {
				return spectrum{}, err
			}
		}
		r, err := p.rayleighRitz(ctx, multiply, basis, size)
		if err != nil {
			return spectrum{}, err
		}
		// A residual cannot show that the start missed an axis, but a product with C brings it in.
		converged := r.accurate && (size == p.dim || step > 0 && p.settled(r, k))
		if converged || step == maxSteps {
			found := spectrum{converged: converged, refined: true}
			for _, i := range descending(r.values)[:k] {
				found.vectors, found.values = append(found.vectors, narrow(r.q[i])...), append(found.values, r.values[i])
			}
			return found, nil
		}
		switch {
		case size == p.dim:
			basis = r.q
		case size >= p.rank || size > maxBlock || 3*size > min(p.dim, maxBasis/p.dim):
			basis = r.y
		default:
			basis, previous = slices.Concat(r.y, r.q, previous), matrix(size, p.dim)
			for i, q := range r.q {
				copy(previous[i], q)
			}
		}
	}
}

// A ritz is Ritz vectors q and their products y with C.
type ritz struct {
	q, y     [][]float64
	values   []float64 // 0 where lost in the rounding of the rows
	accurate bool      // no value is the small difference of large ones
}

// rayleighRitz returns the size leading Ritz vectors of an orthonormal basis.
func (p *problem) rayleighRitz(ctx context.Context, multiply operator64, q [][]float64, size int) (ritz, error) {
	m := len(q)
	y, g := matrix(m, p.dim), matrix(m, m)
	if err := multiply(ctx, y, q); err != nil {
		return ritz{}, err
	}
	if err := linalg.Dots(ctx, g, y, q); err != nil {
		return ritz{}, err
	}
	before, floors := make([]float64, m), make([]float64, m)
	for i := range m {
		for j := range i {
			g[j][i] = g[i][j]
		}
		before[i], floors[i] = g[i][i], resolution(p, q[i])
	}
	after, rotation, err := jacobi(ctx, g, floors)
	if err != nil {
		return ritz{}, err
	}
	order := descending(after)[:size]
	r := ritz{q: matrix(size, p.dim), y: matrix(size, p.dim), values: array.Pick(after, order), accurate: true}
	err = work.For(ctx, size, func(i int) error {
		for j, weight := range rotation[order[i]] {
			if weight != 0 {
				floats.AddScaled(r.q[i], weight, q[j])
				floats.AddScaled(r.y[i], weight, y[j])
			}
		}
		return nil
	})
	for i, at := range descending(before)[:size] {
		floor := resolution(p, r.q[i])
		r.accurate = r.accurate && before[at] <= 1024*max(r.values[i], floor)
		if r.values[i] <= floor {
			r.values[i] = 0
		}
	}
	return r, err
}

// settled reports whether each of the k leading vectors has a residual, outside the
// span of the Ritz vectors, that is small beside its value or lost in rounding.
func (p *problem) settled(r ritz, k int) bool {
	residual := make([]float64, p.dim)
	for _, i := range slices.Backward(descending(r.values)[:k]) {
		if r.values[i] == 0 {
			continue
		}
		copy(residual, r.y[i])
		project(residual, r.q)
		if length(residual) > 1e-4*r.values[i]+0x1p-48*math.Sqrt(spread(p, r.q[i]))*p.scale {
			return false
		}
	}
	return true
}

// jacobi returns the eigenvalues and eigenvectors of the symmetric g, which it overwrites.
// It does not separate two vectors whose values are both far below their floors.
func jacobi(ctx context.Context, g [][]float64, floors []float64) (values []float64, vectors [][]float64, _ error) {
	const tolerance, maxSweeps = 1e-6, 40 // the first is a correlation
	vectors = matrix(len(g), len(g))
	for i, v := range vectors {
		v[i] = 1
	}
	for sweep, moved := 0, true; moved && sweep < maxSweeps; sweep++ {
		moved = false
		for i := range g {
			for j := i + 1; j < len(g); j++ {
				a, b, off := g[i][i], g[j][j], g[i][j]
				if off*off <= tolerance*tolerance*max(a, floors[i])*max(b, floors[j]) || 16*a < floors[i] && 16*b < floors[j] {
					continue
				}
				if err := ctx.Err(); err != nil {
					return nil, nil, err
				}
				cot := (b - a) / (2 * off)
				tan := math.Copysign(1/(math.Abs(cot)+math.Hypot(1, cot)), cot)
				cos := 1 / math.Hypot(1, tan)
				turn(g[i], g[j], cos, cos*tan)
				turn(vectors[i], vectors[j], cos, cos*tan)
				g[i][i], g[j][j], g[i][j], g[j][i] = a-tan*off, b+tan*off, 0, 0
				for l, row := range g {
					row[i], row[j] = g[i][l], g[j][l]
				}
				moved = true
			}
		}
	}
	for i := range g {
		values = append(values, g[i][i])
	}
	return values, vectors, nil
}

// turn applies a plane rotation to u and v.
func turn(u, v []float64, cos, sin float64) {
	v = v[:len(u)]
	for j, x := range u {
		u[j], v[j] = cos*x-sin*v[j], sin*x+cos*v[j]
	}
}

// orthonormalise64 repeats Gram–Schmidt on each vector until it keeps most of its length.
// One that is 0, or never leaves the span of the others, starts again at random.
func orthonormalise64(ctx context.Context, vectors [][]float64, random *rand.Rand) error {
	const maxPasses = 6
	for i, v := range vectors {
		for pass, kept := 1, 0.0; kept < 0.7; pass++ {
			if err := ctx.Err(); err != nil {
				return err
			}
			if pass%maxPasses == 0 || length(v) < 1e-150 {
				for j := range v {
					v[j] = random.Float64() - 0.5
				}
			}
			floats.Scale(1/length(v), v)
			project(v, vectors[:i])
			kept = length(v)
		}
		floats.Scale(1/length(v), v)
	}
	return nil
}

// project takes the directions of an orthonormal basis out of v.
func project(v []float64, basis [][]float64) {
	for _, u := range basis {
		floats.AddScaled(v, -floats.Dot(u, v), u)
	}
}

func length(v []float64) float64 { return math.Sqrt(floats.Dot(v, v)) }

func matrix(rows, columns int) [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, rows*columns), columns))
}

// An operator64 sets each vector of dst, which is 0, to C times that of q.
type operator64 func(ctx context.Context, dst, q [][]float64) error

// decompose64 forms C in float64, and returns its eigenvectors and the product with it.
func (p *problem) decompose64(ctx context.Context) ([][]float64, operator64, error) {
	var sum linalg.Symmetric
	sum.Reset(p.dim)
	ones := slices.Repeat([]float64{1}, blockRows)
	err := p.eachBlock(ctx, 0, p.n, func(block []float32, rows int) error {
		return sum.AddGram(ctx, ones[:rows], func(row []float64, i int) {
			for j, v := range block[i*p.dim:][:len(row)] {
				row[j] = float64(v)
			}
		})
	})
	if err != nil {
		return nil, nil, err
	}
	c := make([]float64, p.dim*p.dim)
	for at := range c {
		c[at] = sum.At(at/p.dim, at%p.dim)
	}
	e, err := linalg.Decompose(ctx, c, p.dim)
	if err != nil {
		return nil, nil, err
	}
	vectors, err := e.Vectors(ctx, p.dim)
	rows := slices.Collect(slices.Chunk(c, p.dim))
	multiply := func(ctx context.Context, dst, q [][]float64) error { return linalg.Dots(ctx, dst, q, rows) }
	return slices.Collect(slices.Chunk(vectors, p.dim)), multiply, err
}

// rowProduct64 is rowProduct in float64.
func (p *problem) rowProduct64(ctx context.Context, dst, q [][]float64) error {
	var transposed []float32
	return p.eachBlock(ctx, 0, p.n, func(block []float32, n int) error {
		transposed = array.Resize(transposed, len(block))
		simd.Transpose(transposed, n, block, p.dim, n, p.dim)
		rows, columns := slices.Collect(slices.Chunk(block, p.dim)), slices.Collect(slices.Chunk(transposed, n))
		return work.Ranges(ctx, len(q), simd.StripWidth, func(lo, hi int) error {
			projected := matrix(hi-lo, n)
			simd.AxpyRowsEach64(projected, 0, n, q[lo:hi], 0, columns)
			simd.AxpyRowsEach64(dst[lo:hi], 0, p.dim, projected, 0, rows)
			return nil
		})
	})
}
