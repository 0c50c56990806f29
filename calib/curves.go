package calib

import (
	"context"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/fault"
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
		tables[v] = make([]float64, 0, len(f.heldOut)*len(f.labels))
		for _, r := range f.results[v][:len(f.folds)] {
			tables[v] = append(tables[v], r.table...)
		}
		curves, err := f.fitCurves(ctx, &h, f.coverage[v], tables[v])
		if err != nil {
			return h, s.blame(fault.WithoutModel(err))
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

// fitCurves returns the curves of one source, given its table of the held-out rows.
func (f *fitting) fitCurves(ctx context.Context, h *head, c coverage, table []float64) ([]Curve, error) {
	width, curves := len(f.labels), make([]Curve, h.curves())
	skipped := width - len(curves) // the first of two classes has no curve
	sampleOf := func(j int) *sample {
		s := &sample{points: make([]point, 0, len(f.heldOut))}
		judged := slices.ContainsFunc(f.heldOut, func(row int) bool { return f.mark(row, j) != marginal.Unjudged })
		for i, row := range f.heldOut {
			mark := marginal.Negative
			if judged {
				mark = f.mark(row, j)
			}
			s.add(h.argument(table[i*width:][:width], j), mark, f.data.Weight(row))
		}
		return s
	}
	// Rare labels borrow the A of sigmoids, which isotonic regression fits only then.
	slopes := make([]float64, len(curves))
	fitCommon := func(isotonic bool) error {
		return work.For(ctx, len(curves), func(k int) (err error) {
			switch s := sampleOf(skipped + k); {
			case c.rare[skipped+k] || !s.hasBoth():
			case isotonic:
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
	if err := fitCommon(f.isotonic); err != nil || !slices.Contains(curves, nil) {
		return curves, err
	}
	if f.isotonic {
		if err := fitCommon(false); err != nil {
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
