package foe

import (
	"context"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// A tape is a descent that keeps every step, and so can find the derivatives of
// its error by the numbers of the prior, from the last step back to the first.
type tape struct {
	*descent
	states [][]float32 // before the first step, and after each
	// Padded planes of the loss's derivatives by three states in a row, with clear margins.
	earlier, current, later []float32
	mirrored                []float32 // current, with its margin filled

	z, y []float32 // responses to a run, by expert
	// The same by window, and the derivatives by the two banks, by tap. Each row
	// has a value for every expert, and is padded to the length wide.
	turned, byA, byB []float32
	wide             int
	windows, columns simd.Taps // the rows of turned, and of byA for one row of taps
}

func newTape(p *Prior, side int) *tape {
	t := &tape{descent: newDescent(p, side, side), states: make([][]float32, p.stages()+1)}
	for i := range t.states {
		t.states[i] = t.newPadded()
	}
	t.data = t.states[0]
	t.earlier, t.current, t.later, t.mirrored = t.newPadded(), t.newPadded(), t.newPadded(), t.newPadded()
	t.z, t.y = make([]float32, p.experts()*run), make([]float32, p.experts()*run)
	t.wide = (p.experts() + simd.FilterBlock - 1) / simd.FilterBlock * simd.FilterBlock
	t.turned = make([]float32, run*t.wide)
	t.byA, t.byB = make([]float32, p.size*p.size*t.wide), make([]float32, p.size*p.size*t.wide)
	t.windows = simd.NewTaps(run, func(i int) int { return i * t.wide })
	t.columns = simd.NewTaps(p.size, func(x int) int { return x * p.size * t.wide })
	return t
}

// learn denoises a patch and returns the loss, weight·|result - clean|². It sets
// gradient to the loss's derivatives by the numbers of the prior.
func (t *tape) learn(ctx context.Context, gradient *Prior, noisy, clean Plane, sigma, weight float64) (float64, error) {
	t.level = levelOf(sigma)
	for y := range t.height {
		copy(t.row(t.data, y), noisy.row(y))
	}
	t.fillMargin(t.data)
	stages := len(t.states) - 1
	for s := range stages {
		if err := t.step(ctx, s, t.states[s+1], t.states[s], t.states[max(s-1, 0)]); err != nil {
			return 0, err
		}
	}
	clear(gradient.values)
	clear(t.current)
	clear(t.later)
	var loss float64
	for y := range t.height {
		result, slope := t.row(t.states[stages], y), t.row(t.current, y)
		loss += weight * simd.SquaredDistance64(result, clean.row(y))
		for x, want := range clean.row(y) {
			slope[x] = float32(2*weight) * (result[x] - want)
		}
	}
	var momentum float32
	for s := stages - 1; s >= 0; s-- {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		momentum = t.stepBack(s, gradient, momentum)
		t.earlier, t.current, t.later = t.later, t.earlier, t.current
	}
	return loss, nil
}

// stepBack adds step s's share to gradient and sets t.earlier, given the momentum
// of the step after it. It returns that of step s.
func (t *tape) stepBack(s int, gradient *Prior, laterMomentum float32) float32 {
	momentum, pull := t.tune(s)
	u, before := t.states[s], t.states[max(s-1, 0)]
	var byMomentum, byPull float32
	for i, d := range t.current {
		t.earlier[i] = (1+momentum-pull)*d - laterMomentum*t.later[i]
		byMomentum += d * (u[i] - before[i])
		byPull -= d * (u[i] - t.data[i])
	}
	gradient.momenta.addDerivative(s, t.level, float64(byMomentum))
	gradient.pulls.addDerivative(s, t.level, float64(byPull))

	// With v the derivative by the step's result, the loss moves as ⟨Bv, ψ(Au)⟩.
	f, v := t.field, t.mirrored
	copy(v, t.current)
	t.fillMargin(v)
	clear(t.byA)
	clear(t.byB)
	for _, start := range slices.Concat(t.all...) {
		f.respond(t.grid, f.a, t.z, u[start:])
		f.respond(t.grid, f.b, t.y, v[start:])
		influenceSlope(t.z, t.y, t.validWindows(start))
		f.spread(t.grid, f.a, t.earlier[start:], t.y)
		t.correlate(t.byA, t.y, u[start:])
		t.correlate(t.byB, t.z, v[start:])
	}
	t.foldMargin(t.earlier)
	t.addBanks(s, gradient)
	return momentum
}

// influenceSlope replaces each z by ψ(z) = z/(1+z²) and multiplies each y by ψ′(z). Both are rows
// of len(keep) values, and become 0 in the columns where keep is 0.
func influenceSlope(z, y, keep []float32) {
	for ; len(z) > 0; z, y = z[len(keep):], y[len(keep):] {
		for i, k := range keep {
			r := k / (1 + z[i]*z[i])
			z[i] *= r
			y[i] *= r * (2*r - 1)
		}
	}
}

// correlate adds to sums, for each tap and expert, the products of the expert's
// row of z with the pixels under that tap, over the run at the start of padded.
func (t *tape) correlate(sums, z, padded []float32) {
	simd.Transpose(t.turned, t.wide, z, run, len(z)/run, run)
	for y := range t.size {
		simd.AddFilter(sums[y*t.wide:], t.columns, t.turned, t.windows, padded[y*t.stride:], 1, t.wide)
	}
}

// addBanks turns the derivatives by the banks of step s into those by the filters
// and by the logarithms in their gains, and adds them to gradient.
func (t *tape) addBanks(s int, gradient *Prior) {
	f := t.field
	for i, gainA := range f.a.gains {
		filter, byFilter := f.prior.filter(i), gradient.filter(i)
		var byLogA, byLogB float64
		for y := range t.size {
			for x := range t.size {
				tap, at := y*t.size+x, (x*t.size+y)*t.wide+i
				a, b := gainA*float64(t.byA[at]), f.b.gains[i]*float64(t.byB[at])
				byFilter[tap] += float32(a + b)
				byLogA += a * float64(filter[tap])
				byLogB += b * float64(filter[tap])
			}
		}
		gradient.weights.addDerivative(i, t.level, byLogB)
		gradient.lengths.addDerivative(s, t.level, byLogB)
		gradient.scales.addDerivative(i, t.level, byLogB-byLogA)
		gradient.widenings.addDerivative(s, t.level, byLogB-byLogA)
	}
}
