// Package smo solves the dual problem of every support vector machine:
//
//	minimise    ½ βᵀKβ − tᵀβ + ε‖β‖₁
//	subject to  lower ≤ β ≤ upper, and Σβ as it was at the start.
//
// In the usual notation, β is y·α and t is y for classification, and β is α − α* for regression.
// The one-class machine has β = α, and a start that sums to its total. The decision function is Kβ + b.
//
// It decomposes on two levels, as in Wen et al., "ThunderSVM" (2018). A round picks
// hundreds of variables that violate the optimality conditions, improves them by
// sequential minimal optimisation on their own small matrix, and then updates the
// whole gradient from the rows of those that moved. Only the small problem is in
// float32, so the gradient by which the solver stops does not drift.
//
// It stops on the largest violation of the KKT conditions and on the duality gap. K itself
// is rounded to float32. Where that could show in either, the solution is checked and
// refined against K in float64. If K has a low rank, an active-set method does that, and
// also finishes what is too ill-conditioned for SMO.
package smo

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A Matrix is the K of a problem.
type Matrix interface {
	// Block sets dst[a*stride+b] to K[set[a]][set[b]]. The set ascends.
	Block(ctx context.Context, dst []float32, stride int, set []int) error
	// AddRows adds Σ factors[a]·K[rows[a]] to sum. The rows ascend.
	AddRows(ctx context.Context, sum []float64, rows []int, factors []float64) error
}

// A Precise is a K in float64.
type Precise interface {
	At(i, j int) float64
	// AddRows is as in [Matrix].
	AddRows(ctx context.Context, sum []float64, rows []int, factors []float64) error
}

// A Problem is all of a dual problem but its matrix. Lower ≤ 0 ≤ Upper. A variable
// for which both are 0 takes no part, but its output is computed.
type Problem struct {
	Target, Lower, Upper []float64
	Epsilon              float64
	Start                []float64 // a feasible β; nil means 0
	// HighBias asks for a bias under which Kβ + b ≥ t wherever β is below its upper bound.
	// The one-class machine needs that, so that only the rows at that bound are outliers.
	HighBias bool

	Precise Precise // optional
	Rank    int     // if not 0, a bound on the rank of Precise, which is positive semi-definite
	// Rounding is the error in K[i][j], as a share of √(K[i][i]·K[j][j]).
	Rounding float64
}

// A Result describes a solution.
type Result struct {
	Bias       float64 // b of the decision function Kβ + b
	Objective  float64
	Iterations int // the pairs updated
	Converged  bool
	Refined    bool // Kβ is that of the Precise matrix
}

// A Solver holds one problem at a time, and buffers that serve the next.
// The zero value is ready for Reset.
type Solver struct {
	Problem
	Beta []float64

	matrix Matrix
	g      []float64 // t − Kβ
	// The one-sided derivatives of −ε|β|: ±ε, or −Inf at a bound. The objective
	// decreases at the rate g+rise as a variable rises, and −g+fall as it falls.
	rise, fall []float64
	diagonal   []float32 // of K, for the variables that have been in a working set

	marginShift, tubeShift float64 // by which Target and Epsilon are moved; see [Solver.setMarginShift]
	unitError              float64 // the typical error in g, as a share of its magnitude

	workingSet
	block
	moved []int
	steps []float64
}

// Reset starts on p, which it keeps and may change.
func (s *Solver) Reset(ctx context.Context, k Matrix, p Problem) error {
	n := len(p.Target)
	s.Problem, s.matrix = p, k
	s.Beta, s.g, s.rise, s.fall = array.Zeros(s.Beta, n), array.Zeros(s.g, n), array.Zeros(s.rise, n), array.Zeros(s.fall, n)
	s.diagonal = array.Zeros(s.diagonal, n)
	copy(s.g, p.Target)
	s.moved, s.steps = s.moved[:0], s.steps[:0]
	for i, beta := range p.Start {
		s.move(i, beta)
	}
	return k.AddRows(ctx, s.g, s.moved, s.steps)
}

// Widen multiplies the bounds by a finite ratio of at least 1, for a warm start.
// It goes on from β or from ratio·β, whichever is better: the first if few
// variables were at their bounds, the second if most were.
func (s *Solver) Widen(ratio float64) {
	quadratic, linear := s.objectiveTerms()
	scale := ratio*(ratio*quadratic+linear) < quadratic+linear
	for i, t := range s.Target {
		s.Lower[i] *= ratio
		s.Upper[i] *= ratio
		if scale {
			s.Beta[i] *= ratio
			s.g[i] = t - ratio*(t-s.g[i])
		}
	}
}

// Output returns (Kβ)[i].
func (s *Solver) Output(i int) float64 { return s.Target[i] - s.g[i] }

