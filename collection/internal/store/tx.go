//go:build unix || windows

package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"go.etcd.io/bbolt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection/internal/wire"
)

// A Bucket maps numbers, which are not negative, to values. docs/format.md describes each.
type Bucket uint8

// The buckets. Checksums cover their numbers, so those must never change.
const (
	Catalog Bucket = iota
	Items
	Payloads
	Vectors
	Deletions
	Blocks
	BlockParts
	BlockDeletions
	Garbage
	bucketCount
)

var bucketNames = [bucketCount]string{"catalog", "items", "payloads", "vectors", "deletions", "blocks", "block parts", "block deletions", "garbage"}

// The keys of the catalog.
const (
	headKey = iota
	segmentsKey
	SettingsKey
	CountersKey
	AttributesKey
	CheckpointKey
)

const version = 1

// A value is stored in pieces of at most pieceSize bytes. bbolt rewrites a value's neighbours with
// it, and needs consecutive free pages for it, so large ones would cost writes and space.
// A leaf of two pieces just fits in 16 pages.
const pieceSize = 8*pageSize - 64

// A piece ends with a byte that tells whether another follows, and a checksum.
const trailerSize = 5

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A head is what the store notes in each commit.
type head struct {
	commits int64
	pieces  int64 // in all buckets, but for the head's own
}

// A Tx is a transaction. The values that it returns are valid until it ends.
type Tx struct {
	bolt    *bbolt.Tx
	path    string
	pages   pageReader
	leaves  *[bucketCount]leafList
	head    *head // nil unless it writes
	cursors [bucketCount]*bbolt.Cursor
	changed [bucketCount][]uint64 // the keys that were added or deleted
	key     [8]byte
	room    []byte // for pieces, which must stay unchanged until the commit
}

