package lsh

import (
	"cmp"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/search"
)

// multiProbe yields the buckets of all tables by how far the query is from them: the
// sum of its squared distances to the split points in between (Lv and others, 2007).
type multiProbe struct {
	steps  []step                      // for each table, perTable of them, the nearest first
	counts []int                       // of each table's steps that exist
	queue  array.Heap[float32, bucket] // by distance

	ahead  lookahead
	probes int // buckets so far

	taken   []uint64 // a bit for each row
	touched []int32  // the rows whose bits are set
	fresh   []int32  // of the last bucket
}

// A step moves one digit of a key to the next slab.
type step struct {
	distance float32
	change   int32  // of the key
	digit    uint32 // as a bit
}

const perTable = 2 * mostKeyBits

// A bucket is a set of steps from the query's own.
type bucket struct {
	key         int32
	digits      uint32 // that the steps before the last one move
	table, last int16  // the last step, or −1
}

func (p *multiProbe) start(t *tables, along []float32, rows int) {
	for _, row := range p.touched {
		p.taken[row/64] = 0
	}
	p.touched, p.ahead, p.probes = p.touched[:0], lookahead{}, 0
	p.steps, p.counts = array.Resize(p.steps, t.count*perTable), array.Resize(p.counts, t.count)
	p.taken, p.queue = array.Resize(p.taken, search.CeilDiv(rows, 64)), p.queue[:0]
	for table := range t.count {
		steps, place := p.steps[table*perTable:][:0], int32(1)
		for digit := t.digits() - 1; digit >= 0; digit-- {
			direction := table*t.digits() + digit
			v, splits := along[direction], t.splits.Row(direction)
			slab := int(t.slab(direction, v))
			if slab > 0 {
				steps = append(steps, step{(v - splits[slab-1]) * (v - splits[slab-1]), -place, 1 << digit})
			}
			if slab < len(splits) {
				steps = append(steps, step{(v - splits[slab]) * (v - splits[slab]), place, 1 << digit})
			}
			place *= int32(len(splits) + 1)
		}
		slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.distance, b.distance) })
		p.counts[table] = len(steps)
		p.queue.Push(0, bucket{key: t.key(table, along), table: int16(table), last: -1})
	}
}

// next returns the nearest bucket not yet returned. Every set of steps comes from
// exactly one other, by adding the step after its last or by moving its last on.
func (p *multiProbe) next() (table int, key int32, ok bool) {
	for len(p.queue) > 0 {
		distance, b := p.queue.Pop()
		steps := p.steps[int(b.table)*perTable:][:p.counts[b.table]]
		var last step
		if b.last >= 0 {
			last = steps[b.last]
		}
		valid := b.digits&last.digit == 0 // a digit cannot move both ways
		if int(b.last+1) < len(steps) {
			after := steps[b.last+1]
			if valid {
				p.queue.Push(distance+after.distance, bucket{b.key + after.change, b.digits | last.digit, b.table, b.last + 1})
			}
			if b.last >= 0 {
				p.queue.Push(distance+after.distance-last.distance, bucket{b.key + after.change - last.change, b.digits, b.table, b.last + 1})
			}
		}
		if valid {
			return int(b.table), b.key, true
		}
	}
	return 0, 0, false
}

func (p *multiProbe) has(row int32) bool { return p.taken[row/64]>>(row%64)&1 != 0 }

// take returns those of a bucket's first so many admitted rows that are new.
func (p *multiProbe) take(w *walk, rows []int32, most int) []int32 {
	p.fresh = p.fresh[:0]
	for i := 0; i < len(rows) && most > 0; i++ {
		row := rows[i]
		if p.has(row) {
			most--
			continue
		}
		p.taken[row/64] |= 1 << (row % 64)
		if p.touched = append(p.touched, row); w.Admits(w.segment, int(row)) {
			p.fresh, most = append(p.fresh, row), most-1
		}
	}
	w.Cost += 100 + 4*float64(len(rows))
	return p.fresh
}
