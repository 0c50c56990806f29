package svm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/kernel"
)

// maxClasses keeps the machines, one for each pair, to about half a million.
const maxClasses = 1024

// A Classifier is the soft-margin support vector machine. For rows with y = ±1 and
// weight w, it finds the f(x) = Σ β·k(xᵢ, x) + b that minimises
//
//	½‖f‖² + C Σ w·max(0, 1 − y·f(x)).
//
// It takes [marginal.Classes] or [marginal.Tags]; dense rows, sparse rows or the
// nodes of a [marginal.Structured] input; and weights.
//
// Each tag has its own machine, which ignores the rows where the tag is unjudged.
// The tag's score is f, and it is given if f > 0.
//
// Up to 1,024 classes have a machine for each pair, and the class that wins most
// pairs is chosen. A class that wins all its pairs scores its least margin, and any
// other the sum of its negative margins, so with two classes the scores are −f and f.
// Where no class wins all its pairs, the first with most votes is chosen, as in LIBSVM,
// and is raised to just above the others if need be. A class without weight
// in training scores −Inf.
type Classifier struct {
	// C is the weight of the hinge loss; 0 means 1. With +Inf the margin is hard, and
	// rows that cannot be separated give [marginal.ErrNotConverged].
	C      float64
	Kernel kernel.Kernel // nil means kernel.RBF{}

	// Balanced gives every class the same total weight, and likewise the positive
	// and the negative rows of each tag.
	Balanced bool
	// ClassWeights multiplies the weights of the rows of a class, or of the positive
	// rows of a tag, after any balancing. A label that is left out has 1.
	ClassWeights map[marginal.Label]float64

	// Tolerance is the largest violation of the KKT conditions; 0 means 0.001.
	// Training goes below it, as a large C may need, until the duality gap is within
	// ten times that share of the objective. It settles for 1% if it can get no further.
	Tolerance float64
	// MaxIterations caps the pairs of coefficients that one machine updates;
	// 0 means ten million, or 100 a row if that is more.
	MaxIterations int
}

// Fit returns the model of data. If a machine stops short of the tolerance, it
// returns the model together with [marginal.ErrNotConverged].
func (c Classifier) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return c.learner().fit(ctx, data)
}

// Train implements [marginal.Trainer].
func (c Classifier) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(c.Fit(ctx, data))
}

// SharesWith implements [marginal.Sharer]. All kernel machines share work.
func (Classifier) SharesWith(other marginal.Trainer) bool { return isLearner(other) }

// RunBatch implements [marginal.Sharer]. As far as [marginal.WithMemory] allows, it
// computes distances once, and kernel values once for each absolute Gamma. Within a
// fold, each C starts from the solution of the next smaller one.
func (Classifier) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runBatch(ctx, data, jobs, done)
}

func (c Classifier) learner() learner {
	return learner{classification{c.Balanced, c.ClassWeights}, c.Kernel, cmp.Or(c.C, 1), c.Tolerance, c.MaxIterations, nil}
}

type classification struct {
	balanced bool
	weights  map[marginal.Label]float64
}

func (c classification) plan(data marginal.Dataset, rows []int) (*plan, error) {
	switch y := data.Y.(type) {
	case marginal.Classes:
		return c.planPairs(data, y, rows)
	case marginal.Tags:
		return c.planTags(data, y, rows)
	}
	return nil, errTarget(data.Y, "Classes or Tags")
}

func (c classification) planPairs(data marginal.Dataset, y marginal.Classes, rows []int) (*plan, error) {
	factors, err := estimator.ClassFactors(c.weights, y.Labels)
	if err != nil {
		return nil, err
	}
	p := &plan{rule: pairRule, labels: y.Labels, segments: make([][]int, len(y.Labels))}
	totals := make([]float64, len(y.Labels))
	for _, i := range rows {
		if class := y.Index[i]; factors[class] > 0 {
			p.segments[class] = append(p.segments[class], i)
			totals[class] += data.Weight(i)
		}
	}
	present := slices.DeleteFunc(array.Range[int](0, len(totals)), func(class int) bool { return totals[class] == 0 })
	switch {
	case len(present) < 2:
		return nil, fmt.Errorf("%w: it takes rows of two classes, and there are %d with any weight", marginal.ErrEmpty, len(present))
	case len(present) > maxClasses:
		return nil, fmt.Errorf("%w: %d classes, want at most %d; pass them as Tags", marginal.ErrTooLarge, len(present), maxClasses)
	}
	if c.balanced {
		estimator.Equalise(factors, totals)
	}
	for at, negative := range present {
		for _, positive := range present[at+1:] {
			p.tasks = append(p.tasks, task{positive, negative, []int{negative, positive}, func(i int) variable {
				return hinge(y.Index[i] == positive, factors[y.Index[i]]*data.Weight(i))
			}})
		}
	}
	return p, nil
}

func (c classification) planTags(data marginal.Dataset, y marginal.Tags, rows []int) (*plan, error) {
	factors, err := estimator.ClassFactors(c.weights, y.Labels)
	if err := cmp.Or(err, data.ValidateTags(rows)); err != nil {
		return nil, err
	}
	return planEachTag(y, rows, func(tag int) func(int) variable {
		sides, totals := []float64{marginal.Negative: 1, marginal.Positive: factors[tag]}, make([]float64, 2)
		if c.balanced {
			for _, i := range rows {
				if mark := y.Row(i)[tag]; mark != marginal.Unjudged {
					totals[mark] += data.Weight(i)
				}
			}
			estimator.Equalise(sides, totals)
		}
		return func(i int) variable {
			mark := y.Row(i)[tag]
			if mark == marginal.Unjudged {
				return variable{}
			}
			return hinge(mark == marginal.Positive, sides[mark]*data.Weight(i))
		}
	}), nil
}

// hinge is the dual of the hinge loss: β = y·α, with 0 ≤ α ≤ C·weight.
func hinge(positive bool, weight float64) variable {
	if positive {
		return variable{target: 1, upper: weight}
	}
	return variable{target: -1, lower: -weight}
}
