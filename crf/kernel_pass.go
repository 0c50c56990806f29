package crf

import (
	"context"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A kernelPass multiplies the coefficients by the kernel matrix. Once a learner starts to
// step through Backward, it keeps that product up to date instead: a step changes a few
// coefficients, each of which costs one row of the matrix.
type kernelPass struct {
	*kernelFunction
	rest    Pass
	packed  packedCoefficients
	scratch kernelScratch

	followed *float32  // the start of the parameters of the last Forward
	sums     []float32 // if not empty, K·followed: of all nodes for label 0, then for label 1…
	updates  int       // of sums since they were computed whole
}

func (p *kernelPass) Forward(ctx context.Context, params []float32, graphs []int, scores *Tables) error {
	alpha, rest := p.split(params)
	if err := p.rest.Forward(ctx, rest, graphs, scores); err != nil {
		return err
	}
	if p.known != nil {
		for first, dst := range nodeRuns(scores, p.bounds, graphs) {
			simd.Axpy(1, p.known[first*p.labels:][:len(dst)], dst)
		}
		return nil
	}
	if len(p.sums) == 0 || p.followed != &alpha[0] {
		p.followed, p.sums = &alpha[0], p.sums[:0]
		p.packed.set(alpha, p.labels)
		for first, dst := range nodeRuns(scores, p.bounds, graphs) {
			if err := p.matrix.addProduct(ctx, dst, p.labels, first, p.packed); err != nil {
				return err
			}
		}
		return nil
	}
	for first, dst := range nodeRuns(scores, p.bounds, graphs) {
		for y := range p.labels {
			for i, sum := range p.sums[y*p.nodes+first:][:len(dst)/p.labels] {
				dst[i*p.labels+y] += sum
			}
		}
	}
	return nil
}

func (p *kernelPass) Backward(ctx context.Context, grad, params []float32, graphs []int, d *Tables) error {
	alpha, rest := p.split(grad)
	stepping := params == nil && p.followed == &alpha[0]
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
	for first, change := range nodeRuns(d, p.bounds, graphs) {
		if !stepping {
			simd.Axpy(1, change, alpha[first*p.labels:][:len(change)])
		} else if err := p.move(ctx, alpha, first, change); err != nil {
			return err
		}
	}
	return p.rest.Backward(ctx, rest, nil, graphs, d)
}

// move adds change to the coefficients of the nodes from first on, and its product to the sums.
func (p *kernelPass) move(ctx context.Context, alpha []float32, first int, change []float32) error {
	for i := first; len(change) > 0; i, change = i+1, change[p.labels:] {
		if isZero(change[:p.labels]) {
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
