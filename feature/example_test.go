package feature_test

import (
	"context"
	"fmt"
	"log"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/knn"
)

func ExamplePipeline() {
	ctx := context.Background()
	// The first feature tells the classes apart; the second is only larger.
	train := marginal.Dataset{
		X: marginal.Dense{Data: []float32{0.1, 100, 0.2, 900, 0.8, 300, 0.9, 700}, Dim: 2},
		Y: marginal.NewClasses([]string{"night", "night", "day", "day"}),
	}
	model, err := feature.Pipeline{
		Steps:   []marginal.Step{feature.Standard{}},
		Trainer: knn.Classifier{K: 1},
	}.Fit(ctx, train)
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Predict(ctx, marginal.Dense{Data: []float32{0.1, 310}, Dim: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Decided.(marginal.Classes).At(0))
	// Output: night
}

func ExampleMinMax() {
	x := marginal.Dense{Data: []float32{10, 20, 50}, Dim: 1}
	scaler, err := feature.MinMax{Min: -1, Max: 1}.Fit(context.Background(), marginal.Dataset{X: x})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scaler.AppendRow(nil, []float32{40}))
	// Output: [0.5] <nil>
}

// RootSIFT is the square root of a descriptor that sums to 1.
func ExampleChain() {
	ctx := context.Background()
	x := marginal.Dense{Data: []float32{9, 0, 16}, Dim: 3}
	rootSIFT, err := feature.Chain{feature.UnitLength{Norm: feature.L1}, feature.Power{}}.Fit(ctx, marginal.Dataset{X: x})
	if err != nil {
		log.Fatal(err)
	}
	out, err := rootSIFT.Transform(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", out.(marginal.Dense).Data)
	// Output: [0.60 0.00 0.80]
}

func ExamplePCA() {
	x := marginal.Dense{Data: []float32{0, 0, 3, 4, 6, 8}, Dim: 2}
	projection, err := feature.PCA{Share: 0.95}.Fit(context.Background(), marginal.Dataset{X: x})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("axes %.2f, variances %.2f\n", projection.Axes().Data, projection.Variances())
	// Output: axes [0.60 0.80], variances [16.67]
}

func ExampleKMeans() {
	ctx := context.Background()
	x := marginal.Dense{Data: []float32{1, 3, 100, 102}, Dim: 1}
	codebook, err := feature.KMeans{K: 2}.Fit(ctx, marginal.Dataset{X: x})
	if err != nil {
		log.Fatal(err)
	}
	nearest, err := codebook.Assign(ctx, marginal.Dense{Data: []float32{90}, Dim: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(codebook.Centres().Row(nearest[0]), codebook.Inertia())
	// Output: [101] 4
}

func ExampleHashing() {
	x := feature.Strings{Names: [][]string{{"word", "suffix=ing", "word"}}}
	out, err := feature.Hashing{}.Transform(context.Background(), x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.(marginal.Sparse).Row(0))
	// Output: [76640 152375] [-2 -1]
}

func ExampleDictionary() {
	x := feature.Strings{Names: [][]string{{"red", "car"}, {"red", "bus"}, {"blue", "car"}}}
	vocabulary, err := feature.Dictionary{MinCount: 2}.Fit(context.Background(), marginal.Dataset{X: x})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(vocabulary.Column("red"))
	fmt.Println(vocabulary.Column("bus"))
	// Output:
	// 1 true
	// 0 false
}

func ExampleScalerParameters() {
	scaler, err := feature.ScalerParameters{Centre: []float64{170, 70}, Scale: []float64{10, 20}}.Scaler()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scaler.AppendRow(nil, []float32{180, 60}))
	// Output: [1 -0.5] <nil>
}

func ExampleStandard() {
	train := marginal.Dense{Data: []float32{1, 100, 3, 300}, Dim: 2}
	scaler, err := feature.Standard{}.Fit(context.Background(), marginal.Dataset{X: train})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scaler.AppendRow(nil, []float32{4, 150}))
	// Output: [2 -0.5] <nil>
}

func ExampleUnitLength() {
	fmt.Println(feature.UnitLength{}.AppendRow(nil, []float32{3, -4}))
	// Output: [0.6 -0.8] <nil>
}

func ExamplePower() {
	fmt.Println(feature.Power{}.AppendRow(nil, []float32{9, 0, -4}))
	// Output: [3 0 -2] <nil>
}

func ExampleOnView() {
	ctx := context.Background()
	items := marginal.Views{
		{Name: "colour", X: marginal.Dense{Data: []float32{10, 30}, Dim: 1}},
		{Name: "sound", X: marginal.Dense{Data: []float32{7, 8}, Dim: 1}},
	}
	fitted, err := feature.OnView{View: 0, Step: feature.MinMax{}}.Fit(ctx, marginal.Dataset{X: items})
	if err != nil {
		log.Fatal(err)
	}
	scaled, err := fitted.Transform(ctx, items)
	if err != nil {
		log.Fatal(err)
	}
	for _, view := range scaled.(marginal.Views) {
		fmt.Println(view.Name, view.X.(marginal.Dense).Data)
	}
	// Output:
	// colour [0 1]
	// sound [7 8]
}
