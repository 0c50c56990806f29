package topk

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// A Goal says which hits are wanted.
type Goal struct {
	K      int                 // at most so many
	Radius float64             // none farther than this
	Filter func(id int64) bool // if not nil, only rows that it allows
	Set    Set                 // if not nil, it holds every ID that Filter allows
	Recall float64             // for an approximate finder to reach; 0 leaves that to the index
	Grouping
}

// A Grouping limits the hits of each group of rows.
type Grouping struct {
	Group    func(id int64) int64 // nil if there are no groups
	PerGroup int                  // 0 means 1
	shown    map[int64]int        // the hits of each group on earlier pages
}

// Quota returns the most hits that a group may have.
func (g *Grouping) Quota(group int64) int { return max(g.PerGroup, 1) - g.shown[group] }

// An Option changes a goal, and the zero Option changes nothing. Its fields are
// unexported, so that a public type can be defined as Option and show none.
type Option struct {
	allow    func(id int64) bool
	set      Set
	shown    *sortedIDs
	group    func(id int64) int64
	perGroup int
	recall   float64
	err      error // of a search that is given the option
}

type anyOption interface {
	~struct {
		allow    func(id int64) bool
		set      Set
		shown    *sortedIDs
		group    func(id int64) int64
		perGroup int
		recall   float64
		err      error
	}
}

func invalid(format string, args ...any) Option {
	return Option{err: fmt.Errorf("%w: %s", marginal.ErrSetting, fmt.Sprintf(format, args...))}
}

// Filter returns the option that narrows [Goal.Filter].
func Filter(allow func(id int64) bool) Option {
	if allow == nil {
		return invalid("Filter is given a nil function")
	}
	return Option{allow: allow}
}

// Among returns the option that narrows [Goal.Filter] to a set.
func Among(set Set) Option { return Option{allow: set.Contains, set: set} }

// After returns the option that leaves out the hits of earlier pages, and counts them against their groups.
func After[H AnyHit](hits []H) Option {
	if len(hits) == 0 {
		return Option{}
	}
	ids := make([]int64, len(hits))
	for i, hit := range hits {
		ids[i] = Hit(hit).ID
	}
	shown := newSortedIDs(ids)
	return Option{allow: func(id int64) bool { return !shown.Contains(id) }, shown: shown}
}

// PerGroup returns the option that sets [Goal.Grouping].
func PerGroup(n int, group func(id int64) int64) Option {
	switch {
	case group == nil:
		return invalid("PerGroup or Distinct is given a nil function")
	case n < 1:
		return invalid("PerGroup allows %d hits, want 1 or more", n)
	}
	return Option{group: group, perGroup: n}
}

// Recall returns the option that sets [Goal.Recall].
func Recall(r float64) Option {
	if !(r > 0 && r <= 1) {
		return invalid("Recall is %v, want above 0 and up to 1", r)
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
	var shown []int64
	for _, option := range options {
		o := Option(option)
		switch {
		case o.err != nil:
			return goal, o.err
		case o.recall != 0 && goal.Recall != 0:
			return goal, fmt.Errorf("%w: Recall is given twice", marginal.ErrSetting)
		case o.group != nil && goal.Group != nil:
			return goal, fmt.Errorf("%w: PerGroup or Distinct is given twice", marginal.ErrSetting)
		case o.group != nil:
			goal.Group, goal.PerGroup = o.group, o.perGroup
		case o.shown != nil:
			shown = append(shown, *o.shown...)
		case o.set != nil && (goal.Set == nil || sizeOf(o.set) < sizeOf(goal.Set)):
			goal.Set = o.set
		}
		goal.Recall, goal.Filter = cmp.Or(goal.Recall, o.recall), both(goal.Filter, o.allow)
	}
	if goal.Group != nil && shown != nil {
		slices.Sort(shown)
		goal.Grouping, goal.Filter = goal.after(slices.Compact(shown), goal.Filter)
	}
	return goal, nil
}

// after takes some hits off the quotas of their groups, and narrows a filter to the groups that have room.
func (g Grouping) after(shown []int64, filter func(id int64) bool) (Grouping, func(id int64) bool) {
	g.shown = map[int64]int{}
	for _, id := range shown {
		g.shown[g.Group(id)]++
	}
	return g, both(filter, func(id int64) bool { return g.Quota(g.Group(id)) > 0 })
}

// both returns the filter that allows what two do. A nil one allows everything.
func both(first, second func(id int64) bool) func(id int64) bool {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func(id int64) bool { return first(id) && second(id) }
}
