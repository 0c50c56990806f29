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
	kept     []int      // the training rows that no fold holds out
	shares   []float64  // of each label among the training rows
	coverage []coverage // of each source
}

// A coverage is what a plan leaves to one source.
type coverage struct {
	train  []int     // as shown to the learner
	folds  []cv.Fold // likewise
	shares []float64 // of each label among the rows that have the view

	learnable []bool   // labels that have a positive and a negative row
	lacks     [][]bool // by fold: labels of which it trains on no positive or no negative
	rare      []bool   // labels that some fold lacks, or whose held-out rows lack either kind
	// inSample says that a learnable label is rare. The model of all the training
	// rows then scores them too, to stand in where the folds cannot.
	inSample bool
}

// noFolds is the Splitter of a trainer that learns nothing from held-out rows.
type noFolds struct{ cv.Folds }

func newPlan(ctx context.Context, split cv.Splitter, data marginal.Dataset, sources []source, train []int) (*plan, error) {
	if len(train) == 0 { // which cv.Split would take for all the rows
		return nil, fmt.Errorf("calib: %w: there are no training rows", marginal.ErrEmpty)
	}
	if _, none := split.(noFolds); none {
		p := &plan{data: data, sources: sources, labels: marginal.LabelsOf(data.Y), train: train}
		p.coverage = []coverage{{train: train}}
		return p, nil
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
	held := make([]bool, data.Len())
	for _, row := range p.heldOut {
		held[row] = true
	}
	p.kept = slices.DeleteFunc(slices.Clone(train), func(row int) bool { return held[row] })
	for _, s := range sources {
		c, err := p.cover(ctx, s)
		if err != nil {
			return nil, err
		}
		p.coverage = append(p.coverage, c)
	}
	return p, nil
}

// allRare says that no label can be both learnt and measured in every fold.
func (c coverage) allRare() bool { return !slices.Contains(c.rare, false) }

func (p *plan) cover(ctx context.Context, s source) (coverage, error) {
	c := coverage{train: s.shown(p.train), shares: p.sharesOf(s, p.train), rare: p.lacking(s, p.heldOut, 1)}
	for _, f := range p.folds {
		if err := ctx.Err(); err != nil {
			return c, err
		}
		c.folds = append(c.folds, cv.Fold{Train: s.shown(f.Train), HeldOut: s.shown(f.HeldOut)})
		c.lacks = append(c.lacks, p.lacking(s, f.Train, 1))
	}
	for j, lacked := range p.lacking(s, p.train, 1) {
		c.rare[j] = c.rare[j] || slices.ContainsFunc(c.lacks, func(lacks []bool) bool { return lacks[j] })
		c.learnable = append(c.learnable, !lacked)
		c.inSample = c.inSample || !lacked && c.rare[j]
	}
	if c.allRare() && !slices.Contains(p.lacking(s, p.train, 2), false) {
		return c, s.wrap(errTooRare)
	}
	return c, nil
}

var errTooRare = fmt.Errorf("%w: no label has two positive and two negative rows to calibrate on", marginal.ErrEmpty)

// lacking reports for each label whether s has under least positives, or under least
// negatives, among those of rows that have weight.
func (p *plan) lacking(s source, rows []int, least int) []bool {
	lacks := make([]bool, len(p.labels))
	for j := range lacks {
		var counts [2]int
		lacks[j] = !slices.ContainsFunc(rows, func(row int) bool {
			if mark := p.mark(row, j); mark != marginal.Unjudged && s.has(row) && s.Weight(row) > 0 {
				counts[mark]++
			}
			return min(counts[marginal.Negative], counts[marginal.Positive]) >= least
		})
	}
	return lacks
}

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
