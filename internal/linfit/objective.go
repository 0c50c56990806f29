package linfit

import (
	"context"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// An objective is a smooth loss on a design, plus the L2 penalty if it has one. Its
// variables are the weights and then the scores of the mean row, which unlike
// intercepts barely depend on the weights.
type objective struct {
	x      *Design
	loss   *smoothLoss
	packed simd.Packed
	bias   []float32 // the intercepts, repeated for a block of rows
	parts  []part
	last   lossSums // of the last pass
}

// variables returns those that stand for a point.
func (o *objective) variables(point []float64) []float32 {
	v, k := make([]float32, len(point)), o.loss.K
	simd.Narrow(v, point)
	for c := range k {
		v[o.x.dim*k+c] = float32(point[o.x.dim*k+c] + project(o.x.mean, v, c, k))
	}
	return v
}

// point is the inverse of variables.
func (o *objective) point(v []float32) []float64 {
	point, k := make([]float64, len(v)), o.loss.K
	widen(point, v)
	for c := range k {
		point[o.x.dim*k+c] -= project(o.x.mean, v, c, k)
	}
	return point
}

// A part is a range of rows, with its own sums so that they are added in a fixed order.
type part struct {
	lo, hi int
	lossSums
	gradient  []float32
	residuals []float64 // the sum of the derivatives in each column
	z, slopes []float32 // of a block, and the sum of the blocks' derivatives
	scratch   scratch
}

func newObjective(x *Design, l *smoothLoss) *objective {
	o := &objective{x: x, loss: l, bias: make([]float32, x.blockRows()*l.K)}
	o.parts = make([]part, parts(x.passCost(l.K), x.dim*l.K))
	for i := range o.parts {
		p := &o.parts[i]
		p.lo, p.hi = x.n*i/len(o.parts), x.n*(i+1)/len(o.parts)
		p.residuals, p.z, p.slopes = make([]float64, l.K, l.K+8), make([]float32, len(o.bias)), make([]float32, len(o.bias))
		if i > 0 {
			p.gradient = make([]float32, x.dim*l.K)
		}
	}
	return o
}

// evaluate is an lbfgs.Func.
func (o *objective) evaluate(ctx context.Context, v, gradient []float32) (float64, error) {
	x, k := o.x, o.loss.K
	w, g := v[:x.dim*k], gradient[:x.dim*k]
	for c := range k {
		o.bias[c] = float32(float64(v[len(w)+c]) - project(x.mean, w, c, k))
	}
	for done := k; done < len(o.bias); done *= 2 {
		copy(o.bias[done:], o.bias[:done])
	}
	x.pack(&o.packed, w, k)
	o.parts[0].gradient = g
	if err := work.For(ctx, len(o.parts), func(i int) error { return o.sum(ctx, &o.parts[i], w) }); err != nil {
		return 0, err
	}
	total := &o.parts[0]
	for i := range o.parts[1:] {
		p := &o.parts[i+1]
		total.add(p.lossSums)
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
	if o.last = total.lossSums; o.loss.L1 {
		return total.smooth, nil
	}
	simd.Axpy(1, w, g)
	return total.smooth + simd.Dot64(w, w)/2, nil
}

// sum finds the scores, loss and gradient of a block of rows while it is in cache.
func (o *objective) sum(ctx context.Context, p *part, w []float32) error {
	k := o.loss.K
	clear(p.gradient)
	clear(p.residuals)
	clear(p.slopes)
	p.lossSums = lossSums{}
	for lo, step := p.lo, o.x.blockRows(); lo < p.hi && ctx.Err() == nil; lo += step {
		hi := min(lo+step, p.hi)
		z := p.z[:(hi-lo)*k]
		o.x.scores(z, lo, hi, w, k, &o.packed, &p.scratch)
		simd.Axpy(1, o.bias[:len(z)], z)
		p.add(o.loss.differentiate(z, lo))
		copy(o.loss.slope[lo*k:], z)
		simd.Axpy(1, z, p.slopes[:len(z)])
		o.x.addGradient(p.gradient, z, lo, hi, k, &p.scratch)
	}
	for rest := p.slopes; len(rest) > 0; rest = rest[k:] {
		for c, slope := range rest[:k] {
			p.residuals[c] += float64(slope)
		}
	}
	return ctx.Err()
}
