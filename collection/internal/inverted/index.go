// Package inverted finds the IDs of a collection's items by key and by attribute.
//
// It is log-structured: each write adds a small immutable [Block], and neighbouring blocks
// are merged, which drops their deleted rows. So no write touches the index of older items,
// and an [Index] is a snapshot.
package inverted

import (
	"github.com/RoaringBitmap/roaring/v2"
)

// Deleted is the rows of a block that have been deleted. It is immutable.
type Deleted struct {
	rows  *roaring.Bitmap
	bytes int64
}

// NoneDeleted is the deletions of a new block.
var NoneDeleted = &Deleted{rows: roaring.New()}

// An Entry is a block as an index has it.
type Entry struct {
	*Block
	Deleted *Deleted
}

func (e Entry) live() int { return e.size - int(e.Deleted.rows.GetCardinality()) }

// An Index is the blocks of a collection at one moment, by ascending IDs.
type Index struct {
	Entries []Entry
	firsts  sorted[uint64] // the least ID of each block
	starts  []int          // of each block's words in a [Set], and their end
}

// New returns the index of some entries, which it keeps.
func New(entries []Entry) *Index {
	firsts, starts := make([]uint64, len(entries)), make([]int, len(entries)+1)
	for i, e := range entries {
		firsts[i], starts[i+1] = uint64(e.first), starts[i]+wordsFor(e.size)
	}
	return &Index{entries, newSorted(firsts, 16*len(firsts)), starts}
}

// Len returns the number of rows that are not deleted.
func (x *Index) Len() (n int) {
	for _, e := range x.Entries {
		n += e.live()
	}
	return n
}

// locate returns the entry and the row that have an ID.
func (x *Index) locate(id int64) (entry, row int, ok bool) {
	if entry = x.firsts.below(uint64(id)+1) - 1; entry < 0 || id < 0 {
		return 0, 0, false
	}
	b := x.Entries[entry].Block
	if offset := id - b.first; b.offsets.values == nil {
		return entry, int(offset), offset < int64(b.size)
	}
	row = b.below(id)
	return entry, row, row < b.size && b.id(row) == id
}

// A Deletion names an item, and gives its size in the database.
type Deletion struct{ ID, Bytes int64 }

// With returns the index after blocks of greater IDs are added, and then some items are deleted.
func (x *Index) With(added []*Block, deletions []Deletion) *Index {
	entries := append(make([]Entry, 0, len(x.Entries)+len(added)), x.Entries...)
	for _, b := range added {
		entries = append(entries, Entry{b, NoneDeleted})
	}
	next, copied := New(entries), make([]bool, len(entries))
	for _, d := range deletions {
		i, row, ok := next.locate(d.ID)
		if !ok {
			continue
		}
		if old := entries[i].Deleted; !copied[i] {
			entries[i].Deleted, copied[i] = &Deleted{old.rows.Clone(), old.bytes}, true
		}
		entries[i].Deleted.rows.AddInt(row)
		entries[i].Deleted.bytes += d.Bytes
	}
	return next
}

// Terms returns a function that gives an item's term for an attribute, of which no item may have two.
func (x *Index) Terms(name string) (func(id int64) (Term, bool), error) {
	columns, termOf := make([]*column, len(x.Entries)), make([][]int32, len(x.Entries))
	for i, e := range x.Entries {
		c, err := e.searchColumn(name)
		if err != nil {
			return nil, err
		}
		if c != nil {
			columns[i], termOf[i] = c, c.termOf()
		}
	}
	return func(id int64) (Term, bool) {
		i, row, ok := x.locate(id)
		if !ok || columns[i] == nil || termOf[i][row] < 0 {
			return Term{}, false
		}
		return columns[i].term(int(termOf[i][row])), true
	}, nil
}
