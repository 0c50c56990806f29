package foe

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"math/rand/v2"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/adam"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// A Learner fits a [Prior] to clean images. The zero value works.
//
// It adds noise of sigma 1 to 100 to small patches, denoises them, and moves the
// filters, the experts and the denoiser's schedule by Adam to lower the squared
// error. That is the loss of Chen, Ranftl and Pock (2014), but differentiated
// through the solver's steps, as by Domke (2012), and not at an exact minimum.
//
// Learning takes time in proportion to Size²·Experts·Stages·Steps, whatever the
// number of images, and denoising in proportion to Size²·Experts·Stages.
type Learner struct {
	Size    int // of a filter's side: odd, from 3 to 11; 0 means 7
	Experts int // the number of filters, at most 128; 0 means Size²-1
	Stages  int // the denoiser's steps, at most 100; 0 means 10

	Steps int     // of Adam, on 8 patches each; 0 means 4000
	Rate  float64 // Adam's peak rate, at most 0.1; 0 means 0.025
	Seed  uint64

	// Start is a prior to go on from, such as [Default] or the result of an earlier
	// run. Size, Experts and Stages must then be 0 or match it, and a Rate of 0
	// means 0.005.
	Start *Prior
}

// batch is the number of patches in a step.
const batch = 8

// Fit learns a prior from images of at least 16x16 pixels; 64x64 or more is best.
// Of a colour image it takes the mean of red, green and blue. It reads patches as
// it needs them and copies no image. It reports each step as progress. The result
// depends on the seed, and not on the number of workers.
func (l Learner) Fit(ctx context.Context, images []image.Image) (*Prior, error) {
	p, err := l.fit(ctx, len(images), func(i int) (source, error) { return newImageSource(images[i]) })
	return p, prefixed(err)
}

// FitPlanes is [Learner.Fit] for grey images of float pixels, one plane each.
// Black is 0, and white says what white is, such as 1 or 255.
func (l Learner) FitPlanes(ctx context.Context, images []Plane, white float64) (*Prior, error) {
	p, err := l.fit(ctx, len(images), func(i int) (source, error) { return newPlaneSource(ctx, images[i:i+1], white, nil) })
	return p, prefixed(err)
}

func (l Learner) fit(ctx context.Context, images int, open func(i int) (source, error)) (*Prior, error) {
	l, err := l.settled()
	if err != nil {
		return nil, err
	}
	patches, err := newPatches(images, open)
	if err != nil {
		return nil, err
	}
	ctx, advance := marginal.StartTask(ctx, "field of experts", l.Steps)
	t := newTraining(l, patches)
	for step := range l.Steps {
		if err := t.step(ctx, step); err != nil {
			return nil, err
		}
		advance(1)
	}
	return t.prior, nil
}

// settled returns l with its defaults filled in.
func (l Learner) settled() (Learner, error) {
	if p := l.Start; p != nil {
		if err := p.checkUsable(); err != nil {
			return l, err
		}
		l.Size, l.Experts, l.Stages = cmp.Or(l.Size, p.size), cmp.Or(l.Experts, p.experts()), cmp.Or(l.Stages, p.stages())
		if l.Size != p.size || l.Experts != p.experts() || l.Stages != p.stages() {
			return l, fmt.Errorf("%w: Size, Experts and Stages are %d, %d and %d, but Start has %d, %d and %d",
				marginal.ErrSetting, l.Size, l.Experts, l.Stages, p.size, p.experts(), p.stages())
		}
		l.Rate = cmp.Or(l.Rate, 0.005)
	}
	l.Size = cmp.Or(l.Size, 7)
	l.Experts, l.Stages = cmp.Or(l.Experts, l.Size*l.Size-1), cmp.Or(l.Stages, 10)
	l.Steps, l.Rate = cmp.Or(l.Steps, 4000), cmp.Or(l.Rate, 0.025)
	switch err := checkShape(l.Size, l.Experts, l.Stages); {
	case err != nil:
		return l, fmt.Errorf("%w: %w", marginal.ErrSetting, err)
	case l.Steps < 0:
		return l, fmt.Errorf("%w: Steps is %d, want 0 or more", marginal.ErrSetting, l.Steps)
	case !(l.Rate > 0 && l.Rate <= 0.1):
		return l, fmt.Errorf("%w: Rate is %g, want 0 to 0.1", marginal.ErrSetting, l.Rate)
	}
	return l, nil
}

