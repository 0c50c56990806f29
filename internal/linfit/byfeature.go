package linfit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/linalg"
)

// A byFeature solves (P + Xᵀ·D·X)·Δv = f + Xᵀ·q by preconditioned conjugate gradients.
// The preconditioner is as much of that matrix as is affordable: all of it, a block
// for each class, or the diagonal. With all of it one step is usual, and more
// repair the rounding of the factor.
type byFeature struct {
	*newton
	factors  []linalg.Symmetric // 1, K or none
	diagonal []float64
	inverse  []float64 // P⁻¹, by which residuals are measured
	steps    int       // the most to take
}

func (s *byFeature) factorise(ctx context.Context) error {
	k, width := s.K, s.x.dim+1
	s.inverse = slices.Grow(s.inverse[:0], width*k)[:width*k]
	intercepts := s.inverse[s.x.dim*k:]
	clear(intercepts)
	for at, p := range s.penalty[:s.x.dim*k] { // An imbalance of the multipliers spreads to every feature.
		s.inverse[at] = 1 / p
		intercepts[at%k] += s.x.meanSquare(at/k) / p
	}
	weights := make([]float64, s.x.n)
	switch len(s.factors) {
	case 0:
		return s.sumDiagonal(ctx, weights)
	case k:
		for c := range k {
			s.block(weights, c, c)
			if err := gram(ctx, &s.factors[c], s.x.matrix, weights, true); err != nil {
				return err
			}
			for j := range width {
				s.factors[c].Row(j)[j] += s.penalty[j*k+c]
			}
			if err := s.factors[c].Factorise(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	return s.factoriseJointly(ctx, weights)
}

func (s *byFeature) sumDiagonal(ctx context.Context, weights []float64) error {
	s.diagonal = append(s.diagonal[:0], s.penalty...)
	for c := range s.K {
		s.block(weights, c, c)
		for i, weight := range weights {
			if i%256 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			features, values := s.x.row(i)
			for at, v := range values {
				s.diagonal[featureAt(features, at)*s.K+c] += weight * float64(v) * float64(v)
			}
			s.diagonal[s.x.dim*s.K+c] += weight
		}
	}
	return nil
}

// factoriseJointly factorises the whole matrix of several classes.
func (s *byFeature) factoriseJointly(ctx context.Context, weights []float64) error {
	k, width, h := s.K, s.x.dim+1, &s.factors[0]
	h.Reset(width * k)
	var part linalg.Symmetric
	for c := range k {
		for other := c; other < k; other++ {
			s.block(weights, c, other)
			if err := gram(ctx, &part, s.x.matrix, weights, true); err != nil {
				return err
			}
			for j := range width {
				h.Row(j*k + c)[j*k+other] = part.At(j, j)
				for l := j + 1; l < width; l++ {
					h.Row(j*k + c)[l*k+other], h.Row(j*k + other)[l*k+c] = part.At(j, l), part.At(j, l)
				}
			}
		}
	}
	for j, p := range s.penalty {
		h.Row(j)[j] += p
	}
	h.Row(h.Len() - 1)[h.Len()-1] *= 2 // This pins one intercept, since only their differences count.
	return h.Factorise(ctx)
}

// precondition sets dst to the preconditioner's inverse times r.
func (s *byFeature) precondition(dst, r []float64) {
	k := s.K
	switch len(s.factors) {
	case 0:
		floats.DivTo(dst, r, s.diagonal)
	case 1:
		copy(dst, r)
		s.factors[0].Solve(dst)
		return
	default:
		column := make([]float64, s.x.dim+1)
		for c := range k {
			for j := range column {
				column[j] = r[j*k+c]
			}
			s.factors[c].Solve(column)
			for j, v := range column {
				dst[j*k+c] = v
			}
		}
	}
	s.project(dst)
}

// project removes from v the directions in which all classes move together and need not.
func (s *byFeature) project(v []float64) {
	if s.L1 {
		v = v[s.x.dim*s.K:]
	}
	if s.K > 1 {
		centreClasses(v, s.K)
	}
}

// dampedPenalty returns P with a proximal term for each dependent feature. The loss has no curvature where
// those cancel, and P may have next to none. The term lets the rounding errors of Xᵀ·(a + q) move scores by a Unit at most.
func (s *byFeature) dampedPenalty(q []float64) []float64 {
	penalty := slices.Clone(s.penalty)
	noise := roundoff * math.Sqrt(float64(s.x.n)) * (floats.Norm(s.a, 2) + floats.Norm(q, 2))
	for _, c := range s.x.corrections {
		floats.AddConst(noise*s.x.meanSquare(c.feature)/s.Unit, penalty[c.feature*s.K:][:s.K])
	}
	return penalty
}

func (s *byFeature) solve(ctx context.Context, dv, dz, q, f []float64, tolerance float64) error {
	vector := func() []float64 { return make([]float64, len(dv)) }
	r, y, p, hp, xp, dxp := vector(), vector(), vector(), vector(), make([]float64, len(dz)), make([]float64, len(dz))
	if err := s.x.correlate(ctx, r, q); err != nil {
		return err
	}
	floats.Add(r, f)
	clear(dv)
	clear(dz)
	previous, penalty := 1.0, s.dampedPenalty(q)
	for step := range s.steps {
		s.project(r)
		s.precondition(y, r)
		size := floats.Dot(r, y)
		if !(size > 0) || step > 0 && size+floats.Dot(r, floats.MulTo(hp, r, s.inverse)) <= tolerance {
			break
		}
		floats.AddScaledTo(p, y, size/previous, p)
		if err := s.x.multiply(ctx, xp, p); err != nil {
			return err
		}
		copy(dxp, xp)
		s.applyCurvature(dxp)
		if err := s.x.correlate(ctx, hp, dxp); err != nil {
			return err
		}
		floats.Add(hp, floats.MulTo(y, p, penalty))
		length := size / (floats.Dot(xp, dxp) + floats.Dot(p, y))
		if !(length > 0 && length < 1e100) {
			break
		}
		floats.AddScaled(dv, length, p)
		floats.AddScaled(dz, length, xp)
		floats.AddScaled(r, -length, hp)
		previous = size
	}
	return nil
}
