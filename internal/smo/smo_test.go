package smo

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// opaque hides that a matrix is in memory, so the solver takes working sets from it.
type opaque struct{ Matrix }

// randomProblem returns a classification under a Gaussian kernel on a line.
func randomProblem(n int, c, epsilon float64) (Whole, Problem) {
	random := rand.New(rand.NewPCG(1, 2))
	k := Whole{Values: make([]float32, n*Stride(n)), Stride: Stride(n)}
	p := Problem{Target: make([]float64, n), Lower: make([]float64, n), Upper: make([]float64, n), Epsilon: epsilon}
	for i := range n {
		for j := range n {
			k.Row(i)[j] = float32(math.Exp(-float64((i-j)*(i-j)) / 20))
		}
		if random.NormFloat64() < math.Sin(float64(i)/30) {
			p.Target[i], p.Upper[i] = 1, c
		} else {
			p.Target[i], p.Lower[i] = -1, -c
		}
	}
	return k, p
}

// dualityGap bounds how far the objective is from its least value: at the optimum,
// each β maximises β·r − ε|β| over its bounds, for its residual r.
func dualityGap(s *Solver, k Whole, bias float64) float64 {
	var gap float64
	for i, beta := range s.Beta {
		r := s.Target[i] - bias
		for j, other := range s.Beta {
			r -= other * float64(k.Row(i)[j])
		}
		gain := func(beta float64) float64 { return beta*r - s.Epsilon*math.Abs(beta) }
		gap += max(gain(s.Lower[i]), 0, gain(s.Upper[i])) - gain(beta)
	}
	return gap
}

func TestEveryRouteClosesTheDualityGap(t *testing.T) {
	var s Solver
	for _, n := range []int{5, 100, 1040} {
		for _, epsilon := range []float64{0, 0.3} {
			for _, hide := range []bool{false, true} {
				k, p := randomProblem(n, 0.01, epsilon)
				var matrix Matrix = k
				if hide {
					matrix = opaque{k}
				}
				require.NoError(t, s.Reset(t.Context(), matrix, p))
				for range 4 {
					r, err := s.Solve(t.Context(), Goal{Violation: 1e-5, MaxIterations: 1e7})
					require.NoError(t, err)
					require.True(t, r.Converged)
					require.InDelta(t, 0, dualityGap(&s, k, r.Bias), 1e-4*math.Abs(r.Objective))
					s.Widen(7)
				}
			}
		}
	}
}
