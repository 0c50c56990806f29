package knn

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/work"
)

// A Model is a trained [Classifier] or [Regressor]: an index of the training rows,
// and their targets. It is safe for concurrent use. [marginal.Save] stores it if
// its index is [marginal.Storable], as those of this module are.
type Model struct {
	voters *voters
	rule   voteRule
}

// Labels returns the label of each score, or nil for a regression.
func (m *Model) Labels() []marginal.Label { return slices.Clone(marginal.LabelsOf(m.voters.targets)) }

// Predict implements [marginal.Predictor]. Rows may be dense or sparse, whichever
// the training rows were. A classification has probabilities.
func (m *Model) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	predictions, err := m.voters.predict(ctx, x, []voteRule{m.rule})
	if err != nil {
		return nil, err
	}
	return predictions[0], nil
}

// An appendSearcher is a Searcher that can search without allocating.
type appendSearcher interface {
	AppendSearch(ctx context.Context, dst []Hit, query []float32, k int, options ...Option) ([]Hit, error)
}

// AppendScores implements [marginal.RowScorer]. It does not allocate if dst has
// room and the index has a method like [Index.AppendSearch].
func (m *Model) AppendScores(ctx context.Context, dst []float64, row []float32) ([]float64, error) {
	v := m.voters
	t := v.newTally()
	defer v.tallies.Put(t)
	var hits []Hit
	var err error
	if s, ok := v.searcher.(appendSearcher); ok {
		hits, err = s.AppendSearch(ctx, t.hits[:0], row, v.depth(m.rule))
		t.hits = hits
	} else {
		hits, err = v.searcher.Search(ctx, row, v.depth(m.rule))
	}
	if err == nil {
		err = v.checkHits(hits)
	}
	if err != nil {
		return dst, err
	}
	n := len(dst)
	dst = slices.Grow(dst, v.columns())[:n+v.columns()]
	v.vote(t, m.rule, hits, dst[n:], t.shares)
	return dst, nil
}

// Queries are searched a chunk at a time, so that their hits take bounded memory.
const (
	leastChunkRows = 16
	mostChunkRows  = 8192
	chunkHitBytes  = 32 << 20
	bytesPerHit    = 16
	votesPerTask   = 1 << 15
)

// predict returns a prediction for each rule, from one search as deep as the deepest.
func (v *voters) predict(ctx context.Context, x marginal.Input, rules []voteRule) ([]*marginal.Prediction, error) {
	slice, err := slicerOf(marginal.Nodes(x))
	if invalid := marginal.Validate(x); invalid != nil {
		err = invalid
	}
	if err != nil {
		return nil, fmt.Errorf("knn: %w", err)
	}
	n, depth := x.Len(), 1
	sheets := make([]voteSheet, len(rules))
	for r, rule := range rules {
		sheets[r], depth = v.newSheet(rule, n), max(depth, v.depth(rule))
	}
	chunk := int(min(work.Memory(ctx), chunkHitBytes)) / bytesPerHit / depth
	chunk = min(max(chunk, leastChunkRows), mostChunkRows)
	ctx, advance := marginal.StartTask(ctx, "k-NN", n)
	for lo := 0; lo < n; lo += chunk {
		hits, err := v.searcher.SearchBatch(ctx, slice(lo, min(lo+chunk, n)), depth)
		if err == nil {
			err = v.fill(ctx, sheets, lo, hits)
		}
		if err != nil {
			if lo > 0 && ctx.Err() == nil {
				err = fmt.Errorf("%w (counting from row %d)", err, lo)
			}
			return nil, err
		}
		advance(len(hits))
	}
	predictions := make([]*marginal.Prediction, len(rules))
	for r, sheet := range sheets {
		predictions[r] = v.decide(sheet)
	}
	return predictions, ctx.Err()
}

// slicerOf returns a function that gives a range of the rows of x without copying.
func slicerOf(x marginal.Input) (func(lo, hi int) marginal.Input, error) {
	switch x := x.(type) {
	case marginal.Dense:
		return func(lo, hi int) marginal.Input { return x.Slice(lo, hi) }, nil
	case marginal.Sparse:
		return func(lo, hi int) marginal.Input { return x.Slice(lo, hi) }, nil
	}
	return nil, fmt.Errorf("%w: the rows are %T, want marginal.Dense or marginal.Sparse%s", marginal.ErrUnsupported, x, estimator.RowsAdvice(x))
}

// A voteSheet collects the outcome of one rule for every query.
type voteSheet struct {
	rule           voteRule
	scores, shares []float64
}

func (v *voters) newSheet(rule voteRule, rows int) voteSheet {
	return voteSheet{rule, make([]float64, rows*v.columns()), make([]float64, rows*v.columns())}
}

// fill holds the votes on the queries from number first on.
func (v *voters) fill(ctx context.Context, sheets []voteSheet, first int, hits [][]Hit) error {
	columns, cost := v.columns(), 0
	for _, sheet := range sheets {
		cost += v.depth(sheet.rule) + columns
	}
	return work.Ranges(ctx, len(hits), votesPerTask/cost, func(lo, hi int) error {
		t := v.newTally()
		defer v.tallies.Put(t)
		for i := lo; i < hi; i++ {
			if err := v.checkHits(hits[i]); err != nil {
				return err
			}
			at := (first + i) * columns
			for _, sheet := range sheets {
				v.vote(t, sheet.rule, hits[i], sheet.scores[at:at+columns], sheet.shares[at:at+columns])
			}
		}
		return nil
	})
}

func (v *voters) decide(sheet voteSheet) *marginal.Prediction {
	var p *marginal.Prediction
	switch y := v.targets.(type) {
	case marginal.Classes:
		p = marginal.DecideClasses(y.Labels, sheet.scores)
	case marginal.Tags:
		p = marginal.DecideTags(y.Labels, sheet.scores, 0.5)
	default:
		return marginal.DecideValues(sheet.scores)
	}
	p.Probabilities = sheet.shares
	return p
}
