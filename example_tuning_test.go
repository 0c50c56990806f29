package marginal_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

// Tune an SVM on MAP, give it probabilities, save it, and predict with what was saved.
func Example() {
	ctx := context.Background()
	x := marginal.Dense{Dim: 2}
	var labels []string
	for i := range 40 {
		sin, cos := math.Sincos(float64(i))
		x.Data = append(x.Data, float32(cos), float32(sin), float32(3*cos), float32(3*sin))
		labels = append(labels, "inner", "outer")
	}
	train := marginal.Dataset{X: x, Y: marginal.NewClasses(labels)}

	grid := cv.Grid2([]float64{1, 10}, []float64{0.5, 1, 2}, func(c, g float64) marginal.Trainer {
		return svm.Classifier{C: c, Kernel: kernel.RBF{Scale: g}}
	})
	best, err := cv.Search{Candidates: grid}.Fit(ctx, train)
	if err != nil {
		log.Fatal(err)
	}
	model, err := calib.Platt{Base: best.Trainer}.Train(ctx, train)
	if err != nil {
		log.Fatal(err)
	}

	var file bytes.Buffer
	if err := marginal.Save(&file, model); err != nil {
		log.Fatal(err)
	}
	loaded, err := marginal.Load[marginal.Predictor](&file)
	if err != nil {
		log.Fatal(err)
	}
	p, err := loaded.Predict(ctx, marginal.Dense{Dim: 2, Data: []float32{0, 3}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("MAP %.2f, %v %.1f\n", best.Score, p.Labels, p.Probabilities)
	// Output: MAP 1.00, [inner outer] [0.0 1.0]
}
