package svm

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

// certify judges descents that have stopped by their duality gaps. A gap must be within
// the given share of the objective, or within 1% after a small step. Otherwise the
// descent goes on to smaller steps, for as long as that halves the gap.
func certify(ctx context.Context, v *view, b *basis, descents []*descent, share float64) error {
	if len(descents) == 0 {
		return nil
	}
	shareOf := func(d *descent) float64 {
		if d.lastStep <= d.tolerance {
			return max(share, 0.01)
		}
		return share
	}
	rounding := v.rounding * b.largest
	precise := v.f.IsLinear()
	var factors, products [][]float64 // β and then β − α of each descent, and K times them
	for _, d := range descents {
		differences := d.dualDifferences()
		for j, beta := range d.beta {
			precise = precise || rounding*floats.Norm(beta, 2) > roundingShare ||
				rounding*floats.Dot(differences[j], differences[j]) > shareOf(d)/10*d.objective(d.f)
		}
		factors = append(append(factors, d.beta...), differences...)
		products = append(append(products, d.table()...), d.table()...)
	}
	var err error
	if precise {
		err = v.f.AddPrecisely(ctx, products, v.x, v.rows, v.rows, factors)
	} else {
		err = v.combineEach(ctx, products, v.rows, factors)
	}
	if err != nil {
		return err
	}
	for _, d := range descents {
		k := len(d.beta)
		// The values that the descent has kept can have drifted from Kβ, so they prove nothing.
		f := products[:k]
		for j, column := range f {
			floats.AddConst(d.bias[j], column)
		}
		gap := d.gap(f, factors[k:2*k], products[k:2*k])
		factors, products = factors[2*k:], products[2*k:]
		d.converged = gap <= shareOf(d)*(d.objective(f)-gap)
		d.stopped = d.converged || !(gap < d.lastGap/2)
		d.lastGap, d.tolerance, d.lastNorm = gap, min(d.tolerance, d.lastStep)/10, 0
	}
	return nil
}

// dualPoint returns a function that gives the probabilities Q of each outcome at a row,
// until its next call. The dual point α = C·w·(y − Q) must add up to 0 for each outcome,
// so Q is P mixed with as little of one common distribution as achieves that.
func (d *descent) dualPoint() func(i int) []float64 {
	wanted, given := make([]float64, len(d.odds)), make([]float64, len(d.odds))
	for i, cost := range d.costs {
		d.probabilities(i, 0)
		floats.AddScaled(given, cost, d.odds)
		wanted[d.truth[i]] += cost
	}
	kept, total := 1.0, floats.Sum(wanted)
	for j := range wanted {
		kept = min(kept, wanted[j]/given[j])
	}
	return func(i int) []float64 {
		d.probabilities(i, 0)
		for j, p := range d.odds {
			d.odds[j] = kept*p + max(wanted[j]-kept*given[j], 0)/total
		}
		return d.odds
	}
}

// dualDifferences returns β − α for each machine.
func (d *descent) dualDifferences() [][]float64 {
	differences, q := d.table(), d.dualPoint()
	for i := range d.costs {
		for j, p := range q(i)[d.outcome(0):] {
			differences[j][i] = d.beta[j][i] + d.residual(i, j, p)
		}
	}
	return differences
}

// gap returns the duality gap ½ Σ (β − α)ᵀK(β − α) + C Σ w·KL(Q ‖ P), given f = Kβ + b,
// from which P comes, β − α and K(β − α).
func (d *descent) gap(f, differences, differencesAt [][]float64) float64 {
	var gap float64
	for j, difference := range differences {
		gap += floats.Dot(difference, differencesAt[j]) / 2
	}
	logP, q := make([]float64, len(d.odds)), d.dualPoint()
	for i, cost := range d.costs {
		copy(logP, d.logProbabilities(f, i))
		for j, p := range q(i) {
			if p > 0 {
				gap += cost * p * (math.Log(p) - logP[j])
			}
		}
	}
	return gap
}
