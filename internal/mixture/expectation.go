package mixture

import "github.com/marginal/marginal"

// An Expectation sums the statistics of rows under their posteriors, about the means of
// one model. Reset it, add blocks of rows, and flush it before reading the statistics.
type Expectation struct {
	Statistics
	Posteriors // of the last block

	products products
}

// Reset is like [Statistics.Reset].
func (e *Expectation) Reset(k, dim int) {
	e.Statistics.Reset(k, dim)
	e.products.reset()
}

// Expect adds a block of rows, with weights up to 1. It may drop posteriors as
// [Posteriors.Compute] does. Afterwards only their log-densities may be read.
func (e *Expectation) Expect(m *Model, x marginal.Dense, weights []float64, cutoff float32) {
	if e.score(m, x, cutoff); suitsProducts(m, &e.Posteriors) {
		e.products.add(m, &e.Posteriors, weights, cutoff)
	} else {
		e.collect(len(m.bias))
	}
	e.Add(x, e.Assignments, weights, m.Means)
	if e.products.blocks == maxProductBlocks {
		e.Flush(m)
	}
}

// Flush completes the statistics.
func (e *Expectation) Flush(m *Model) { e.products.moveTo(&e.Statistics, m) }
