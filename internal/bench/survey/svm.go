package main

import (
	"context"
	"errors"
	"math"
	"os"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

// machineFit times a trainer. Its quality is the share of the test rows whose best score is their class's.
func machineFit(t *trial, trainer marginal.Trainer, data marginal.Dataset, s sample) operation {
	var model marginal.Predictor
	t.quality = func() float64 {
		p := must(model.Predict(t.ctx, s.testX))
		var right float64
		for i, class := range marginal.DecideClasses(p.Labels, p.Scores).Decided.(marginal.Classes).Index {
			if class == s.testY[i] {
				right++
			}
		}
		return right / float64(len(s.testY))
	}
	return func(ctx context.Context) (err error) {
		model, err = trainer.Train(ctx, data)
		return err
	}
}

// machineScores times a trainer. Its quality is the root mean square of the test rows' scores less want.
func machineScores(t *trial, trainer marginal.Trainer, data marginal.Dataset, s sample, want []int) operation {
	var model marginal.Predictor
	t.quality = func() float64 {
		var sum float64
		for i, score := range must(model.Predict(t.ctx, s.testX)).Scores {
			sum += math.Pow(score-float64(want[i]), 2)
		}
		return math.Sqrt(sum / float64(len(want)))
	}
	return func(ctx context.Context) (err error) {
		model, err = trainer.Train(ctx, data)
		return err
	}
}

func classesAsTags(s sample) marginal.Dataset {
	tags := make([][]int, len(s.y))
	for i := range tags {
		tags[i] = s.y[i : i+1]
	}
	return marginal.Dataset{X: s.x, Y: marginal.NewTags(tags)}
}

func predictAll(model marginal.Predictor, x marginal.Input) operation {
	return func(ctx context.Context) error {
		_, err := model.Predict(ctx, x)
		return err
	}
}

func init() {
	draw := func(t *trial, k kernel.Kernel, sparse bool, classes int) sample {
		return kernelSample(t, k, sparse, t.count(80, 1000), 500, classes)
	}
	for _, c := range []struct {
		name    string
		trainer marginal.Trainer
		sparse  bool
		classes int
	}{
		{"two/rbf/dense", svm.Classifier{}, false, 2},
		{"two/rbf/sparse", svm.Classifier{}, true, 2},
		{"many/rbf/dense", svm.Classifier{}, false, 10},
		{"many/rbf/sparse", svm.Classifier{}, true, 10},
		{"logistic/two", svm.Logistic{}, false, 2},
		{"logistic/many", svm.Logistic{}, false, 10},
		{"perceptron/many", svm.Perceptron{}, false, 10},
	} {
		add("svm/fit/"+c.name, func(t *trial) operation {
			s := draw(t, nil, c.sparse, c.classes)
			return machineFit(t, c.trainer, s.train(), s)
		})
	}
	for _, k := range namedKernels[1:] {
		add("svm/fit/two/"+k.name+"/dense", func(t *trial) operation {
			s := draw(t, k.Kernel, false, 2)
			return machineFit(t, svm.Classifier{Kernel: k.Kernel}, s.train(), s)
		})
	}
	add("svm/fit/two/rbf/noise", func(t *trial) operation { // isotropic and wide, so that nearly every row is a support vector
		const dim = 500
		s := denseSample(t, t.count(40, 1000), 200, dim, 2)
		for _, x := range []marginal.Input{s.x, s.testX} {
			values := x.(marginal.Dense).Data
			for i, noise := range normals(t, len(values), 1) {
				values[i] = values[i]/20 + noise
			}
		}
		shareValue(t, "kernel", must(kernel.Resolve(nil, s.share(t).train())))
		return machineFit(t, svm.Classifier{}, s.train(), s)
	})
	eachDensity("svm/fit/tags/rbf", func(t *trial, sparse bool) operation {
		s := draw(t, nil, sparse, 10)
		return machineFit(t, svm.Classifier{}, classesAsTags(s), s)
	})
	add("svm/fit/regressor", func(t *trial) operation {
		s := draw(t, nil, false, 4)
		y := make(marginal.Values, len(s.y))
		for i, class := range s.y {
			y[i] = float64(class)
		}
		return machineScores(t, svm.Regressor{Epsilon: 0.1}, marginal.Dataset{X: s.x, Y: y}, s, s.testY)
	})
	add("svm/fit/oneclass", func(t *trial) operation {
		s := draw(t, nil, false, 4)
		return machineScores(t, svm.OneClass{}, marginal.Dataset{X: s.x}, s, make([]int, len(s.testY)))
	})

	// Every learner predicts through one Model.
	trained := func(t *trial, sparse bool, rows, classes int) (*svm.Model, sample) {
		s := kernelSample(t, nil, sparse, min(t.count(80, 1500), 1500), rows, classes)
		return must(svm.Classifier{}.Fit(t.ctx, s.train())), s
	}
	add("svm/predict/two/dense", func(t *trial) operation {
		model, s := trained(t, false, t.count(10, 2000), 2)
		return predictAll(model, s.testX)
	})
	eachDensity("svm/predict/many", func(t *trial, sparse bool) operation {
		model, s := trained(t, sparse, t.count(10, 1000), 10)
		return predictAll(model, s.testX)
	})
	for _, name := range []string{"read", "write"} {
		add("svm/libsvm/"+name, func(t *trial) operation {
			model := must(svm.Classifier{}.Fit(t.ctx, kernelSample(t, nil, false, t.count(40, 500), 1, 10).train()))
			write := func(context.Context) error {
				file, err := os.Create(t.path("model"))
				if err != nil {
					return err
				}
				return errors.Join(svm.LIBSVM{}.Write(file, model), file.Close())
			}
			if check(write(t.ctx)); name == "write" {
				return write
			}
			return func(context.Context) error {
				file, err := os.Open(t.path("model"))
				if err != nil {
					return err
				}
				_, err = svm.LIBSVM{}.Read(file)
				return errors.Join(err, file.Close())
			}
		})
	}

	for _, c := range []struct {
		name  string
		build func(c float64, k kernel.Kernel) marginal.Trainer
	}{
		{"classifier", func(c float64, k kernel.Kernel) marginal.Trainer { return svm.Classifier{C: c, Kernel: k} }},
		{"logistic", func(c float64, k kernel.Kernel) marginal.Trainer { return svm.Logistic{C: c, Kernel: k} }},
	} {
		add("svm/search/"+c.name, func(t *trial) operation {
			s := kernelSample(t, nil, false, t.count(40, 300), 500, 2)
			grid := cv.Grid2([]float64{1, 10, 100}, []float64{0.5, 2}, func(price, scale float64) marginal.Trainer {
				return c.build(price, kernel.RBF{Scale: scale})
			})
			return machineFit(t, cv.Search{Candidates: grid}, s.train(), s)
		})
	}
}
