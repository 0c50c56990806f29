package linear

import (
	"context"
	"fmt"

	"github.com/marginal/marginal/internal/estimator"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/linfit"
)

// A Loss is the price of a row with score z. Of two classes, or of a tag's
// positives and negatives, y is +1 for the second or the positives, and else −1.
type Loss int

const (
	// SquaredHinge is max(0, 1 − y·z)². Each of many classes is set against the rest.
	SquaredHinge Loss = iota
	// Hinge is max(0, 1 − y·z). Each of many classes is set against the rest.
	Hinge
	// CrammerSinger is the largest of 0 and 1 + z[k] − z[class] over the other
	// classes k. It does not take tags.
	CrammerSinger
	// Log is ln(1 + exp(−y·z)), and for more than two classes −ln softmax(z)[class].
	// It alone gives probabilities.
	Log
	// Perceptron is Freund and Schapire's averaged perceptron, which corrects its
	// mistakes one by one and minimises no objective. It takes no C, Penalty or
	// Tolerance. Its MaxIterations, 10 by default, counts passes over the rows.
	Perceptron
)

// A Penalty is the price of the weights. The intercept is free.
type Penalty int

const (
	// L2 is ½·Σ w², which keeps every weight small.
	L2 Penalty = iota
	// L1 is Σ |w|, which makes many weights exactly zero.
	L1
)

// A Classifier learns [marginal.Classes] or [marginal.Tags] by minimising
//
//	Penalty(w) + C·Σ weight[i]·Loss(w·x[i] + b).
//
// It takes dense rows, sparse rows or the nodes of a [marginal.Structured] input.
//
// A class without training rows scores −Inf. A tag without positives, or without
// negatives, gets no weights and an intercept on the side that was seen.
type Classifier struct {
	Loss    Loss
	Penalty Penalty
	C       float64 // 0 means 1

	// ClassWeights multiplies the weight of each row of a class, or of each positive
	// of a tag. A label that it leaves out has weight 1.
	ClassWeights map[marginal.Label]float64
	// Balanced gives all classes the same total weight, and likewise the positives
	// and negatives of each tag. ClassWeights applies after it.
	Balanced bool

	// Tolerance is how far the objective may lie above its minimum, as a fraction.
	// 0 means 0.001. A nil error means that the duality gap, [Model.Gap], proves it.
	Tolerance float64
	// MaxIterations caps the solver's steps for each tag or set of classes.
	// 0 means 20,000.
	MaxIterations int
	// Seed orders the rows for the solvers that visit them one by one.
	Seed uint64
}

// Fit returns the model of data. With [marginal.ErrNotConverged] it returns the model reached.
func (c Classifier) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return fit(ctx, c, data, nil)
}

// Train implements [marginal.Trainer].
func (c Classifier) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return estimator.AsPredictor(fit(ctx, c, data, nil))
}

// TrainFrom implements [marginal.WarmTrainer]. The start must be a [*Model] with the
// same labels and number of features. [Perceptron] starts afresh.
func (c Classifier) TrainFrom(ctx context.Context, data marginal.Dataset, start marginal.Predictor) (marginal.Predictor, error) {
	return estimator.AsPredictor(fit(ctx, c, data, start))
}

// SharesWith implements [marginal.Sharer]. All Classifiers share work.
func (Classifier) SharesWith(other marginal.Trainer) bool {
	_, ok := as[Classifier](other)
	return ok
}

// RunBatch implements [marginal.Sharer]. It prepares each fold once, and starts
// each C from the model of the one below.
func (Classifier) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runFolds[Classifier](ctx, data, jobs, done)
}

func (c Classifier) settings() (settings, error) {
	if c.Loss < SquaredHinge || c.Loss > Perceptron {
		return settings{}, fmt.Errorf("linear: %w: there is no Loss %d", marginal.ErrSetting, c.Loss)
	}
	if c.Loss == Perceptron && (c.C != 0 || c.Penalty != L2 || c.Tolerance != 0) {
		return settings{}, fmt.Errorf("linear: %w: the perceptron has no objective, so it takes no C, Penalty or Tolerance", marginal.ErrSetting)
	}
	for label, weight := range c.ClassWeights {
		if err := checkSize(fmt.Sprint("the weight of class ", label), weight); err != nil {
			return settings{}, err
		}
	}
	loss := [...]linfit.Loss{
		SquaredHinge: linfit.Squared, Hinge: linfit.Absolute, CrammerSinger: linfit.MaxMargin, Log: linfit.Logistic, Perceptron: linfit.Mistakes,
	}[c.Loss]
	return newSettings(loss, c.Penalty, c.C, c.Tolerance, c.MaxIterations, c.Seed)
}
