package feature_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/svm/linear"
)

func ExampleGaussianMixture() {
	ctx := context.Background()
	x := marginal.Dense{Data: []float32{-1, 1, -1, 1, 8, 12}, Dim: 1}
	mixture, err := feature.GaussianMixture{K: 2}.Fit(ctx, marginal.Dataset{X: x})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("weights %.2f\n", slices.Sorted(slices.Values(mixture.Parameters().Weights)))

	// A low density marks an outlier.
	densities, err := mixture.LogDensity(ctx, marginal.Dense{Data: []float32{0, 10, 30}, Dim: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("log-densities %.1f\n", densities)
	// Output:
	// weights [0.33 0.67]
	// log-densities [-1.3 -2.7 -52.7]
}

func ExampleFisher() {
	ctx := context.Background()
	// A sound is a set of frames, and sounds differ in length.
	frames := func(values ...float32) feature.Set { return feature.Set{Dim: 2, Values: values} }
	sounds := feature.SetsOf(
		frames(1, 0, 1, 1, 2, 0), frames(2, 1, 1, 0),
		frames(0, 5, 1, 6), frames(1, 5, 0, 7, 0, 6, 1, 7),
	)
	model, err := feature.Pipeline{
		Steps:   []marginal.Step{feature.Fisher{K: 1}},
		Trainer: linear.Classifier{},
	}.Fit(ctx, marginal.Dataset{X: sounds, Y: marginal.NewClasses([]string{"hum", "hum", "hiss", "hiss"})})
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Predict(ctx, feature.SetsOf(frames(0, 6, 1, 6, 1, 5)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Decided.(marginal.Classes).At(0))
	// Output: hiss
}

func ExampleSetsOnDemand() {
	ctx := context.Background()
	// Each set is made when it is read: from a file, say.
	sets := feature.SetsOnDemand(3, func(_ context.Context, row int) (feature.Set, error) {
		return feature.Set{Dim: 1, Bytes: []uint8{0, 1, 2, 200}[:row+2]}, nil
	})
	words, err := feature.BagOfWords{K: 2}.Fit(ctx, marginal.Dataset{X: sets})
	if err != nil {
		log.Fatal(err)
	}
	histograms, err := feature.Transformers{words, feature.Power{Exponent: 2}}.Transform(ctx, sets)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", slices.Sorted(slices.Values(histograms.(marginal.Dense).Row(2))))
	// Output: [0.25 0.75]
}
