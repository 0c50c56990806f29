package marginal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/marginal/marginal/internal/work"
)

// A Joined is several models that take the same rows and know different labels, as one
// model of tags. It can be saved if they can.
type Joined struct {
	models []Predictor
	labels []Label
	ends   []int // of each model's labels
}

// Join returns the model that gives the labels of all the models, in their order, so that
// a new concept needs no retraining of the others. Each label keeps its scores and its
// decisions; a class becomes a tag of the rows that are given that class. There are
// probabilities if every model has them. A [*Joined] among the models adds its own models.
//
// sample is a row or a few of the kind that the models take. Each predicts it, which shows
// its labels and that it takes such rows. A label that two models have is an [ErrValue],
// and a regression is [ErrUnsupported].
func Join(ctx context.Context, sample Input, models ...Predictor) (*Joined, error) {
	if len(models) == 0 || sample == nil || sample.Len() == 0 {
		return nil, fmt.Errorf("marginal: %w: Join needs a model and a sample row", ErrEmpty)
	}
	predictions, _, err := predictEach(ctx, models, sample)
	if err != nil {
		return nil, err
	}
	joined, owners := &Joined{}, map[Label]int{}
	for m, p := range predictions {
		for _, label := range p.Labels {
			if owner, taken := owners[label]; taken {
				return nil, fmt.Errorf("marginal: %w: models %d and %d both have the label %q; train each on Tags that name its own concepts", ErrValue, owner, m, label)
			}
			owners[label] = m
		}
		part, ok := models[m].(*Joined)
		if !ok {
			part = &Joined{models: models[m : m+1], ends: []int{len(p.Labels)}}
		}
		for _, end := range part.ends {
			joined.ends = append(joined.ends, len(joined.labels)+end)
		}
		joined.models, joined.labels = append(joined.models, part.models...), append(joined.labels, p.Labels...)
	}
	return joined, nil
}

// Models returns the models. To drop or replace one, join the others again.
func (j *Joined) Models() []Predictor { return slices.Clone(j.models) }

// Labels returns the label of each score.
func (j *Joined) Labels() []Label { return slices.Clone(j.labels) }

// Predict implements [Predictor]. If a model's prediction comes with [ErrNotConverged],
// so does the joined one.
func (j *Joined) Predict(ctx context.Context, x Input) (*Prediction, error) {
	if x == nil || len(j.models) == 0 {
		return nil, fmt.Errorf("marginal: %w: the input is nil, or the model was not made by Join", ErrEmpty)
	}
	parts, unconverged, err := predictEach(ctx, j.models, x)
	if err != nil {
		return nil, err
	}
	width, start := len(j.labels), 0
	for m, part := range parts {
		if want := j.labels[start:j.ends[m]]; !slices.Equal(part.Labels, want) {
			return nil, fmt.Errorf("marginal: %w: model %d gave the labels %q, and was joined with %q", ErrShape, m, part.Labels, want)
		}
		start = j.ends[m]
	}
	p, marks := &Prediction{Labels: j.Labels(), Scores: make([]float64, x.Len()*width)}, make([]Mark, x.Len()*width)
	if !slices.ContainsFunc(parts, func(part *Prediction) bool { return part.Probabilities == nil }) {
		p.Probabilities = make([]float64, len(p.Scores))
	}
	const rowsPerTask = 256 // so that the rows stay in the cache while each model adds its columns
	err = work.Ranges(ctx, x.Len(), rowsPerTask, func(lo, hi int) error {
		for m, part := range parts {
			n := len(part.Labels)
			at := lo*width + j.ends[m] - n
			setColumns(p.Scores[at:], width, part.Scores[lo*n:hi*n], n)
			setColumns(marks[at:], width, part.Decided.(Tags).Marks[lo*n:hi*n], n)
			if p.Probabilities != nil {
				setColumns(p.Probabilities[at:], width, part.Probabilities[lo*n:hi*n], n)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.Decided = Tags{Labels: p.Labels, Marks: marks}
	return p, unconverged
}

// setColumns copies rows of n values to the start of the rows of a wider table.
func setColumns[T any](table []T, width int, rows []T, n int) {
	for i := range len(rows) / n {
		copy(table[i*width:], rows[i*n:][:n])
	}
}

// predictEach returns each model's valid prediction of tags, and the first [ErrNotConverged].
func predictEach(ctx context.Context, models []Predictor, x Input) (predictions []*Prediction, unconverged, err error) {
	predictions = make([]*Prediction, len(models))
	errs, each := make([]error, len(models)), work.ShareMemory(ctx, len(models))
	err = work.For(ctx, len(models), func(m int) error {
		if predictions[m], errs[m] = predictTags(each, models[m], x); errs[m] != nil {
			errs[m] = fmt.Errorf("marginal: joined model %d: %w", m, errs[m])
		}
		return nil
	})
	if failed := slices.Index(predictions, nil); err != nil || failed >= 0 {
		return nil, nil, cmp.Or(err, errs[max(failed, 0)])
	}
	return predictions, cmp.Or(errs...), nil
}

// predictTags returns a prediction, perhaps with [ErrNotConverged], or nil and an error.
func predictTags(ctx context.Context, model Predictor, x Input) (*Prediction, error) {
	if model == nil {
		return nil, fmt.Errorf("%w: it is nil", ErrSetting)
	}
	p, unconverged := model.Predict(ctx, x)
	if unconverged != nil && (p == nil || !errors.Is(unconverged, ErrNotConverged)) {
		return nil, unconverged
	}
	if err := p.Validate(); err != nil {
		return nil, err
	}
	if classes, ok := p.Decided.(Classes); ok {
		p.Decided = classes.Tags()
	}
	if _, ok := p.Decided.(Tags); !ok {
		return nil, fmt.Errorf("%w: it decides %T, want Classes or Tags", ErrUnsupported, p.Decided)
	}
	if p.Len() != x.Len() {
		return nil, fmt.Errorf("%w: it predicted %d rows of %d", ErrShape, p.Len(), x.Len())
	}
	return p, unconverged
}

func init() {
	Register(new(Joined).StoredType(), func(d *Decoder) (*Joined, error) {
		j := &Joined{labels: GetLabels(d, "labels"), ends: GetSlice[int](d, "ends")}
		for m := 0; m < len(j.ends) && d.Err() == nil; m++ {
			j.models = append(j.models, GetPart[Predictor](d, fmt.Sprint("model.", m)))
		}
		return j, j.check()
	})
}

// StoredType implements [Storable].
func (*Joined) StoredType() string { return modulePath + ".Joined" }

// Encode implements [Storable].
func (j *Joined) Encode(e *Encoder) {
	e.check(j.check())
	PutLabels(e, "labels", j.labels)
	Put(e, "ends", j.ends...)
	for m, model := range j.models {
		PutPart(e, fmt.Sprint("model.", m), model)
	}
}

func (j *Joined) check() error {
	if n := len(j.ends); n == 0 || j.ends[0] < 1 || j.ends[n-1] != len(j.labels) || !slices.IsSorted(j.ends) {
		return fmt.Errorf("%w: the models do not cover the labels", ErrShape)
	}
	return checkDistinct(j.labels)
}
