package main

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/svm/linear"
)

// linearInputs makes rows of so many classes.
var linearInputs = map[string]func(t *trial, classes int) sample{
	"tall": func(t *trial, classes int) sample { return denseSample(t, t.count(100, 5000), 1, 64, classes) },
	"wide": func(t *trial, classes int) sample {
		return denseSample(t, t.bySize(20, 300, 1000), 1, t.bySize(100, 2000, 6000), classes)
	},
	"isotropic": func(t *trial, classes int) sample {
		s := denseSample(t, t.count(100, 1500), 1, t.bySize(20, 300, 300), classes)
		x, _ := s.x.(marginal.Dense)
		copy(x.Data, normals(t, len(x.Data), 1/math.Sqrt(float64(x.Dim))))
		for i, class := range s.y {
			x.Row(i)[class] += 0.1
		}
		return s
	},
	"unscaled": func(t *trial, classes int) sample {
		return unscaleColumns(t, denseSample(t, t.count(100, 2000), 1, 32, classes))
	},
	"wide-unscaled": func(t *trial, classes int) sample {
		return unscaleColumns(t, denseSample(t, t.bySize(20, 200, 600), 1, t.bySize(100, 1000, 3300), classes))
	},
	"sparse": func(t *trial, classes int) sample {
		return sparseSample(t, t.count(50, 3000), 1, t.bySize(2000, 30_000, 30_000), classes)
	},
	"sparse-narrow": func(t *trial, classes int) sample { return sparseSample(t, t.count(50, 3000), 1, 600, classes) },
}

// unscaleColumns gives each feature a unit of its own, from 0.1 to 100, and an origin.
func unscaleColumns(t *trial, s sample) sample {
	x, _ := s.x.(marginal.Dense)
	for j := range x.Dim {
		unit, origin := float32(math.Pow(10, 3*t.random.Float64()-1)), float32(4*t.random.Float64())
		for i := range x.Len() {
			x.Row(i)[j] = (x.Row(i)[j] + origin) * unit
		}
	}
	return s
}

// linearValues returns a noisy linear function of a tenth of the features.
func linearValues(t *trial, x marginal.Input, dim int) marginal.Values {
	weights := make([]float64, dim)
	for j := 0; j < dim; j += 10 {
		weights[j] = t.random.NormFloat64()
	}
	truth := must(linearModelOf(nil, weights, dim, false).Predict(t.ctx, x))
	y := marginal.Values(truth.Scores)
	for i := range y {
		y[i] += 0.3 * t.random.NormFloat64()
	}
	return y
}

func linearModelOf(labels []marginal.Label, weights []float64, dim int, logistic bool) *linear.Model {
	rows := marginal.Dense{Dim: dim}
	for _, w := range weights {
		rows.Data = append(rows.Data, float32(w))
	}
	return must(linear.Parameters{Labels: labels, Weights: rows, Intercepts: make([]float64, rows.Len()), Logistic: logistic}.Model())
}

func linearWidth(x marginal.Input) int {
	if x, ok := x.(marginal.Sparse); ok {
		return x.Dim
	}
	dense, _ := x.(marginal.Dense)
	return dense.Dim
}

// linearFit times a trainer, and scores it by its objective.
func linearFit(t *trial, trainer marginal.WarmTrainer, data marginal.Dataset, start marginal.Predictor) operation {
	var fitted marginal.Predictor
	t.quality = func() float64 {
		model, _ := fitted.(*linear.Model)
		return model.Objective()
	}
	return func(ctx context.Context) (err error) {
		fitted, err = trainer.TrainFrom(ctx, data, start)
		return err
	}
}

