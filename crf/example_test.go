package crf_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/feature"
)

// wordRows gives each word one feature: itself.
func wordRows(text string) (x feature.Strings) {
	for word := range strings.FieldsSeq(text) {
		x.Names = append(x.Names, []string{word})
	}
	return x
}

// In these sentences only its neighbours tell whether "fish" is a noun or a verb.
func fishSentences() marginal.Dataset {
	x, err := crf.Chains(wordRows("they fish  the fish swim  we fish  we eat the fish"), []int{2, 3, 2, 4})
	if err != nil {
		log.Fatal(err)
	}
	return marginal.Dataset{X: x, Y: marginal.NewClasses(strings.Fields("PRON VERB  DET NOUN VERB  PRON VERB  PRON VERB DET NOUN"))}
}

func ExampleLogLoss() {
	ctx := context.Background()
	model, err := crf.LogLoss{L2: 0.1}.Fit(ctx, fishSentences())
	if err != nil {
		log.Fatal(err)
	}
	labels, err := model.NewTagger().Append(ctx, nil, wordRows("they fish the fish"))
	fmt.Println(labels, err)
	// Output: [PRON VERB DET NOUN] <nil>
}

func ExampleHinge() {
	model, err := crf.Hinge{C: 1, Tolerance: 1e-3}.Fit(context.Background(), fishSentences())
	if err != nil {
		log.Fatal(err)
	}
	summary := model.Summary()
	fmt.Println("within 0.1% of the best objective:", summary.Gap <= 1e-3*summary.Objective)
	// Output: within 0.1% of the best objective: true
}

func ExampleModel_Decode() {
	ctx := context.Background()
	model, err := crf.LogLoss{L2: 0.1}.Fit(ctx, fishSentences())
	if err != nil {
		log.Fatal(err)
	}
	x, err := crf.Chains(wordRows("those fish"), []int{2})
	if err != nil {
		log.Fatal(err)
	}
	for _, first := range marginal.NewLabels("DET", "PRON") {
		best, err := model.Decode(ctx, x, crf.Fix{Row: 0, Label: first})
		if err != nil {
			log.Fatal(err)
		}
		y, _ := best[0].Labels.(marginal.Classes)
		fmt.Println(y.At(0), y.At(1), best[0].Exact)
	}
	// Output:
	// DET NOUN true
	// PRON VERB true
}

func ExampleGrids() {
	pixels := marginal.Dense{Dim: 1, Data: []float32{0.1, 0.9, 0.2, 0.7}}
	x, err := crf.Grids(pixels, []crf.Grid{{Rows: 2, Columns: 2}})
	if err != nil {
		log.Fatal(err)
	}
	contrast := marginal.Dense{Dim: 1}
	for _, e := range x.Edges(0) {
		step := pixels.Data[e.From] - pixels.Data[e.To]
		contrast.Data = append(contrast.Data, step*step)
	}
	x, err = x.WithEdgeFeatures(contrast)
	fmt.Printf("%v %.2f %v\n", x.Edges(0), contrast.Data, err)
	// Output: [{0 1 0} {0 2 1} {1 3 1} {2 3 0}] [0.64 0.01 0.04 0.25] <nil>
}

func ExamplePerceptron() {
	ctx, train := context.Background(), fishSentences()
	model, err := crf.Perceptron{}.Fit(ctx, train)
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Predict(ctx, train.X)
	if err != nil {
		log.Fatal(err)
	}
	y, _ := p.Decided.(marginal.Classes)
	fmt.Println(y.At(1), y.At(3)) // both are "fish"
	// Output: VERB NOUN
}

func ExampleTagger() {
	ctx := context.Background()
	model, err := crf.LogLoss{L2: 0.1}.Fit(ctx, fishSentences())
	if err != nil {
		log.Fatal(err)
	}
	tagger := model.NewTagger() // one for each goroutine
	var labels []marginal.Label
	for _, sentence := range []string{"we fish", "the fish swim"} {
		if labels, err = tagger.Append(ctx, labels[:0], wordRows(sentence)); err != nil {
			log.Fatal(err)
		}
		fmt.Println(labels)
	}
	// Output:
	// [PRON VERB]
	// [DET NOUN VERB]
}

func ExampleModel_Marginals() {
	ctx, train := context.Background(), fishSentences()
	model, err := crf.LogLoss{L2: 0.1}.Fit(ctx, train)
	if err != nil {
		log.Fatal(err)
	}
	sentences, err := model.Marginals(ctx, train.X)
	if err != nil {
		log.Fatal(err)
	}
	labels := model.Labels()
	fmt.Printf("%v %.1f\n", labels, sentences[0].Probabilities[len(labels):]) // of "fish" in "they fish"
	// Output: [DET NOUN PRON VERB] [0.0 0.1 0.0 0.8]
}
