package main

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/svm/linear"
)

// A rowMaker draws rows for a trial, and gives them to the peer as c.x.
type rowMaker func(t *trial) marginal.Input

func clusteredRows(few, many, dim int) rowMaker {
	return func(t *trial) marginal.Input {
		x := denseSample(t, t.count(few, many), 0, dim, 10).x
		t.share("x", x)
		return x
	}
}

// noiseRows have neither clusters nor principal axes.
func noiseRows(few, many, dim int) rowMaker {
	return func(t *trial) marginal.Input {
		x := marginal.Dense{Data: normals(t, t.count(few, many)*dim, 1), Dim: dim}
		t.shape = fmt.Sprintf("%dx%d noise", x.Len(), dim)
		t.share("x", x)
		return x
	}
}

func documentRows(few, many, dim int) rowMaker {
	return func(t *trial) marginal.Input {
		x := sparseSample(t, t.count(few, many), 0, dim, 10).x
		t.share("x", x)
		return x
	}
}

func init() {
	addPCAFit("few", feature.PCA{Components: 16}, clusteredRows(50, 5000, 256))
	addPCAFit("all", feature.PCA{}, clusteredRows(50, 2000, 256))
	addPCAFit("share", feature.PCA{Share: 0.95}, clusteredRows(50, 2000, 384))
	addPCAFit("narrow", feature.PCA{Components: 4}, noiseRows(50, 50_000, 16))
	addPCAFit("noise", feature.PCA{Components: 16}, noiseRows(50, 3000, 256))
	addPCAFit("wide", feature.PCA{Components: 24}, clusteredRows(30, 100, 4096))
	addPCAFit("sparse", feature.PCA{Components: 16}, documentRows(30, 1000, 5000))
	addKMeansFit("few", 10, clusteredRows(50, 10_000, 64))
	addKMeansFit("many", 256, clusteredRows(300, 3000, 64))
	addKMeansFit("narrow", 16, noiseRows(50, 10_000, 3))
	addKMeansFit("wide", 20, clusteredRows(50, 1000, 768))
	addKMeansFit("sparse", 10, documentRows(30, 2000, 5000))
	addMixtureFit("few", 8, clusteredRows(50, 5000, 16))
	addMixtureFit("many", 64, clusteredRows(100, 5000, 64))
	addMixtureFit("noise", 64, noiseRows(100, 5000, 64))
	addMixtureFit("narrow", 16, noiseRows(50, 10_000, 3))

	addStepFit("Standard/fit/dense", feature.Standard{}, noiseRows(20, 10_000, 96))
	addStepFit("Standard/fit/sparse", feature.Standard{KeepZeros: true}, documentRows(20, 5000, 20_000))
	addStepFit("MinMax/fit/dense", feature.MinMax{}, noiseRows(20, 10_000, 96))
	addTransform("Standard/transform/dense", feature.Standard{}, noiseRows(20, 10_000, 96))
	addTransform("Standard/transform/sparse", feature.Standard{KeepZeros: true}, documentRows(20, 5000, 20_000))
	addTransform("UnitLength/transform/dense", feature.UnitLength{}, noiseRows(20, 10_000, 96))
	addTransform("UnitLength/transform/sparse", feature.UnitLength{Norm: feature.L1}, documentRows(20, 5000, 20_000))
	addTransform("Power/transform/root", feature.Power{}, noiseRows(20, 10_000, 96))
	addTransform("Power/transform/other", feature.Power{Exponent: 0.3}, noiseRows(20, 5000, 96))
	addTransform("PCA/transform/dense", feature.PCA{Components: 32, Whiten: true}, noiseRows(40, 10_000, 96))
	addTransform("PCA/transform/sparse", feature.PCA{Components: 32}, documentRows(40, 5000, 2000))
	addTransform("KMeans/transform/dense", feature.KMeans{K: 64}, noiseRows(70, 10_000, 96))
	addTransform("KMeans/transform/sparse", feature.KMeans{K: 32}, documentRows(40, 5000, 2000))
	addAssign("many", 1024, noiseRows(20, 5000, 96))
	addAssign("narrow", 16, noiseRows(20, 100_000, 3))

	add("feature/Pipeline/predict/batch", func(t *trial) operation {
		model, x := fittedPipeline(t, t.count(20, 5000))
		return func(ctx context.Context) error {
			_, err := model.Predict(ctx, x)
			return err
		}
	})
}

