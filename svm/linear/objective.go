package linear

import (
	"context"

	"github.com/marginal/marginal/internal/huge"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// An objective is a smooth loss on a design, plus the L2 penalty if it has one. Its
// variables are the weights and then the scores of the mean row, which unlike
// intercepts barely depend on the weights.
type objective struct {
	x      *design
	loss   *smoothLoss
	packed simd.Packed
	bias   []float32
	parts  []part
	last   tally // of the last pass
}

// A part is a range of rows, with its own sums so that they are added in a fixed order.
type part struct {
	lo, hi int
	tally
	gradient  []float32
	residuals []float64 // the sum of the derivatives in each column
	z         []float32
	scratch   scratch
}

func newObjective(x *design, l *smoothLoss) *objective {
	o := &objective{x: x, loss: l, bias: make([]float32, l.k)}
	o.parts = make([]part, parts(o.passCost(), x.dim*l.k))
	for i := range o.parts {
		p := &o.parts[i]
		p.lo, p.hi = x.n*i/len(o.parts), x.n*(i+1)/len(o.parts)
		p.residuals, p.z = make([]float64, l.k, l.k+8), make([]float32, x.blockRows()*l.k)
		if i > 0 {
			p.gradient = huge.Make[float32](x.dim * l.k)
		}
	}
	return o
}

// passCost estimates the nanoseconds of an evaluation.
func (o *objective) passCost() float64 {
	pass, _ := o.x.costs(o.loss.k)
	return float64(o.x.n) * (pass + 8 + 4*float64(o.loss.k))
}

// evaluate is an lbfgs.Func.
func (o *objective) evaluate(ctx context.Context, v, gradient []float32) (float64, error) {
	x, k := o.x, o.loss.k
	w, g := v[:x.dim*k], gradient[:x.dim*k]
	for c := range k {
		o.bias[c] = float32(float64(v[len(w)+c]) - project(x.mean, w, c, k))
	}
	x.pack(&o.packed, w, k)
	o.parts[0].gradient = g
	if err := work.For(ctx, len(o.parts), func(i int) error { return o.sum(ctx, &o.parts[i], w) }); err != nil {
		return 0, err
	}
	total := &o.parts[0]
	for i := range o.parts[1:] {
		p := &o.parts[i+1]
		total.add(p.tally)
		simd.Axpy(1, p.gradient, g)
		for c, sum := range p.residuals {
			total.residuals[c] += sum
		}
	}
	residuals := gradient[len(w):]
	for c, sum := range total.residuals {
		residuals[c] = float32(sum)
	}
	if k == 1 {
		simd.Axpy(-residuals[0], x.mean, g)
	} else {
		for j, mean := range x.mean {
			simd.Axpy(-mean, residuals, g[j*k:][:k])
		}
	}
	if o.last = total.tally; o.loss.penalty == L1 {
		return total.smooth, nil
	}
	simd.Axpy(1, w, g)
	return total.smooth + simd.Dot64(w, w)/2, nil
}

// sum finds the scores, loss and gradient of a block of rows while it is in cache.
func (o *objective) sum(ctx context.Context, p *part, w []float32) error {
	k := o.loss.k
	clear(p.gradient)
	clear(p.residuals)
	p.tally = tally{}
	for lo, step := p.lo, o.x.blockRows(); lo < p.hi && ctx.Err() == nil; lo += step {
		hi := min(lo+step, p.hi)
		z := p.z[:(hi-lo)*k]
		o.x.scores(z, lo, hi, w, k, &o.packed, &p.scratch)
		for c, b := range o.bias {
			for i := c; i < len(z); i += k {
				z[i] += b
			}
		}
		p.add(o.loss.derive(z, lo))
		for c := range k {
			var sum float64
			for i := c; i < len(z); i += k {
				sum += float64(z[i])
			}
			p.residuals[c] += sum
		}
		o.x.addGradient(p.gradient, z, lo, hi, k, &p.scratch)
	}
	return ctx.Err()
}
