package learntest

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/marginal/marginal"
)

// ownership tries unweighted rows too: dropping rows of weight 0 makes a copy as a side effect.
func (p problem) ownership(ctx context.Context) {
	p.ownershipOf(ctx, p.noisy)
	if p.Weights {
		p.ownershipOf(ctx, p.weighted)
	}
}

func (p problem) ownershipOf(ctx context.Context, fresh func() marginal.Dataset) {
	data, x := fresh(), p.test().X
	model := p.train(ctx, data)
	if !reflect.DeepEqual(data, fresh()) {
		failf("Train changed its data")
	}
	first := predict(ctx, model, x)
	if !reflect.DeepEqual(x, p.test().X) {
		failf("Predict changed its input")
	}
	want := first.Subset(slices.Concat(units(x)...))
	want.Decided = withOwnLabels(want.Decided)

	wipeInput(data.X)
	wipeTarget(data.Y)
	clear(data.Weights)
	wantSame("after the training data were overwritten", predict(ctx, model, x), want)

	predict(ctx, model, p.easy().X)
	wantSame("a prediction after the next call", first, want)

	clear(first.Labels)
	clear(first.Scores)
	clear(first.Probabilities)
	wipeTarget(first.Decided)
	wantSame("after a prediction was overwritten", predict(ctx, model, x), want)
}

func withOwnLabels(y marginal.Target) marginal.Target {
	switch y := y.(type) {
	case marginal.Classes:
		return marginal.Classes{Labels: slices.Clone(y.Labels), Index: y.Index}
	case marginal.Tags:
		return marginal.Tags{Labels: slices.Clone(y.Labels), Marks: y.Marks}
	}
	return y
}

func wipeInput(x marginal.Input) {
	switch x := marginal.Nodes(x).(type) {
	case marginal.Dense:
		clear(x.Data)
	case marginal.Sparse:
		clear(x.Offsets)
		clear(x.Columns)
		clear(x.Values)
	case marginal.Views:
		for _, view := range x {
			wipeInput(view.X)
		}
	}
}

func wipeTarget(y marginal.Target) {
	clear(marginal.LabelsOf(y))
	switch y := y.(type) {
	case marginal.Classes:
		clear(y.Index)
	case marginal.Tags:
		clear(y.Marks)
	case marginal.Values:
		clear(y)
	}
}

func (p problem) repeatable(ctx context.Context) {
	want := p.outcome(marginal.WithWorkers(ctx, 1), p.weighted())
	wantSame("4 workers against 1", p.outcome(marginal.WithWorkers(ctx, 4), p.weighted()), want)
}

// concurrent gives each goroutine other rows, so that shared scratch space shows.
func (p problem) concurrent(ctx context.Context) {
	const goroutines, rounds = 4, 4
	data := p.noisy()
	model := p.train(ctx, data)
	var inputs [goroutines]marginal.Input
	var wants [goroutines]*marginal.Prediction
	for g := range goroutines {
		inputs[g] = p.dataset(sample(testRows + 4*g)).X
		wants[g] = predict(ctx, model, inputs[g])
	}
	var failures [goroutines]error
	var all sync.WaitGroup
	for g := range goroutines {
		all.Go(func() {
			failures[g] = catch(func() {
				for range rounds {
					wantSame("concurrent prediction", predict(ctx, model, inputs[g]), wants[g])
				}
				if g < 2 {
					wantSame("concurrent training", predict(ctx, p.train(ctx, data), inputs[g]), wants[g])
				}
			})
		})
	}
	all.Wait()
	must("in a goroutine", errors.Join(failures[:]...))
}

// A countdown is a context that cancels itself once it has been consulted so many times.
type countdown struct {
	context.Context //nolint:containedctx // it is a context itself
	cancel          context.CancelFunc
	left            atomic.Int64
}

func (f *countdown) tick() {
	if f.left.Add(-1) < 0 {
		f.cancel()
	}
}

func (f *countdown) Err() error            { f.tick(); return f.Context.Err() }
func (f *countdown) Done() <-chan struct{} { f.tick(); return f.Context.Done() }

// wantCancellable cancels call before it starts, and then at later and later
// points. It must give the context's error, or else the whole result.
func wantCancellable(ctx context.Context, what string, want *marginal.Prediction, call func(context.Context) (*marginal.Prediction, error)) {
	for _, after := range []int64{0, 1, 2, 5, 20} {
		f := &countdown{}
		f.Context, f.cancel = context.WithCancel(ctx)
		f.left.Store(after)
		if after == 0 {
			f.cancel()
		}
		got, err := call(f)
		f.cancel()
		if after > 0 && err == nil {
			wantSame(what+" cancelled midway without an error", got, want)
		} else {
			wantError(what+" cancelled", err, context.Canceled)
		}
	}
}

func (p problem) cancellation(ctx context.Context) {
	data, x := p.noisy(), p.test().X
	model := p.train(ctx, data)
	want := predict(ctx, model, x)
	wantCancellable(ctx, "Train", want, func(short context.Context) (*marginal.Prediction, error) {
		model, err := p.trainer.Train(short, data)
		if err != nil {
			return nil, err
		}
		return predict(ctx, model, x), nil
	})
	wantCancellable(ctx, "Predict", want, func(short context.Context) (*marginal.Prediction, error) {
		return model.Predict(short, x)
	})
}
