package cv

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/marginal/marginal/internal/array"
)

const unplaced = -1

// stratify returns a part for each of u.rows, by the iterative stratification of
// Sechidis, Tsoumakas and Vlahavas (2011): take the stratum with the fewest units
// left, and give each of them to the part that lacks most of that stratum.
// Unlike the paper it moves units of many rows, the largest first, and lets the
// sizes of the parts decide how a stratum's shares are rounded.
func (u *units) stratify(ctx context.Context, shares []float64, seed uint64) ([]int32, error) {
	st := newStratifier(u, shares, seed)
	for len(st.queue) > 0 {
		if key, stratum := st.queue.Pop(); key == st.priority(stratum) { // Otherwise the entry is stale.
			if err := st.assignStratum(ctx, stratum); err != nil {
				return nil, err
			}
		}
	}
	// Units without a stratum even out the sizes.
	deficit := make([]float64, len(shares))
	var rest []count
	total := st.placed
	for i := 0; len(rest) < st.unitsLeft; i++ {
		if unit := st.order[i]; st.part[unit] == unplaced {
			rest, total = append(rest, count{unit, u.size[unit]}), total+float64(u.size[unit])
		}
	}
	for p, share := range shares {
		deficit[p] = share*total - st.size[p]
	}
	if err := st.assign(ctx, rest, deficit); err != nil {
		return nil, err
	}
	part := make([]int32, len(u.rows))
	for i, unit := range u.unitOf {
		if part[i] = st.part[unit]; part[i] == unplaced { // it has no weight
			part[i] = unit % int32(len(shares))
		}
	}
	return part, nil
}

// A stratifier assigns units to parts.
type stratifier struct {
	*units
	shares  []float64
	random  *rand.Rand
	order   []int32                // the live units, shuffled
	members [][]count              // the units of each stratum, in that order
	left    []int                  // how many of them are unplaced
	queue   array.Heap[int64, int] // strata, by priority

	part             []int32   // of each unit
	size             []float64 // of each part, in rows
	placed           float64   // rows in all parts
	unitsLeft, empty int       // unplaced units, and parts that have none
}

func newStratifier(u *units, shares []float64, seed uint64) *stratifier {
	st := &stratifier{
		units: u, shares: shares, random: rand.New(rand.NewPCG(seed, 0)),
		order: slices.Clone(u.live), members: make([][]count, u.strata), left: make([]int, u.strata),
		part: slices.Repeat([]int32{unplaced}, len(u.size)), size: make([]float64, len(shares)),
		unitsLeft: len(u.live), empty: len(shares),
	}
	st.random.Shuffle(len(st.order), func(i, j int) { st.order[i], st.order[j] = st.order[j], st.order[i] })
	for _, c := range u.counts {
		st.left[c.index]++
	}
	for s, n := range st.left {
		st.members[s] = make([]count, 0, n)
		st.enqueue(s)
	}
	for _, unit := range st.order {
		for _, c := range u.countsOf(unit) {
			st.members[c.index] = append(st.members[c.index], count{unit, c.rows})
		}
	}
	return st
}

// priority orders strata by their unplaced units, and equals by number.
func (st *stratifier) priority(stratum int) int64 {
	return int64(st.left[stratum])<<32 | int64(stratum)
}

func (st *stratifier) enqueue(stratum int) {
	if st.left[stratum] > 0 {
		st.queue.Push(st.priority(stratum), stratum)
	}
}

func (st *stratifier) assignStratum(ctx context.Context, stratum int) error {
	deficit := make([]float64, len(st.shares))
	todo := st.members[stratum][:0]
	var total int32
	for _, c := range st.members[stratum] {
		total += c.rows
		if st.single || st.part[c.index] == unplaced {
			todo = append(todo, c)
		} else {
			deficit[st.part[c.index]] -= float64(c.rows)
		}
	}
	for p, share := range st.shares {
		deficit[p] += share * float64(total)
	}
	if err := st.assign(ctx, todo, deficit); err != nil {
		return err
	}
	if st.left[stratum] = 0; st.single {
		return nil
	}
	var changed []int
	for _, unit := range todo {
		for _, c := range st.countsOf(unit.index) {
			if s := int(c.index); s != stratum {
				st.left[s]--
				changed = append(changed, s)
			}
		}
	}
	slices.Sort(changed)
	for _, s := range slices.Compact(changed) {
		st.enqueue(s)
	}
	return nil
}

// assign places units, given how many rows of their stratum each part lacks.
func (st *stratifier) assign(ctx context.Context, todo []count, deficit []float64) error {
	if slices.ContainsFunc(todo, func(c count) bool { return c.rows > 1 }) {
		slices.SortStableFunc(todo, func(a, b count) int { return cmp.Compare(b.rows, a.rows) })
	}
	for i, c := range todo {
		if err := poll(ctx, i); err != nil {
			return err
		}
		rows, size := float64(c.rows), 1.0
		if !st.single {
			size = float64(st.units.size[c.index])
		}
		p := st.bestPart(deficit, rows, size)
		if st.size[p] == 0 {
			st.empty--
		}
		st.part[c.index] = int32(p)
		deficit[p] -= rows
		st.size[p] += size
		st.placed += size
		st.unitsLeft--
	}
	return nil
}

// bestPart returns the part for a unit of some size that has so many rows of a stratum.
func (st *stratifier) bestPart(deficit []float64, rows, size float64) int {
	// A part's shortfall in size shifts the choice by less than half a unit. That
	// only breaks ties between equal shares. With unequal ones, it keeps many small
	// strata from all rounding in favour of the largest part.
	const maxShift = 0.499
	best, bestNeed, bestShort := unplaced, 0.0, 0.0
	start := st.random.IntN(len(deficit)) // the first from here on wins a tie
	for p := range deficit {
		if st.unitsLeft == st.empty && st.size[p] > 0 {
			continue // no part may stay empty
		}
		short := st.shares[p]*(st.placed+size) - st.size[p]
		need := deficit[p] + rows*min(max(short/size-0.5, -maxShift), maxShift)
		if best == unplaced || need > bestNeed || need == bestNeed && (short > bestShort || short == bestShort && best < start && p >= start) {
			best, bestNeed, bestShort = p, need, short
		}
	}
	return best
}
