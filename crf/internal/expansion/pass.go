package expansion

import (
	"context"
	"iter"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A Pass multiplies the coefficients by the kernel matrix. Once a learner starts to
// step through Backward, it keeps that product up to date instead: a step changes a few
// coefficients, each of which costs one row of the matrix.
type Pass struct {
	*Training
	packed  packedCoefficients
	scratch scratch

	followed *float32  // the start of the parameters of the last Forward
	sums     []float32 // if not empty, K·followed: of all nodes for label 0, then for label 1…
	updates  int       // of sums since they were computed whole
}

// NewPass returns the memory for one goroutine.
func (f *Training) NewPass() *Pass { return &Pass{Training: f} }

// Forward adds K·alpha to the scores of some runs of nodes, each of which comes with its first node.
func (p *Pass) Forward(ctx context.Context, alpha []float32, runs iter.Seq2[int, []float32]) error {
	if len(p.sums) == 0 || p.followed != &alpha[0] {
		p.followed, p.sums = &alpha[0], p.sums[:0]
		p.packed.set(alpha, p.labels)
		for first, dst := range runs {
			if err := p.matrix.addProduct(ctx, dst, p.labels, first, p.packed); err != nil {
				return err
			}
		}
		return nil
	}
	for first, dst := range runs {
		for y := range p.labels {
			for i, sum := range p.sums[y*p.nodes+first:][:len(dst)/p.labels] {
				dst[i*p.labels+y] += sum
			}
		}
	}
	return nil
}

// Backward adds the runs to alpha. Step tells that alpha may be the coefficients themselves, and not their gradient.
func (p *Pass) Backward(ctx context.Context, alpha []float32, step bool, runs iter.Seq2[int, []float32]) error {
	stepping := step && p.followed == &alpha[0]
	// Rounding in the sums is kept near that of a fresh product, which has as many terms.
	if stepping && (len(p.sums) == 0 || p.updates > 4*len(alpha)) {
		product := make([]float32, len(alpha))
		p.packed.set(alpha, p.labels)
		if err := p.matrix.addProduct(ctx, product, p.labels, 0, p.packed); err != nil {
			return err
		}
		p.sums, p.updates = array.Resize(p.sums, len(alpha)), 0
		simd.Transpose(p.sums, p.nodes, product, p.labels, p.nodes, p.labels)
	}
	for first, change := range runs {
		if !stepping {
			simd.Axpy(1, change, alpha[first*p.labels:][:len(change)])
		} else if err := p.move(ctx, alpha, first, change); err != nil {
			return err
		}
	}
	return nil
}

// move adds change to the coefficients of the nodes from first on, and its product to the sums.
func (p *Pass) move(ctx context.Context, alpha []float32, first int, change []float32) error {
	for i := first; len(change) > 0; i, change = i+1, change[p.labels:] {
		if simd.MaxAbs(change[:p.labels]) == 0 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		row, _, err := p.matrix.tile(&p.scratch, i, i+1, 0, p.nodes) // which is also column i
		if err != nil {
			return err
		}
		for y, v := range change[:p.labels] {
			if v != 0 {
				alpha[i*p.labels+y] += v
				simd.Axpy(v, row[:p.nodes], p.sums[y*p.nodes:][:p.nodes])
				p.updates++
			}
		}
	}
	return nil
}
