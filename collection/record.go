//go:build unix || windows

package collection

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/marginal/marginal/collection/internal/inverted"
	"github.com/marginal/marginal/collection/internal/store"
	"github.com/marginal/marginal/collection/internal/wire"
)

// A secret is the random key of a collection's hashes, so that nobody can choose strings that collide.
type secret [16]byte

func digest[S string | []byte](key *secret, s S) [sha256.Size]byte {
	var room [128]byte
	return sha256.Sum256(append(append(room[:0], key[:]...), s...))
}

func hashOf[S string | []byte](key *secret, s S) uint64 {
	sum := digest(key, s)
	return binary.LittleEndian.Uint64(sum[:])
}

// stringTerm returns 96 bits of a string's hash. Among a billion strings,
// the chance that any two share them is under 10⁻¹¹.
func stringTerm[S string | []byte](key *secret, s S) inverted.Term {
	sum := digest(key, s)
	return inverted.Term{High: int64(binary.LittleEndian.Uint64(sum[:])), Low: binary.LittleEndian.Uint32(sum[8:])}
}

// appendRecord appends an item's key, the length of its payload, and its attributes.
func appendRecord(dst []byte, item *Item) []byte {
	dst = wire.AppendCounts(wire.AppendBytes(dst, item.Key), len(item.Payload))
	for name, v := range item.Attributes {
		switch dst = wire.AppendCounts(wire.AppendBytes(dst, name), v.kind); v.kind {
		case KindString:
			dst = wire.AppendBytes(dst, v.text)
		case KindStrings:
			dst = wire.AppendCounts(dst, len(v.set))
			for _, s := range v.set {
				dst = wire.AppendBytes(dst, s)
			}
		default:
			dst = wire.AppendCounts(binary.AppendVarint(dst, v.number), int(v.nanos))
		}
	}
	return dst
}

// A record is a stored item, but for its vector and payload. Its slices are the database's.
type record struct {
	key          []byte
	payloadBytes int64
	bytes        int64 // with the payload
	attributes   []byte
}

func parseRecord(data []byte) record {
	r := wire.NewReader(data)
	key, payloadBytes := r.Bytes(), r.Count()
	return record{key, payloadBytes, int64(len(data)) + payloadBytes, r.Rest()}
}

func readRecord(tx *store.Tx, id int64) (record, error) {
	data, err := tx.Get(store.Items, id)
	return parseRecord(data), err
}

// decodeAttributes returns nil if there are none.
func decodeAttributes(encoded []byte) Attributes {
	if len(encoded) == 0 {
		return nil
	}
	r, attributes := wire.NewReader(encoded), Attributes{}
	for r.More() {
		name, v := string(r.Bytes()), Value{kind: Kind(r.Count())}
		switch v.kind {
		case KindString:
			v.text = string(r.Bytes())
		case KindStrings:
			for range r.Len(1) {
				v.set = append(v.set, string(r.Bytes()))
			}
		default:
			v.number, v.nanos = r.Signed(), uint32(r.Count())
		}
		attributes[name] = v
	}
	return attributes
}

// An indexer turns the records of consecutive IDs into blocks.
type indexer struct {
	secret  *secret
	maxRows int
	next    int64 // the ID of the next record
	builder inverted.Builder
	blocks  []*inverted.Block
}

func (x *indexer) add(rec record, hash uint64) error {
	if x.builder.Len() == x.maxRows {
		x.finish()
	}
	x.next++
	x.builder.AddRow(hash, rec.bytes)
	r := wire.NewReader(rec.attributes)
	for r.More() {
		switch name := r.Bytes(); Kind(r.Count()) {
		case KindString:
			x.builder.AddTerm(name, stringTerm(x.secret, r.Bytes()))
		case KindStrings:
			for range r.Len(1) {
				x.builder.AddTerm(name, stringTerm(x.secret, r.Bytes()))
			}
		default:
			x.builder.AddTerm(name, inverted.Term{High: r.Signed(), Low: uint32(r.Count())})
		}
	}
	return r.End()
}

func (x *indexer) finish() []*inverted.Block {
	if n := x.builder.Len(); n > 0 {
		x.blocks = append(x.blocks, x.builder.Block(x.next-int64(n)))
	}
	return x.blocks
}
