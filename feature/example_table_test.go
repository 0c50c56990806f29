package feature_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/knn"
)

func ExampleImpute() {
	ctx := context.Background()
	x := marginal.Mixed{{Name: "age", Numbers: []float32{20, float32(math.NaN()), 30, 70}}}
	imputer, err := feature.Impute{Median: true}.Fit(ctx, marginal.Dataset{X: x})
	if err != nil {
		log.Fatal(err)
	}
	rows, err := imputer.Transform(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows.(marginal.Dense).Data)
	// Output: [20 30 30 70]
}

func ExampleOneHot() {
	ctx := context.Background()
	format := dataset.CSV{Classes: dataset.Named("fruit")}
	train, err := format.Read(strings.NewReader("colour,grams,fruit\nred,150,apple\nyellow,,banana\nyellow,120,banana\nred,8,cherry\n"))
	if err != nil {
		log.Fatal(err)
	}
	model, err := feature.Pipeline{
		Steps:   []marginal.Step{feature.Impute{}, feature.OneHot{}, feature.MinMax{}},
		Trainer: knn.Classifier{K: 1},
	}.Fit(ctx, train.Dataset)
	if err != nil {
		log.Fatal(err)
	}
	// The columns come in another order, and black is new.
	test, err := dataset.CSV{}.Read(strings.NewReader("grams,colour\n,yellow\n9,black\n"))
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Predict(ctx, test.X)
	if err != nil {
		log.Fatal(err)
	}
	fruit := p.Decided.(marginal.Classes)
	fmt.Println(fruit.At(0), fruit.At(1))
	// Output: banana cherry
}
