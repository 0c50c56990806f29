package smo

import (
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A block is the problem restricted to the working set. Its vectors are padded
// with variables that cannot move.
type block struct {
	k      []float32
	stride int
	buffer []float32 // holds k unless the whole matrix is in memory

	beta, lower, upper []float64
	slope              []float32 // the negative gradient, less a guess at the bias
	up, down           []float32 // 0 if a variable can rise, or fall; simd.Barred if it is at that bound
	halfDiagonal       []float32 // of k
}

// loadBlock fills the block. Under an ε, each variable stays for the round on one side
// of 0, where the objective is smooth; one that is at 0 takes the side it leans to.
func (s *Solver) loadBlock(bias float64) {
	b, m := &s.block, Stride(len(s.set))
	b.beta, b.lower, b.upper = array.Zeros(b.beta, m), array.Zeros(b.lower, m), array.Zeros(b.upper, m)
	b.slope, b.up, b.down, b.halfDiagonal = array.Zeros(b.slope, m), array.Zeros(b.up, m), array.Zeros(b.down, m), array.Zeros(b.halfDiagonal, m)
	for a, i := range s.set {
		beta, lower, upper, g := s.Beta[i], s.Lower[i], s.Upper[i], s.g[i]-bias
		switch {
		case s.Epsilon == 0:
		case beta > 0 || beta == 0 && g > 0:
			lower, g = 0, g-s.Epsilon
		default:
			upper, g = 0, g+s.Epsilon
		}
		b.beta[a], b.lower[a], b.upper[a] = beta, lower, upper
		s.diagonal[i] = b.k[a*b.stride+a]
		b.slope[a], b.halfDiagonal[a] = float32(g), s.diagonal[i]/2
	}
	for a := range m {
		b.place(a, b.beta[a])
	}
}

func (b *block) place(a int, beta float64) {
	var up, down float32
	if beta >= b.upper[a] {
		beta, up = b.upper[a], simd.Barred
	}
	if beta <= b.lower[a] {
		beta, down = b.lower[a], simd.Barred
	}
	b.beta[a], b.up[a], b.down[a] = beta, up, down
}

func (b *block) row(a int) []float32 { return b.k[a*b.stride:][:len(b.slope)] }

// optimise is sequential minimal optimisation, with the second-order selection of Fan, Chen
// and Lin (2005). Σβ is fixed, so the least move raises one variable and lowers another. Each
// step takes the i with the steepest slope and the j that gains most with it, and goes to the
// minimum along that line, as far as the bounds allow. It returns the pairs updated.
func (b *block) optimise(tolerance float32, limit int) int {
	const leastCurvature = 1e-12
	i := simd.PairStep(b.slope, b.halfDiagonal, b.halfDiagonal, b.up, 0)
	for done := range limit {
		ki := b.row(i)
		j, gap := simd.PairPartner(b.slope, b.down, b.halfDiagonal, ki, i)
		violation := b.slope[i] - b.slope[j]
		// The later tests fail only if float32 has overflowed.
		if !(gap > tolerance && violation > 0 && gap < -simd.Barred && b.up[i] == 0 && b.down[j] == 0) {
			return done
		}
		curvature := 2 * (float64(b.halfDiagonal[i]) + float64(b.halfDiagonal[j]) - float64(ki[j]))
		if curvature < leastCurvature {
			curvature = leastCurvature
		}
		step, above, below := float64(violation)/curvature, b.upper[i]-b.beta[i], b.beta[j]-b.lower[j]
		if above < step {
			step = above
		}
		if below < step {
			step = below
		}
		// A variable that gets within rounding of its bound must land on it.
		const nearly = 1 - 1e-12
		betaI, betaJ := b.beta[i]+step, b.beta[j]-step
		if step >= nearly*above {
			betaI = b.upper[i]
		}
		if step >= nearly*below {
			betaJ = b.lower[j]
		}
		b.place(i, betaI)
		b.place(j, betaJ)
		i = simd.PairStep(b.slope, ki, b.row(j), b.up, float32(step))
	}
	return limit
}