// training is the state of one call of Fit.
type training struct {
	settings Learner
	patches  *patches
	basis    basis
	moments  adam.Moments
	tasks    [batch]patchTask

	prior, coordinates, gradient *Prior
	rateFactors, change          []float32 // for each coordinate
	usualLength                  float64   // a running mean of the gradient's length
}

// A patchTask is the memory for learning from one patch.
type patchTask struct {
	tape         *tape
	random       *rand.Rand
	clean, noisy Plane
	gradient     *Prior
}

func newTraining(l Learner, patches *patches) *training {
	p := newPrior(l.Size, l.Experts, l.Stages)
	t := &training{
		settings: l, patches: patches, basis: newBasis(l.Size), moments: adam.New(len(p.values)),
		prior: p, gradient: p.blank(), change: make([]float32, len(p.values)),
	}
	t.rateFactors = t.basis.rateFactors(p)
	random := rand.New(rand.NewPCG(l.Seed, 0))
	t.coordinates = t.basis.start(l.Size, l.Experts, l.Stages, random)
	if l.Start != nil {
		t.basis.project(t.coordinates, l.Start)
	}
	t.basis.build(p, t.coordinates)
	for i := range t.tasks {
		t.tasks[i] = patchTask{
			tape: newTape(p, patches.side), random: rand.New(rand.NewPCG(random.Uint64(), random.Uint64())),
			clean: newPlane(patches.side, patches.side), noisy: newPlane(patches.side, patches.side), gradient: p.blank(),
		}
	}
	return t
}

func (t *training) step(ctx context.Context, step int) error {
	err := work.For(ctx, batch, func(i int) error {
		l := &t.tasks[i]
		sigma := sigmaAt((float64(i) + l.random.Float64()) / batch) // a batch spans the range
		t.patches.draw(l.clean, l.noisy, sigma, l.random)
		_, err := l.tape.learn(ctx, l.gradient, l.noisy, l.clean, sigma, 1/(usualError(sigma)*float64(len(l.clean.Pix))))
		return err
	})
	if err != nil {
		return err
	}
	sum := t.tasks[0].gradient
	for _, l := range t.tasks[1:] {
		simd.Axpy(1, l.gradient.values, sum.values)
	}
	t.basis.chain(t.gradient, sum, t.coordinates)
	if !t.clip(t.gradient.values) {
		return fmt.Errorf("%w: learning diverged at step %d; try a lower Rate", marginal.ErrNotFinite, step)
	}
	rate := t.settings.Rate * adam.Ramp(step, t.settings.Steps)
	clear(t.change)
	t.moments.Move(adam.At(step, rate, 0), 0, t.change, t.gradient.values)
	for i, factor := range t.rateFactors {
		t.coordinates.values[i] += factor * t.change[i]
	}
	t.basis.build(t.prior, t.coordinates)
	return nil
}

// clip shortens a gradient to twice the usual length, since a patch on which the
// descent is unstable would undo many steps. It reports whether it is finite.
func (t *training) clip(gradient []float32) bool {
	length := math.Sqrt(simd.Dot64(gradient, gradient))
	if math.IsNaN(length) || math.IsInf(length, 0) {
		return false
	}
	t.usualLength = cmp.Or(t.usualLength, length)
	if limit := 2 * t.usualLength; length > limit {
		for i := range gradient {
			gradient[i] *= float32(limit / length)
		}
		length = limit
	}
	t.usualLength += 0.05 * (length - t.usualLength)
	return true
}
