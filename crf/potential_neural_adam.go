package crf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf/infer"
	"github.com/marginal/marginal/crf/internal/neural"
	"github.com/marginal/marginal/internal/adam"
	"github.com/marginal/marginal/internal/mlp"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

const (
	// shardNodes is the size of the parts of a step that run side by side, of which there are
	// at least two. Their number must not depend on the workers, since it orders a sum.
	shardNodes = 128
	// tableRate is how much faster a table moves than a network's weights, many of which
	// move each score together.
	tableRate = 8
	longStep  = 1024 // nodes
)

// An adamTrainer is the state of minibatch training. A step deals its graphs out to shards, which run the
// networks, inference and back-propagation side by side. It takes the loss from a risk but not the
// gradient, which is cheaper to sum a block at a time, just before Adam needs it.
type adamTrainer struct {
	*neuralFunction
	risk     *risk
	nets     *neural.Networks
	tables   []float32 // the parameters after the networks: of edges, or of pairs of tags
	dropouts []*mlp.Dropout
	key      uint64 // picks the step's dropout
	gradient *neural.Gradient
	moments  adam.Moments
	scale    float32 // brings the gradient to a size that suits Adam, whatever the weights
	shards   []*stepShard
	passes   []*neural.Pass // of the shards in use
}

// A stepShard is the graphs of a step that one goroutine takes. Its parameters, as a
// [Pass], are only the tables.
type stepShard struct {
	shard
	trainer *adamTrainer
	own     *neural.Pass
	graphs  []int
}

func (s *stepShard) Forward(ctx context.Context, _ []float32, graphs []int, scores *Tables) error {
	return s.own.Forward(ctx, graphs, (*neural.Tables)(scores), s.trainer.dropouts, s.trainer.key)
}

func (s *stepShard) Backward(ctx context.Context, grad, _ []float32, _ []int, d *Tables) error {
	copy(grad, d.Edges)
	return s.own.Backward(ctx, (*neural.Tables)(d), s.trainer.scale)
}

// Minimize implements [Optimizer].
func (f *neuralFunction) Minimize(ctx context.Context, objective Objective, params []float32) error {
	if objective.L1 != 0 {
		return fmt.Errorf("crf: %w: an L1 penalty on a neural potential", marginal.ErrUnsupported)
	}
	if objective.risk == nil {
		return fmt.Errorf("crf: %w: a neural potential needs a learner's own objective", marginal.ErrUnsupported)
	}
	x := &f.problem.X
	perEpoch := min((x.Len()-1)/f.Batch+1, x.Count())
	nodes := x.Len() / perEpoch
	steps := perEpoch * cmp.Or(f.Epochs, defaultEpochs(perEpoch, nodes))
	d := f.newAdamTrainer(objective.risk, params, nodes)
	ctx, advance := marginal.StartTask(ctx, "crf: Adam", steps)
	random := rand.New(rand.NewPCG(f.problem.Seed, math.MaxUint64))
	order := random.Perm(x.Count())
	// The rate averages half its peak, so idle weights end at exp(−shrink) of their start.
	shrink := objective.L2 * min(1, 64/math.Sqrt(float64(x.Len())))
	decay := 2 * shrink / (f.Rate * float64(steps))
	for t := range steps {
		i := t % perEpoch
		if i == 0 {
			random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		}
		d.key = random.Uint64()
		if err := d.propagate(ctx, order[i*len(order)/perEpoch:(i+1)*len(order)/perEpoch]); err != nil {
			return err
		}
		if err := d.move(ctx, t, f.Rate*adam.Ramp(t, steps), decay); err != nil {
			return err
		}
		advance(1)
	}
	return nil
}

// defaultEpochs returns the epochs to take, if each has so many steps of so many nodes.
func defaultEpochs(steps, nodes int) int {
	least := 1000
	if nodes > longStep { // Such steps are costly, and less noisy.
		least = 250
	}
	return max(8, (least+steps-1)/steps)
}

