package foe

import (
	"context"
	"image"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/work"
)

// The solvers, denoise and inpaint, work on a whole plane, of any size from 1x1,
// mirrored at its borders. They check nothing and fail only if ctx is cancelled.
// Both spread bands of rows over the workers that ctx leaves free, so they may be
// called from a parallel loop, and give the same bits at any number of workers.
// They take about 24 bytes a pixel, and are fastest up to about a megapixel.

// denoiseReach returns the distance, in pixels, beyond which one pixel moves
// another's denoised value by a small fraction of a grey level at most.
func (p *Prior) denoiseReach(sigma float64) int {
	return min(p.stages()*(p.size-1), 16+int(min(sigma, 100)/2))
}

// mirrorGain returns a factor on sigma for an image thinner than the filters. Mirrors
// repeat each pixel n times in a window, so the noise looks like stripes, which some
// filters find √n times as strong. The picture's details gain too, so it is half-way: ⁴√n.
func (p *Prior) mirrorGain(size image.Point) float64 {
	return math.Pow(float64(p.size*p.size)/float64(min(size.X, p.size)*min(size.Y, p.size)), 0.25)
}

// denoise returns a new plane: noisy without its white Gaussian noise, whose
// standard deviation is sigma ≥ 0 grey levels. It does not clip the result.
func (p *Prior) denoise(ctx context.Context, noisy Plane, sigma float64) (Plane, error) {
	if sigma < leastSigma {
		return Plane{Pix: slices.Clone(noisy.Pix), Width: noisy.Width, Height: noisy.Height}, ctx.Err()
	}
	d := newDescent(p, noisy.Width, noisy.Height)
	d.level, d.data = levelOf(sigma), d.pad(noisy)
	turns := [2][]float32{d.newPadded(), d.newPadded()}
	before, u := d.data, d.data
	for t := range p.stages() {
		next := turns[t%2]
		if err := d.step(ctx, t, next, u, before); err != nil {
			return Plane{}, err
		}
		before, u = u, next
	}
	return d.unpad(u), nil
}

// A descent lowers E(u) + λ/2·|u - data|² by a fixed number of heavy-ball steps
// (Polyak, 1964) from u = data:
//
//	next = u + momentum·(u - before) - pull·(u - data) - length·∇E(u).
//
// The coefficients of each step, and a factor on the experts' scales that anneals
// them, are learnt with the filters. That takes the place of the hundreds of steps
// that an exact minimum needs, and bounds how far a pixel's influence goes.
type descent struct {
	*grid
	field *field
	all   bands
	level noiseLevel
	data  []float32
}

func newDescent(p *Prior, width, height int) *descent {
	g := newGrid(width, height, p.size)
	return &descent{grid: g, field: newField(p), all: g.bands(nil)}
}

// tune readies the field for step t, so that its gradient is -length·∇E.
func (d *descent) tune(t int) (momentum, pull float32) {
	p := d.field.prior
	d.field.tune(d.level, -math.Exp(p.lengths.at(t, d.level)), math.Exp(p.widenings.at(t, d.level)))
	return float32(p.momenta.at(t, d.level)), float32(p.pulls.at(t, d.level))
}

// step sets the padded plane next, which may be before itself.
func (d *descent) step(ctx context.Context, t int, next, u, before []float32) error {
	momentum, pull := d.tune(t)
	err := work.Ranges(ctx, len(u), 1<<15, func(lo, hi int) error {
		next, before, data := next[lo:hi], before[lo:hi], d.data[lo:hi]
		for i, v := range u[lo:hi] {
			next[i] = v + (momentum*(v-before[i]) - pull*(v-data[i]))
		}
		return nil
	})
	if err == nil {
		err = d.field.addGradient(ctx, d.grid, d.all, next, u)
	}
	d.fillMargin(next)
	return err
}
