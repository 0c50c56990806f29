package crf

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
)

// An online learner takes one graph at a time.
type online struct {
	*training
	*workspace
	pass   Pass
	random *rand.Rand
	order  []int
	graph  []int // the one in hand
}

func newOnline(t *training, seed uint64) online {
	return online{t, newWorkspace(t.earlyInference()), t.f.NewPass(), rand.New(rand.NewPCG(seed, 0)), slices.Clone(t.all), []int{0}}
}

// sweep calls step for each graph in a new random order, having made it the problem, with the
// scores that params then give.
func (o *online) sweep(ctx context.Context, params []float32, step func(g int, t *truth) error) error {
	o.random.Shuffle(len(o.order), func(i, j int) { o.order[i], o.order[j] = o.order[j], o.order[i] })
	for _, g := range o.order {
		o.graph[0] = g
		if err := o.forward(ctx, o.workspace, o.pass, params, o.graph); err != nil {
			return err
		}
		err := o.truths[g].setProblem(ctx, o.workspace, &o.scores)
		if err == nil {
			err = step(g, &o.truths[g])
		}
		if err != nil {
			return fmt.Errorf("crf: graph %d: %w", g, err)
		}
	}
	return nil
}

// difference sets d to amount·(φ(a) − φ(b)) for the graph in hand.
func (o *online) difference(ctx context.Context, amount float64, a, b []int32) error {
	if err := o.d.zeroLike(ctx, &o.scores); err != nil {
		return err
	}
	o.truths[o.graph[0]].addDifference(&o.d, float32(amount), a, b)
	return nil
}

// move adds to params amount times the features of labelling a, less those of b.
func (o *online) move(ctx context.Context, params []float32, amount float64, a, b []int32) error {
	if err := o.difference(ctx, amount, a, b); err != nil {
		return err
	}
	return o.pass.Backward(ctx, params, nil, o.graph, &o.d)
}
