package lsh

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal/internal/huge"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// tables is the order of [Tables]: rows by how narrowly the query missed one of their
// buckets. A key has a digit for each of its table's directions, which tells the slab
// between split points that the row lies in.
type tables struct {
	*projection
	count  int
	starts []int32 // for each table, where each bucket's rows begin, and then the number of rows
	rows   []int32 // for each table, by bucket
}

func (t *tables) size() (count, bits int) { return t.count, len(t.splits.Data) / t.count }

// digits returns the number of directions of one table.
func (t *tables) digits() int { return t.directions.Len() / t.count }

func (t *tables) buckets() int {
	return int(math.Round(math.Pow(float64(t.splits.Dim+1), float64(t.digits()))))
}

func newTables(ctx context.Context, m *method, b *search.Body, count, bits int) (*tables, error) {
	n, digits := b.Len(), max(bits/m.family.splits(), 1)
	// ITQ on the few axes of one table would give every table the same directions.
	p, err := m.family.fit(ctx, b.Dense, b.Metric, count*digits, 4*digits, m.seed)
	if err != nil {
		return nil, err
	}
	t := &tables{projection: p, count: count, rows: huge.Make[int32](count * n)}
	t.starts = huge.Make[int32](count * (t.buckets() + 1))
	err = p.eachRow(ctx, b.Dense, func(row int, along []float32, _ []uint64) {
		for table := range count {
			t.rows[table*n+row] = t.key(table, along)
		}
	})
	if err != nil {
		return nil, err
	}
	return t, work.For(ctx, count, func(table int) error {
		rows, starts := t.rows[table*n:][:n], t.starts[table*(t.buckets()+1):][:t.buckets()+1]
		keys := slices.Clone(rows)
		for _, key := range keys {
			starts[key]++
		}
		for key := 1; key < len(starts); key++ {
			starts[key] += starts[key-1]
		}
		for row, key := range slices.Backward(keys) {
			starts[key]--
			rows[starts[key]] = int32(row)
		}
		return nil
	})
}

// slab returns how many of a direction's split points lie below v.
func (t *tables) slab(direction int, v float32) (slab int32) {
	for _, split := range t.splits.Row(direction) {
		slab += int32(above(v, split))
	}
	return slab
}

func (t *tables) key(table int, along []float32) (key int32) {
	digits := t.digits()
	if t.splits.Dim == 1 {
		splits := t.splits.Data[table*digits:][:digits]
		for i, v := range along[table*digits:][:digits] {
			key = 2*key + int32(above(v, splits[i]))
		}
		return key
	}
	for direction := table * digits; direction < (table+1)*digits; direction++ {
		key = key*int32(t.splits.Dim+1) + t.slab(direction, along[direction])
	}
	return key
}

func (t *tables) walk(ctx context.Context, w *walk) error {
	if !t.project(w) {
		return w.MeasureAll(ctx, w.segment)
	}
	p, n, buckets := &w.multiple, len(w.segment.IDs), t.buckets()
	p.start(t, w.hashed.along, n)
	defer p.finish()
	var ahead lookahead
	for want := w.wanted(); w.wantsMore(want); want = w.wanted() {
		// A heap of copies in one bucket must not use up the budget, nor the time.
		most := max(16*n/buckets, 256) + 2*min(w.depth(), n)
		for p.fresh = p.fresh[:0]; w.wantsMore(want); {
			rows, ok := ahead.next(t, p)
			if !ok || w.probes > max(n/8, w.budget.probes) || w.budget.probes > n { // a scan is now cheaper than probing on
				return cmp.Or(w.measureRows(ctx, p.fresh), p.measureRest(ctx, w))
			}
			if w.probes++; w.probes%64 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			if w.probes == 1 && w.Radius < math.Inf(1) { // any copy of the query is in its own bucket
				p.take(w, rows, n)
			} else {
				p.take(w, rows, most)
			}
		}
		if err := w.measureRows(ctx, p.fresh); err != nil {
			return err
		}
	}
	return nil
}

// A lookahead finds a few buckets at a time, so that their waits for memory overlap.
type lookahead struct {
	buckets      [8][]int32
	taken, count int
}

// next returns the rows of the next bucket, if there is one.
func (l *lookahead) next(t *tables, p *multiProbe) (rows []int32, ok bool) {
	if l.taken == l.count {
		var starts [len(l.buckets)][]int32
		n, stride := len(t.rows)/t.count, len(t.starts)/t.count
		for l.taken, l.count = 0, 0; l.count < len(starts); l.count++ {
			table, key, ok := p.next()
			if !ok {
				break
			}
			l.buckets[l.count], starts[l.count] = t.rows[table*n:][:n], t.starts[table*stride+int(key):][:2]
			simd.Prefetch(starts[l.count])
		}
		for i, start := range starts[:l.count] {
			l.buckets[i] = l.buckets[i][start[0]:start[1]]
			simd.Prefetch(l.buckets[i][:min(len(l.buckets[i]), 32)])
		}
	}
	if l.count == 0 {
		return nil, false
	}
	l.taken++
	return l.buckets[l.taken-1], true
}
