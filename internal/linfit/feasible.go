package linfit

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// makeFeasible moves each row's multipliers into the domain of its conjugate, and then
// scales rows down, which keeps them there, until each column sums to zero.
func (p *Problem) makeFeasible(ctx context.Context, a []float64) error {
	if p.K > 1 {
		return p.balanceClasses(ctx, a)
	}
	var positive, negative float64
	for i, c := range p.Cost {
		if a[i] != 0 {
			lo, hi := p.limits(p.Target[i])
			a[i] = min(max(a[i], lo*c), hi*c)
			positive, negative = positive+max(a[i], 0), negative-min(a[i], 0)
		}
	}
	heavier, share := 1.0, negative/positive
	if negative > positive {
		heavier, share = -1, positive/negative
	}
	for i, v := range a {
		if v*heavier > 0 {
			a[i] *= share
		}
	}
	return nil
}

// balanceClasses is makeFeasible for competing classes. A row's multipliers are a flow of at
// most its cost from its own class to the others: negative for those, and the total for its own.
// The columns sum to zero when as much flows into each class as out of it.
func (p *Problem) balanceClasses(ctx context.Context, a []float64) error {
	k := p.K
	flows := make([]float64, k*k)
	for i, c := range p.Cost {
		row, class := a[i*k:][:k], int(p.Class[i])
		row[class] = 0
		var total float64
		for j, v := range row {
			row[j] = min(v, 0)
			total -= row[j]
		}
		if total > c {
			floats.Scale(c/total, row)
		}
		floats.Sub(flows[class*k:][:k], row)
	}
	shares, err := stationary(ctx, flows, k)
	if err != nil {
		return err
	}
	for i, class := range p.Class {
		row := a[i*k:][:k]
		floats.Scale(shares[class], row)
		row[class] = -floats.Sum(row)
	}
	return nil
}

// stationary returns factors of at most 1 for the flows out of k states, under which each
// state's inflow equals its outflow. They are the stationary distribution of a Markov chain with
// those rates. The elimination of Grassmann, Taksar and Heyman (1985) finds it without
// subtracting, and so to full precision. It overwrites the flows.
func stationary(ctx context.Context, flows []float64, k int) ([]float64, error) {
	out := make([]float64, k)
	for s := k - 1; s > 0 && ctx.Err() == nil; s-- { // Route what enters s on to where it goes next.
		onward := flows[s*k:][:s]
		out[s] = floats.Sum(onward)
		for from := 0; from < s && out[s] > 0; from++ {
			floats.AddScaled(flows[from*k:][:s], flows[from*k+s]/out[s], onward)
		}
	}
	shares := make([]float64, k)
	for s := range shares {
		var in float64
		for from, share := range shares[:s] {
			in += share * flows[from*k+s]
		}
		switch shares[s] = 1; {
		case out[s] > 0:
			shares[s] = in / out[s]
		case in > 0: // nothing returns from s
			clear(shares[:s])
		}
	}
	floats.Scale(1/slices.Max(shares), shares)
	return shares, ctx.Err()
}
