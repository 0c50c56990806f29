package foe

import (
	"context"
	"fmt"
	"image"
	"math"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// Energy returns how unlike the prior's images u is, and the derivative of that by
// each pixel, for use in a solver of your own:
//
//	E(u) = Σ_pixels Σ_i w_i·s_i²/2 · log(1 + (k_i∗u / s_i)²),
//
// where k_i is a filter and u is mirrored at its borders. The weights w_i and the
// scales s_i follow powers of sigma > 0, the level of the noise or error that is
// to be removed. white and sigma are as for [Prior.DenoisePlanes].
func (p *Prior) Energy(ctx context.Context, u Plane, white, sigma float64) (energy float64, gradient Plane, err error) {
	if err := p.checkUsable(); err != nil {
		return 0, Plane{}, prefixed(err)
	}
	src, err := newPlaneSource(ctx, []Plane{u}, white, nil)
	if err != nil {
		return 0, Plane{}, prefixed(err)
	}
	if !(sigma > 0 && sigma <= math.MaxFloat64) {
		return 0, Plane{}, fmt.Errorf("foe: %w: sigma is %g, want a positive number", marginal.ErrSetting, sigma)
	}
	if u.Width > maxWidth {
		return 0, Plane{}, fmt.Errorf("foe: %w: the plane is %d wide, want up to %d", marginal.ErrTooLarge, u.Width, maxWidth)
	}
	unit := white / whiteLevel
	g, f := newGrid(u.Width, u.Height, p.size), newField(p)
	f.tune(levelOf(sigma/unit), 1, 1)
	padded, slope, all := g.pad(src.read(image.Rectangle{Max: src.size()}).colour[0]), g.newPadded(), g.bands(nil)
	if err = f.addGradient(ctx, g, all, slope, padded); err == nil {
		energy, err = f.energy(ctx, g, all, padded)
	}
	if err != nil {
		return 0, Plane{}, prefixed(err)
	}
	gradient = g.unpad(slope)
	for i := range gradient.Pix {
		gradient.Pix[i] *= float32(unit)
	}
	return energy * unit * unit, gradient, nil
}

// A bank is a prior's filters, each times a gain, laid out for the kernels.
type bank struct {
	gains           []float64
	byTap, byExpert []float32
}

// A field is a prior's energy at one level of noise. Its gradient is Bᵀψ(Au), with
// ψ(z) = z/(1+z²), where A holds the filters k_i/s_i and B holds k_i·w_i·s_i.
type field struct {
	prior *Prior
	a, b  bank
	rows  simd.Taps // of the responses to a run, one for each expert
}

func newField(p *Prior) *field {
	newBank := func() bank {
		return bank{make([]float64, p.experts()), make([]float32, len(p.filters)), make([]float32, len(p.filters))}
	}
	return &field{p, newBank(), newBank(), simd.NewTaps(p.experts(), func(i int) int { return i * run })}
}

// tune sets the level of noise, with a factor on all weights and one on all scales.
func (f *field) tune(level noiseLevel, weighting, widening float64) {
	for i := range f.a.gains {
		weight, scale := f.prior.expert(i, level)
		f.a.gains[i], f.b.gains[i] = 1/(scale*widening), weight*weighting*scale*widening
	}
	f.a.fill(f.prior)
	f.b.fill(f.prior)
}

func (b bank) fill(p *Prior) {
	for i, gain := range b.gains {
		filter, byColumns := p.filter(i), b.byExpert[i*p.size*p.size:]
		for y := range p.size {
			for x, k := range filter[y*p.size:][:p.size] {
				t, value := x*p.size+y, float32(gain)*k
				byColumns[t], b.byTap[t*len(b.gains)+i] = value, value
			}
		}
	}
}

// respond sets z to the responses of b's filters to the run at the start of u.
func (f *field) respond(g *grid, b bank, z, u []float32) {
	simd.Filter(z, f.rows, u, g.window, b.byTap, len(b.gains), run)
}

// spread is the transpose of respond, and adds to u.
func (f *field) spread(g *grid, b bank, u, z []float32) {
	simd.AddFilter(u, g.window, z, f.rows, b.byExpert, g.size*g.size, run)
}

type responses [maxExperts * run]float32

var responsePool = sync.Pool{New: func() any { return (*responses)(make([]float32, len(responses{}))) }}

// withResponses lends do the room for the responses to a run.
func (f *field) withResponses(do func(z []float32)) {
	z := responsePool.Get().(*responses)
	defer responsePool.Put(z)
	do(z[:f.prior.experts()*run])
}

// addGradient adds to the padded plane dst the gradient at u of the energy of some runs.
// The margin of dst is ignored and left clear.
func (f *field) addGradient(ctx context.Context, g *grid, some bands, dst, u []float32) error {
	g.clearMargin(dst)
	// Even bands go before odd ones, so that no two write to one pixel at once, and
	// the order of a pixel's sum does not depend on the workers.
	for parity := range 2 {
		err := work.For(ctx, (len(some)+1-parity)/2, func(i int) error {
			f.withResponses(func(z []float32) {
				for _, start := range some[2*i+parity] {
					f.respond(g, f.a, z, u[start:])
					simd.Influence(z, g.validWindows(start))
					f.spread(g, f.b, dst[start:], z)
				}
			})
			return nil
		})
		if err != nil {
			return err
		}
	}
	g.foldMargin(dst)
	return nil
}

// energy returns the energy of some runs of the padded plane u.
func (f *field) energy(ctx context.Context, g *grid, some bands, u []float32) (float64, error) {
	sums := make([]float64, len(some))
	err := work.For(ctx, len(some), func(band int) error {
		f.withResponses(func(z []float32) {
			for _, start := range some[band] {
				f.respond(g, f.a, z, u[start:])
				for i, gain := range f.a.gains {
					sums[band] += f.b.gains[i] / gain / 2 * sumOfPenalties(z[i*run:][:run], g.validWindows(start))
				}
			}
		})
		return nil
	})
	var total float64
	for _, sum := range sums {
		total += sum
	}
	return total, err
}

// sumOfPenalties returns Σ keep·log(1+z²), with one logarithm for many terms.
func sumOfPenalties(z, keep []float32) float64 {
	sum, product := 0.0, 1.0
	for i, k := range keep {
		v := float64(k * z[i])
		if product *= 1 + v*v; product > 1e200 {
			sum, product = sum+math.Log(product), 1
		}
	}
	return sum + math.Log(product)
}
