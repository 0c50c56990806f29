package marginal

import (
	"fmt"
	"slices"
)

// A Dataset is rows and what is known about them.
type Dataset struct {
	X Input
	Y Target // nil for learners that need no targets

	// Weights, if not nil, gives each row's importance: a row of weight 3 counts
	// as three copies of it, and a row of weight 0 as none.
	Weights []float64
	// Groups, if not nil, ties rows together, such as the frames of one video.
	// Cross-validation never puts a group on both sides of a split.
	Groups []int64
}

// Len returns the number of rows.
func (d Dataset) Len() int {
	if d.X == nil {
		return 0
	}
	return d.X.Len()
}

// Weight returns the weight of row i, which is 1 if there are no Weights.
func (d Dataset) Weight(i int) float64 {
	if d.Weights == nil {
		return 1
	}
	return d.Weights[i]
}

// Subset returns the given rows in the given order. It panics if one is out of range.
func (d Dataset) Subset(rows []int) Dataset { return d.subsetWith(d.X.Subset(rows), rows) }

// subsetWith returns x with the given rows of all else.
func (d Dataset) subsetWith(x Input, rows []int) Dataset {
	out := Dataset{X: x, Weights: gatherOptional(d.Weights, rows), Groups: gatherOptional(d.Groups, rows)}
	if d.Y != nil {
		out.Y = d.Y.Subset(rows)
	}
	return out
}

// Validate reports the first reason why no learner could use d: it has no rows,
// its input or targets are invalid, their lengths differ, or its weights are
// negative, not finite or all zero. A Trainer starts with it.
func (d Dataset) Validate() error {
	if err := Validate(d.X); err != nil {
		return err
	}
	n := d.Len()
	if n == 0 {
		return fmt.Errorf("%w: there are no rows", ErrEmpty)
	}
	if err := d.validateTargets(); err != nil {
		return err
	}
	if d.Groups != nil && len(d.Groups) != n {
		return fmt.Errorf("%w: %d groups for %d rows", ErrShape, len(d.Groups), n)
	}
	return d.validateWeights()
}

// ValidateTags reports [ErrEmpty] if the target is [Tags] and no tag has both a positive
// and a negative among the given rows, so that a classifier has nothing to tell apart.
// Nil means all the rows. Those of weight 0 do not count. d must be valid.
func (d Dataset) ValidateTags(rows []int) error {
	y, ok := d.Y.(Tags)
	if !ok {
		return nil
	}
	n := len(rows)
	if rows == nil {
		n = y.Len()
	}
	seen := make([][2]bool, len(y.Labels))
	for i := range n {
		if rows != nil {
			i = rows[i]
		}
		if d.Weight(i) == 0 {
			continue
		}
		for j, mark := range y.Row(i) {
			if mark == Unjudged {
				continue
			}
			if seen[j][mark] = true; seen[j][Negative] && seen[j][Positive] {
				return nil
			}
		}
	}
	if !slices.ContainsFunc(seen, func(marks [2]bool) bool { return marks[Positive] }) {
		return fmt.Errorf("%w: no tag has a positive row", ErrEmpty)
	}
	return fmt.Errorf("%w: no tag has both a positive and a negative row; to learn from positives alone, use svm.OneClass", ErrEmpty)
}

func (d Dataset) validateTargets() error {
	switch d.Y.(type) {
	case nil:
		return nil
	case Classes, Tags, Values:
	default:
		return fmt.Errorf("%w: the target is a %T; pass Classes, Tags or Values by value", ErrUnsupported, d.Y)
	}
	if err := d.Y.Validate(); err != nil {
		return err
	}
	if d.Y.Len() != d.Len() {
		return fmt.Errorf("%w: %d targets for %d rows", ErrShape, d.Y.Len(), d.Len())
	}
	return nil
}

func (d Dataset) validateWeights() error {
	if d.Weights == nil {
		return nil
	}
	if len(d.Weights) != d.Len() {
		return fmt.Errorf("%w: %d weights for %d rows", ErrShape, len(d.Weights), d.Len())
	}
	var sum float64
	for i, w := range d.Weights {
		switch {
		case !finite(w):
			return fmt.Errorf("%w: the weight of row %d is %g", ErrNotFinite, i, w)
		case w < 0:
			return fmt.Errorf("%w: the weight of row %d is %g", ErrValue, i, w)
		}
		sum += w
	}
	switch {
	case sum == 0:
		return fmt.Errorf("%w: every weight is 0", ErrEmpty)
	case !finite(sum):
		return fmt.Errorf("%w: the sum of the weights overflows", ErrNotFinite)
	}
	return nil
}
