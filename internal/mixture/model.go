// Package mixture fits and evaluates mixtures of Gaussians with diagonal covariances,
//
//	p(x) = Σₖ wₖ·N(x; μₖ, σₖ²).
//
// Expectation-maximisation (Dempster, Laird and Rubin, 1977; em.go) finds each row's
// posterior over the components (posterior.go), and then sets each component to the moments
// of the rows under those posteriors (statistics.go). Neither step can lower the likelihood.
//
// The score log wₖ·N(x; μₖ, σₖ²) is linear in x and x², so the scores of a block of rows are
// two matrix products in float32. Rows for which that expansion cancels are scored again from
// their differences, in float64. Where most posteriors are negligible, only the others are
// summed. Elsewhere they are all summed, as matrix products (products.go).
package mixture

import (
	"math"

	"github.com/marginal/marginal/internal/simd"
)

// The range of a Model's variances. It keeps the score of any float32 row finite in float64.
const (
	MinVariance = 1e-150
	MaxVariance = 1e150
)

// A Model is an immutable mixture. Means and Variances hold one component after the other.
type Model struct {
	Weights, Means, Variances []float64
	Dim                       int

	precisions []float64 // 1/σ²
	constants  []float64 // the score of each component at its mean

	// The expansion, in coordinates where the whole mixture has mean 0 and variance 1.
	centre, factors, zeros []float64
	logJacobian            float64 // which its scores leave out
	linear, quadratic      *simd.Packed
	bias                   []float32 // padded to whole panels
	slack                  []float32 // taken off the bias of a narrow component, so that its score is a lower bound
	narrow                 []int     // the components whose expansion cancels even near their mean
	tight                  []bool    // whether a component's variances would cancel in products
}

// New prepares a mixture and keeps the slices. Weights must be positive and sum to 1,
// means must be in the range of float32, and variances in that of the constants above.
func New(weights, means, variances []float64) *Model {
	k := len(weights)
	m := &Model{
		Weights: weights, Means: means, Variances: variances, Dim: len(means) / k,
		precisions: make([]float64, len(means)), constants: make([]float64, k),
	}
	for c, w := range weights {
		m.constants[c] = math.Log(w) - (float64(m.Dim)*math.Log(2*math.Pi)+logProduct(variances[c*m.Dim:][:m.Dim]))/2
	}
	for j, v := range variances {
		m.precisions[j] = 1 / v
	}
	m.standardise()
	m.expand()
	return m
}

// logProduct returns Σ log v, and takes a logarithm only when the product nears the end of its range.
func logProduct(variances []float64) (sum float64) {
	product := 1.0
	for _, v := range variances {
		if product *= v; product < MinVariance || product > MaxVariance {
			sum, product = sum+math.Log(product), 1
		}
	}
	return sum + math.Log(product)
}

func (m *Model) standardise() {
	m.centre, m.factors, m.zeros = make([]float64, m.Dim), make([]float64, m.Dim), make([]float64, m.Dim)
	for j := range m.Dim {
		for c, w := range m.Weights {
			m.centre[j] += w * m.Means[c*m.Dim+j]
		}
		var variance float64
		for c, w := range m.Weights {
			d := m.Means[c*m.Dim+j] - m.centre[j]
			variance += w * (m.Variances[c*m.Dim+j] + d*d)
		}
		m.factors[j] = 1 / math.Sqrt(variance)
		m.logJacobian += math.Log(m.factors[j])
	}
}

// expand writes −(x − μ)²/2σ² as x·μ/σ² − x²/2σ² − μ²/2σ².
func (m *Model) expand() {
	k := len(m.Weights)
	width := (k + simd.PanelWidth - 1) / simd.PanelWidth * simd.PanelWidth
	linear, quadratic := make([]float32, k*m.Dim), make([]float32, k*m.Dim)
	m.bias, m.slack, m.tight = make([]float32, width), make([]float32, k), make([]bool, k)
	for c := range k {
		var offset float64 // Σ μ²/σ², the size of the terms that cancel
		for j, factor := range m.factors {
			at := c*m.Dim + j
			mean, precision := (m.Means[at]-m.centre[j])*factor, m.precisions[at]/factor/factor
			linear[at], quadratic[at] = float32(mean*precision), float32(-precision/2)
			offset += mean * mean * precision
			m.tight[c] = m.tight[c] || mean*mean*precision > maxProductOffset
		}
		if offset > m.trusted() {
			m.narrow, m.slack[c] = append(m.narrow, c), float32(4*m.rounding()*offset)
		}
		m.bias[c] = float32(m.constants[c]-m.logJacobian-offset/2) - m.slack[c]
	}
	for c := k; c < width; c++ {
		m.bias[c] = -math.MaxFloat32
	}
	m.linear, m.quadratic = new(simd.Packed), new(simd.Packed)
	m.linear.PackRows(linear, k, m.Dim, m.Dim)
	m.quadratic.PackRows(quadratic, k, m.Dim, m.Dim)
}

// rounding bounds the error of a score in float32, relative to the sum of its terms' sizes.
// That sum is at most 4·Σ μ²/σ² plus the squared Mahalanobis distance.
func (m *Model) rounding() float64 { return float64(2*m.Dim+4) * 0x1p-24 }

// trusted is the size of terms up to which a score is typically right to three decimals.
func (m *Model) trusted() float64 { return float64(4096 + 16*m.Dim) }

// score returns log wₖ·N(row; μₖ, σₖ²) for component c, without the expansion.
func (m *Model) score(row []float32, c int) float64 {
	means, precisions := m.Means[c*m.Dim:][:len(row)], m.precisions[c*m.Dim:][:len(row)]
	var distance float64
	for j, v := range row {
		d := float64(v) - means[j]
		distance += d * d * precisions[j]
	}
	return m.constants[c] - distance/2
}
