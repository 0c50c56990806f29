package feature

import (
	"context"
	"fmt"

	"github.com/marginal/marginal"
)

// batchValues is how many pooled values a prediction holds at a time. Only tests change it.
var batchValues = 1 << 24

// pooledDim returns how many values the poolers in t make of a row.
func pooledDim(t marginal.Transformer) (dim int) {
	switch t := t.(type) {
	case *Pooler:
		return t.Dim()
	case *ViewTransformer:
		return pooledDim(t.inner)
	case Transformers:
		for _, step := range t {
			dim += pooledDim(step)
		}
	}
	return dim
}

// batchRows returns how many rows of x to predict at a time. Pooled vectors are far larger
// than the names of the files that they come from, or than their scores.
func (m *Model) batchRows(x marginal.Input) int {
	_, structured := x.(marginal.Structured)
	dim := pooledDim(m.steps)
	if dim == 0 || structured || marginal.Validate(x) != nil {
		return 0
	}
	return max(batchValues/dim, 16)
}

func (m *Model) predictInBatches(ctx context.Context, x marginal.Input, rows int) (all *marginal.Prediction, unconverged error) {
	ctx, advance := marginal.StartTask(ctx, "prediction", x.Len())
	for lo := 0; lo < x.Len(); lo += rows {
		hi := min(lo+rows, x.Len())
		p, err := m.predict(ctx, x.Subset(span(lo, hi)))
		if failed(err) || p == nil {
			return nil, err
		}
		if err != nil {
			unconverged = err
		}
		if all, err = appendPrediction(all, p); err != nil {
			return nil, err
		}
		advance(hi - lo)
	}
	return all, unconverged
}

// appendPrediction adds the rows of p to all, which may be nil. Both are of one model.
func appendPrediction(all, p *marginal.Prediction) (*marginal.Prediction, error) {
	if all == nil {
		return p, nil
	}
	all.Scores, all.Probabilities = append(all.Scores, p.Scores...), append(all.Probabilities, p.Probabilities...)
	switch decided := all.Decided.(type) {
	case nil:
	case marginal.Classes:
		more, _ := p.Decided.(marginal.Classes)
		decided.Index = append(decided.Index, more.Index...)
		all.Decided = decided
	case marginal.Tags:
		more, _ := p.Decided.(marginal.Tags)
		decided.Marks = append(decided.Marks, more.Marks...)
		all.Decided = decided
	case marginal.Values:
		more, _ := p.Decided.(marginal.Values)
		decided = append(decided, more...)
		all.Decided = decided
	default:
		return nil, fmt.Errorf("feature: %w: the decisions are a %T", marginal.ErrUnsupported, decided)
	}
	return all, nil
}
