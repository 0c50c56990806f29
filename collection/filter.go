//go:build unix || windows

package collection

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection/internal/inverted"
)

// A Filter is a condition on an item's attributes, for [Where]. An item that lacks an
// attribute fails every test of it, and so passes the [Not] of such a test.
//
// A mistake never widens a search. The search fails with [marginal.ErrSetting] if a filter
// is the zero Filter, has no values or parts, has its bounds in the wrong order, compares
// with another kind of value, or names an attribute that the collection does not know.
type Filter struct {
	op       inverted.Op
	name     string
	values   []Value // of In
	from, to bound   // of Range
	parts    []Filter
}

// A bound is one end of a range, which is open if the value is zero.
type bound struct {
	Value
	past bool // the bound lies just above the value
}

// A Scalar is a type that an attribute can be compared with.
type Scalar interface{ string | Ordered }

// An Ordered is a type that has ranges.
type Ordered interface{ int | int64 | time.Time }

func valueOf[T Scalar](scalar T) Value {
	switch v := any(scalar).(type) {
	case string:
		return String(v)
	case int:
		return Int(v)
	case int64:
		return Int(v)
	}
	return Time(any(scalar).(time.Time))
}

// Equal passes items whose attribute is value. A set of strings passes if it holds value.
func Equal[T Scalar](name string, value T) Filter { return In(name, value) }

// In passes items that are [Equal] to any of the values.
func In[T Scalar](name string, values ...T) Filter {
	f := Filter{op: inverted.In, name: name, values: make([]Value, len(values))}
	for i, v := range values {
		f.values[i] = valueOf(v)
	}
	return f
}

// Exists passes items that have the attribute. An empty set counts as absent.
func Exists(name string) Filter { return Filter{op: inverted.Any, name: name} }

// AtLeast passes items whose attribute is value or more.
func AtLeast[T Ordered](name string, value T) Filter {
	return Filter{op: inverted.Range, name: name, from: bound{valueOf(value), false}}
}

// Above passes items whose attribute is more than value.
func Above[T Ordered](name string, value T) Filter {
	return Filter{op: inverted.Range, name: name, from: bound{valueOf(value), true}}
}

// AtMost passes items whose attribute is value or less.
func AtMost[T Ordered](name string, value T) Filter {
	return Filter{op: inverted.Range, name: name, to: bound{valueOf(value), true}}
}

// Below passes items whose attribute is less than value.
func Below[T Ordered](name string, value T) Filter {
	return Filter{op: inverted.Range, name: name, to: bound{valueOf(value), false}}
}

// Between passes items whose attribute is from lo to hi, both included.
func Between[T Ordered](name string, lo, hi T) Filter {
	return Filter{op: inverted.Range, name: name, from: bound{valueOf(lo), false}, to: bound{valueOf(hi), true}}
}

// And passes items that pass all the filters.
func And(filters ...Filter) Filter { return Filter{op: inverted.And, parts: slices.Clone(filters)} }

// Or passes items that pass any of the filters.
func Or(filters ...Filter) Filter { return Filter{op: inverted.Or, parts: slices.Clone(filters)} }

// Not passes the items that fail a filter.
func Not(filter Filter) Filter { return Filter{op: inverted.Not, parts: []Filter{filter}} }

// maxDepth bounds the memory for evaluating a filter, which is 8 KiB a level.
const maxDepth = 1000

// kindOf returns an attribute's kind. A collection that has never had an item returns 0 for
// any name that was not declared, so that a new service can be searched before its first write.
func (v *view) kindOf(name string) (Kind, error) {
	kind, ok := v.schema[name]
	if !ok && (v.nextID > 0 || name == "") {
		return 0, fmt.Errorf("%w: there is no attribute %.40q, only %q; Settings.Attributes can declare it",
			marginal.ErrSetting, name, slices.Sorted(maps.Keys(v.schema)))
	}
	return kind, nil
}

// compile checks all of a filter, and turns its values into terms.
func (f *Filter) compile(v *view, key *secret, depth int) (c inverted.Condition, err error) {
	c = inverted.Condition{Op: f.op, Name: f.name}
	switch f.op {
	case 0:
		return c, fmt.Errorf("%w: a filter is the zero Filter", marginal.ErrSetting)
	case inverted.And, inverted.Or, inverted.Not:
		if len(f.parts) == 0 {
			return c, fmt.Errorf("%w: Where, And or Or is given no filter", marginal.ErrSetting)
		}
		if depth == maxDepth {
			return c, fmt.Errorf("%w: filters nest more than %d deep", marginal.ErrTooLarge, maxDepth)
		}
		c.Parts = make([]inverted.Condition, len(f.parts))
		for i := 0; i < len(f.parts) && err == nil; i++ {
			c.Parts[i], err = f.parts[i].compile(v, key, depth+1)
		}
		return c, err
	}

	kind, err := v.kindOf(f.name)
	if err != nil {
		return c, err
	}
	given := cmp.Or(f.from.kind, f.to.kind)
	switch f.op {
	case inverted.In:
		if len(f.values) == 0 {
			return c, fmt.Errorf("%w: In is given no value of %q", marginal.ErrSetting, f.name)
		}
		given, c.Terms = f.values[0].kind, make([]inverted.Term, len(f.values))
		for i, value := range f.values {
			if c.Terms[i] = (bound{Value: value}).term(inverted.Least); given == KindString {
				c.Terms[i] = stringTerm(key, value.text)
			}
		}
	case inverted.Range:
		c.Terms = []inverted.Term{f.from.term(inverted.Least), f.to.term(inverted.Beyond)}
		if f.from.kind != 0 && c.Terms[0].Compare(c.Terms[1]) >= 0 {
			return c, fmt.Errorf("%w: the range of %q runs backwards, from %v to %v", marginal.ErrSetting, f.name, f.from.Value, f.to.Value)
		}
	}
	if given != 0 && kind != 0 && given != kind && (given != KindString || kind != KindStrings) {
		return c, fmt.Errorf("%w: attribute %q is of kind %v, but a filter compares it with a value of kind %v", marginal.ErrSetting, f.name, kind, given)
	}
	return c, nil
}

// term returns that of an integer or a time, or open if there is no value.
func (b bound) term(open inverted.Term) inverted.Term {
	switch {
	case b.kind == 0:
		return open
	case b.past:
		return inverted.Term{High: b.number, Low: b.nanos + 1}
	}
	return inverted.Term{High: b.number, Low: b.nanos}
}
