package knn

import (
	"context"

	"github.com/marginal/marginal"
)

// A Classifier gives a row the class or the tags that its K nearest training rows
// vote for. It takes [marginal.Classes] or [marginal.Tags]; dense rows, sparse rows
// or the nodes of a [marginal.Structured] input; and weights. Training builds the
// index, and predicting costs one search a row, however many labels there are.
//
// A label's probability is its share of the vote, to nine decimal places. Shares
// often tie, which spoils a ranking, so a label's score is its share moved by less
// than half of the last place: up as its voters are near, and down as the others
// are. Of two classes with equal shares, the one whose voters are nearer in the
// geometric mean wins, and then the one with the nearest voter. A tag is given if
// it scores above 1/2.
//
// A neighbour does not vote on a tag for which it is [marginal.Unjudged]. Where
// none votes, the share is that of the whole training set. Some tag must have both
// a positive and a negative row.
//
// A row of weight 3 fills three of the K places, as three copies of it would. A
// row of weight below 1 fills one place and casts that part of a vote. Rows of
// weight 0, and rows with no judged tag, are not indexed. Of equally near rows,
// the earlier ones take the last places.
type Classifier struct {
	K         int // how many neighbours vote; 0 means 5
	Weighting Weighting
	Index     Builder // nil means Exact{}, which is Euclidean
}

// Fit returns the model of data.
func (c Classifier) Fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	return c.learner().fit(ctx, data)
}

// Train implements [marginal.Trainer].
func (c Classifier) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	return c.learner().train(ctx, data)
}

// SharesWith implements [marginal.Sharer]. Classifiers with equal Index settings share work.
func (c Classifier) SharesWith(other marginal.Trainer) bool { return c.learner().sharesWith(other) }

// RunBatch implements [marginal.Sharer]. It builds one index a fold. With an exact
// index, one search a held-out row serves every K and Weighting.
func (Classifier) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	return runFolds(ctx, data, jobs, done)
}

func (c Classifier) learner() learner { return newLearner(c.K, c.Weighting, c.Index, false) }
