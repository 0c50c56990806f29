//go:build unix || windows

package collection

import (
	"cmp"
	"fmt"
	"math"

	"github.com/marginal/marginal"
)

// An Option changes one search. The zero Option changes nothing.
// Only Where and Whole can be given more than once.
type Option struct {
	filters  []Filter
	groupBy  string
	perGroup int
	recall   float64
	radius   *float64
	token    string
	whole    bool
	err      error
}

// Where limits a search to the items that pass all the filters, of which there must be one.
// It acts during the search, so there are k hits if k items pass, and the recall holds among those.
func Where(filters ...Filter) Option { return Option{filters: []Filter{And(filters...)}} }

// BestPer keeps only the nearest item for each value of an attribute, so that k hits are of k
// videos, say, rather than k frames of one. It is PerGroup(1, attribute).
func BestPer(attribute string) Option { return PerGroup(1, attribute) }

// PerGroup keeps the n nearest items for each value of an attribute, which must not be a set.
// There are still k hits in all. Each item that lacks the attribute is a group of its own.
func PerGroup(n int, attribute string) Option {
	if n < 1 {
		return Option{err: fmt.Errorf("%w: PerGroup is given %d, want at least 1", marginal.ErrSetting, n)}
	}
	return Option{groupBy: attribute, perGroup: n}
}

// Recall sets the recall of one search, above 0 and up to 1, in place of that in the settings.
// Recall(1) makes the search exact.
func Recall(r float64) Option {
	if !(r > 0 && r <= 1) {
		return Option{err: fmt.Errorf("%w: Recall is %v, want above 0 and up to 1", marginal.ErrSetting, r)}
	}
	return Option{recall: r}
}

// Within leaves out the items at a distance of more than radius.
// For all the others, however many, search with a k of math.MaxInt.
func Within(radius float64) Option {
	if math.IsNaN(radius) {
		return Option{err: fmt.Errorf("%w: the radius is NaN", marginal.ErrSetting)}
	}
	return Option{radius: &radius}
}

// After continues a search from a token that [Page.Next] returned; "" starts it. No key of an earlier
// page comes again, even if its item has been replaced, and those pages count against their groups.
// Repeat the query and the other options. A token of another collection or grouping, or one that
// has been altered, is [marginal.ErrValue].
func After(token string) Option { return Option{token: token} }

// Whole makes each item come with its vector and payload, beside its key and attributes.
func Whole() Option { return Option{whole: true} }

func combine(options []Option) (all Option, err error) {
	for _, o := range options {
		if o.perGroup != 0 && all.perGroup != 0 || o.recall != 0 && all.recall != 0 ||
			o.radius != nil && all.radius != nil || o.token != "" && all.token != "" {
			return all, fmt.Errorf("%w: a search takes at most one grouping, one Recall, one Within and one After", marginal.ErrSetting)
		}
		if o.err != nil {
			return all, o.err
		}
		all = Option{
			filters: append(all.filters, o.filters...), groupBy: all.groupBy + o.groupBy, perGroup: all.perGroup + o.perGroup,
			recall: all.recall + o.recall, radius: cmp.Or(all.radius, o.radius), token: all.token + o.token, whole: all.whole || o.whole,
		}
	}
	return all, nil
}
