package marginal

import (
	"fmt"
	"maps"
	"slices"

	"github.com/marginal/marginal/internal/simd"
)

// A Target is what is to be learnt about each row: [Classes], [Tags] or [Values].
type Target interface {
	// Len returns the number of rows.
	Len() int
	// Subset returns the targets of the given rows. It keeps every label, so a
	// class that is absent from a fold still has its column of scores.
	Subset(rows []int) Target
	// Validate reports the first inconsistency.
	Validate() error

	isTarget()
}

// Classes gives each row one class.
type Classes struct {
	Labels []Label // the distinct classes, in the order of the score columns
	Index  []int   // row i is of class Labels[Index[i]]
}

// NewClasses returns the Classes in which row i is of class labels[i].
// Its Labels ascend, whatever the order of the rows.
func NewClasses[V LabelValue](labels []V) Classes {
	var met []V // in the order of the rows
	number, index := map[V]int{}, make([]int, len(labels))
	for i, v := range labels {
		n, known := number[v]
		if !known {
			n = len(met)
			number[v], met = n, append(met, v)
		}
		index[i] = n
	}
	distinct, column := columnsOf(met)
	places := make([]int, len(met))
	for n, v := range met {
		places[n] = column[v]
	}
	for i, n := range index {
		index[i] = places[n]
	}
	return Classes{Labels: distinct, Index: index}
}

// columnsOf returns the distinct values as ascending labels, and the place of each.
func columnsOf[V LabelValue](lists ...[]V) ([]Label, map[V]int) {
	column := map[V]int{}
	for _, list := range lists {
		for _, v := range list {
			column[v] = 0
		}
	}
	distinct := slices.Sorted(maps.Keys(column))
	for j, v := range distinct {
		column[v] = j
	}
	return NewLabels(distinct...), column
}

// Len returns the number of rows.
func (y Classes) Len() int { return len(y.Index) }

// At returns the class of row i.
func (y Classes) At(i int) Label { return y.Labels[y.Index[i]] }

// Subset returns the Classes of the given rows.
func (y Classes) Subset(rows []int) Target {
	return Classes{Labels: y.Labels, Index: gather(y.Index, 1, rows)}
}

// Tags returns one tag for each class, positive in its rows and negative in the others.
func (y Classes) Tags() Tags {
	tags := Tags{Labels: y.Labels, Marks: make([]Mark, len(y.Index)*len(y.Labels))}
	for i, class := range y.Index {
		tags.Row(i)[class] = Positive
	}
	return tags
}

// Validate reports a repeated label or an index out of range.
func (y Classes) Validate() error {
	for i, class := range y.Index {
		if class < 0 || class >= len(y.Labels) {
			return fmt.Errorf("%w: row %d has class index %d, and there are %d labels", ErrShape, i, class, len(y.Labels))
		}
	}
	return checkDistinct(y.Labels)
}

// A Mark says whether a tag applies to a row.
type Mark int8

// An Unjudged tag takes no part in training or in measuring.
const (
	Negative Mark = 0
	Positive Mark = 1
	Unjudged Mark = -1
)

// Tags gives each row any number of tags: a multi-label target.
type Tags struct {
	Labels []Label // the distinct tags, in the order of the score columns
	Marks  []Mark  // one for each tag of row 0, then of row 1, and so on
}

// NewTags returns the Tags in which positives[i] apply to row i and all other
// tags do not. Its Labels ascend, whatever the order of the rows.
func NewTags[V LabelValue](positives [][]V) Tags {
	distinct, column := columnsOf(positives...)
	y := Tags{Labels: distinct, Marks: make([]Mark, len(positives)*len(distinct))}
	for i, tags := range positives {
		for _, v := range tags {
			y.Row(i)[column[v]] = Positive
		}
	}
	return y
}

// Len returns the number of rows.
func (y Tags) Len() int { return len(y.Marks) / max(len(y.Labels), 1) }

// Row returns the marks of row i, which share their memory with y.
func (y Tags) Row(i int) []Mark {
	n := len(y.Labels)
	return y.Marks[i*n : (i+1)*n : (i+1)*n]
}

// At returns the positive tags of row i.
func (y Tags) At(i int) []Label {
	var positives []Label
	for j, mark := range y.Row(i) {
		if mark == Positive {
			positives = append(positives, y.Labels[j])
		}
	}
	return positives
}

// Subset returns the Tags of the given rows.
func (y Tags) Subset(rows []int) Target {
	return Tags{Labels: y.Labels, Marks: gather(y.Marks, len(y.Labels), rows)}
}

// Validate reports a missing or repeated label, a partial row or an unknown mark.
func (y Tags) Validate() error {
	n := len(y.Labels)
	if n == 0 {
		return fmt.Errorf("%w: there are no tags", ErrEmpty)
	}
	if len(y.Marks)%n != 0 {
		return fmt.Errorf("%w: %d marks do not make rows of %d tags", ErrShape, len(y.Marks), n)
	}
	for at, mark := range y.Marks {
		if mark < Unjudged || mark > Positive {
			return fmt.Errorf("%w: row %d has mark %d for tag %q", ErrValue, at/n, mark, y.Labels[at%n])
		}
	}
	return checkDistinct(y.Labels)
}

// Values gives each row a real number: the target of regression.
type Values []float64

// Len returns the number of rows.
func (y Values) Len() int { return len(y) }

// Subset returns the Values of the given rows.
func (y Values) Subset(rows []int) Target { return Values(gather(y, 1, rows)) }

// Validate reports the first value that is NaN or infinite.
func (y Values) Validate() error {
	if simd.AllFinite(y) {
		return nil
	}
	for i, v := range y {
		if !finite(v) {
			return fmt.Errorf("%w: the target of row %d is %g", ErrNotFinite, i, v)
		}
	}
	return nil
}

func (Classes) isTarget() {}
func (Tags) isTarget()    {}
func (Values) isTarget()  {}

// LabelsOf returns the labels of Classes or Tags, and nil for any other target.
func LabelsOf(y Target) []Label {
	switch y := y.(type) {
	case Classes:
		return y.Labels
	case Tags:
		return y.Labels
	}
	return nil
}
