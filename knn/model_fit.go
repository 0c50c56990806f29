package knn

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
)

const defaultNeighbors = 5

// A learner is the settings of a Classifier or a Regressor, defaults filled in.
type learner struct {
	voteRule
	index     Builder
	regressor bool
}

func newLearner(k int, weighting Weighting, index Builder, regressor bool) learner {
	if index == nil {
		index = Exact{}
	}
	return learner{voteRule{cmp.Or(k, defaultNeighbors), weighting}, index, regressor}
}

func (l learner) train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	model, err := l.fit(ctx, data)
	if err != nil {
		return nil, err
	}
	return model, nil
}

func (l learner) fit(ctx context.Context, data marginal.Dataset) (*Model, error) {
	if err := l.check(Euclidean); err != nil { // before the cost of indexing
		return nil, fmt.Errorf("knn: %w", err)
	}
	voters, err := l.enroll(ctx, data)
	if err != nil {
		return nil, err
	}
	return l.model(voters)
}

func (r voteRule) model(voters *voters) (*Model, error) {
	if err := r.check(voters.searcher.Metric()); err != nil {
		return nil, fmt.Errorf("knn: %w", err)
	}
	return &Model{voters: voters, rule: r}, nil
}

// enroll indexes the rows of data that have a vote.
func (l learner) enroll(ctx context.Context, data marginal.Dataset) (*voters, error) {
	if err := l.checkData(data); err != nil {
		return nil, fmt.Errorf("knn: %w", err)
	}
	rows := votingRows(data)
	x := marginal.Nodes(data.X)
	if len(rows) < data.Len() {
		voting, err := marginal.Dataset{X: x}.SubsetContext(ctx, rows)
		if err != nil {
			return nil, fmt.Errorf("knn: %w", err)
		}
		x = voting.X
	}
	searcher, err := l.index.NewSearcher(ctx, x, nil)
	if err != nil {
		if len(rows) < data.Len() && ctx.Err() == nil {
			err = fmt.Errorf("%w (counting only the rows that vote)", err)
		}
		return nil, err
	}
	var weights []float64
	if data.Weights != nil {
		weights = make([]float64, 0, len(rows))
		for _, i := range rows {
			weights = append(weights, data.Weights[i])
		}
	}
	return newVoters(searcher, data.Y.Subset(rows), weights), nil
}

func (l learner) checkData(data marginal.Dataset) error {
	if err := data.Validate(); err != nil {
		return err
	}
	switch _, values := data.Y.(marginal.Values); {
	case l.regressor && !values:
		return fmt.Errorf("%w: a Regressor takes Values as targets, not %T", marginal.ErrUnsupported, data.Y)
	case !l.regressor && (values || data.Y == nil):
		return fmt.Errorf("%w: a Classifier takes Classes or Tags as targets, not %T", marginal.ErrUnsupported, data.Y)
	}
	_, err := slicerOf(marginal.Nodes(data.X))
	return cmp.Or(err, data.ValidateTags(nil))
}

func votingRows(data marginal.Dataset) []int {
	tags, tagged := data.Y.(marginal.Tags)
	judged := func(mark marginal.Mark) bool { return mark != marginal.Unjudged }
	rows := make([]int, 0, data.Len())
	for i := range data.Len() {
		if data.Weight(i) > 0 && (!tagged || slices.ContainsFunc(tags.Row(i), judged)) {
			rows = append(rows, i)
		}
	}
	return rows
}
