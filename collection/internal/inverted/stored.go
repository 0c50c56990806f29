package inverted

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/marginal/marginal/collection/internal/wire"
)

// A Source calls decode with part i of a stored block, as [Block.EncodePart] returned it.
type Source func(i int, decode func(record []byte) error) error

// EncodeHeader returns what [DecodeBlock] needs.
func (b *Block) EncodeHeader() []byte {
	offsets := roaring.BitmapOf(b.offsets.values...)
	if offsets.IsEmpty() {
		offsets.AddRange(0, uint64(b.size))
	}
	offsets.RunOptimize()
	record := appendBitmap(wire.AppendCounts(nil, b.first, b.bytes, b.postings), offsets)
	for _, name := range b.names {
		record = wire.AppendBytes(record, name)
	}
	return record
}

// DecodeBlock returns the block with a header, which reads its parts from source.
func DecodeBlock(header []byte, source Source) (*Block, error) {
	r := wire.NewReader(header)
	b := &Block{first: r.Count(), bytes: r.Count(), postings: r.Count(), source: source}
	offsets := readBitmap(&r)
	for r.More() {
		b.names = append(b.names, string(r.Bytes()))
	}
	b.columns = make([]lazyColumn, len(b.names))
	size := offsets.GetCardinality()
	r.Require(offsets.Contains(0) && size <= MaxRows && slices.IsSorted(b.names))
	if err := r.End(); err != nil {
		return nil, err
	}
	if b.size = int(size); uint64(offsets.Maximum()) >= size {
		b.setOffsets(offsets.ToArray())
	}
	return b, nil
}

// Parts returns the number of parts: the keys, and then each column.
func (b *Block) Parts() int { return 1 + len(b.columns) }

// EncodePart returns part i of a block that has no source yet.
func (b *Block) EncodePart(i int) []byte {
	if i == 0 {
		return wire.AppendArray(nil, b.keys.Load().values)
	}
	return b.columns[i-1].Load().encode()
}

// SetSource tells the block where its parts have been stored. It lets go of
// the columns that no search has used.
func (b *Block) SetSource(source Source) {
	b.loading.Lock()
	defer b.loading.Unlock()
	b.source = source
	for i := range b.columns {
		if !b.columns[i].searched.Load() {
			b.columns[i].Store(nil)
		}
	}
}

func (b *Block) loadKeys() (*keyTable, error) {
	if keys := b.keys.Load(); keys != nil {
		return keys, nil
	}
	b.loading.Lock()
	defer b.loading.Unlock()
	if keys := b.keys.Load(); keys != nil {
		return keys, nil
	}
	err := b.source(0, func(record []byte) error {
		r := wire.NewReader(record)
		keys := wire.Array[uint64](&r)
		r.Require(len(keys) == b.size && slices.IsSorted(keys))
		r.Require(!slices.ContainsFunc(keys, func(key uint64) bool { return int(key&rowMask) >= b.size }))
		if r.End() == nil {
			b.keys.Store(newKeyTable(keys))
		}
		return r.End()
	})
	return b.keys.Load(), err
}

func (b *Block) loadColumn(i int) (*column, error) {
	if c := b.columns[i].Load(); c != nil {
		return c, nil
	}
	b.loading.Lock()
	defer b.loading.Unlock()
	c := b.columns[i].Load()
	if c != nil {
		return c, nil
	}
	err := b.source(1+i, func(record []byte) (err error) {
		c, err = decodeColumn(record, b.size)
		return err
	})
	if err == nil {
		b.columns[i].Store(c)
	}
	return c, err
}

// Encode returns what [Block.DecodeDeleted] needs.
func (d *Deleted) Encode() []byte { return appendBitmap(wire.AppendCounts(nil, d.bytes), d.rows) }

// DecodeDeleted reads the deleted rows of b.
func (b *Block) DecodeDeleted(record []byte) (*Deleted, error) {
	r := wire.NewReader(record)
	d := &Deleted{bytes: r.Count(), rows: readBitmap(&r)}
	r.Require(d.rows.IsEmpty() || d.rows.Maximum() < uint32(b.size))
	return d, r.End()
}

func appendBitmap(dst []byte, bitmap *roaring.Bitmap) []byte {
	encoded, _ := bitmap.ToBytes() // writes to memory
	return wire.AppendBytes(dst, encoded)
}

func readBitmap(r *wire.Reader) *roaring.Bitmap {
	bitmap := roaring.New()
	if bitmap.UnmarshalBinary(r.Bytes()) != nil {
		r.Require(false)
		bitmap.Clear()
	}
	return bitmap
}
