package main

import (
	"context"
	"iter"
	"regexp"
	"slices"
	"sync"

	"github.com/marginal/marginal"
)

// A runner makes one call of the library.
type runner func(ctx context.Context) error

// A call is a long call of the library. Only those that are wanted are prepared.
type call struct {
	name    string
	prepare func() runner
}

func calls(wanted *regexp.Regexp) iter.Seq2[string, runner] {
	return func(yield func(string, runner) bool) {
		for _, c := range slices.Concat(searchCalls(), learnerCalls(), stepCalls(), fieldCalls()) {
			if wanted.MatchString(c.name) && !yield(c.name, c.prepare()) {
				return
			}
		}
	}
}

// callOn is a call of do on an input, which is made beforehand.
func callOn[I, O any](name string, input func() I, do func(context.Context, I) (O, error)) call {
	return call{name, func() runner {
		x := input()
		return func(ctx context.Context) error {
			_, err := do(ctx, x)
			return err
		}
	}}
}

// The inputs that calls share.
var (
	tall   = sync.OnceValue(func() marginal.Dataset { return classified(clustered(1_000_000, 128, 1000)) })
	wide   = sync.OnceValue(func() marginal.Dataset { return classified(clustered(20_000, 2048, 10)) })
	sparse = sync.OnceValue(func() marginal.Dataset { return classified(scattered(500_000, 100_000, 40)) })
)

func denseRows(data marginal.Dataset) marginal.Dense { return data.X.(marginal.Dense) }

// head returns the first n rows of data.
func head(data func() marginal.Dataset, n int) func() marginal.Dataset {
	return func() marginal.Dataset {
		rows := make([]int, n)
		for i := range rows {
			rows[i] = i
		}
		return data().Subset(rows)
	}
}
