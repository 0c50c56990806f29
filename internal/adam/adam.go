// Package adam minimises a function from noisy gradients by Adam (Kingma and Ba,
// 2015), with the decoupled weight decay of Loshchilov and Hutter (2019).
//
//	moments := adam.New(len(w))
//	for t := range steps {
//		moments.Move(adam.At(t, rate*adam.Ramp(t, steps), decay), 0, w, gradient(w))
//	}
package adam

import (
	"math"

	"github.com/marginal/marginal/internal/simd"
)

const beta1, beta2, epsilon = 0.9, 0.99, 1e-8

// A Step holds the coefficients of one step.
type Step = simd.AdamStep

// At returns step t, counted from 0. It moves each weight by about rate at most, and
// shrinks it by the fraction rate·decay. Gradients should be far above 1e-8.
func At(t int, rate, decay float64) Step {
	// The moments start at zero, and these are the shares of their weight since filled.
	first, second := 1-math.Pow(beta1, float64(t+1)), math.Sqrt(1-math.Pow(beta2, float64(t+1)))
	return Step{
		Gain1: 1 - beta1, Gain2: 1 - beta2,
		Rate: float32(rate * second / first), Epsilon: float32(epsilon * second), Keep: float32(math.Exp(-rate * decay)),
	}
}

// Ramp returns the share of the peak rate for step t of so many. It rises over the
// first twentieth of them, and then falls in a line towards 0.
func Ramp(t, steps int) float64 {
	rise := steps/20 + 1
	return min(float64(t+1)/float64(rise), float64(steps-t)/float64(steps-rise+1))
}

// Moments holds the running means of each weight's gradient and of its square.
type Moments struct{ m, v []float32 }

// New returns the Moments of n weights before their first step.
func New(n int) Moments { return Moments{make([]float32, n), make([]float32, n)} }

// Move takes a step with w, which is the weights from offset on, given their gradient.
// Calls on different weights may run at once, and weights that a step leaves out keep
// their moments.
func (s Moments) Move(step Step, offset int, w, gradient []float32) {
	step.Apply(w, gradient, s.m[offset:][:len(w)], s.v[offset:][:len(w)])
}
