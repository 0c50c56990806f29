package calib

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
)

// A plan is the inner folds of some training rows, and all that follows from them
// before anything is fitted. Jobs with the same rows and Splitter share one.
type plan struct {
	data    marginal.Dataset
	sources []source
	labels  []marginal.Label
	classes bool

	train    []int
	folds    []cv.Fold
	heldOut  []int      // the rows of every fold, one after the other
	shares   []float64  // of each label among the training rows
	coverage []coverage // of each source
}

// A coverage is what a plan leaves to one source.
type coverage struct {
	train  []int     // as shown to the learner
	folds  []cv.Fold // likewise
	shares []float64 // of each label among the rows that have the view
	rare   []bool    // labels of which some fold trains on no positive or no negative
}

func newPlan(ctx context.Context, split cv.Splitter, data marginal.Dataset, sources []source, train []int) (*plan, error) {
	if len(train) == 0 { // which cv.Split would take for all the rows
		return nil, fmt.Errorf("calib: %w: there are no training rows", marginal.ErrEmpty)
	}
	folds, err := cv.Split(ctx, split, data, train)
	if err != nil {
		return nil, fmt.Errorf("calib: inner folds: %w", err)
	}
	p := &plan{data: data, sources: sources, labels: marginal.LabelsOf(data.Y), train: train, folds: folds}
	_, p.classes = data.Y.(marginal.Classes)
	p.shares = p.sharesOf(source{Dataset: data}, train)
	p.heldOut = make([]int, 0, len(train))
	for _, f := range folds {
		p.heldOut = append(p.heldOut, f.HeldOut...)
	}
	for _, s := range sources {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		c := coverage{train: s.shown(train), shares: p.sharesOf(s, train), rare: make([]bool, len(p.labels))}
		for _, f := range folds {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			c.folds = append(c.folds, cv.Fold{Train: s.shown(f.Train), HeldOut: s.shown(f.HeldOut)})
			positive, negative := p.weigh(s, f.Train)
			for j := range c.rare {
				c.rare[j] = c.rare[j] || positive[j] == 0 || negative[j] == 0
			}
		}
		if !slices.Contains(c.rare, false) {
			return nil, s.blame(errTooRare)
		}
		p.coverage = append(p.coverage, c)
	}
	return p, nil
}

var errTooRare = fmt.Errorf("%w: no label has positive and negative rows both to train on in every inner fold and to calibrate on", marginal.ErrEmpty)

// mark says whether label j applies to a row.
func (p *plan) mark(row, j int) marginal.Mark {
	switch y := p.data.Y.(type) {
	case marginal.Tags:
		return y.Marks[row*len(y.Labels)+j]
	case marginal.Classes:
		if y.Index[row] == j {
			return marginal.Positive
		}
	}
	return marginal.Negative
}

// weigh returns the weight of each label's positives and negatives among the rows that s has.
func (p *plan) weigh(s source, rows []int) (positive, negative []float64) {
	positive, negative = make([]float64, len(p.labels)), make([]float64, len(p.labels))
	for _, row := range rows {
		if !s.has(row) {
			continue
		}
		for j := range p.labels {
			switch p.mark(row, j) {
			case marginal.Positive:
				positive[j] += s.Weight(row)
			case marginal.Negative:
				negative[j] += s.Weight(row)
			case marginal.Unjudged:
			}
		}
	}
	return positive, negative
}

// sharesOf returns each label's share of the rows. That of a tag is never 0 or 1:
// by Laplace's rule, one that has only one kind of row gains a row of each.
func (p *plan) sharesOf(s source, rows []int) []float64 {
	shares, negative := p.weigh(s, rows)
	for j, positive := range shares {
		if positive == 0 && negative[j] == 0 { // never judged, so never seen to apply
			negative[j] = float64(len(rows))
		}
		if !p.classes && (positive == 0 || negative[j] == 0) {
			positive, negative[j] = positive+1, negative[j]+1
		}
		if positive > 0 {
			shares[j] = min(positive/(positive+negative[j]), 1-0x1p-53)
		}
	}
	return shares
}
