package calib

import (
	"context"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/estimator"
	"github.com/marginal/marginal/internal/work"
)

// fitHead learns the curves and the weights from the scores of the inner folds.
func (f *fitting) fitHead(ctx context.Context) (head, error) {
	h := head{
		labels: slices.Clone(f.labels), classes: f.classes, shares: f.shares,
		shifts: f.prior.shifts(f.labels, f.classes, f.shares),
	}
	tables := make([][]float64, len(f.sources))
	for v, s := range f.sources {
		table := f.gather(v)
		tables[v] = table[:len(f.heldOut)*len(f.labels)]
		curves, err := f.fitCurves(ctx, &h, f.coverage[v], table)
		if err != nil {
			return h, s.wrap(estimator.WithoutModel(err))
		}
		h.members = append(h.members, Member{View: s.name, Curves: curves})
	}
	if f.learnWeights {
		err := f.learnPool(ctx, &h, tables)
		return h, err
	}
	weights := slices.Repeat([]float64{1}, len(f.sources))
	copy(weights, f.weights)
	for v, w := range scaleToOne(weights) {
		h.members[v].Weight = w
	}
	return h, nil
}

// gather returns the scores that source v gives to the held-out rows. A fold says
// nothing of a label that it lacks, and gives the rows of a class that it lacks to the
// other classes. There in-sample scores stand in, and those of the kept rows follow.
func (f *fitting) gather(v int) []float64 {
	c, results, width := f.coverage[v], f.results[v], len(f.labels)
	table := make([]float64, 0, len(f.heldOut)*width)
	if !c.inSample {
		for _, r := range results[:len(f.folds)] {
			table = append(table, r.table...)
		}
		return table
	}
	inSample := make([][]float64, f.data.Len())
	for i, row := range f.train {
		inSample[row] = results[len(f.folds)].table[i*width:][:width]
	}
	y, _ := f.data.Y.(marginal.Classes)
	for k, fold := range f.folds {
		for i, row := range fold.HeldOut {
			for j, score := range inSample[row] {
				if lacks := c.lacks[k]; !lacks[j] && (!f.classes || !lacks[y.Index[row]]) {
					score = results[k].table[i*width+j]
				}
				table = append(table, score)
			}
		}
	}
	for _, row := range f.kept {
		table = append(table, inSample[row]...)
	}
	return table
}

// fitCurves returns the curves of one source, given its table from gather.
func (f *fitting) fitCurves(ctx context.Context, h *head, c coverage, table []float64) ([]Curve, error) {
	width, curves := len(f.labels), make([]Curve, h.curves())
	skipped := width - len(curves) // the first of two classes has no curve
	sampleOf := func(j int) *sample {
		rows := f.heldOut
		if c.rare[j] && c.learnable[j] {
			rows = slices.Concat(rows, f.kept)
		}
		s := &sample{points: make([]point, 0, len(rows))}
		judged := slices.ContainsFunc(rows, func(row int) bool { return f.mark(row, j) != marginal.Unjudged })
		for i, row := range rows {
			mark := marginal.Negative
			if judged {
				mark = f.mark(row, j)
			}
			s.add(h.argument(table[i*width:][:width], j), mark, f.data.Weight(row))
		}
		return s
	}
	// Rare labels borrow the A of sigmoids, which isotonic regression fits only then.
	// If all are rare, there is none to borrow, and they fit their own.
	slopes, allRare := make([]float64, len(curves)), !slices.Contains(c.rare[skipped:], false)
	fitOwn := func(isotonic bool) error {
		return work.For(ctx, len(curves), func(k int) (err error) {
			switch s := sampleOf(skipped + k); {
			case c.rare[skipped+k] && !allRare || !s.hasBoth():
			case isotonic && !allRare:
				curves[k], err = s.polyline(ctx)
			default:
				var sigmoid Sigmoid
				if sigmoid, err = s.sigmoid(ctx); curves[k] == nil {
					curves[k] = sigmoid
				}
				slopes[k] = sigmoid.A
			}
			return err
		})
	}
	if err := fitOwn(f.isotonic); err != nil || !slices.Contains(curves, nil) {
		return curves, err
	}
	if f.isotonic {
		if err := fitOwn(false); err != nil {
			return nil, err
		}
	}
	if slopes = slices.DeleteFunc(slopes, func(a float64) bool { return a == 0 }); len(slopes) == 0 {
		return nil, errTooRare
	}
	slices.Sort(slopes)
	return curves, work.For(ctx, len(curves), func(k int) (err error) {
		switch j := skipped + k; {
		case c.shares[j] == 0:
			curves[k] = never
		case curves[k] == nil:
			curves[k], err = sampleOf(j).sigmoidOfMean(ctx, slopes[len(slopes)/2], c.shares[j])
		}
		return err
	})
}