// addPCAFit scores a fit by the share of the variance that it holds.
func addPCAFit(name string, pca feature.PCA, rows rowMaker) {
	add("feature/PCA/fit/"+name, func(t *trial) operation {
		data := marginal.Dataset{X: rows(t)}
		shareValue(t, "components", pca.Components)
		shareValue(t, "share", pca.Share)
		var p *feature.Projection
		t.quality = func() float64 { return floats.Sum(p.Variances()) / p.TotalVariance() }
		return func(ctx context.Context) (err error) {
			p, err = pca.Fit(ctx, data)
			return err
		}
	})
}

// addKMeansFit scores a fit by its inertia, so less is better.
func addKMeansFit(name string, k int, rows rowMaker) {
	add("feature/KMeans/fit/"+name, func(t *trial) operation {
		data := marginal.Dataset{X: rows(t)}
		shareValue(t, "k", k)
		var book *feature.Codebook
		t.quality = func() float64 { return book.Inertia() }
		return func(ctx context.Context) (err error) {
			book, err = feature.KMeans{K: k}.Fit(ctx, data)
			return err
		}
	})
}

// addMixtureFit scores a fit by the mean log-density of its rows.
func addMixtureFit(name string, k int, rows rowMaker) {
	add("feature/GaussianMixture/fit/"+name, func(t *trial) operation {
		data := marginal.Dataset{X: rows(t)}
		shareValue(t, "k", k)
		var m *feature.Mixture
		t.quality = func() float64 { return floats.Sum(must(m.LogDensity(t.ctx, data.X))) / float64(data.Len()) }
		return func(ctx context.Context) (err error) {
			m, err = feature.GaussianMixture{K: k}.Fit(ctx, data)
			return err
		}
	})
}

func addStepFit(name string, step marginal.Step, rows rowMaker) {
	add("feature/"+name, func(t *trial) operation {
		data := marginal.Dataset{X: rows(t)}
		return func(ctx context.Context) error {
			_, err := step.Learn(ctx, data)
			return err
		}
	})
}

// addTransform fits a step to the first 100 rows, and times it on all.
func addTransform(name string, step marginal.Step, rows rowMaker) {
	add("feature/"+name, func(t *trial) operation {
		x := rows(t)
		first := make([]int, min(100, x.Len()))
		for i := range first {
			first[i] = i
		}
		fitted := must(step.Learn(t.ctx, marginal.Dataset{X: x.Subset(first)}))
		return func(ctx context.Context) error {
			_, err := fitted.Transform(ctx, x)
			return err
		}
	})
}

func addAssign(name string, k int, rows rowMaker) {
	add("feature/KMeans/assign/"+name, func(t *trial) operation {
		x, _ := rows(t).(marginal.Dense)
		centres := marginal.Dense{Data: normals(t, k*x.Dim, 1), Dim: x.Dim}
		t.share("centres", centres)
		book := must(feature.CodebookParameters{Centres: centres}.Codebook())
		return func(ctx context.Context) error {
			_, err := book.Assign(ctx, x)
			return err
		}
	})
}

func fittedPipeline(t *trial, testRows int) (*feature.Model, marginal.Dense) {
	s := denseSample(t, 200, testRows, 96, 10).share(t)
	t.shape = fmt.Sprintf("%dx96", testRows)
	steps := []marginal.Step{feature.Standard{}, feature.PCA{Components: 32}, feature.UnitLength{}}
	x, _ := s.testX.(marginal.Dense)
	return must(feature.Pipeline{Steps: steps, Trainer: linear.Classifier{}}.Fit(t.ctx, s.train())), x
}
