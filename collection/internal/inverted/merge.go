package inverted

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// maxPostings bounds the time and memory of a merge of items with many terms each.
const maxPostings = 1 << 21

// fitting returns how many entries, from one on, can be merged into a block of maxRows. It is at least 1.
func (x *Index) fitting(from, maxRows int) int {
	rows, postings := 0, int64(0)
	for i, e := range x.Entries[from:] {
		rows, postings = rows+e.live(), postings+e.postings
		if i > 0 && (rows > maxRows || postings > maxPostings || e.id(e.size-1)-x.Entries[from].first > math.MaxUint32) {
			return i
		}
	}
	return len(x.Entries) - from
}

// NextMerge returns the entries [from, to) to merge next, which are none if the index is in shape.
//
// Neighbours are merged once they hold four times the rows of their largest, or one and a half
// times if that fills half a block. So a row is merged a logarithmic number of times. A block is
// rewritten once a quarter of its rows or bytes is deleted.
func (x *Index) NextMerge(maxRows int) (from, to int) {
	for from := range x.Entries {
		rows, largest, postings := 0, 0, int64(0)
		for i, e := range x.Entries[from:][:x.fitting(from, maxRows)] {
			rows, largest, postings = rows+e.live(), max(largest, e.live()), postings+e.postings
			halfFull := 2*rows > maxRows || 2*postings > maxPostings
			if i > 0 && (rows >= 4*largest || halfFull && 2*rows >= 3*largest) {
				to = from + i + 1
			}
		}
		if to > 0 {
			return from, to
		}
	}
	for i, e := range x.Entries {
		if deleted := e.size - e.live(); deleted > 0 && (4*deleted >= e.size || 4*e.Deleted.bytes >= e.bytes) {
			return i, i + 1
		}
	}
	return 0, 0
}

// NextCompaction returns as many entries [from, to) with IDs of least or more as fit in a block,
// or none if merging them gains nothing. It also returns the least ID for the next call.
func (x *Index) NextCompaction(least int64, maxRows int) (from, to int, next int64) {
	if from = x.firsts.below(uint64(least)); from == len(x.Entries) {
		return 0, 0, math.MaxInt64
	}
	to = from + x.fitting(from, maxRows)
	last := x.Entries[to-1]
	if to == from+1 && last.live() == last.size {
		to = from
	}
	return from, to, last.id(last.size-1) + 1
}

// A Merge is a block that can take the place of some entries.
type Merge struct {
	Dropped      []int64 // the IDs of their deleted rows, ascending
	DroppedBytes int64

	from   int
	inputs []Entry
	block  *Block // nil if no row is left
}

// Merge joins the entries [from, to). It leaves all their parts in memory,
// so older indexes no longer need their sources.
func (x *Index) Merge(ctx context.Context, from, to int) (*Merge, error) {
	m, b := &Merge{from: from, inputs: x.Entries[from:to]}, &Block{}
	var offsets []uint32
	var keys []uint64
	var names []string
	newRows := make([][]int32, len(m.inputs)) // or -1
	for i, e := range m.inputs {
		deleted := make(bitset, wordsFor(e.size))
		expand(deleted, e.Deleted.rows)
		newRows[i] = make([]int32, e.size)
		for row := range e.size {
			if deleted.has(row) {
				newRows[i][row], m.Dropped = -1, append(m.Dropped, e.id(row))
				continue
			}
			if offsets == nil {
				b.first = e.id(row)
			}
			newRows[i][row], offsets = int32(len(offsets)), append(offsets, uint32(e.id(row)-b.first))
		}
		old, err := e.loadKeys()
		if err != nil {
			return nil, err
		}
		for _, key := range old.values {
			if row := newRows[i][key&rowMask]; row >= 0 {
				keys = append(keys, key&^rowMask|uint64(row))
			}
		}
		names = append(names, e.names...)
		b.bytes, m.DroppedBytes = b.bytes+e.bytes-e.Deleted.bytes, m.DroppedBytes+e.Deleted.bytes
	}

	var columns []*column
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		postings, err := m.postings(name, newRows)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if len(postings) > 0 {
			b.names, columns = append(b.names, name), append(columns, newColumn(postings, len(offsets)))
			b.postings += int64(len(postings))
		}
	}
	if len(offsets) == 0 {
		return m, nil
	}
	slices.Sort(keys)
	b.keys.Store(newKeyTable(slices.Clone(keys))) // without the spare capacity
	b.setOffsets(slices.Clone(offsets))
	b.columns = make([]lazyColumn, len(columns))
	for i, c := range columns {
		b.columns[i].Store(c)
	}
	m.block = b
	return m, nil
}

// postings returns those of an attribute in all inputs, renumbered and sorted by term.
func (m *Merge) postings(name string, newRows [][]int32) ([]posting, error) {
	lists := make([][]posting, len(m.inputs))
	for i, e := range m.inputs {
		at, ok := slices.BinarySearch(e.names, name)
		if !ok {
			continue
		}
		c, err := e.loadColumn(at)
		if err != nil {
			return nil, err
		}
		lists[i] = make([]posting, 0, len(c.rows))
		for t := range c.ends {
			for _, old := range c.rowsOf(t) {
				if row := newRows[i][old]; row >= 0 {
					lists[i] = append(lists[i], posting{c.high[t], c.low[t], uint16(row)})
				}
			}
		}
	}
	return mergeSorted(lists), nil
}

func mergeSorted(lists [][]posting) []posting {
	if len(lists) == 1 {
		return lists[0]
	}
	a, b := mergeSorted(lists[:len(lists)/2]), mergeSorted(lists[len(lists)/2:])
	merged := make([]posting, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if a[0].term().Compare(b[0].term()) <= 0 {
			merged, a = append(merged, a[0]), a[1:]
		} else {
			merged, b = append(merged, b[0]), b[1:]
		}
	}
	return append(append(merged, a...), b...)
}

// Merged returns x with the merge's block in place of its inputs. Since the merge
// began, x may have changed by [Index.With] only.
func (x *Index) Merged(m *Merge) *Index {
	var replacement []Entry
	if m.block != nil {
		deleted := &Deleted{rows: roaring.New()}
		for i, then := range m.inputs {
			now := x.Entries[m.from+i].Deleted
			deleted.bytes += now.bytes - then.Deleted.bytes
			for row := range roaring.Values(roaring.AndNot(now.rows, then.Deleted.rows)) {
				deleted.rows.AddInt(m.block.below(then.id(int(row))))
			}
		}
		replacement = []Entry{{m.block, deleted}}
	}
	return New(slices.Concat(x.Entries[:m.from], replacement, x.Entries[m.from+len(m.inputs):]))
}
