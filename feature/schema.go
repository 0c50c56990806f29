package feature

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// A schema is the names of the columns that a step was fitted to. They are empty if the table had none.
type schema []string

func schemaOf(x marginal.Mixed) schema {
	s := make(schema, len(x))
	for j, c := range x {
		s[j] = c.Name
	}
	return s
}

func (s schema) describe(j int) string {
	if s[j] == "" {
		return fmt.Sprintf("column %d", j)
	}
	return fmt.Sprintf("column %.40q", s[j])
}

// align returns the columns of x in the order of s: by name if both have names, and otherwise by position.
func (s schema) align(input marginal.Input) (marginal.Mixed, error) {
	x, err := asMixed(input)
	switch {
	case err != nil:
		return nil, err
	case x.Len() == 0:
		return make(marginal.Mixed, len(s)), nil
	case s[0] == "" || x[0].Name == "":
		return x, checkDim(len(x), len(s))
	}
	byName := make(map[string]marginal.Column, len(x))
	for _, c := range x {
		byName[c.Name] = c
	}
	aligned := make(marginal.Mixed, len(s))
	for j, name := range s {
		var ok bool
		if aligned[j], ok = byName[name]; !ok {
			return nil, fmt.Errorf("%w: the table lacks the %s", marginal.ErrShape, s.describe(j))
		}
	}
	return aligned, nil
}

func (s schema) errText(j int) error {
	return fmt.Errorf("%w: %s holds text, and held numbers in training", marginal.ErrValue, s.describe(j))
}

// asMixed also takes dense rows, which is what a file gives if it happens to be all numbers.
func asMixed(x marginal.Input) (marginal.Mixed, error) {
	switch x := x.(type) {
	case marginal.Mixed:
		return x, nil
	case marginal.Dense:
		columns := make(marginal.Mixed, x.Dim)
		for j := range columns {
			columns[j].Numbers = make([]float32, x.Len())
			for i := range columns[j].Numbers {
				columns[j].Numbers[i] = x.Data[i*x.Dim+j]
			}
		}
		return columns, nil
	}
	return nil, errInput(x, "marginal.Mixed or marginal.Dense")
}

func trainingTable(ctx context.Context, data marginal.Dataset) (marginal.Mixed, error) {
	x, err := trainingRows(ctx, data)
	if err != nil {
		return nil, err
	}
	return asMixed(x)
}

func isNaN(v float32) bool { return math.IsNaN(float64(v)) }

// decodeSchema reads the names that a step of tables stored.
func decodeSchema(d *marginal.Decoder) (schema, bool) {
	s := schema(marginal.GetStrings(d, "names"))
	return s, len(s) > 0 && (s[0] == "" || !slices.Contains(s, ""))
}
