package main

import (
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/svm"
)

// curveFit times a fit to plain scores. Its quality is the Brier score on them.
func curveFit[C calib.Curve](fit func(context.Context, []float64, []marginal.Mark, []float64) (C, error)) func(*trial) operation {
	return func(t *trial) operation {
		scores, truth := make([]float64, t.count(100, 100_000)), make([]marginal.Mark, t.count(100, 100_000))
		y := make([]int, len(scores))
		for i := range scores {
			if scores[i] = t.random.NormFloat64(); t.random.Float64() < 1/(1+math.Exp(1-3*scores[i])) {
				truth[i], y[i] = marginal.Positive, 1
			}
		}
		t.shape = fmt.Sprint(len(scores))
		shareArray(t, "scores", scores)
		shareArray(t, "y", y)
		var curve C
		t.quality = func() (brier float64) {
			for i, score := range scores {
				brier += math.Pow(curve.Prob(score)-float64(y[i]), 2) / float64(len(y))
			}
			return brier
		}
		return func(ctx context.Context) (err error) {
			curve, err = fit(ctx, scores, truth, nil)
			return err
		}
	}
}

// halvesAsViews gives each half of the features of dense rows a view.
func halvesAsViews(rows marginal.Input) marginal.Input {
	x := rows.(marginal.Dense)
	left, right := marginal.Dense{Dim: x.Dim / 2}, marginal.Dense{Dim: x.Dim - x.Dim/2}
	for i := range x.Len() {
		left.Data, right.Data = append(left.Data, x.Row(i)[:left.Dim]...), append(right.Data, x.Row(i)[left.Dim:]...)
	}
	return marginal.Views{{X: left}, {X: right}}
}

func init() {
	add("calib/curve/sigmoid", curveFit(calib.FitSigmoid))
	add("calib/curve/isotonic", curveFit(calib.FitIsotonic))
	for _, c := range []struct {
		name    string
		trainer marginal.Trainer
	}{
		{"platt", calib.Platt{Base: svm.Classifier{}}},
		{"isotonic", calib.Isotonic{Base: svm.Classifier{}}},
		{"fusion", calib.Fusion{Learners: []marginal.Trainer{svm.Classifier{}}}},
	} {
		draw := func(t *trial, n, m int) sample {
			s := kernelSample(t, nil, false, n, m, 4)
			if c.name == "fusion" {
				s.x, s.testX = halvesAsViews(s.x), halvesAsViews(s.testX)
			}
			return s
		}
		add("calib/fit/"+c.name, func(t *trial) operation {
			s := draw(t, t.count(60, 500), 500)
			return machineFit(t, c.trainer, s.train(), s)
		})
		add("calib/predict/"+c.name, func(t *trial) operation {
			s := draw(t, min(t.count(60, 300), 300), t.count(10, 2000))
			return predictAll(must(c.trainer.Train(t.ctx, s.train())), s.testX)
		})
	}
}
