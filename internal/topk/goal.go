package topk

import (
	"fmt"
	"math"

	"github.com/marginal/marginal"
)

// A Goal says which hits are wanted.
type Goal struct {
	K      int                  // at most so many
	Radius float64              // none farther than this
	Filter func(id int64) bool  // if not nil, only rows that it allows
	Group  func(id int64) int64 // if not nil, only the best row of each group
	Recall float64              // for an approximate finder to reach; 0 leaves that to the index
}

// An Option changes a goal, and the zero Option changes nothing. Its fields are
// unexported, so that a public type can be defined as Option and show none.
type Option struct {
	allow  func(id int64) bool
	group  func(id int64) int64
	recall float64
	err    error // of a search that is given the option
}

type anyOption interface {
	~struct {
		allow  func(id int64) bool
		group  func(id int64) int64
		recall float64
		err    error
	}
}

var (
	errNilFilter   = fmt.Errorf("%w: Filter is given a nil function", marginal.ErrSetting)
	errNilDistinct = fmt.Errorf("%w: Distinct is given a nil function", marginal.ErrSetting)
)

// Filter returns the option that narrows [Goal.Filter].
func Filter(allow func(id int64) bool) Option {
	if allow == nil {
		return Option{err: errNilFilter}
	}
	return Option{allow: allow}
}

// Distinct returns the option that sets [Goal.Group].
func Distinct(group func(id int64) int64) Option {
	if group == nil {
		return Option{err: errNilDistinct}
	}
	return Option{group: group}
}

// Recall returns the option that sets [Goal.Recall].
func Recall(r float64) Option {
	if !(r > 0 && r <= 1) {
		return Option{err: fmt.Errorf("%w: Recall is %v, want above 0 and up to 1", marginal.ErrSetting, r)}
	}
	return Option{recall: r}
}

// Allows reports whether a row passes the option. None passes an invalid one.
func (o Option) Allows(id int64) bool { return o.err == nil && (o.allow == nil || o.allow(id)) }

// Group returns a row's group, and false if the option has no grouping.
func (o Option) Group(id int64) (group int64, ok bool) {
	if o.group == nil {
		return 0, false
	}
	return o.group(id), true
}

// Recall returns the recall that the option sets, and false if it sets none.
func (o Option) Recall() (r float64, ok bool) { return o.recall, o.recall != 0 }

// Nearest returns the goal of a search for k hits.
func Nearest[O anyOption](k int, options []O) (Goal, error) {
	if k < 0 {
		return Goal{}, fmt.Errorf("%w: k is %d", marginal.ErrSetting, k)
	}
	return withOptions(Goal{K: k, Radius: math.Inf(1)}, options)
}

// Within returns the goal of a search by radius.
func Within[O anyOption](radius float64, options []O) (Goal, error) {
	if math.IsNaN(radius) {
		return Goal{}, fmt.Errorf("%w: the radius is NaN", marginal.ErrSetting)
	}
	return withOptions(Goal{K: math.MaxInt, Radius: radius}, options)
}

func withOptions[O anyOption](goal Goal, options []O) (Goal, error) {
	for _, option := range options {
		o := Option(option)
		if o.err != nil {
			return goal, o.err
		}
		if o.recall != 0 {
			if goal.Recall != 0 {
				return goal, fmt.Errorf("%w: Recall is given twice", marginal.ErrSetting)
			}
			goal.Recall = o.recall
		}
		if o.group != nil {
			if goal.Group != nil {
				return goal, fmt.Errorf("%w: Distinct is given twice", marginal.ErrSetting)
			}
			goal.Group = o.group
		}
		switch first, second := goal.Filter, o.allow; {
		case first == nil:
			goal.Filter = second
		case second != nil:
			goal.Filter = func(id int64) bool { return first(id) && second(id) }
		}
	}
	return goal, nil
}
