package dataset

import (
	"fmt"
	"slices"

	"github.com/marginal/marginal"
)

// Columns chooses columns of a CSV file. The zero value chooses none.
type Columns struct {
	names     []string
	positions []int
	last      int
}

// Named chooses columns by their names in the header.
func Named(names ...string) Columns { return Columns{names: slices.Clone(names)} }

// At chooses columns by position: 0 is the first, and -1 the last.
func At(positions ...int) Columns { return Columns{positions: slices.Clone(positions)} }

// Last chooses the last n columns.
func Last(n int) Columns { return Columns{last: n} }

func namedIfAny(name string) Columns {
	if name == "" {
		return Columns{}
	}
	return Named(name)
}

func (c Columns) len() int { return len(c.names) + len(c.positions) + c.last }

// A role is what a column is read as.
type role int

const (
	classRole role = iota
	tagRole
	valueRole
	weightRole
	groupRole
	featureRole
	ignoredRole
	textRole // of some features
	roles
)

// A use is a field of CSV that chooses columns.
type use struct {
	field   string
	columns Columns
	single  bool
}

func (f CSV) uses() [roles]use {
	return [roles]use{
		classRole:   {"Classes", f.Classes, true},
		tagRole:     {"Tags", f.Tags, false},
		valueRole:   {"Values", f.Values, true},
		weightRole:  {"Weights", f.Weights, true},
		groupRole:   {"Groups", f.Groups, true},
		featureRole: {"Features", f.Features, false},
		ignoredRole: {"Ignore", f.Ignore, false},
		textRole:    {"Text", f.Text, false},
	}
}

// A plan lists the positions of the columns that have each role.
type plan [roles][]int

func (f CSV) plan(h heading) (plan, error) {
	var p plan
	usedBy := make([]string, h.width)
	for role, u := range f.uses() {
		var err error
		if p[role], err = h.find(u.columns); err != nil {
			return p, fmt.Errorf("%s: %w", u.field, err)
		}
		if role == int(textRole) {
			continue
		}
		for _, j := range p[role] {
			if usedBy[j] != "" {
				return p, fmt.Errorf("%w: %s is in %s and again in %s", marginal.ErrSetting, h.describe(j), usedBy[j], u.field)
			}
			usedBy[j] = u.field
		}
	}
	if f.Features.len() == 0 {
		for j, field := range usedBy {
			if field == "" && !h.unnamed(j) {
				p[featureRole] = append(p[featureRole], j)
			}
		}
	}
	for _, j := range p[textRole] {
		if !slices.Contains(p[featureRole], j) {
			return p, fmt.Errorf("%w: %s is in Text, and is not a feature", marginal.ErrSetting, h.describe(j))
		}
	}
	switch dim := len(p[featureRole]); {
	case dim == 0:
		return p, fmt.Errorf("%w: no column is left for the features; %s", marginal.ErrShape, adviceTitle)
	case len(f.kinds) > 0 && dim != len(f.kinds):
		return p, fmt.Errorf("%w: %d features, and the training table has %d", marginal.ErrShape, dim, len(f.kinds))
	}
	if f.Header == CheckedHeader && !f.choosesByName() {
		if err := h.checkNotData(p[featureRole]); err != nil {
			return p, err
		}
	}
	return p, h.checkNames(slices.Concat(p[:ignoredRole]...))
}

func (f CSV) choosesByName() bool {
	uses := f.uses()
	return slices.ContainsFunc(uses[:], func(u use) bool { return len(u.columns.names) > 0 })
}
