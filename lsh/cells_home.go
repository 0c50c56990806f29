package lsh

import (
	"context"
	"math"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// A query's home is the cell that it would be put in, where any copy of it lies.
// The order of cells is rough and favours compact ones, so it may leave the home for late.
//
// If the nearest centre is at distance D from the query, a row within r of the query
// has its centre within D + 2r. A search takes all such cells for r up to nearby·D.
const nearby = 0.01

// measureRounding finds what it takes to get a bound on a centre's distance from its rank.
func (c *cells) measureRounding() {
	dim := c.centres.Dim
	code, rounded := make([]int8, dim), make([]float32, dim)
	c.unlift, c.centreErr = make([]float32, c.centres.Len()), 0
	for cell := range c.unlift {
		centre := c.centres.Row(cell)
		roundPoint(code, rounded, centre, math.MaxInt8)
		c.unlift[cell] = simd.Dot(rounded, rounded) - c.rough.Base(cell)
		c.centreErr = max(c.centreErr, math.Sqrt(simd.SquaredDistance64(centre, rounded)/(simd.Dot64(centre, centre)+search.Tiny)))
	}
	c.centreErr += 2e-3 // for the float32 terms of a rank
}

// staysHome reports whether only rows nearby can still be hits.
func (w *walk) staysHome() bool {
	s := &w.cells
	return w.probes > 0 && s.reach*s.reach <= nearby*nearby*float64(s.toNearest)
}

// scanHome scans those cells that could be the home and have not been scanned.
func (c *cells) scanHome(ctx context.Context, w *walk) error {
	const assignment = 1.003 // how much farther than the nearest a row's centre may be
	s := &w.cells
	for {
		nearest := math.Sqrt(float64(s.toNearest))
		within := assignment*nearest + 2*s.pointErr
		if w.staysHome() {
			within += 2 * s.reach
		}
		roughly := within + s.roundingErr + c.centreErr*(s.norm+within)
		cell, rank := simd.ArgMinSum(s.ranks, c.unlift)
		if !(float64(rank)+s.roundedSquared <= min(roughly*roughly, math.MaxFloat32)) {
			return nil
		}
		s.ranks[cell] = float32(math.Inf(1))
		if float64(simd.SquaredDistance(s.point, c.centres.Row(cell))) <= within*within {
			if err := c.scan(ctx, w, cell); err != nil {
				return err
			}
		}
	}
}
