package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/svm/linear"
	"github.com/marginal/marginal/vision"
)

// A descriptor is a way from photographs to vectors of length 1.
type descriptor struct {
	name     string
	describe marginal.Transformer // learns nothing, so it is applied once
	encode   marginal.Step        // is fitted within each fold
}

var descriptors = []descriptor{
	{"colour histograms", vision.ColourHistogram{}, feature.Power{}},
	// Patches that overlap by half are the usual grid, and take half the time of the default.
	{"Fisher vectors of dense SIFT", vision.DenseSIFT{Step: 8}, feature.Fisher{}},
}

// keptBytes holds the SIFT descriptors of about 3,500 photographs. Those of any others
// are computed again whenever they are needed.
const keptBytes = 1 << 30

func learnFromPhotos(ctx context.Context, w io.Writer, train, _ source.Items) (found findings, _ error) {
	// Each fold pools every photograph anew, so there are few.
	var split cv.Splitter = cv.KFold{K: 3}
	if train.Len() > 3000 {
		split = cv.HoldOut{}
	}
	var best *cv.Result
	var chosen descriptor
	var described marginal.Dataset
	for _, d := range descriptors {
		data, result, err := d.tune(ctx, train.Dataset, split)
		if err != nil {
			return found, err
		}
		fmt.Fprintf(w, "Cross-validation on %s\n%v\n", d.name, result)
		if best == nil || result.Score > best.Score {
			best, chosen, described = result, d, data
		}
	}
	fmt.Fprintln(w, "Chosen:", chosen.name)

	// The encoder never reads the concepts, so one fit to all the photographs serves the
	// learner, its calibration and the index.
	encoder, err := chosen.encode.Learn(ctx, described)
	if err != nil {
		return found, err
	}
	if described.X, err = encoder.Transform(ctx, described.X); err != nil {
		return found, err
	}
	calibrated, err := calib.Platt{Base: best.Trainer.(feature.Pipeline).Trainer, Split: split}.Fit(ctx, described)
	if err != nil {
		return found, err
	}

	// With the descriptor and the encoder before it, the model takes images.
	steps := feature.Transformers{chosen.describe, encoder}
	if found.model, err = (feature.Parameters{Steps: steps, Predictor: calibrated}).Model(); err != nil {
		return found, err
	}
	found.embed = steps
	found.index, err = buildIndex(ctx, feature.Transformers{}, described.X)
	return found, err
}

// tune describes the photographs, and finds the learner that suits the descriptions.
func (d descriptor) tune(ctx context.Context, data marginal.Dataset, split cv.Splitter) (_ marginal.Dataset, _ *cv.Result, err error) {
	if data.X, err = d.describe.Transform(ctx, data.X); err != nil {
		return data, nil, err
	}
	if sets, ok := data.X.(feature.Sets); ok {
		data.X = sets.Cached(keptBytes) // for the search and the last fit alike
	}
	steps := []marginal.Step{d.encode}
	candidates := slices.Concat(
		grid("k-NN", steps, nearestNeighbours),
		grid("linear", steps, func(p *cv.Point) marginal.Trainer { return linear.Classifier{C: cv.Choice(p, "C", 0.1, 1, 10)} }),
	)
	result, err := cv.Search{Candidates: candidates, Split: split, Measure: cv.MAP, SkipRefit: true}.Fit(ctx, data)
	return data, result, err
}