func init() {
	losses := map[string]linear.Loss{
		"squared-hinge": linear.SquaredHinge, "hinge": linear.Hinge, "crammer-singer": linear.CrammerSinger, "log": linear.Log,
	}
	penalties := map[string]linear.Penalty{"l2": linear.L2, "l1": linear.L1}
	for _, c := range []struct {
		loss, penalty, input string
		classes              int
	}{
		{"squared-hinge", "l2", "tall", 2}, {"squared-hinge", "l2", "isotropic", 3}, {"squared-hinge", "l2", "wide", 2},
		{"squared-hinge", "l2", "sparse", 2}, {"squared-hinge", "l1", "sparse", 2},
		{"hinge", "l2", "tall", 2}, {"hinge", "l2", "isotropic", 2}, {"hinge", "l2", "wide-unscaled", 2},
		{"hinge", "l2", "sparse", 2}, {"hinge", "l2", "sparse-narrow", 2}, {"hinge", "l1", "tall", 2},
		{"crammer-singer", "l2", "isotropic", 5}, {"crammer-singer", "l2", "sparse", 5}, {"crammer-singer", "l1", "tall", 3},
		{"log", "l2", "tall", 10}, {"log", "l2", "unscaled", 2}, {"log", "l2", "wide", 2}, {"log", "l2", "sparse", 2}, {"log", "l2", "sparse", 5},
		{"log", "l1", "isotropic", 2}, {"log", "l1", "sparse", 2}, {"log", "l1", "sparse-narrow", 2},
	} {
		add(fmt.Sprintf("linear/classify/%s/%s/%s/%d", c.loss, c.penalty, c.input, c.classes), func(t *trial) operation {
			s := linearInputs[c.input](t, c.classes).share(t)
			return linearFit(t, linear.Classifier{Loss: losses[c.loss], Penalty: penalties[c.penalty]}, s.train(), nil)
		})
	}
	for _, c := range []struct{ loss, penalty, input string }{
		{"squared", "l2", "tall"}, {"squared", "l2", "wide"}, {"squared", "l2", "sparse"},
		{"squared", "l1", "isotropic"}, {"squared", "l1", "sparse"},
		{"absolute", "l2", "isotropic"}, {"absolute", "l2", "sparse"}, {"absolute", "l1", "tall"},
	} {
		add(fmt.Sprintf("linear/regress/%s/%s/%s", c.loss, c.penalty, c.input), func(t *trial) operation {
			x := linearInputs[c.input](t, 2).x
			y := linearValues(t, x, linearWidth(x))
			t.share("x", x)
			shareArray(t, "y", y)
			r := linear.Regressor{Penalty: penalties[c.penalty]}
			if c.loss == "absolute" {
				r.Loss = linear.Absolute
			}
			return linearFit(t, r, marginal.Dataset{X: x, Y: y}, nil)
		})
	}
	add("linear/tags/sparse", func(t *trial) operation {
		const tags = 4
		s := linearInputs["sparse"](t, tags).share(t)
		y := marginal.Tags{Labels: marginal.NewClasses([]int{0, 1, 2, 3}).Labels, Marks: make([]marginal.Mark, len(s.y)*tags)}
		for i, class := range s.y {
			y.Row(i)[class] = marginal.Positive
		}
		return linearFit(t, linear.Classifier{}, marginal.Dataset{X: s.x, Y: y}, nil)
	})
	add("linear/warm-start", func(t *trial) operation {
		s := linearInputs["tall"](t, 10).share(t)
		start := must(linear.Classifier{Loss: linear.Log, C: 0.1}.Fit(t.ctx, s.train()))
		return linearFit(t, linear.Classifier{Loss: linear.Log}, s.train(), start)
	})
	for _, input := range []string{"tall", "sparse"} {
		add("linear/perceptron/"+input, func(t *trial) operation {
			data := linearInputs[input](t, 5).share(t).train()
			return func(ctx context.Context) error {
				_, err := linear.Classifier{Loss: linear.Perceptron}.Fit(ctx, data)
				return err
			}
		})
	}
}

// randomLinearModel returns a model of so many classes, whose weights the peer finds as c.weights.
func randomLinearModel(t *trial, classes, dim int, logistic bool) *linear.Model {
	numbers := make([]int, classes)
	for k := range numbers {
		numbers[k] = k
	}
	if classes == 2 {
		classes = 1
	}
	weights := marginal.Dense{Data: normals(t, classes*dim, 0.1), Dim: dim}
	t.share("weights", weights)
	shareValue(t, "logistic", logistic)
	return must(linear.Parameters{
		Labels: marginal.NewClasses(numbers).Labels, Weights: weights, Intercepts: make([]float64, classes), Logistic: logistic,
	}.Model())
}

func init() {
	for _, c := range []struct {
		name     string
		draw     func(t *trial, n, m, dim, classes int) sample
		dim      int
		classes  int
		logistic bool
	}{
		{"dense/2", denseSample, 256, 2, false}, {"dense/100", denseSample, 256, 100, false},
		{"dense/softmax", denseSample, 64, 10, true}, {"sparse/20", sparseSample, 30_000, 20, false},
	} {
		add("linear/predict/"+c.name, func(t *trial) operation {
			x := c.draw(t, t.count(10, 5000), 1, c.dim, 2).x
			t.share("x", x)
			model := randomLinearModel(t, c.classes, c.dim, c.logistic)
			return func(ctx context.Context) error {
				_, err := model.Predict(ctx, x)
				return err
			}
		})
	}
	for _, verb := range []string{"write", "read"} {
		add("linear/liblinear/"+verb, func(t *trial) operation {
			dim := t.count(20, 10_000)
			t.shape = fmt.Sprintf("5x%d", dim)
			model := randomLinearModel(t, 5, dim, false)
			var text bytes.Buffer
			check(linear.LIBLINEAR{}.Write(&text, model))
			return func(context.Context) (err error) {
				if verb == "read" {
					_, err = linear.LIBLINEAR{}.Read(bytes.NewReader(text.Bytes()))
					return err
				}
				text.Reset()
				return linear.LIBLINEAR{}.Write(&text, model)
			}
		})
	}
}
