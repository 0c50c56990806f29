package lsh

import (
	"context"
	"math"
	"slices"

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
	p, err := m.family.fit(ctx, b.Matrix, b.Metric, count*digits, 4*digits, m.seed)
	if err != nil {
		return nil, err
	}
	t := &tables{projection: p, count: count, rows: make([]int32, count*n)}
	t.starts = make([]int32, count*(t.buckets()+1))
	err = p.eachRow(ctx, b.Matrix, func(row int, along []float32, _ []uint64) {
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

// While the hits grow as the cube root of the probes, the risk stays at 1/7 however many are to come.
func (*tables) ceiling(miss float64) float64 { return min(miss, 0.1) }

func (t *tables) start(w *walk) bool {
	if w.fixed > len(w.segment.IDs) || !t.project(w) {
		return false
	}
	w.multiple.start(t, w.hashed.along, len(w.segment.IDs))
	return true
}

func (t *tables) next(ctx context.Context, w *walk) (batch, error) {
	p, n := &w.multiple, len(w.segment.IDs)
	rows, ok := p.ahead.next(t, p)
	if !ok || p.probes > max(n/8, w.fixed) { // a scan is now cheaper than probing on
		return batch{depth: math.NaN(), taken: p.probes}, nil
	}
	// Any copy of the query is in its first bucket. Elsewhere, a heap of copies must not use up a fixed effort.
	most := n
	if w.fixed > 0 && (p.probes > 0 || w.K < math.MaxInt) {
		most = max(16*(len(t.rows)/len(t.starts)), 256) + 2*min(w.nearest.K, n)
	}
	// Hits lie in the first buckets of all tables alike, and then thin out as a power of the probes.
	b := batch{rows: p.take(w, rows, most), depth: 2 * math.Log(float64(p.probes+t.count)), taken: p.probes}
	if p.probes++; p.probes%64 == 0 {
		return b, ctx.Err()
	}
	return b, nil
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
