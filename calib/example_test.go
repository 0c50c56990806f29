package calib_test

import (
	"context"
	"fmt"
	"log"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/svm/linear"
)

func ExamplePlatt() {
	ctx := context.Background()
	train := marginal.Dataset{
		X: marginal.Dense{Dim: 1, Data: []float32{1, 2, 3, 4, 5, 11, 12, 13, 14, 15}},
		Y: marginal.NewClasses([]string{"cold", "cold", "cold", "cold", "cold", "warm", "warm", "warm", "warm", "warm"}),
	}
	model, err := calib.Platt{Base: knn.Classifier{K: 3}}.Train(ctx, train)
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Predict(ctx, marginal.Dense{Dim: 1, Data: []float32{14}})
	if err != nil {
		log.Fatal(err)
	}
	// All three neighbours agree, but ten rows do not justify certainty.
	fmt.Printf("%v %.2f\n", p.Labels, p.Probabilities)
	// Output: [cold warm] [0.14 0.86]
}

func ExampleIsotonic() {
	ctx := context.Background()
	x, classes := marginal.Dense{Dim: 1}, []string(nil)
	for i := range 400 { // A quarter of the low rows are faulty, and three quarters of the high ones.
		class := "sound"
		if (i%4 == 0) == (i < 200) {
			class = "faulty"
		}
		x.Data, classes = append(x.Data, float32(i/200)), append(classes, class)
	}
	model, err := calib.Isotonic{Base: linear.Classifier{}}.Train(ctx, marginal.Dataset{X: x, Y: marginal.NewClasses(classes)})
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Predict(ctx, marginal.Dense{Dim: 1, Data: []float32{0, 1}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Labels[0], p.Probabilities[0] < 0.4, p.Probabilities[2] > 0.6)
	// Output: faulty true true
}

func ExampleFusion() {
	ctx := context.Background()
	train := marginal.Dataset{
		X: marginal.Views{
			{Name: "colour", X: marginal.Dense{Dim: 1, Data: []float32{1, 2, 3, 4, 5, 11, 12, 13, 14, 15}}},
			{Name: "sound", X: marginal.Dense{Dim: 1, Data: []float32{9, 8, 9, 7, 8, 1, 2, 1, 3, 2}}},
		},
		Y: marginal.NewClasses([]string{"city", "city", "city", "city", "city", "sea", "sea", "sea", "sea", "sea"}),
	}
	model, err := calib.Fusion{Learners: []marginal.Trainer{knn.Classifier{K: 3}}, Weights: []float64{3, 1}}.Fit(ctx, train)
	if err != nil {
		log.Fatal(err)
	}
	// Two shots look like the sea. One sounds like a city, and the other is silent.
	p, err := model.Predict(ctx, marginal.Views{
		{Name: "colour", X: marginal.Dense{Dim: 1, Data: []float32{14, 14}}},
		{Name: "sound", X: marginal.Dense{Dim: 1, Data: []float32{9, 0}}, Missing: []bool{false, true}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("sea: %.2f and %.2f\n", p.Probabilities[1], p.Probabilities[3])
	// Output: sea: 0.68 and 0.86
}

func ExampleSigmoid_Prob() {
	s := calib.Sigmoid{A: -2}
	fmt.Printf("%.2f %.2f\n", s.Prob(0), s.Prob(1))
	// Output: 0.50 0.88
}

func ExampleFitSigmoid() {
	s, err := calib.FitSigmoid(context.Background(), []float64{-1, -1, 1, 1}, []marginal.Mark{0, 0, 1, 1}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("A = %.2f, P(1) = %.2f\n", s.A, s.Prob(1))
	// Output: A = -1.10, P(1) = 0.75
}

func ExampleFitIsotonic() {
	curve, err := calib.FitIsotonic(context.Background(), []float64{1, 2, 3, 4}, []marginal.Mark{0, 1, 0, 1}, nil)
	if err != nil {
		log.Fatal(err)
	}
	// The middle rows make one step, and still do not tie.
	fmt.Printf("%.2f %.2f\n", curve.Prob(2), curve.Prob(3))
	// Output: 0.49 0.51
}

func ExampleShiftPrior() {
	// Half the training rows were positive, and one in a hundred will be.
	fmt.Printf("%.3f\n", calib.ShiftPrior(0.9, 0.5, 0.01))
	// Output: 0.083
}

func ExampleParameters() {
	base, err := linear.Parameters{Labels: marginal.NewLabels("ham", "spam"), Weights: marginal.Dense{Dim: 1, Data: []float32{1}}}.Model()
	if err != nil {
		log.Fatal(err)
	}
	model, err := calib.Parameters{Base: base, Sigmoids: []calib.Sigmoid{{A: -2}}}.Model()
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Predict(context.Background(), marginal.Dense{Dim: 1, Data: []float32{1}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %.2f\n", p.Labels, p.Probabilities)
	// Output: [ham spam] [0.12 0.88]
}
