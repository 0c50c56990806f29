package linear_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/svm/linear"
)

// The fields are laid out as the attributes of a scikit-learn LogisticRegression.
func ExampleParameters() {
	model, err := linear.Parameters{
		Labels:     marginal.NewLabels("ham", "spam"),
		Weights:    marginal.Dense{Data: []float32{2, -1}, Dim: 2},
		Intercepts: []float64{-0.5},
		Logistic:   true,
	}.Model()
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Predict(context.Background(), marginal.Dense{Data: []float32{1, 0}, Dim: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %.2f\n", p.Labels, p.Probabilities)
	// Output: [ham spam] [0.18 0.82]
}

func ExampleLIBLINEAR() {
	const file = `solver_type L2R_LR
nr_class 2
label 1 -1
nr_feature 2
bias 1
w
2
-1
-0.5
`
	model, err := linear.LIBLINEAR{}.Read(strings.NewReader(file))
	if err != nil {
		log.Fatal(err)
	}
	scores, err := model.AppendScores(context.Background(), nil, []float32{1, 0})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Labels(), scores)
	// Output: [1 -1] [1.5 -1.5]
}
