package calib_test

import (
	"slices"
	"testing"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/learntest"
	"github.com/marginal/marginal/svm"
)

// twoViews shows the rows twice. Some rows lack the second view.
func twoViews(x marginal.Dense) marginal.Input {
	missing := make([]bool, x.Len())
	for i := range missing {
		missing[i] = x.Row(i)[1] == 0
	}
	return marginal.Views{{Name: "all", X: x}, {Name: "some", X: marginal.Dense{Data: slices.Clone(x.Data), Dim: x.Dim}, Missing: missing}}
}

func TestConformance(t *testing.T) {
	base := knn.Classifier{K: 9}
	scaled := feature.Pipeline{Steps: []marginal.Step{feature.Standard{}}, Trainer: base}
	fusion := calib.Fusion{Learners: []marginal.Trainer{base, scaled}}
	rows := learntest.Config{
		Classes: true, Tags: true, Dense: true, Sparse: true, Weights: true, Storable: true, Resamples: true,
		Input:    func(x marginal.Dense) marginal.Input { return pairs{x} },
		Variants: []marginal.Trainer{calib.Isotonic{Base: base}, calib.Platt{Base: knn.Classifier{K: 3}}, &calib.Platt{Base: base, Split: cv.HoldOut{}}},
	}
	if testing.Short() {
		rows.Input = nil
	}
	views := rows
	views.Dense, views.Sparse, views.Input = false, false, twoViews
	views.Variants = []marginal.Trainer{calib.Fusion{Learners: fusion.Learners[:1], Weights: []float64{1, 2}, Isotonic: true}, calib.Platt{Base: fusion}}

	t.Run("Platt", func(t *testing.T) { learntest.Run(t, calib.Platt{Base: base}, rows) })
	t.Run("Isotonic", func(t *testing.T) { learntest.Run(t, calib.Isotonic{Base: base}, rows) })
	t.Run("Platt of an SVM", func(t *testing.T) {
		machines := rows
		machines.Tolerance, machines.Variants = 1e-3, []marginal.Trainer{calib.Platt{Base: svm.Classifier{C: 5, Tolerance: 1e-5}}}
		learntest.Run(t, calib.Platt{Base: svm.Classifier{Tolerance: 1e-5}}, machines)
	})
	t.Run("Rules for tags", func(t *testing.T) {
		tags := rows
		tags.Classes, tags.Joint, tags.Input = false, true, nil
		tags.Variants = []marginal.Trainer{calib.BestK{Base: base, K: 1}, &calib.BestK{Base: base, K: 2}, calib.Platt{Base: base}, calib.Thresholds{Base: base, Independent: true}}
		learntest.Run(t, calib.Thresholds{Base: base}, tags)
	})
	t.Run("Fusion", func(t *testing.T) { learntest.Run(t, fusion, views) })
}
