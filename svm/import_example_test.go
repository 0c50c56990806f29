package svm_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

func ExampleLIBSVM_Read() {
	const file = `svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 2
rho 0
label 1 -1
probA -2
probB 0
nr_sv 1 1
SV
1 1:1
-1 2:1
`
	model, err := svm.LIBSVM{}.Read(strings.NewReader(file))
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Predict(context.Background(), marginal.Dense{Data: []float32{1, 0}, Dim: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("labels %v, scores %.2f, probabilities %.2f\n", p.Labels, p.Scores, p.Probabilities)
	// Output: labels [1 -1], scores [0.63 -0.63], probabilities [0.78 0.22]
}

// The fields are laid out as the attributes of a scikit-learn SVC.
func ExampleParameters() {
	model, err := svm.Parameters{
		Kernel:         kernel.RBF{Gamma: 0.5},
		Labels:         marginal.NewLabels(3, 8),
		SupportVectors: marginal.Dense{Data: []float32{0, 0, 2, 1}, Dim: 2},
		Counts:         []int{1, 1},
		Coefficients:   [][]float64{{-1, 1}},
		Intercepts:     []float64{0.25},
	}.Model()
	if err != nil {
		log.Fatal(err)
	}
	scores, err := model.AppendScores(context.Background(), nil, []float32{2, 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", scores)
	// Output: [-1.17 1.17]
}

func ExampleLIBSVM_Write() {
	ctx := context.Background()
	data := marginal.Dataset{X: marginal.Dense{Data: []float32{-1, 1}, Dim: 1}, Y: marginal.NewClasses([]int{0, 1})}
	model, err := svm.Classifier{}.Fit(ctx, data)
	if err != nil {
		log.Fatal(err)
	}
	var file strings.Builder
	if err := (svm.LIBSVM{}).Write(&file, model); err != nil {
		log.Fatal(err)
	}
	start, _, _ := strings.Cut(file.String(), "rho")
	fmt.Print(start)
	// Output:
	// svm_type c_svc
	// kernel_type rbf
	// gamma 1
	// nr_class 2
	// total_sv 2
}
