package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/svm/linear"
)

// These are the snippets of docs/importing.md.

var ctx = context.Background()

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example_serve() {
	const path = "testdata/iris.mrgl"
	model, file, err := marginal.Open[marginal.Predictor](path)
	must(err)
	defer file.Close()
	p, err := model.Predict(ctx, marginal.Dense{Dim: 4, Data: []float32{6.7, 3.0, 5.2, 2.3}})
	must(err)
	fmt.Printf("%v %.2f\n", p.Labels, p.Probabilities)
	// Output: [setosa versicolor virginica] [0.01 0.00 0.99]
}

func Example_parameters() {
	scaler, err := feature.ScalerParameters{Centre: []float64{5, 20}, Scale: []float64{2, 10}}.Scaler()
	must(err)
	logistic, err := linear.Parameters{
		Labels:     marginal.NewLabels("ham", "spam"),                // classes_
		Weights:    marginal.Dense{Dim: 2, Data: []float32{1.5, -1}}, // coef_
		Intercepts: []float64{0.5},                                   // intercept_
		Logistic:   true,
	}.Model()
	must(err)
	model, err := feature.Parameters{Steps: []marginal.Transformer{scaler}, Predictor: logistic}.Model()
	must(err)
	p, err := model.Predict(ctx, marginal.Dense{Dim: 2, Data: []float32{7, 30}})
	must(err)
	fmt.Printf("%.2f\n", p.Probabilities)
	// Output: [0.27 0.73]
}

func Example_crfsuite() {
	const path = "../../crf/testdata/dicts.crfsuite"
	file, err := os.Open(path)
	must(err)
	defer file.Close()
	model, err := crf.ReadCRFsuiteModel(file)
	must(err)
	// In Python: [{"word": "Paris", "length": 5, "title": True}, {"word": "is", "length": 2}]
	labels, err := model.NewTagger().Append(ctx, nil, feature.Strings{
		Names:  [][]string{{"word:Paris", "length", "title"}, {"word:is", "length"}},
		Values: [][]float32{{1, 5, 1}, {1, 2}},
	})
	must(err)
	fmt.Println(labels)
	// Output: [LOC O]
}