func (tx *Tx) createBuckets() error {
	if tx.head.commits > 0 {
		return nil
	}
	for _, name := range bucketNames {
		if _, err := tx.bolt.CreateBucketIfNotExists([]byte(name)); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) readHead() (h head, err error) {
	var found int64
	err = tx.Read(Catalog, headKey, func(r *wire.Reader) {
		if found = r.Count(); found == version {
			h = head{r.Count(), r.Count()}
		}
	})
	if found > version {
		return h, fmt.Errorf("%w: %s has version %d, which needs a newer release of this module", marginal.ErrFormat, tx.path, found)
	}
	return h, err
}

// writeHead can overwrite with Add, since the head is one piece and is not counted.
func (tx *Tx) writeHead() error {
	tx.head.commits++
	defer func(pieces int64) { tx.head.pieces = pieces }(tx.head.pieces)
	return tx.Add(Catalog, headKey, wire.AppendCounts(nil, version, tx.head.commits, tx.head.pieces))
}

// Size returns the bytes of the database.
func (tx *Tx) Size() int64 { return tx.bolt.Size() }

// cursor panics if the bucket is missing, which the transaction reports as damage.
func (tx *Tx) cursor(b Bucket) *bbolt.Cursor {
	if tx.cursors[b] == nil {
		bucket := tx.bolt.Bucket([]byte(bucketNames[b]))
		if bucket == nil {
			panic("bucket " + bucketNames[b] + " is missing")
		}
		bucket.FillPercent = 1 // keys are added at the end
		tx.cursors[b] = bucket.Cursor()
	}
	return tx.cursors[b]
}

func (tx *Tx) seek(b Bucket, key int64) (k, piece []byte) {
	binary.BigEndian.PutUint64(tx.key[:], uint64(key))
	tx.leaves[b].check(tx.pages, uint64(key))
	return tx.cursor(b).Seek(tx.key[:])
}

// next steps from the key k to the one after it.
func (tx *Tx) next(b Bucket, k []byte) (_, piece []byte) {
	tx.leaves[b].check(tx.pages, binary.BigEndian.Uint64(k))
	return tx.cursor(b).Next()
}

// maxKeySize is the length of the key of a piece after the first.
const maxKeySize = 12

// pieceKey appends the key of piece i of a value.
func pieceKey(dst []byte, key int64, i int) []byte {
	if dst = binary.BigEndian.AppendUint64(dst, uint64(key)); i > 0 {
		dst = binary.BigEndian.AppendUint32(dst, uint32(i))
	}
	return dst
}

func checksum(b Bucket, key, data []byte) uint32 {
	return crc32.Update(crc32.Update(uint32(b), castagnoli, key), castagnoli, data)
}

// Add stores a copy of value under a key that has none.
func (tx *Tx) Add(b Bucket, key int64, value []byte) error {
	bucket := tx.cursor(b).Bucket()
	tx.leaves[b].check(tx.pages, uint64(key))
	tx.changed[b] = append(tx.changed[b], uint64(key))
	for i, more := 0, true; more; i++ {
		n := min(len(value), pieceSize)
		if need := maxKeySize + n + trailerSize; cap(tx.room) < need {
			tx.room = make([]byte, 0, max(need, pageSize))
		}
		k := pieceKey(tx.room, key, i)
		piece := append(append(k[len(k):], value[:n]...), 0)
		if value, more = value[n:], n < len(value); more {
			piece[n] = 1
		}
		piece = binary.LittleEndian.AppendUint32(piece, checksum(b, k, piece))
		if err := bucket.Put(k, piece); err != nil {
			return damaged(tx.path, err)
		}
		tx.room = piece[len(piece):]
		tx.head.pieces++
	}
	return nil
}

// Put is Add for a key that may have a value.
func (tx *Tx) Put(b Bucket, key int64, value []byte) error {
	if err := tx.Delete(b, key, key); err != nil {
		return err
	}
	return tx.Add(b, key, value)
}

// Delete removes the values with keys from lo to hi, both included.
func (tx *Tx) Delete(b Bucket, lo, hi int64) error {
	var keys [][]byte // a cursor does not survive a deletion
	for k, _ := tx.seek(b, lo); k != nil && binary.BigEndian.Uint64(k) <= uint64(hi); k, _ = tx.next(b, k) {
		keys = append(keys, k)
		tx.changed[b] = append(tx.changed[b], binary.BigEndian.Uint64(k))
	}
	for _, k := range keys {
		if err := tx.cursor(b).Bucket().Delete(k); err != nil {
			return damaged(tx.path, err)
		}
	}
	tx.head.pieces -= int64(len(keys))
	return nil
}

// Get returns a value that must be there.
func (tx *Tx) Get(b Bucket, key int64) ([]byte, error) {
	k, piece := tx.seek(b, key)
	return tx.join(b, key, k, piece)
}

// join checks and joins the pieces of a value, given the cursor's first.
func (tx *Tx) join(b Bucket, key int64, k, piece []byte) ([]byte, error) {
	var pieces [][]byte
	for i := 0; ; i++ {
		var want [maxKeySize]byte
		if !bytes.Equal(k, pieceKey(want[:0], key, i)) {
			return nil, tx.Damaged(b, key, "is missing")
		}
		n := len(piece) - trailerSize
		if n < 0 || n > pieceSize || checksum(b, k, piece[:n+1]) != binary.LittleEndian.Uint32(piece[n+1:]) {
			return nil, tx.Damaged(b, key, "fails its checksum")
		}
		if i == 0 && piece[n] == 0 {
			return piece[:n:n], nil
		}
		if pieces = append(pieces, piece[:n]); piece[n] == 0 {
			return bytes.Join(pieces, nil), nil
		}
		k, piece = tx.next(b, k)
	}
}

// Read calls decode on a value that must be there, and that decode must read to its end.
func (tx *Tx) Read(b Bucket, key int64, decode func(*wire.Reader)) error {
	return tx.Decode(b, key, func(value []byte) error {
		r := wire.NewReader(value)
		decode(&r)
		return r.End()
	})
}

// Decode calls decode on a value that must be there. Any error of decode is damage.
func (tx *Tx) Decode(b Bucket, key int64, decode func(value []byte) error) error {
	value, err := tx.Get(b, key)
	if err == nil && decode(value) != nil {
		return tx.Damaged(b, key, "is malformed")
	}
	return err
}

// Scan calls f with each value from a key on, which must not use the same bucket.
// It takes [wire.ErrMalformed] for damage.
func (tx *Tx) Scan(b Bucket, from int64, f func(key int64, value []byte) error) error {
	for k, piece := tx.seek(b, from); k != nil; k, piece = tx.next(b, k) {
		key := int64(binary.BigEndian.Uint64(k) & math.MaxInt64)
		if key < from {
			return tx.Damaged(b, key, "is out of order")
		}
		value, err := tx.join(b, key, k, piece)
		if err == nil {
			err = f(key, value)
		}
		if errors.Is(err, wire.ErrMalformed) {
			return tx.Damaged(b, key, "is malformed")
		} else if err != nil {
			return err
		}
		from = key + 1
	}
	return nil
}

// Damaged returns the error of a value.
func (tx *Tx) Damaged(b Bucket, key int64, what string) error {
	return damaged(tx.path, fmt.Errorf("entry %d of bucket %q %s", key, bucketNames[b], what))
}
