package linfit

import (
	"context"

	"gonum.org/v1/gonum/floats"
)

// A newton is the linear system of a step of the interior-point method. With Δz = X·Δv, it is
//
//	Δa = q − D·Δz
//	P·Δv − Xᵀ·Δa = f
//
// where P is the diagonal curvature of the penalty, and D that of the loss, with a block for each row.
// Eliminating Δa leaves an equation for each weight, and eliminating Δv one for each row.
type newton struct {
	*Problem
	x       *Design
	rows    []int32   // those that have a cost
	a       []float64 // the multipliers
	penalty []float64 // P, which is 0 for the intercepts
	// For one score, curvature is D. For several it holds e, and a block is diag(e) − e·eᵀ/Σe.
	curvature []float64
}

// A system solves a newton.
type system interface {
	// factorise prepares for the present curvatures.
	factorise(ctx context.Context) error
	// solve sets dv and dz. The residual r of the second equation may have rᵀ·P⁻¹·r up to the tolerance.
	solve(ctx context.Context, dv, dz, q, f []float64, tolerance float64) error
}

// applyCurvature replaces z by D·z.
func (s *newton) applyCurvature(z []float64) {
	if s.K == 1 {
		floats.Mul(z, s.curvature)
		return
	}
	for i, c := range s.Cost {
		if row := z[i*s.K:][:s.K]; c > 0 {
			weighDeviations(row, s.curvature[i*s.K:][:s.K])
		} else {
			clear(row)
		}
	}
}

// weighDeviations replaces h by e·(h − mean), where e also weighs the mean. It measures from the
// h of the greatest e, which may dwarf the others.
func weighDeviations(h, e []float64) {
	origin := h[argMax(e)]
	var sum, total float64
	for j, weight := range e {
		h[j] -= origin
		sum, total = sum+weight*h[j], total+weight
	}
	mean := sum / total
	for j, weight := range e {
		h[j] = weight * (h[j] - mean)
	}
}

// block sets dst[i] to the element of row i's block of D for two classes.
func (s *newton) block(dst []float64, c, other int) {
	if s.K == 1 {
		copy(dst, s.curvature)
		return
	}
	for _, i := range s.rows {
		e, rest := s.curvature[int(i)*s.K:][:s.K], 0.0
		for j, v := range e {
			if j != c {
				rest += v
			}
		}
		if dst[i] = e[c] / (e[c] + rest); c == other {
			dst[i] *= rest
		} else {
			dst[i] *= -e[other]
		}
	}
}
