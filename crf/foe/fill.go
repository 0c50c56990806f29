package foe

import (
	"context"
	"math"
	"slices"
)

// Inpainting is heavy-ball descent on the missing pixels. Its energy is that for
// heavy noise, whose experts see furthest, with their scales narrowed round by
// round: wide ones have few false minima, and narrow ones sharpen edges.
const (
	fillSigma                   = 60
	firstWidening, lastWidening = 1.0 / 5, 1.0 / 30
	fillRounds, fillSteps       = 6, 10 // steps in each round

	fillMomentum = 0.85
	fillLength   = 1.8 // over the stiffness; half of what is stable
)

// inpaintReach returns the width of the margin of known pixels that decides a
// hole's filling. Within a hole every pixel counts, so a tile must hold it whole.
func (p *Prior) inpaintReach() int { return 2 * p.size }

// inpaint returns a new plane: damaged with the pixels that missing marks
// filled in, whatever they held. At least one pixel must be known.
func (p *Prior) inpaint(ctx context.Context, damaged Plane, missing []bool) (Plane, error) {
	u := Plane{Pix: slices.Clone(damaged.Pix), Width: damaged.Width, Height: damaged.Height}
	if err := diffuse(ctx, u, missing); err != nil {
		return Plane{}, err
	}
	g := newGrid(u.Width, u.Height, p.size)
	holes, near := g.locate(missing)
	padded, push, speeds := g.pad(u), g.newPadded(), make([]float32, len(holes))
	for _, f := range p.annealing() {
		for range fillSteps {
			if err := f.addGradient(ctx, g, near, push, padded); err != nil {
				return Plane{}, err
			}
			for i, at := range holes { // the rest of push is never read
				speeds[i] = fillMomentum*speeds[i] + push[at]
				padded[at] += speeds[i]
				push[at] = 0
			}
			g.fillMargin(padded)
		}
	}
	for y := range u.Height {
		copy(u.row(y), g.row(padded, y))
	}
	return u, nil
}

// locate returns the places of the missing pixels in a padded plane, and the runs that
// have a window on one of them.
func (g *grid) locate(missing []bool) (holes []int, near bands) {
	wanted, margin := make([]bool, g.runs()), g.size/2
	for y := range g.height {
		for x, m := range missing[y*g.width:][:g.width] {
			if !m {
				continue
			}
			holes = append(holes, g.index(x, y))
			for row := max(y-margin, 0); row <= min(y+margin, g.height-1); row++ {
				wanted[(row*g.stride+max(x-margin, 0))/run] = true
				wanted[(row*g.stride+min(x+margin, g.width-1))/run] = true
			}
		}
	}
	return holes, g.bands(func(start int) bool { return wanted[start/run] })
}

// newAnnealing returns a field for each round, whose gradient is a step downhill.
func (p *Prior) newAnnealing() []*field {
	fields := make([]*field, fillRounds)
	level := levelOf(fillSigma)
	length := fillLength / p.stiffness(level)
	for round := range fields {
		fields[round] = newField(p)
		fields[round].tune(level, -length, firstWidening*math.Pow(lastWidening/firstWidening, float64(round)/(fillRounds-1)))
	}
	return fields
}

// stiffness returns the energy's greatest curvature, which it has at a flat image:
// the peak over frequencies ω of Σ w_i·|k_i(ω)|². The sum is the Fourier transform
// of the filters' weighted autocorrelation.
func (p *Prior) stiffness(level noiseLevel) float64 {
	n, lags := p.size, 2*p.size-1
	correlation := make([]float64, lags*lags)
	for i := range p.experts() {
		weight, _ := p.expert(i, level)
		filter := p.filter(i)
		for s, a := range filter {
			lag, scaled := correlation[(n-1-s/n)*lags+n-1-s%n:], weight*float64(a)
			for y := range n {
				for x, b := range filter[y*n:][:n] {
					lag[y*lags+x] += scaled * float64(b)
				}
			}
		}
	}
	const turn = 32 // frequencies each way
	var cosines [turn]float64
	for i := range cosines {
		cosines[i] = math.Cos(2 * math.Pi * float64(i) / turn)
	}
	var peak float64
	for f := range turn * (turn/2 + 1) {
		var sum float64
		for y := range lags {
			for x, c := range correlation[y*lags:][:lags] {
				sum += c * cosines[(f/turn*(y-n+1)+f%turn*(x-n+1))&(turn-1)]
			}
		}
		peak = max(peak, sum)
	}
	return peak
}
