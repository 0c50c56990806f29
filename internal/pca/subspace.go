package pca

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/linalg"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

const (
	roughIterations = 4
	patience        = 80 // products with C after which the spectrum counts as flat
	maxProducts     = 1000
	negligible      = 1e-24
	stretch         = 512 // features in one chain of float32 sums
)

// A subspace is orthonormal vectors q and their products y with C. Subspace iteration multiplies
// the vectors by C and makes them orthonormal again, so that they turn towards the leading
// eigenvectors. A Rayleigh–Ritz step then solves the small eigenproblem within their span.
type subspace struct {
	*problem
	q, y   []float32
	size   int
	random *rand.Rand

	spare             []float32   // as long as q
	byVector, byValue simd.Packed // the basis that deflate takes out
}

func (p *problem) newSubspace(size int) *subspace {
	s := &subspace{problem: p, size: size, random: rand.New(rand.NewPCG(p.Seed, uint64(size)))}
	s.q, s.y = make([]float32, size*p.dim), make([]float32, size*p.dim)
	return s
}

func (s *subspace) vector(of []float32, i int) []float32 { return of[i*s.dim:][:s.dim] }

// advance replaces q by a basis of y. At first y is zero and that basis is random.
func (s *subspace) advance(ctx context.Context) error {
	s.q, s.y = s.y, s.q
	if err := s.orthonormalise(ctx); err != nil {
		return err
	}
	return s.multiply(ctx, s.y, s.q)
}

// iterateRoughly needs no rotation, since Gram–Schmidt makes every leading set of
// vectors a subspace iteration of its own.
func (p *problem) iterateRoughly(ctx context.Context, k int) (spectrum, error) {
	s := p.newSubspace(k)
	for range roughIterations {
		if err := s.advance(ctx); err != nil {
			return spectrum{}, err
		}
	}
	return spectrum{vectors: s.q, values: s.quotients(), converged: true}, nil
}

// quotients returns each qᵀCq.
func (s *subspace) quotients() []float64 {
	values := make([]float64, s.size)
	for i := range values {
		values[i] = simd.Dot64(s.vector(s.q, i), s.vector(s.y, i))
	}
	return values
}

// iterate stops when k vectors are eigenvectors, or at a limit of products. A flat spectrum
// hardly defines them: where the direct solver is too slow, it is enough that an iteration
// adds under a millionth to the variance held. previous is the values that go with y, if any.
func (s *subspace) iterate(ctx context.Context, k int, previous []float64, limit int) (spectrum, error) {
	for products := 1; ; products++ {
		if err := s.advance(ctx); err != nil {
			return spectrum{}, err
		}
		if products == 1 && previous != nil { // a good start needs no rotation
			values := s.quotients()[:k]
			if lengths, _, settled := s.residuals(values, previous); settled {
				return spectrum{vectors: s.q[:k*s.dim], values: values, residuals: lengths, converged: true}, nil
			}
		}
		values, err := s.rotate(ctx)
		if err != nil {
			return spectrum{}, err
		}
		wanted := values[:k]
		if previous != nil {
			lengths, excess, settled := s.residuals(wanted, previous)
			flat := products >= patience && s.dim > directDim && floats.Sum(wanted) <= (1+1e-6)*floats.Sum(previous)
			if settled || flat || products >= limit {
				return spectrum{vectors: s.q[:k*s.dim], values: wanted, residuals: lengths, converged: settled || flat}, nil
			}
			if k < s.size {
				more, err := s.accelerate(ctx, values, excess)
				if products += more; err != nil {
					return spectrum{}, err
				}
			}
		}
		previous = wanted
	}
}

// rotate turns q into the Ritz vectors of its span, and returns their values.
func (s *subspace) rotate(ctx context.Context) ([]float64, error) {
	// YQᵀ is summed in float64 over stretches of the features, which may be millions.
	small, part := make([]float64, s.size*s.size), make([]float32, s.size*s.size)
	for from := 0; from < s.dim; from += stretch {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		s.byVector.PackRows(s.q[from:], s.size, min(stretch, s.dim-from), s.dim)
		simd.MulPacked(part, s.size, s.y[from:], s.dim, s.size, &s.byVector)
		for i, v := range part {
			small[i] += float64(v)
		}
	}
	e, err := linalg.Decompose(ctx, small, s.size)
	if err != nil {
		return nil, err
	}
	rotation, err := e.Vectors(ctx, s.size)
	if err != nil {
		return nil, err
	}
	return e.Values, work.For(ctx, 2, func(i int) error {
		vectors := [2][]float32{s.q, s.y}[i]
		return s.combine(ctx, vectors, narrow(rotation), vectors)
	})
}

