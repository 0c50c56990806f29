package lbfgs

import (
	"cmp"
	"context"
	"math"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

const (
	blockLen = 1024          // of each vector at a time, so that the history's block stays in cache
	chunkLen = 16 * blockLen // of each vector in one parallel task
)

// A search is the state of one minimisation.
type search struct {
	f            Func
	l1           []float32
	noise        float64
	precondition func(ctx context.Context, dst, v []float32) error

	x, g           []float32 // the accepted point and its smooth gradient
	trial, trialG  []float32 // the point on trial, or else the one accepted before
	steep          []float32 // the subgradient of least norm at x
	scaled, change []float32 // P·steep and P·y, if there is a P
	d              []float32 // the direction, or else y
	history        history

	iterations, evaluations int
	value, norm, slope      float64 // at x, the slope being along d
	trialValue, penalty     float64 // at trial
	step                    float32

	pass   pass
	task   func(chunk int) error
	sums   []float64 // of each chunk
	blocks []float32 // scratch of each chunk
}

// A pass works on the values lo to hi of the vectors and adds to sums. Its scratch is as long as sums.
type pass func(s *search, lo, hi int, sums []float64, scratch []float32)

func (s *search) reset(m *Minimizer, f Func, x []float32) {
	s.f, s.l1, s.precondition, s.task = f, m.L1, m.Precondition, s.runChunk
	s.iterations, s.evaluations, s.noise = 0, 0, cmp.Or(m.Noise, 1e-6)
	s.history.reset(cmp.Or(m.Memory, 10), len(x))
	allocate := func(vectors ...*[]float32) {
		for _, v := range vectors {
			if len(*v) != len(x) {
				*v = make([]float32, len(x))
			}
		}
	}
	allocate(&s.x, &s.g, &s.trial, &s.trialG, &s.d)
	if s.l1 != nil {
		allocate(&s.steep)
	}
	if s.precondition != nil {
		allocate(&s.scaled, &s.change)
	}
	if size := s.chunks() * s.width(); len(s.sums) != size {
		s.sums, s.blocks = make([]float64, size), make([]float32, size)
	}
	copy(s.x, x)
}

func (s *search) chunks() int { return max(1, (len(s.x)+chunkLen-1)/chunkLen) }

// width returns the number of sums of a chunk, with room that keeps chunks off each other's cache lines.
func (s *search) width() int { return 4*s.history.size + 16 }

// run makes a pass over the vectors and returns its sums.
func (s *search) run(ctx context.Context, p pass) ([]float64, error) {
	s.pass = p
	clear(s.sums)
	if s.chunks() == 1 { // a parallel loop allocates
		_ = s.runChunk(0)
		return s.sums, ctx.Err()
	}
	if err := work.For(ctx, s.chunks(), s.task); err != nil {
		return nil, err
	}
	total := s.sums[:s.width()]
	for i, sum := range s.sums[len(total):] {
		total[i%len(total)] += sum
	}
	return total, nil
}

func (s *search) runChunk(chunk int) error {
	w := s.width()
	for lo := chunk * chunkLen; lo < min(len(s.x), (chunk+1)*chunkLen); lo += blockLen {
		s.pass(s, lo, min(lo+blockLen, len(s.x)), s.sums[chunk*w:][:w], s.blocks[chunk*w:][:w])
	}
	return nil
}

// gradient returns the subgradient of least norm at x.
func (s *search) gradient() []float32 {
	if s.l1 != nil {
		return s.steep
	}
	return s.g
}

func (s *search) point() Point {
	return Point{s.iterations, s.evaluations, s.value, s.x, s.gradient(), s.norm, -s.slope / 2}
}

// start evaluates and accepts the first point.
func (s *search) start(ctx context.Context) error {
	clear(s.d)
	clear(s.trialG)
	if err := s.move(ctx, 0); err != nil {
		return err
	}
	if err := s.evaluate(ctx); err != nil {
		return err
	}
	if math.IsNaN(s.trialValue) || math.IsInf(s.trialValue, 0) || simd.FirstNonFinite(s.trialG) >= 0 {
		return ErrStart
	}
	return s.accept(ctx) // a step of zero adds no pair
}

func (s *search) evaluate(ctx context.Context) error {
	value, err := s.f(ctx, s.trial, s.trialG)
	s.trialValue = value + s.penalty
	s.evaluations++
	return err
}

// accept moves to the trial point and adds the step to the history.
func (s *search) accept(ctx context.Context) error {
	s.x, s.trial, s.g, s.trialG, s.value = s.trial, s.x, s.trialG, s.g, s.trialValue
	if s.precondition != nil {
		if err := s.applyPreconditioner(ctx); err != nil {
			return err
		}
	}
	sums, err := s.run(ctx, (*search).record)
	if err != nil {
		return err
	}
	h := &s.history
	s.norm = math.Sqrt(sums[4*h.size])
	copy(h.dots, sums)
	h.push(sums[2*h.size:])
	return nil
}

// applyPreconditioner sets scaled and change.
func (s *search) applyPreconditioner(ctx context.Context) error {
	if s.l1 == nil {
		s.scaled, s.change = s.change, s.scaled
		if err := s.precondition(ctx, s.scaled, s.g); err != nil {
			return err
		}
		subtract(s.change, s.scaled, s.change)
		return nil
	}
	s.differ(0, len(s.x))
	if err := s.precondition(ctx, s.change, s.d); err != nil {
		return err
	}
	return s.precondition(ctx, s.scaled, s.steep)
}

// differ sets d to the change of the gradient, and steep.
func (s *search) differ(lo, hi int) {
	subtract(s.d[lo:hi], s.g[lo:hi], s.trialG[lo:hi])
	if s.l1 != nil {
		steepest(s.steep[lo:hi], s.g[lo:hi], s.x[lo:hi], s.l1[lo:hi])
		maskResting(s.d[lo:hi], s.x[lo:hi], s.trial[lo:hi], s.l1[lo:hi])
	}
}

// record stores the new pair. It sums the products of the history with the gradient,
// then those with y, then the gradient's square.
func (s *search) record(lo, hi int, sums []float64, scratch []float32) {
	h, n := &s.history, hi-lo
	s.differ(lo, hi)
	y, g, block := s.d[lo:hi], s.gradient()[lo:hi], h.block(lo, hi)
	subtract(block[2*h.next*n:][:n], s.x[lo:hi], s.trial[lo:hi])
	z := y
	if s.precondition != nil {
		z = s.change[lo:hi]
	}
	copy(block[(2*h.next+1)*n:], z)
	dots := scratch[:2*h.reach()]
	for k, v := range [2][]float32{g, y} {
		simd.DotRows(dots, v, block[:len(dots)*n])
		for i, dot := range dots {
			sums[2*k*h.size+i] += float64(dot)
		}
	}
	sums[4*h.size] += simd.Dot64(g, g)
}

// aim sets the direction, and the trial point a full step along it.
func (s *search) aim(ctx context.Context) error {
	h := &s.history
	if h.count == 0 {
		if h.gamma = 1; s.precondition == nil && s.norm > 0 {
			h.gamma = 1 / s.norm
		}
	}
	h.recurse()
	s.step = 1
	sums, err := s.run(ctx, (*search).combine)
	if err == nil {
		s.penalty, s.slope = sums[0], sums[1]
	}
	return err
}

func (s *search) combine(lo, hi int, sums []float64, scratch []float32) {
	h, n := &s.history, hi-lo
	d, g, block := s.d[lo:hi], s.gradient()[lo:hi], h.block(lo, hi)
	scaled := g
	if s.precondition != nil {
		scaled = s.scaled[lo:hi]
	}
	clear(d)
	simd.Axpy(float32(-h.gamma), scaled, d)
	for age := range h.count {
		k := 2 * h.slot(age)
		simd.Axpy(h.factors[k], block[k*n:][:n], d)
		simd.Axpy(h.factors[k+1], block[(k+1)*n:][:n], d)
	}
	if s.l1 != nil {
		holdZeros(d, g, s.x[lo:hi], s.l1[lo:hi])
	}
	sums[1] += simd.Dot64(d, g)
	s.place(lo, hi, sums, scratch)
}

// move sets the trial point to x + step·d.
func (s *search) move(ctx context.Context, step float64) error {
	s.step = float32(step)
	sums, err := s.run(ctx, (*search).place)
	if err == nil {
		s.penalty = sums[0]
	}
	return err
}

func (s *search) place(lo, hi int, sums []float64, _ []float32) {
	copy(s.trial[lo:hi], s.x[lo:hi])
	simd.Axpy(s.step, s.d[lo:hi], s.trial[lo:hi])
	if s.l1 != nil {
		sums[0] += clip(s.trial[lo:hi], s.x[lo:hi], s.l1[lo:hi])
	}
}

// subtract sets dst to a − b. It may be either.
func subtract(dst, a, b []float32) { simd.ShiftScale(dst, a, b, 1, 1) }
