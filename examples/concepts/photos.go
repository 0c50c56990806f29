package main

import (
	"context"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/svm/linear"
	"github.com/marginal/marginal/vision"
)

// The views of a photograph.
const (
	texture = iota
	colour
)

// describe learns nothing, so it is applied once.
var describe = []marginal.Step{
	feature.MakeViews{N: 2},
	// Patches that overlap by half are the usual grid, and take half the time of the default.
	feature.OnView{View: texture, Step: vision.DenseSIFT{Step: 8}},
	feature.OnView{View: colour, Step: vision.ColourHistogram{}},
	feature.OnView{View: colour, Step: feature.Power{}},
}

// blends weighs the views, whose rows both have length 1.
var blends = map[string][]float64{
	"mostly texture": {texture: 1, colour: 0.5},
	"mostly colour":  {texture: 0.5, colour: 1},
}

// photoDetector is one candidate. The Fisher vectors are fitted within each fold, once for all of them.
func photoDetector(p *cv.Point) marginal.Trainer {
	weights := blends[cv.Choice(p, "", "mostly colour", "mostly texture")]
	return feature.Pipeline{
		Steps:   []marginal.Step{feature.OnView{View: texture, Step: feature.Fisher{}}, feature.ConcatViews{Weights: weights}},
		Trainer: linear.Classifier{C: cv.Choice(p, "C", 3, 0.3, 30)}, // the first of equals wins
	}
}

// keptBytes holds the SIFT descriptors of about 3,500 photographs. Those of any others
// are computed again whenever they are needed.
const keptBytes = 1 << 30

func learnFromPhotos(ctx context.Context, w io.Writer, train, _ source.Items) (found findings, _ error) {
	// By default the heap would grow to twice the kept descriptors. They hold no pointers, so collecting often is cheap.
	defer debug.SetGCPercent(debug.SetGCPercent(25))

	data := train.Dataset
	describer, err := fitAndApply(ctx, describe, &data)
	if err != nil {
		return found, err
	}
	views := data.X.(marginal.Views)
	views[texture].X = views[texture].X.(feature.Sets).Cached(keptBytes) // for the search and the last fit alike

	// Each fold pools every photograph anew, so there are few.
	search := cv.Search{Candidates: cv.GridN(photoDetector), Split: cv.KFold{K: 3}, Measure: cv.MAP, SkipRefit: true}
	if train.Len() > 3000 {
		search.Split = cv.HoldOut{}
	}
	best, err := search.Fit(ctx, data)
	if err != nil {
		return found, err
	}
	fmt.Fprintf(w, "Cross-validation of a linear model on Fisher vectors of dense SIFT and colour histograms\n%v\n", best)

	// The encoder never reads the concepts, so one fit to all the photographs serves the
	// learner, its calibration and the index.
	winner := best.Trainer.(feature.Pipeline)
	encoder, err := fitAndApply(ctx, winner.Steps, &data)
	if err != nil {
		return found, err
	}
	calibrated, err := calib.Platt{Base: winner.Trainer, Split: search.Split}.Fit(ctx, data)
	if err != nil {
		return found, err
	}

	// With both before it, the model takes images.
	steps := feature.Transformers{describer, encoder}
	if found.model, err = (feature.Parameters{Steps: steps, Predictor: calibrated}).Model(); err != nil {
		return found, err
	}
	found.embed = feature.Transformers{steps, withConcepts{calibrated}}
	found.index, err = buildIndex(ctx, withConcepts{calibrated}, data.X)
	return found, err
}

// fitAndApply fits the steps in turn, and replaces the rows of data by what they make of them.
func fitAndApply(ctx context.Context, steps []marginal.Step, data *marginal.Dataset) (fitted feature.Transformers, _ error) {
	for _, step := range steps {
		t, err := step.Learn(ctx, *data)
		if err != nil {
			return nil, err
		}
		if data.X, err = t.Transform(ctx, data.X); err != nil {
			return nil, err
		}
		fitted = append(fitted, t)
	}
	return fitted, nil
}
