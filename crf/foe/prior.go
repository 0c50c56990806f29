package foe

import (
	"math"
	"slices"
	"sync"
)

// A Prior is a Field of Experts: a bank of zero-mean filters, each judged by a
// Student-t expert (see [Prior.Energy]), with the schedule by which the denoiser
// descends their energy. It is immutable and safe to share. Get one from
// [Default], [Learner.Fit] or [marginal.Load]; the zero value is not usable.
type Prior struct {
	size   int       // of a filter's side
	values []float32 // all the fields below, end to end

	filters []float32 // size² values for each expert, by rows, of unit length

	// For each expert, the logarithms of its weight and its scale.
	weights, scales powerLaws
	// For each step of the denoiser, the logarithms of its length and of a factor on
	// all scales, its momentum, and its pull towards the data.
	lengths, widenings, momenta, pulls powerLaws

	annealing func() []*field // for inpainting; made on first use
}

// Limits on the shape of a prior.
const (
	maxSize    = 11
	maxExperts = 128
	maxStages  = 100
)

func newPrior(size, experts, stages int) *Prior {
	p := &Prior{size: size, values: make([]float32, experts*(size*size+4)+8*stages)}
	rest := p.values
	take := func(n int) []float32 {
		part := rest[:n:n]
		rest = rest[n:]
		return part
	}
	p.filters, p.weights, p.scales = take(experts*size*size), take(2*experts), take(2*experts)
	p.lengths, p.widenings, p.momenta, p.pulls = take(2*stages), take(2*stages), take(2*stages), take(2*stages)
	p.annealing = sync.OnceValue(p.newAnnealing)
	return p
}

// blank returns a prior of zeros in the shape of p.
func (p *Prior) blank() *Prior { return newPrior(p.size, p.experts(), p.stages()) }

func (p *Prior) experts() int { return len(p.weights) / 2 }

func (p *Prior) stages() int { return len(p.lengths) / 2 }

func (p *Prior) filter(i int) []float32 { return p.filters[i*p.size*p.size:][:p.size*p.size] }

// Filters returns copies of the filters. Each has a mean of 0 and a length of 1.
func (p *Prior) Filters() []Plane {
	filters := make([]Plane, p.experts())
	for i := range filters {
		filters[i] = Plane{Pix: slices.Clone(p.filter(i)), Width: p.size, Height: p.size}
	}
	return filters
}

// Levels of noise, as standard deviations in grey levels.
const (
	leastLearntSigma, middleSigma, mostLearntSigma = 1, 25, 100

	leastSigma = 1e-6 // less counts as none
	mostSigma  = 1e9  // more does no more
)

// A noiseLevel is a standard deviation σ in the terms of a prior's power laws. Outside
// the range that they were learnt on, only the experts' scales follow σ.
type noiseLevel struct {
	log    float64 // log(σ/middleSigma), for the nearest σ in that range
	beyond float64 // σ divided by that nearest one
}

func levelOf(sigma float64) noiseLevel {
	nearest := min(max(sigma, leastLearntSigma), mostLearntSigma)
	return noiseLevel{math.Log(nearest / middleSigma), min(max(sigma, leastSigma), mostSigma) / nearest}
}

// powerLaws holds quantities that are linear in log σ, so that their exponentials are
// power laws. Each is two values: itself at middleSigma, and its slope.
type powerLaws []float32

func (l powerLaws) at(i int, level noiseLevel) float64 {
	return float64(l[2*i]) + float64(l[2*i+1])*level.log
}

func (l powerLaws) set(i int, value, slope float64) {
	l[2*i], l[2*i+1] = float32(value), float32(slope)
}

// addDerivative takes l as a gradient, and adds a derivative by at(i, level).
func (l powerLaws) addDerivative(i int, level noiseLevel, d float64) {
	l[2*i] += float32(d)
	l[2*i+1] += float32(d * level.log)
}

// expert returns the weight and the scale of expert i.
func (p *Prior) expert(i int, level noiseLevel) (weight, scale float64) {
	return math.Exp(p.weights.at(i, level)), math.Exp(p.scales.at(i, level)) * level.beyond
}
