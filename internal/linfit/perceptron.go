package linfit

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/marginal/marginal/internal/simd"
)

// A perceptron keeps the mean of its weights over all steps as w − lag/steps, where
// lag sums each correction times the step at which it came (Daumé, 2006).
type perceptron struct {
	x       *Design
	w, lag  [][]float32 // for each column: the weights, and then the intercept
	scale   []float32   // of dense features, which are standardised
	current []float32   // the dense row at hand
	bias    float32     // the square of the intercept's constant feature
}

func averagePerceptron(ctx context.Context, x *Design, p *Problem) (Solution, error) {
	t := newPerceptron(x, p.K)
	order := p.weightedRows()
	found, random, z := Solution{Converged: true}, rand.NewPCG(p.Seed, 1), make([]float32, p.K)
	var steps float64
	for found.Objective = 1; found.Objective > 0 && found.Iterations < p.MaxIterations; found.Iterations++ {
		found.Objective = 0
		shuffle(order, random)
		for visit, row := range order {
			if visit%256 == 0 && ctx.Err() != nil {
				return found, ctx.Err()
			}
			x.prefetch(order[visit:])
			i, c := int(row), float32(p.Cost[row])
			t.score(z, i)
			if p.K == 1 && float32(p.Target[i])*z[0] <= 0 {
				t.correct(0, i, c*float32(p.Target[i]), steps)
				found.Objective += float64(c)
			} else if p.K > 1 {
				class := int(p.Class[i])
				own := -z[class]
				for j := range z {
					z[j] = -z[j]
				}
				z[class] = float32(math.Inf(1))
				if runnerUp := simd.ArgMin(z); z[runnerUp] <= own {
					t.correct(class, i, c, steps)
					t.correct(runnerUp, i, -c, steps)
					found.Objective += float64(c)
				}
			}
			steps++
		}
	}
	// After a pass without mistakes, all later ones would be the same.
	found.Weights, found.Intercepts = t.average(float64(len(order)) * float64(p.MaxIterations))
	return found, nil
}

func newPerceptron(x *Design, k int) *perceptron {
	t := &perceptron{x: x, bias: 1}
	for range k {
		t.w, t.lag = append(t.w, make([]float32, x.dim+1)), append(t.lag, make([]float32, x.dim+1))
	}
	if _, dense := x.matrix.(*denseMatrix); !dense {
		var squares float64
		for j := range x.dim {
			squares += x.meanSquare(j)
		}
		if squares > 0 {
			t.bias = float32(squares * float64(x.n) / float64(x.size))
		}
		return t
	}
	t.scale, t.current = make([]float32, x.dim), make([]float32, x.dim)
	for j, variance := range x.variance {
		if variance > 0 {
			t.scale[j] = float32(1 / math.Sqrt(variance))
		}
	}
	return t
}

// score sets z to the scores of row i, and makes it the row at hand.
func (t *perceptron) score(z []float32, i int) {
	d := t.x.dim
	if t.scale == nil {
		for c, w := range t.w {
			z[c] = t.x.dot(i, w) + w[d]
		}
		return
	}
	_, values := t.x.row(i)
	current, mean, scale := t.current[:len(values)], t.x.mean[:len(values)], t.scale[:len(values)]
	for j, v := range values {
		current[j] = (v - mean[j]) * scale[j]
	}
	for c, w := range t.w {
		z[c] = simd.Dot(current, w[:d]) + w[d]
	}
}

// correct adds a times row i, which is at hand, to column c.
func (t *perceptron) correct(c, i int, a float32, step float64) {
	add := func(a float32, w []float32) {
		if w[t.x.dim] += a * t.bias; t.scale == nil {
			t.x.add(i, a, w)
		} else {
			simd.Axpy(a, t.current, w[:t.x.dim])
		}
	}
	add(a, t.w[c])
	add(a*float32(step), t.lag[c])
}

// average returns the mean weights and intercepts, for features as the design has them.
func (t *perceptron) average(steps float64) (weights []float32, intercepts []float64) {
	d, k := t.x.dim, len(t.w)
	weights, intercepts = make([]float32, d*k), make([]float64, k)
	for c, w := range t.w {
		simd.Axpy(float32(-1/steps), t.lag[c], w)
		intercepts[c] = float64(w[d])
		for j, weight := range w[:d] {
			if t.scale != nil {
				weight *= t.scale[j]
				intercepts[c] -= float64(weight) * float64(t.x.mean[j])
			}
			weights[j*k+c] = weight
		}
	}
	return weights, intercepts
}
