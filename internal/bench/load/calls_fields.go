package main

import (
	"context"
	"image"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/crf/foe"
)

// fieldCalls covers the random fields: over chains, over grids, and as priors of images.
func fieldCalls() []call {
	chains := func(data func() marginal.Dataset, length int) func() marginal.Dataset {
		return func() marginal.Dataset {
			d := data()
			return marginal.Dataset{X: must(crf.Chains(d.X, slices.Repeat([]int{length}, d.Len()/length))), Y: d.Y}
		}
	}
	grid := func(side int) func() marginal.Dataset {
		return func() marginal.Dataset {
			d := classified(clustered(side*side, 8, 10))
			return marginal.Dataset{X: must(crf.Grids(d.X, []crf.Grid{{Rows: side, Columns: side}})), Y: d.Y}
		}
	}
	sentences := chains(sparse, 25)
	return slices.Concat([]call{
		training("crf.LogLoss", crf.LogLoss{}, sentences),
		training("crf.LogLoss/grid", crf.LogLoss{}, grid(700)),
		training("crf.LogLoss/pseudo", crf.LogLoss{Pseudo: true}, grid(700)),
		training("crf.Hinge", crf.Hinge{}, sentences),
		training("crf.Hinge/grid", crf.Hinge{}, grid(700)),
		training("crf.Perceptron", crf.Perceptron{}, sentences),
		training("crf.Neural", crf.LogLoss{Potential: crf.Neural{}}, chains(tall, 25)),
		training("crf.Kernel", crf.LogLoss{Potential: crf.Kernel{}}, chains(head(tall, 10_000), 25)),
	},
		inferenceCalls("crf.Model/chains", chains(head(tall, 1000), 25), chains(tall, 25), true),
		inferenceCalls("crf.Model/one chain", chains(head(tall, 1000), 25), chains(tall, 1_000_000), true),
		inferenceCalls("crf.Model/grid", grid(16), grid(1000), false),
		imageCalls(),
	)
}

func inferenceCalls(name string, train, data func() marginal.Dataset, ranked bool) []call {
	type task struct {
		*crf.Model
		x marginal.Input
	}
	prepare := sync.OnceValue(func() task { return task{must(crf.Perceptron{Epochs: 3}.Fit(context.Background(), train())), data().X} })
	all := []call{
		callOn(name+" Predict", prepare, func(ctx context.Context, t task) (*marginal.Prediction, error) { return t.Predict(ctx, t.x) }),
		callOn(name+" Decode", prepare, func(ctx context.Context, t task) ([]crf.Labelling, error) { return t.Decode(ctx, t.x) }),
		callOn(name+" Marginals", prepare, func(ctx context.Context, t task) ([]crf.Marginals, error) { return t.Marginals(ctx, t.x) }),
	}
	if ranked {
		all = append(all, callOn(name+" NBest", prepare, func(ctx context.Context, t task) ([][]crf.Labelling, error) { return t.NBest(ctx, t.x, 5) }))
	}
	return all
}

func imageCalls() []call {
	type photo struct{ img, mask image.Image }
	large := sync.OnceValue(func() photo {
		img, mask := picture(4000, 3000)
		return photo{img, mask}
	})
	return []call{
		callOn("foe.Denoise", large, func(ctx context.Context, p photo) (image.Image, error) { return foe.Denoise(ctx, p.img, 10) }),
		callOn("foe.Inpaint", large, func(ctx context.Context, p photo) (image.Image, error) { return foe.Inpaint(ctx, p.img, p.mask) }),
		callOn("foe.EstimateNoise", large, func(ctx context.Context, p photo) (float64, error) { return foe.EstimateNoise(ctx, p.img) }),
		callOn("foe.Learner Fit", large, func(ctx context.Context, p photo) (*foe.Prior, error) {
			return foe.Learner{}.Fit(ctx, []image.Image{p.img})
		}),
	}
}
