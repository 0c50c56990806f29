package kmeans

import (
	"context"
	"slices"

	"github.com/marginal/marginal/internal/work"
)

// A cluster keeps the weighted sum of a centre's rows. Late moves change few rows, and
// only add and subtract those.
type cluster struct {
	sum            []float64
	weight         float64
	turnover       float64 // the weight that has come and gone since sum was last made afresh
	joined, parted []int
	afresh         bool // joined is all the rows
}

// move puts each centre whose rows have changed at their mean, and each centre
// without rows on a row that is far from its own.
func (l *lloyd) move(ctx context.Context, inertia float64) error {
	l.listChanges(inertia)
	var empty, changed []int
	var rows int
	for c, cl := range l.clusters {
		switch n := len(cl.joined) + len(cl.parted); {
		case cl.weight == 0:
			empty = append(empty, c)
		case n > 0:
			changed, rows = append(changed, c), rows+n+1
		}
	}
	if len(empty) > 0 {
		for at, i := range l.draw(l.potentials(), len(empty)) {
			l.copyRow(l.centres.Row(empty[at]), i)
		}
	}
	const worthwhile = 1 << 16 // values to add up in a task
	return work.Ranges(ctx, len(changed), len(changed)/(rows/(worthwhile/l.centres.Dim+1)+1), func(lo, hi int) error {
		for _, c := range changed[lo:hi] {
			if err := l.average(ctx, l.centres.Row(c), &l.clusters[c]); err != nil {
				return err
			}
		}
		return nil
	})
}

// listChanges sets the rows that each sum is to gain and lose. A sum is made afresh before
// the rounding errors of rows that have left could matter: when they may outweigh those that
// stay, or may have been far out, which a fall of the inertia shows.
func (l *lloyd) listChanges(inertia float64) {
	fallen := inertia < l.inertiaOfSums/2
	if fallen {
		l.inertiaOfSums = inertia
	}
	for c := range l.clusters {
		cl := &l.clusters[c]
		cl.weight, cl.joined, cl.parted = 0, cl.joined[:0], cl.parted[:0]
	}
	for i, c := range l.index {
		now, share := &l.clusters[c], l.shares[i]
		now.weight += share
		if was := l.previous[i]; was != c && share > 0 && !fallen {
			before := &l.clusters[was]
			now.joined, now.turnover = append(now.joined, i), now.turnover+share
			before.parted, before.turnover = append(before.parted, i), before.turnover+share
		}
	}
	copy(l.previous, l.index)
	anyAfresh := false
	for c := range l.clusters {
		cl := &l.clusters[c]
		if cl.afresh = fallen || cl.turnover >= cl.weight; cl.afresh {
			clear(cl.sum)
			cl.turnover, cl.joined, cl.parted, anyAfresh = 0, cl.joined[:0], cl.parted[:0], true
		}
	}
	for i := 0; anyAfresh && i < len(l.index); i++ {
		if cl := &l.clusters[l.index[i]]; cl.afresh && l.shares[i] > 0 {
			cl.joined = append(cl.joined, i)
		}
	}
}

func (l *lloyd) average(ctx context.Context, centre []float32, cl *cluster) error {
	for side, rows := range [][]int{cl.joined, cl.parted} {
		for some := range slices.Chunk(rows, 1024) {
			if err := ctx.Err(); err != nil {
				return err
			}
			l.addRows(cl.sum, some, l.shares, float64(1-2*side))
		}
	}
	for j, v := range cl.sum {
		centre[j] = float32(v / cl.weight)
	}
	return nil
}
