package main

import (
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/svm/linear"
)

func init() {
	for _, c := range []struct {
		name     string
		splitter cv.Splitter
	}{{"k-fold", cv.KFold{}}, {"groups", cv.KFold{}}, {"hold-out", cv.HoldOut{}}} {
		add("cv/split/"+c.name, func(t *trial) operation {
			n := t.count(100, 50_000)
			t.shape = fmt.Sprint(n)
			classes, groups := make([]int, n), make([]int64, n)
			for i := range n {
				classes[i], groups[i] = t.random.IntN(10), t.random.Int64N(int64(n/10))
			}
			data := marginal.Dataset{X: marginal.Dense{Data: make([]float32, n), Dim: 1}, Y: marginal.NewClasses(classes)}
			shareArray(t, "y", classes)
			if c.name == "groups" {
				data.Groups = groups
				shareArray(t, "groups", groups)
			}
			return func(ctx context.Context) error {
				_, err := cv.Split(ctx, c.splitter, data, nil)
				return err
			}
		})
	}
	add("cv/search/logistic", func(t *trial) operation {
		data := denseSample(t, t.count(100, 2000), 1, 64, 2).share(t).train()
		cs := []float64{0.001, 0.01, 0.1, 1, 10}
		shareValue(t, "cs", cs)
		search := cv.Search{Measure: cv.Accuracy, Candidates: cv.Grid1(cs, func(c float64) marginal.Trainer {
			return linear.Classifier{Loss: linear.Log, C: c}
		})}
		var best *cv.Result
		t.quality = func() float64 { return best.Score }
		return func(ctx context.Context) (err error) {
			best, err = search.Fit(ctx, data)
			return err
		}
	})
	add("cv/out-of-fold/ridge", func(t *trial) operation {
		x := denseSample(t, t.count(100, 5000), 1, 64, 2).x
		y := linearValues(t, x, 64)
		t.share("x", x)
		shareArray(t, "y", y)
		return func(ctx context.Context) error {
			_, err := cv.OutOfFold(ctx, linear.Regressor{}, marginal.Dataset{X: x, Y: y}, nil)
			return err
		}
	})
}
