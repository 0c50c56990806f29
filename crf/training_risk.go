package crf

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

const (
	maxShards     = 32
	shardedValues = 1 << 22 // the most that the gradients of all shards hold, beyond two
)

// A risk is the empirical risk: it sums a loss and its gradient over training graphs. Shards depend on the
// data alone and are added in order, so the bits do not depend on the workers.
type risk struct {
	*training
	loss      lossFunc
	inference Inference
	shards    []*shard
}

type shard struct {
	*workspace
	pass  Pass
	grad  []float32
	total lossValue
}

// A restricted function has parameters that must stay zero.
type restricted interface{ restrict(v []float32) }

// divide splits graphs into a power of two of parts that have about as many nodes.
func (r *risk) divide(graphs []int, params int) [][]int {
	nodes := 0
	for _, g := range graphs {
		nodes += r.x.size(g)
	}
	count := 1
	if nodes >= blockNodes/4 {
		count = max(2, min(maxShards, nodes/(4*blockNodes), shardedValues/max(params, 1)))
		count = 1 << (bits.Len(uint(count)) - 1)
	}
	return slices.Collect(blocks(&r.x, graphs, (nodes+count-1)/count))
}

// evaluate returns the loss of the graphs, and sets grad to the sum of what Backward
// gives. Where scores overflow the loss is +Inf.
func (r *risk) evaluate(ctx context.Context, params, grad []float32, graphs []int) (total lossValue, err error) {
	parts := r.divide(graphs, len(params))
	for len(r.shards) < len(parts) {
		s := new(shard)
		if n := len(r.shards); n < r.workspaces {
			s.workspace, s.pass = newWorkspace(r.inference), r.f.NewPass()
		} else { // Memory is short, so shards take turns.
			s.workspace, s.pass = r.shards[n%r.workspaces].workspace, r.shards[n%r.workspaces].pass
		}
		if r.shards != nil {
			s.grad = make([]float32, len(params))
		}
		r.shards = append(r.shards, s)
	}
	if len(parts) == 0 {
		clear(grad)
		return total, nil
	}
	r.shards[0].grad = grad
	err = inRounds(ctx, len(parts), r.workspaces, func(_, i int) error { return r.run(ctx, r.shards[i], params, parts[i]) })
	if errors.Is(err, marginal.ErrNotFinite) || errors.Is(err, marginal.ErrValue) {
		return lossValue{value: math.Inf(1)}, nil
	}
	if err != nil {
		return total, err
	}
	err = work.Ranges(ctx, len(grad), 1<<15, func(lo, hi int) error {
		for _, s := range r.shards[1:len(parts)] {
			simd.Axpy(1, s.grad[lo:hi], grad[lo:hi])
		}
		return nil
	})
	for _, s := range r.shards[:len(parts)] {
		total.add(s.total)
	}
	if f, ok := r.f.(restricted); ok {
		f.restrict(grad)
	}
	return total, err
}

// evaluateAll is evaluate for all the graphs. It also returns what gram does for params,
// which is the costly part of a kernel's scores too.
func (r *risk) evaluateAll(ctx context.Context, params, grad, room []float32) (total lossValue, product []float32, err error) {
	if product, err = r.gram(ctx, room, params); err != nil {
		return total, nil, err
	}
	if f, ok := baseOf(r.f).(*kernelFunction); ok {
		f.known = product
		defer func() { f.known = nil }()
	}
	total, err = r.evaluate(ctx, params, grad, r.all)
	return total, product, err
}

func (r *risk) run(ctx context.Context, s *shard, params []float32, graphs []int) error {
	clear(s.grad)
	s.total = lossValue{}
	for block := range blocks(&r.x, graphs, blockNodes) {
		if err := r.forward(ctx, s.workspace, s.pass, params, block); err != nil {
			return err
		}
		value, err := r.loss.sum(ctx, s.workspace, &r.x, r.truths, block, &s.scores, &s.d)
		if err != nil {
			return err
		}
		s.total.add(value)
		if err := s.pass.Backward(ctx, s.grad, params, block, &s.d); err != nil {
			return err
		}
	}
	return nil
}

// setInference changes the settings of later evaluations.
func (r *risk) setInference(in Inference) {
	r.inference = in
	for _, s := range r.shards {
		s.setInference(in)
	}
}

// delegate leaves the minimisation to a function that has its own method.
func (r *risk) delegate(ctx context.Context, optimizer Optimizer, l1, l2 float64) (*Model, error) {
	params := r.f.Start()
	err := optimizer.Minimize(ctx, Objective{L1: l1, L2: l2, risk: r, Loss: func(ctx context.Context, params, grad []float32, graphs []int) (float64, error) {
		total, err := r.evaluate(ctx, params, grad, graphs)
		return total.value, err
	}}, params)
	return r.finish(ctx, params, Summary{Objective: math.NaN(), Gap: math.Inf(1)}, err)
}
