package inverted

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
)

// A keyTable has, for each row of a block, the top 48 bits of its key's hash and its number.
//
// A key is sought in every block, and is in one at most. So a Bloom filter comes first, with all
// three bits of a key in one word (Putze, Sanders and Singler, 2007). Its reads do not depend on
// each other and under 1% pass, so the processor overlaps their cache misses.
type keyTable struct {
	sorted[uint64]
	bloom []uint64 // its length is a power of two
}

func newKeyTable(keys []uint64) *keyTable {
	t := &keyTable{newSorted(keys, len(keys)/16), make([]uint64, 1<<bits.Len(uint(len(keys)-1)/4))}
	for _, key := range keys {
		*t.word(key) |= bloomBits(key)
	}
	return t
}

func (t *keyTable) word(hash uint64) *uint64 { return &t.bloom[hash>>16&uint64(len(t.bloom)-1)] }

func bloomBits(hash uint64) uint64 { return 1<<(hash>>32&63) | 1<<(hash>>38&63) | 1<<(hash>>44&63) }

// A Match is an item whose key's hash starts with the same 48 bits as hash number Of.
type Match struct {
	Of int
	ID int64
}

// Find returns the matches of some hashes that are not deleted, by ascending ID.
func (x *Index) Find(hashes []uint64) (matches []Match, err error) {
	for _, e := range x.Entries {
		keys, err := e.loadKeys()
		if err != nil {
			return nil, err
		}
		for i, hash := range hashes {
			if bloomBits(hash)&^*keys.word(hash) != 0 {
				continue
			}
			for _, key := range keys.values[keys.below(hash&^rowMask):] {
				if key^hash > rowMask {
					break
				}
				if row := int(key & rowMask); !e.Deleted.rows.ContainsInt(row) {
					matches = append(matches, Match{i, e.id(row)})
				}
			}
		}
	}
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Compare(a.ID, b.ID) })
	return matches, nil
}

// LoadKeys reads what Find needs.
func (x *Index) LoadKeys(ctx context.Context) error {
	for _, e := range x.Entries {
		if _, err := e.loadKeys(); err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	return nil
}
