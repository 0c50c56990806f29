package main

import (
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/svm"
	"github.com/marginal/marginal/svm/linear"
)

// The grid of the RBF SVM. Gamma is in multiples of the default, which suits the data.
var (
	costs  = []float64{0.3, 1, 3, 10, 30, 100}
	gammas = []float64{0.1, 0.3, 1, 3, 10}
)

// grid lists the settings of one learner, each after the same steps.
func grid(name string, steps []marginal.Step, learner func(*cv.Point) marginal.Trainer) []cv.Candidate {
	return cv.GridN(func(p *cv.Point) marginal.Trainer {
		cv.Choice(p, "", name)
		// A pipeline fits its steps inside each fold, so held-out rows never shape them.
		return feature.Pipeline{Steps: steps, Trainer: learner(p)}
	})
}

func nearestNeighbours(p *cv.Point) marginal.Trainer {
	return knn.Classifier{K: cv.Choice(p, "k", 5, 15, 45), Weighting: knn.InverseDistance}
}

// candidates lists every learner and setting that the search tries on rows. To compare
// another learner, add its grid. That of the RBF SVM comes last, for drawGrid.
func candidates(steps []marginal.Step) []cv.Candidate {
	return slices.Concat(
		grid("k-NN", steps, nearestNeighbours),
		grid("linear", steps, func(p *cv.Point) marginal.Trainer {
			return linear.Classifier{C: cv.Choice(p, "C", 0.001, 0.01, 0.1, 1)}
		}),
		grid("RBF SVM", steps, func(p *cv.Point) marginal.Trainer {
			return svm.Classifier{C: cv.Choice(p, "C", costs...), Kernel: kernel.RBF{Scale: cv.Choice(p, "gamma", gammas...)}}
		}),
	)
}

// preparation returns what is done to the rows before a learner sees them.
func preparation(train, test source.Items) []marginal.Step {
	if encode := encoding(train, test); encode != nil {
		return encode
	}
	x, sparse := train.X.(marginal.Sparse)
	switch {
	case train.Picture != nil: // pixels have one unit, and neighbours repeat each other
		return []marginal.Step{feature.PCA{Components: min(100, train.X.(marginal.Dense).Dim)}}
	case sparse && len(x.Values)/x.Len() < x.Dim/20: // such as words, of which scaling would inflate the rare
		return nil
	}
	return []marginal.Step{feature.Standard{KeepZeros: sparse}}
}

// encoding returns the steps that turn a table with text or missing values into scaled
// numbers, or nil for any other input.
func encoding(train, test source.Items) feature.Chain {
	table, mixed := train.X.(marginal.Mixed)
	if slices.ContainsFunc(table, func(c marginal.Column) bool { return c.Text != nil }) {
		// Standard would inflate the features of rare categories.
		return feature.Chain{feature.Impute{}, feature.OneHot{}, feature.MinMax{}}
	}
	if _, testMixed := test.X.(marginal.Mixed); mixed || testMixed {
		return feature.Chain{feature.Impute{}, feature.Standard{}}
	}
	return nil
}