// combine sets each vector of dst to the sum of the given vectors under a row of weights.
// dst may be those vectors.
func (p *problem) combine(ctx context.Context, dst, weights, vectors []float32) error {
	n := len(vectors) / p.dim
	width := max(min(stretch, 1<<17/n&^(tileColumns-1)), tileColumns)
	return work.ForWith(ctx, (p.dim+width-1)/width, func() *simd.Packed { return new(simd.Packed) }, func(columns *simd.Packed, i int) error {
		from := i * width
		columns.PackColumns(vectors[from:], min(width, p.dim-from), n, p.dim)
		simd.MulPacked(dst[from:], p.dim, weights, n, len(weights)/n, columns)
		return nil
	})
}

// residuals returns each ‖Cq − λq‖, also as a multiple of what is small beside λ, or lost in rounding.
// The latter says little of a λ far below the first, which must also have stopped moving.
func (s *subspace) residuals(values, previous []float64) (lengths, excess []float64, settled bool) {
	lengths, excess, settled = make([]float64, len(values)), make([]float64, len(values)), true
	residual := make([]float32, s.dim)
	for i, v := range values {
		copy(residual, s.vector(s.y, i))
		simd.Axpy(float32(-v), s.vector(s.q, i), residual)
		if lengths[i] = norm(residual); lengths[i] <= 1e-4*v {
			continue
		}
		excess[i] = lengths[i] / max(1e-4*v+1e-7*values[0], negligible)
		settled = settled && excess[i] <= 1 && math.Abs(v-previous[i]) <= 1e-5*v+s.noise(s.vector(s.q, i))*s.scale*s.scale
	}
	return lengths, excess, settled
}

// orthonormalise repeats Gram–Schmidt until no vector loses much of its length,
// which is when rounding cannot have spoilt the result (Daniel et al., 1976).
func (s *subspace) orthonormalise(ctx context.Context) error {
	const block, maxPasses = 16, 16
	for i := range s.size {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.normalise(s.vector(s.q, i), 0)
	}
	vanished, sound := 0.0, 0 // so many leading vectors need no further pass
	for range maxPasses {
		first := sound
		for from := 0; from < s.size; from += block {
			to := min(from+block, s.size)
			for i := max(from, first); i < to; i++ {
				if err := ctx.Err(); err != nil {
					return err
				}
				v := s.vector(s.q, i)
				for j := from; j < i; j++ {
					simd.Axpy(-simd.Dot(v, s.vector(s.q, j)), s.vector(s.q, j), v)
				}
				if s.normalise(v, vanished) > 0.7 && i == sound {
					sound++
				}
			}
			if to < s.size {
				s.setBasis(s.q[from*s.dim : to*s.dim])
				if err := s.deflate(ctx, s.q[max(to, first)*s.dim:]); err != nil {
					return err
				}
			}
		}
		if sound == s.size {
			break
		}
		// What still collapses in a later pass is rounding error inside the span.
		vanished = 1e-5
	}
	return nil
}

// normalise gives v unit length and returns its former one. If that is no more
// than vanished, v starts again at random.
func (s *subspace) normalise(v []float32, vanished float64) float64 {
	length := norm(v)
	if length > max(vanished, 1e-30) {
		simd.ScaleBy(v, v, 1/length)
		return length
	}
	for j := range v {
		v[j] = float32(s.random.Float64() - 0.5)
	}
	simd.ScaleBy(v, v, 1/norm(v))
	return 0
}

// setBasis chooses the orthonormal vectors that deflate takes out.
func (s *subspace) setBasis(basis []float32) {
	s.byVector.PackRows(basis, len(basis)/s.dim, s.dim, s.dim)
	s.byValue.PackColumns(basis, s.dim, len(basis)/s.dim, s.dim)
}

// deflate takes the directions of the basis out of the vectors.
func (s *subspace) deflate(ctx context.Context, vectors []float32) error {
	count, width := len(vectors)/s.dim, s.byVector.Len()
	if width == 0 {
		return nil
	}
	return work.Ranges(ctx, count, taskSize(count, 2*width*s.dim), func(lo, hi int) error {
		some, overlap := vectors[lo*s.dim:], make([]float32, (hi-lo)*width)
		simd.MulPacked(overlap, width, some, s.dim, hi-lo, &s.byVector)
		simd.ScaleBy(overlap, overlap, -1)
		simd.AddMulPacked(some, s.dim, overlap, width, hi-lo, &s.byValue)
		return nil
	})
}

func norm(v []float32) float64 { return math.Sqrt(simd.Dot64(v, v)) }
