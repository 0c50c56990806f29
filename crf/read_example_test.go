package crf_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
)

func ExampleCoNLL() {
	ctx := context.Background()
	file := strings.NewReader(`the DT B-NP
cat NN I-NP
sleeps VBZ B-VP

dogs NNS B-NP
chase VBP B-VP
a DT B-NP
ball NN I-NP
`)
	train, err := crf.CoNLL{}.Read(file)
	if err != nil {
		log.Fatal(err)
	}
	model, err := crf.LogLoss{}.Train(ctx, train.Dataset)
	if err != nil {
		log.Fatal(err)
	}
	x, err := crf.CoNLL{}.Like(train).Sentence([][]string{{"a", "DT"}, {"bird", "NN"}, {"sings", "VBZ"}})
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Predict(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	tags := p.Decided.(marginal.Classes)
	fmt.Println(tags.At(0), tags.At(1), tags.At(2))
	// Output: B-NP I-NP B-VP
}

func ExampleReadCRFsuite() {
	data, err := crf.ReadCRFsuite(strings.NewReader("B-TIME\tw=12\\:30\tdigits:0.8\nI-TIME\tw=pm\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(marginal.LabelsOf(data.Y), marginal.Nodes(data.X))
	// Output: [B-TIME I-TIME] {[[w=12:30 digits] [w=pm]] [[1 0.8] []]}
}

const places = "we O\nflew O\nto O\nParis PLACE\n\nOslo PLACE\nis O\ncold O\n\nthey O\nlike O\nRome PLACE\nin O\nspring O\n"

func ExampleSpelling() {
	ctx := context.Background()
	train, err := crf.CoNLL{Templates: append(crf.Window(1), crf.Spelling(1)...)}.Read(strings.NewReader(places))
	if err != nil {
		log.Fatal(err)
	}
	model, err := crf.LogLoss{L2: 0.1}.Fit(ctx, train.Dataset)
	if err != nil {
		log.Fatal(err)
	}
	// The model has kept the templates, as a saved one does.
	x, err := model.Sentence([]string{"she", "left", "Århus", "today"})
	if err != nil {
		log.Fatal(err)
	}
	labels, err := model.NewTagger().Append(ctx, nil, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(labels)
	// Output: [O O PLACE O]
}

func ExampleModel_FeatureWeights() {
	train, err := crf.CoNLL{Templates: []crf.Template{{Column: 1}, {Column: 1, Form: crf.Case}}}.Read(strings.NewReader(places))
	if err != nil {
		log.Fatal(err)
	}
	model, err := crf.LogLoss{Potential: crf.Linear{Pairs: crf.SeenPairs, NoBias: true}}.Fit(context.Background(), train.Dataset)
	if err != nil {
		log.Fatal(err)
	}
	weights, err := model.FeatureWeights()
	if err != nil {
		log.Fatal(err)
	}
	for _, w := range weights[:2] {
		fmt.Printf("%+.1f %v %v\n", w.Weight, w.Label, w.Feature)
	}
	// Output:
	// +0.9 O case:1[0]=lower
	// +0.6 PLACE case:1[0]=title
}
