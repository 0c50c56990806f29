package marginal

import (
	"fmt"
	"math"
	"slices"
)

// A Prediction is a model's answer for some rows. It belongs to the caller.
type Prediction struct {
	// Labels names the columns of Scores and Probabilities. They are the Labels
	// of the training targets, in that order; two classes make two columns.
	// A regression has no labels and one column.
	Labels []Label
	// Scores holds the columns of row 0, then of row 1, and so on.
	// Higher means more likely. For a regression it holds the values.
	Scores []float64
	// Probabilities is laid out as Scores and ranks as they do.
	// It is nil if the model has none.
	Probabilities []float64
	// Decided is the model's choice for each row, of the same type as the
	// training targets. A class is the one with the best score unless the model
	// says otherwise.
	Decided Target
}

// DecideClasses returns the prediction that gives each row its best-scoring
// class, the first of equals. It keeps scores and copies labels.
func DecideClasses(labels []Label, scores []float64) *Prediction {
	p := &Prediction{Labels: slices.Clone(labels), Scores: scores}
	index, columns := make([]int, p.Len()), p.Columns()
	for i := range index {
		// Held as bits, the best score is replaced without a branch, which could not be predicted.
		row := scores[i*columns:][:columns]
		at, best := 0, math.Float64bits(row[0])
		for j := 1; j < len(row); j++ {
			if bits := math.Float64bits(row[j]); row[j] > math.Float64frombits(best) {
				at, best = j, bits
			}
		}
		index[i] = at
	}
	p.Decided = Classes{Labels: p.Labels, Index: index}
	return p
}

// DecideTags returns the prediction that gives each row the tags which score
// above threshold. It keeps scores and copies labels.
func DecideTags(labels []Label, scores []float64, threshold float64) *Prediction {
	p := &Prediction{Labels: slices.Clone(labels), Scores: scores}
	marks := make([]Mark, len(scores))
	for at, score := range scores {
		if score > threshold {
			marks[at] = Positive
		}
	}
	p.Decided = Tags{Labels: p.Labels, Marks: marks}
	return p
}

// DecideValues returns the prediction of a regression. It keeps values.
func DecideValues(values []float64) *Prediction {
	return &Prediction{Scores: values, Decided: Values(slices.Clone(values))}
}

// Len returns the number of rows.
func (p *Prediction) Len() int { return len(p.Scores) / p.Columns() }

// Columns returns the number of scores in a row.
func (p *Prediction) Columns() int { return max(len(p.Labels), 1) }

// Row returns the scores of row i, which share their memory with p.
func (p *Prediction) Row(i int) []float64 {
	n := p.Columns()
	return p.Scores[i*n : (i+1)*n : (i+1)*n]
}

// Column returns a copy of every row's score for Labels[j].
func (p *Prediction) Column(j int) []float64 {
	column := make([]float64, p.Len())
	for i := range column {
		column[i] = p.Row(i)[j]
	}
	return column
}

// Subset returns a copy of the prediction for the given rows.
func (p *Prediction) Subset(rows []int) *Prediction {
	out := &Prediction{Labels: slices.Clone(p.Labels), Scores: gather(p.Scores, p.Columns(), rows)}
	if p.Probabilities != nil {
		out.Probabilities = gather(p.Probabilities, p.Columns(), rows)
	}
	if p.Decided != nil {
		out.Decided = p.Decided.Subset(rows)
	}
	return out
}

// Validate reports parts that do not fit together, or the first score that is NaN.
// A score may be infinite: a class that cannot occur may score -Inf.
func (p *Prediction) Validate() error {
	switch {
	case p == nil:
		return fmt.Errorf("%w: the prediction is nil", ErrEmpty)
	case len(p.Scores)%p.Columns() != 0:
		return fmt.Errorf("%w: %d scores do not make rows of %d labels", ErrShape, len(p.Scores), p.Columns())
	case p.Probabilities != nil && len(p.Probabilities) != len(p.Scores):
		return fmt.Errorf("%w: %d probabilities for %d scores", ErrShape, len(p.Probabilities), len(p.Scores))
	}
	for at, score := range p.Scores {
		if score != score {
			return fmt.Errorf("%w: row %d, score %d is NaN", ErrNotFinite, at/p.Columns(), at%p.Columns())
		}
	}
	for at, prob := range p.Probabilities {
		if !(prob >= 0 && prob <= 1) {
			return fmt.Errorf("%w: row %d, probability %d is %g", ErrValue, at/p.Columns(), at%p.Columns(), prob)
		}
	}
	if p.Decided == nil {
		return checkDistinct(p.Labels)
	}
	if err := p.Decided.Validate(); err != nil {
		return err
	}
	if p.Decided.Len() != p.Len() {
		return fmt.Errorf("%w: %d decisions for %d rows", ErrShape, p.Decided.Len(), p.Len())
	}
	if !slices.Equal(LabelsOf(p.Decided), p.Labels) {
		return fmt.Errorf("%w: the decisions and the scores have different labels", ErrShape)
	}
	return nil
}
