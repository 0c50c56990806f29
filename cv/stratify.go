package cv

import (
	"cmp"
	"container/heap"
	"context"
	"math/rand/v2"
	"slices"
)

const unplaced = -1

// stratify returns a part for each of u.rows, by the iterative stratification of
// Sechidis, Tsoumakas and Vlahavas (2011): take the stratum with the fewest units
// left, and give each of them to the part that lacks most of that stratum.
// Unlike the paper it moves units of many rows, the largest first, and lets the
// sizes of the parts decide how a stratum's shares are rounded.
func (u *units) stratify(ctx context.Context, shares []float64, seed uint64) ([]int32, error) {
	d := newDealer(u, shares, seed)
	for d.queue.Len() > 0 {
		next, _ := heap.Pop(&d.queue).(waiting)
		if next.units == d.left[next.stratum] {
			if err := d.dealStratum(ctx, next.stratum); err != nil {
				return nil, err
			}
		}
	}
	// Units without a stratum even out the sizes.
	lack := make([]float64, len(shares))
	var rest []count
	total := d.placed
	for i := 0; len(rest) < d.unitsLeft; i++ {
		if unit := d.order[i]; d.part[unit] == unplaced {
			rest, total = append(rest, count{unit, u.size[unit]}), total+float64(u.size[unit])
		}
	}
	for p, share := range shares {
		lack[p] = share*total - d.size[p]
	}
	if err := d.deal(ctx, rest, lack); err != nil {
		return nil, err
	}
	part := make([]int32, len(u.rows))
	for i, unit := range u.unitOf {
		if part[i] = d.part[unit]; part[i] == unplaced { // it has no weight
			part[i] = unit % int32(len(shares))
		}
	}
	return part, nil
}

type dealer struct {
	*units
	shares  []float64
	random  *rand.Rand
	order   []int32   // the live units, shuffled
	holders [][]count // the units of each stratum, in that order
	left    []int     // how many of them are unplaced
	queue   rarestFirst

	part            []int32   // of each unit
	size            []float64 // of each part, in rows
	placed          float64   // rows in all parts
	unitsLeft, bare int       // unplaced units, and parts that have none
}

func newDealer(u *units, shares []float64, seed uint64) *dealer {
	d := &dealer{
		units: u, shares: shares, random: rand.New(rand.NewPCG(seed, 0)),
		order: slices.Clone(u.live), holders: make([][]count, u.strata), left: make([]int, u.strata),
		part: slices.Repeat([]int32{unplaced}, len(u.size)), size: make([]float64, len(shares)),
		unitsLeft: len(u.live), bare: len(shares),
	}
	d.random.Shuffle(len(d.order), func(i, j int) { d.order[i], d.order[j] = d.order[j], d.order[i] })
	for _, c := range u.counts {
		d.left[c.index]++
	}
	for s, n := range d.left {
		d.holders[s] = make([]count, 0, n)
		d.enqueue(s)
	}
	direct := u.single && len(u.counts) == len(u.size) // unit i has count i
	for _, unit := range d.order {
		if direct {
			s := u.counts[unit].index
			d.holders[s] = append(d.holders[s], count{unit, 1})
			continue
		}
		for _, c := range u.countsOf(unit) {
			d.holders[c.index] = append(d.holders[c.index], count{unit, c.rows})
		}
	}
	return d
}

func (d *dealer) enqueue(stratum int) {
	if d.left[stratum] > 0 {
		heap.Push(&d.queue, waiting{stratum, d.left[stratum]})
	}
}

func (d *dealer) dealStratum(ctx context.Context, stratum int) error {
	lack := make([]float64, len(d.shares))
	todo := d.holders[stratum][:0]
	var total int32
	for _, c := range d.holders[stratum] {
		total += c.rows
		if d.single || d.part[c.index] == unplaced {
			todo = append(todo, c)
		} else {
			lack[d.part[c.index]] -= float64(c.rows)
		}
	}
	for p, share := range d.shares {
		lack[p] += share * float64(total)
	}
	if err := d.deal(ctx, todo, lack); err != nil {
		return err
	}
	if d.left[stratum] = 0; d.single {
		return nil
	}
	var changed []int
	for _, unit := range todo {
		for _, c := range d.countsOf(unit.index) {
			if s := int(c.index); s != stratum {
				d.left[s]--
				changed = append(changed, s)
			}
		}
	}
	slices.Sort(changed)
	for _, s := range slices.Compact(changed) {
		d.enqueue(s)
	}
	return nil
}

// deal places units, given how many rows of their stratum each part lacks.
func (d *dealer) deal(ctx context.Context, todo []count, lack []float64) error {
	if slices.ContainsFunc(todo, func(c count) bool { return c.rows > 1 }) {
		slices.SortStableFunc(todo, func(a, b count) int { return cmp.Compare(b.rows, a.rows) })
	}
	for i, c := range todo {
		if err := poll(ctx, i); err != nil {
			return err
		}
		rows, size := float64(c.rows), 1.0
		if !d.single {
			size = float64(d.units.size[c.index])
		}
		p := d.neediest(lack, rows, size)
		if d.size[p] == 0 {
			d.bare--
		}
		d.part[c.index] = int32(p)
		lack[p] -= rows
		d.size[p] += size
		d.placed += size
		d.unitsLeft--
	}
	return nil
}

// neediest returns the part for a unit of some size that has so many rows of a stratum.
func (d *dealer) neediest(lack []float64, rows, size float64) int {
	// A part's shortfall in size sways the choice by less than half a unit. That
	// only breaks ties between equal shares. With unequal ones, it keeps many small
	// strata from all rounding in favour of the largest part.
	const sway = 0.499
	best, bestNeed, bestShort := unplaced, 0.0, 0.0
	start := d.random.IntN(len(lack)) // the first from here on wins a tie
	for p := range lack {
		if d.unitsLeft == d.bare && d.size[p] > 0 {
			continue // no part may stay empty
		}
		short := d.shares[p]*(d.placed+size) - d.size[p]
		need := lack[p] + rows*min(max(short/size-0.5, -sway), sway)
		if best == unplaced || need > bestNeed || need == bestNeed && (short > bestShort || short == bestShort && best < start && p >= start) {
			best, bestNeed, bestShort = p, need, short
		}
	}
	return best
}

// waiting is a stratum with the number of its unplaced units when it was queued.
type waiting struct{ stratum, units int }

// rarestFirst implements heap.Interface.
type rarestFirst []waiting

func (q *rarestFirst) Len() int      { return len(*q) }
func (q *rarestFirst) Swap(i, j int) { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }

func (q *rarestFirst) Less(i, j int) bool {
	a, b := (*q)[i], (*q)[j]
	return a.units < b.units || a.units == b.units && a.stratum < b.stratum
}

func (q *rarestFirst) Push(x any) {
	w, _ := x.(waiting)
	*q = append(*q, w)
}

func (q *rarestFirst) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
