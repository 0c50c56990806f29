package inverted

import (
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// MaxRows is the most items in a block, so that a row's number has 16 bits.
	MaxRows  = 1 << 16
	maxWords = MaxRows / 64
	rowMask  = MaxRows - 1
)

// A Block is the immutable index of the keys and attributes of some items. Its rows are
// those items, by ascending ID. A stored block reads each of its parts on first use.
type Block struct {
	first    int64
	size     int
	offsets  sorted[uint32] // of the IDs from first; empty if they are consecutive
	bytes    int64          // that the items take in the database
	postings int64          // in all columns

	names   []string // of the columns, sorted
	columns []lazyColumn
	keys    atomic.Pointer[keyTable]

	loading sync.Mutex
	source  Source
}

type lazyColumn struct {
	atomic.Pointer[column]
	searched atomic.Bool
}

// A Builder gathers the rows of a new block.
type Builder struct {
	keys     []uint64
	bytes    int64
	postings map[string]*[]posting
}

// Len returns the number of rows so far, which must not pass [MaxRows].
func (b *Builder) Len() int { return len(b.keys) }

// AddRow adds an item, given the hash of its key and its size in the database.
func (b *Builder) AddRow(hash uint64, bytes int64) {
	b.keys, b.bytes = append(b.keys, hash&^rowMask|uint64(len(b.keys))), b.bytes+bytes
}

// AddTerm gives the last row a term.
func (b *Builder) AddTerm(name []byte, term Term) {
	list := b.postings[string(name)]
	if list == nil {
		if list = new([]posting); b.postings == nil {
			b.postings = map[string]*[]posting{}
		}
		b.postings[string(name)] = list
	}
	*list = append(*list, posting{term.High, term.Low, uint16(len(b.keys) - 1)})
}

// Block returns the block of the rows, whose IDs count up from first, and empties the builder.
func (b *Builder) Block(first int64) *Block {
	block := &Block{first: first, size: len(b.keys), bytes: b.bytes, names: slices.Sorted(maps.Keys(b.postings))}
	slices.Sort(b.keys)
	block.keys.Store(newKeyTable(b.keys))
	block.columns = make([]lazyColumn, len(block.names))
	for i, name := range block.names {
		postings := *b.postings[name]
		slices.SortFunc(postings, func(p, q posting) int { return p.term().Compare(q.term()) })
		block.columns[i].Store(newColumn(postings, block.size))
		block.postings += int64(len(postings))
	}
	*b = Builder{}
	return block
}

// setOffsets takes the ascending offsets of all rows, of which the first is 0.
func (b *Block) setOffsets(offsets []uint32) {
	if b.size = len(offsets); int64(offsets[b.size-1]) >= int64(b.size) {
		b.offsets = newSorted(offsets, b.size/2)
	}
}

func (b *Block) id(row int) int64 {
	if b.offsets.values == nil {
		return b.first + int64(row)
	}
	return b.first + int64(b.offsets.values[row])
}

// below returns how many rows have an ID less than id.
func (b *Block) below(id int64) int {
	switch {
	case id <= b.first:
		return 0
	case b.offsets.values == nil || id-b.first > math.MaxUint32:
		return int(min(id-b.first, int64(b.size)))
	}
	return b.offsets.below(uint32(id - b.first))
}

// searchColumn returns an attribute's column, or nil if no row has it, and keeps it in memory.
func (b *Block) searchColumn(name string) (*column, error) {
	i, ok := slices.BinarySearch(b.names, name)
	if !ok {
		return nil, nil
	}
	if !b.columns[i].searched.Load() {
		b.columns[i].searched.Store(true)
	}
	return b.loadColumn(i)
}
