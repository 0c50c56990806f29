package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/svm"
	"github.com/marginal/marginal/svm/linear"
)

func learnerCalls() []call {
	some, values := head(tall, 100_000), func() marginal.Dataset { return valued(tall()) }
	grid := cv.Grid1([]float64{0.1, 1, 10}, func(c float64) marginal.Trainer { return svm.Classifier{C: c} })
	scaled := feature.Pipeline{Steps: []marginal.Step{feature.Standard{}}, Trainer: linear.Classifier{}}
	return slices.Concat([]call{
		training("knn.Classifier", knn.Classifier{}, tall), predicting("knn.Classifier", knn.Classifier{}, tall, 20_000),
		training("knn.Regressor", knn.Regressor{}, values),
		training("svm.Classifier", svm.Classifier{}, some), predicting("svm.Classifier", svm.Classifier{}, tall, 2000),
		training("svm.Classifier/wide", svm.Classifier{}, wide), predicting("svm.Classifier/wide", svm.Classifier{}, wide, 1000),
		training("svm.Classifier/sparse", svm.Classifier{}, head(sparse, 100_000)),
		training("svm.Regressor", svm.Regressor{}, head(values, 100_000)),
		training("svm.OneClass", svm.OneClass{}, func() marginal.Dataset { return marginal.Dataset{X: some().X} }),
		training("svm.Logistic", svm.Logistic{}, head(tall, 10_000)),
		training("svm.Perceptron", svm.Perceptron{}, some),
		training("linear.Classifier", linear.Classifier{}, tall), predicting("linear.Classifier", linear.Classifier{}, tall, 1000),
		training("linear.Classifier/sparse", linear.Classifier{}, sparse),
		training("linear.Classifier/wide", linear.Classifier{}, wide),
		training("linear.Hinge", linear.Classifier{Loss: linear.Hinge}, tall),
		training("linear.CrammerSinger", linear.Classifier{Loss: linear.CrammerSinger}, tall),
		training("linear.Log", linear.Classifier{Loss: linear.Log}, tall),
		training("linear.Perceptron", linear.Classifier{Loss: linear.Perceptron}, tall),
		training("linear.L1", linear.Classifier{Penalty: linear.L1}, tall),
		training("linear.L1/sparse", linear.Classifier{Penalty: linear.L1}, sparse),
		training("linear.Regressor", linear.Regressor{}, values),
		training("linear.Absolute", linear.Regressor{Loss: linear.Absolute}, values),
		training("feature.Pipeline", scaled, tall),
		training("calib.Platt", calib.Platt{Base: linear.Classifier{}}, tall),
		predicting("calib.Platt", calib.Platt{Base: linear.Classifier{}}, tall, 1000),
		training("calib.Isotonic", calib.Isotonic{Base: knn.Classifier{}}, some),
		training("calib.Fusion", calib.Fusion{Learners: []marginal.Trainer{linear.Classifier{}}}, func() marginal.Dataset {
			return marginal.Dataset{X: marginal.Views{{Name: "a", X: tall().X}}, Y: tall().Y}
		}),
		training("cv.Search/svm", cv.Search{Candidates: grid}, some),
		training("cv.Search/pipeline", cv.Search{Candidates: cv.List(scaled, knn.Classifier{})}, tall),
		callOn("cv.OutOfFold", tall, func(ctx context.Context, data marginal.Dataset) (*marginal.Prediction, error) {
			return cv.OutOfFold(ctx, knn.Classifier{}, data, cv.KFold{})
		}),
	}, curveCalls())
}

func training(name string, t marginal.Trainer, data func() marginal.Dataset) call {
	return callOn(name+" Train", data, t.Train)
}

// predicting predicts all of data by a model of its first rows.
func predicting(name string, t marginal.Trainer, data func() marginal.Dataset, rows int) call {
	model := func() marginal.Predictor { return must(t.Train(context.Background(), head(data, rows)())) }
	return callOn(name+" Predict", model, func(ctx context.Context, p marginal.Predictor) (*marginal.Prediction, error) {
		return p.Predict(ctx, data().X)
	})
}

func curveCalls() []call {
	type scored struct {
		scores []float64
		truth  []marginal.Mark
	}
	rows := sync.OnceValue(func() scored {
		r, s := rand.New(rand.NewPCG(5, 6)), scored{make([]float64, 5_000_000), make([]marginal.Mark, 5_000_000)}
		for i := range s.scores {
			s.scores[i], s.truth[i] = r.NormFloat64()+float64(i%2), marginal.Mark(i%2)
		}
		return s
	})
	return []call{
		callOn("calib.FitSigmoid", rows, func(ctx context.Context, s scored) (calib.Sigmoid, error) {
			return calib.FitSigmoid(ctx, s.scores, s.truth, nil)
		}),
		callOn("calib.FitIsotonic", rows, func(ctx context.Context, s scored) (*calib.Polyline, error) {
			return calib.FitIsotonic(ctx, s.scores, s.truth, nil)
		}),
	}
}

func stepCalls() []call {
	words := func() marginal.Dataset {
		return marginal.Dataset{X: worded(sparse().X.(marginal.Sparse).Slice(0, 200_000))}
	}
	gram := func(k kernel.Kernel) func(context.Context, marginal.Dataset) (marginal.Dense, error) {
		return func(ctx context.Context, data marginal.Dataset) (marginal.Dense, error) {
			return kernel.Gram(ctx, k, data.X, data.X)
		}
	}
	return []call{
		learning("feature.Standard", feature.Standard{}, tall), transforming("feature.Standard", feature.Standard{}, tall),
		learning("feature.MinMax", feature.MinMax{}, tall),
		transforming("feature.UnitLength", feature.UnitLength{}, tall), transforming("feature.Power", feature.Power{}, tall),
		learning("feature.PCA", feature.PCA{Components: 64}, tall), transforming("feature.PCA", feature.PCA{Components: 64}, tall),
		learning("feature.PCA/wide", feature.PCA{Share: 0.9}, head(wide, 2000)),
		learning("feature.KMeans", feature.KMeans{K: 256}, tall), transforming("feature.KMeans", feature.KMeans{K: 64}, tall),
		learning("feature.Dictionary", feature.Dictionary{}, words), transforming("feature.Dictionary", feature.Dictionary{}, words),
		transforming("feature.Hashing", feature.Hashing{}, words),
		learning("kernel.Nystrom", kernel.Nystrom{Components: 2000}, tall), transforming("kernel.Nystrom", kernel.Nystrom{Components: 128}, tall),
		learning("kernel.Fourier", kernel.Fourier{Components: 8192}, wide), transforming("kernel.Fourier", kernel.Fourier{Components: 128}, tall),
		callOn("kernel.Gram", head(wide, 10_000), gram(kernel.RBF{})),
		callOn("kernel.Gram/sparse", head(sparse, 10_000), gram(kernel.Intersection{})),
	}
}

func learning(name string, s marginal.Step, data func() marginal.Dataset) call {
	return callOn(name+" Learn", data, s.Learn)
}

// transforming transforms all of data by what its first rows teach.
func transforming(name string, s marginal.Step, data func() marginal.Dataset) call {
	return call{name + " Transform", func() runner {
		all := data()
		t := must(s.Learn(context.Background(), head(func() marginal.Dataset { return all }, 2000)()))
		return func(ctx context.Context) error {
			_, err := t.Transform(ctx, all.X)
			return err
		}
	}}
}