// round improves one working set and brings the gradient up to date.
func (s *Solver) round(ctx context.Context, top, bottom, tolerance float64, budget int) (int, error) {
	complete, err := s.prepareRound(ctx, top, bottom)
	if err != nil {
		return 0, err
	}
	// It is wasteful to polish a set whose surroundings are about to change.
	reduction, limit := 0.1, 16*len(s.set)
	if complete && s.Epsilon == 0 {
		reduction, limit = 1e-4, 1<<14
	}
	s.loadBlock((top + bottom) / 2)
	iterations := s.optimise(float32(max(0.9*tolerance, reduction*(top-bottom))), min(limit, budget))
	s.moved, s.steps = s.moved[:0], s.steps[:0]
	for a, i := range s.set {
		s.move(i, s.beta[a])
	}
	if complete {
		return iterations, Whole{s.k, s.stride}.AddRows(ctx, s.g, s.moved, s.steps)
	}
	return iterations, s.matrix.AddRows(ctx, s.g, s.moved, s.steps)
}

// prepareRound picks the working set and gets its matrix. It reports whether the set
// holds every variable.
func (s *Solver) prepareRound(ctx context.Context, top, bottom float64) (complete bool, err error) {
	n := len(s.Beta)
	whole, inMemory := s.matrix.(Whole)
	inMemory = inMemory && n <= simd.MaxPairSpan
	size := s.workingSetSize()
	switch complete = inMemory || n <= size; {
	case !complete:
		s.chooseWorkingSet(size, top, bottom)
	case len(s.set) == n:
		return true, nil // the last round's matrix still serves
	default:
		for i := range n {
			s.set = append(s.set, i)
		}
	}
	if inMemory {
		s.k, s.stride = whole.Values, whole.Stride
		return true, nil
	}
	s.stride = Stride(len(s.set))
	if need := len(s.set) * s.stride; len(s.buffer) < need {
		s.buffer = make([]float32, min(max(need, 2*len(s.buffer)), largestSet*largestSet))
	}
	s.k = s.buffer
	for a := range s.set {
		clear(s.k[a*s.stride:][len(s.set):s.stride])
	}
	return complete, s.matrix.Block(ctx, s.k, s.stride, s.set)
}

// move sets a variable, and records the step for the next update of the gradient.
func (s *Solver) move(i int, beta float64) {
	if beta != s.Beta[i] {
		s.moved, s.steps = append(s.moved, i), append(s.steps, s.Beta[i]-beta)
		s.Beta[i] = beta
		s.setSlopes(i)
	}
}

func (s *Solver) setSlopes(i int) {
	beta := s.Beta[i]
	s.rise[i], s.fall[i] = slope(beta, s.Upper[i], s.Epsilon), slope(-beta, -s.Lower[i], s.Epsilon)
}

// slope is the rate at which −ε|β| changes as β rises towards its bound.
func slope(beta, bound, epsilon float64) float64 {
	switch {
	case beta >= bound:
		return math.Inf(-1)
	case beta < 0:
		return epsilon
	}
	return -epsilon
}

// extremes returns the maximal violating pair's gradients, m(α) and M(α) in Fan, Chen and Lin (2005).
// The KKT conditions need a bias with top ≤ b ≤ bottom, so top − bottom is their violation.
func (s *Solver) extremes() (top, bottom float64) {
	top, bottom = math.Inf(-1), math.Inf(1)
	rise, fall := s.rise[:len(s.g)], s.fall[:len(s.g)]
	for i, g := range s.g {
		if v := g + rise[i]; v > top {
			top = v
		}
		if v := g - fall[i]; v < bottom {
			bottom = v
		}
	}
	return top, bottom
}

func (s *Solver) free(i int) bool {
	return s.Beta[i] != 0 && s.Lower[i] < s.Beta[i] && s.Beta[i] < s.Upper[i]
}

// bias averages over the free variables, or else takes the middle of what is allowed.
func (s *Solver) bias(top, bottom float64) float64 {
	var sum, count float64
	for i, g := range s.g {
		if s.free(i) {
			sum, count = sum+g+s.rise[i], count+1
		}
	}
	switch {
	case count > 0 && s.HighBias:
		return top
	case count > 0:
		return sum / count
	case math.IsInf(top, 0) && math.IsInf(bottom, 0):
		return 0
	case math.IsInf(top, 0):
		return bottom
	case math.IsInf(bottom, 0):
		return top
	}
	if s.HighBias {
		bottom = max(top, bottom)
	}
	return (top + bottom) / 2
}

func (s *Solver) objectiveTerms() (quadratic, linear float64) {
	for i, beta := range s.Beta {
		quadratic += beta * s.Output(i) / 2
		linear += s.Epsilon*math.Abs(beta) - beta*s.Target[i]
	}
	return quadratic, linear
}