// newAdamTrainer prepares for steps of about so many nodes.
func (f *neuralFunction) newAdamTrainer(r *risk, params []float32, nodes int) *adamTrainer {
	weights := f.problem.Weights
	d := &adamTrainer{
		neuralFunction: f, risk: r, nets: f.initial.With(params), moments: adam.New(len(params)),
		scale: float32(float64(len(weights)) / floats.Sum(weights)),
	}
	d.gradient = neural.NewGradient(d.nets)
	d.tables = params[d.gradient.Offsets[len(d.nets.Nets)]:]
	for i, net := range d.nets.Nets {
		input := 0.0 // The few features of an edge can seldom stand in for each other.
		if i == 0 {
			input = f.InputDropout
		}
		d.dropouts = append(d.dropouts, mlp.NewDropout(net, input, f.Dropout, f.problem.Seed+uint64(i)))
	}
	for range min(max(nodes/shardNodes, 2), maxShards) {
		s := &stepShard{trainer: d, own: d.nets.NewPass(&f.problem.X, f.inputs)}
		s.shard = shard{workspace: newWorkspace(r.model.inference), pass: s, grad: make([]float32, len(d.tables))}
		if tags, ok := r.f.(*tagFunction); ok {
			s.pass = &tagPass{tagFunction: tags, pass: s}
		}
		d.shards = append(d.shards, s)
	}
	return d
}

// divide deals the graphs out to the shards, each to the one with the fewest nodes.
func (d *adamTrainer) divide(graphs []int) []*stepShard {
	shards := d.shards[:min(len(d.shards), len(graphs))]
	var sizes [maxShards]float64
	d.passes = d.passes[:0]
	for _, s := range shards {
		s.graphs, d.passes = s.graphs[:0], append(d.passes, s.own)
	}
	for i, g := range graphs {
		if i >= len(shards) {
			i = floats.MinIdx(sizes[:len(shards)])
		}
		shards[i].graphs = append(shards[i].graphs, g)
		sizes[i] += float64(d.problem.X.size(g))
	}
	return shards
}

// propagate takes the graphs forward, through inference and back.
func (d *adamTrainer) propagate(ctx context.Context, graphs []int) error {
	shards := d.divide(graphs)
	var step infer.Footprint
	for _, s := range shards {
		own := d.risk.demand.of(&d.risk.x, slices.Values([][]int{s.graphs}))
		step.Total, step.Tables = step.Total+own.Total, step.Tables+own.Tables
	}
	if _, err := workspacesWithin(ctx, step, d.risk.held); err != nil {
		return err
	}
	err := work.For(ctx, len(shards), func(i int) error {
		s := shards[i]
		clear(s.grad)
		if err := d.risk.forward(ctx, s.workspace, s.pass, d.tables, s.graphs); err != nil {
			return err
		}
		if _, err := d.risk.loss.sum(ctx, s.workspace, &d.risk.x, d.risk.truths, s.graphs, &s.scores, &s.d); err != nil {
			return err
		}
		return s.pass.Backward(ctx, s.grad, d.tables, s.graphs, &s.d)
	})
	if errors.Is(err, marginal.ErrNotFinite) || errors.Is(err, marginal.ErrValue) {
		return errScoreOverflow
	}
	return err
}

// move takes step t with the gradient that propagate left.
func (d *adamTrainer) move(ctx context.Context, t int, rate, decay float64) error {
	sum := d.shards[0].grad
	for _, s := range d.shards[1:len(d.passes)] {
		simd.Axpy(1, s.grad, sum)
	}
	simd.AffinePower(sum, sum, d.scale, 0, 1)
	d.moments.Move(adam.At(t, tableRate*rate, decay/tableRate), d.gradient.Offsets[len(d.nets.Nets)], d.tables, sum)
	step := adam.At(t, rate, decay)
	return d.gradient.Sum(ctx, d.passes, func(offset int, weights, gradient []float32) { d.moments.Move(step, offset, weights, gradient) })
}
