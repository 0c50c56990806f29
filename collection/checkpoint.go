//go:build unix || windows

package collection

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/marginal/marginal/collection/internal/inverted"
	"github.com/marginal/marginal/collection/internal/store"
	"github.com/marginal/marginal/collection/internal/wire"
)

// saved is what the last checkpoint holds, and what merges have done since.
type saved struct {
	blocks map[*inverted.Block]savedBlock
	logged atomic.Int64 // as the checkpoint's view has it

	dropped      []int64 // IDs that have left the index
	droppedBytes int64
	garbage      []garbage // oldest first
}

type savedBlock struct {
	number  int64
	deleted *inverted.Deleted
}

// garbage is a stored list of IDs whose records and payloads are yet to be removed.
type garbage struct {
	key   int64
	epoch int64 // the last in which a reader may have seen the items
}

// Bounds on a list of garbage keep the transaction that removes it short.
const garbageIDs, garbageBytes = 4096, 4 << 20

// partKey returns the key of a part of a block, which has one for each attribute and one for the keys.
func partKey(number int64, part int) int64 { return number<<16 | int64(part) }

const lastPart = 1<<16 - 1

func (c *Collection) source(number int64) inverted.Source {
	return func(part int, decode func([]byte) error) error {
		return c.store.View(func(tx *store.Tx) error { return tx.Decode(store.BlockParts, partKey(number, part), decode) })
	}
}

func encodeCheckpoint(unindexed int64, numbers []int64) []byte {
	return wire.AppendCounts(wire.AppendCounts(nil, unindexed), numbers...)
}

// readCheckpoint fills c.saved. It returns the stored index, and the least ID that came after it.
func (c *Collection) readCheckpoint(tx *store.Tx) (entries []inverted.Entry, unindexed int64, err error) {
	var numbers []int64
	err = tx.Read(store.Catalog, store.CheckpointKey, func(r *wire.Reader) {
		for unindexed = r.Count(); r.More(); {
			numbers = append(numbers, r.Count())
		}
	})
	if err != nil {
		return nil, 0, err
	}
	c.saved.blocks = map[*inverted.Block]savedBlock{}
	for _, number := range numbers {
		var e inverted.Entry
		err = tx.Decode(store.Blocks, number, func(header []byte) (err error) {
			e.Block, err = inverted.DecodeBlock(header, c.source(number))
			return err
		})
		if err == nil {
			err = tx.Decode(store.BlockDeletions, number, func(record []byte) (err error) {
				e.Deleted, err = e.DecodeDeleted(record)
				return err
			})
		}
		if err != nil {
			return nil, 0, err
		}
		entries, c.saved.blocks[e.Block] = append(entries, e), savedBlock{number, e.Deleted}
	}
	return entries, unindexed, tx.Scan(store.Garbage, 0, func(key int64, _ []byte) error {
		c.saved.garbage = append(c.saved.garbage, garbage{key, -1})
		return nil
	})
}

// checkpoint stores what has changed in the index, so that Open need not replay
// the writes so far. It holds up a writer only for its own transaction.
func (c *Collection) checkpoint() error {
	v, err := c.current()
	if err != nil {
		return err
	}
	s := &c.saved
	var number int64 // the last one given out
	for _, b := range s.blocks {
		number = max(number, b.number)
	}
	type value struct {
		bucket store.Bucket
		key    int64
		data   []byte
	}
	var values []value
	blocks, numbers := map[*inverted.Block]savedBlock{}, []int64(nil)
	for _, e := range v.index.Entries {
		b, ok := s.blocks[e.Block]
		if !ok {
			number++
			b.number, values = number, append(values, value{store.Blocks, number, e.EncodeHeader()})
			for part := range e.Parts() {
				values = append(values, value{store.BlockParts, partKey(number, part), e.EncodePart(part)})
			}
		}
		if b.deleted != e.Deleted {
			values = append(values, value{store.BlockDeletions, b.number, e.Deleted.Encode()})
		}
		blocks[e.Block], numbers = savedBlock{b.number, e.Deleted}, append(numbers, b.number)
	}
	values = append(values, value{store.Catalog, store.CheckpointKey, encodeCheckpoint(v.nextID, numbers)})

	lists, key := s.garbage, int64(0)
	if len(lists) > 0 {
		key = lists[len(lists)-1].key
	}
	slices.Sort(s.dropped)
	perList := min(garbageIDs, 1+garbageBytes*int64(len(s.dropped))/(1+s.droppedBytes))
	for ids := range slices.Chunk(s.dropped, int(perList)) {
		key++
		lists, values = append(lists, garbage{key, c.epoch}), append(values, value{store.Garbage, key, wire.AppendCounts(nil, ids...)})
	}

	err = c.store.Update(func(tx *store.Tx) error {
		err := tx.Delete(store.Deletions, 0, v.writes)
		for block, b := range s.blocks {
			if _, kept := blocks[block]; !kept {
				err = cmp.Or(err, tx.Delete(store.Blocks, b.number, b.number), tx.Delete(store.BlockDeletions, b.number, b.number),
					tx.Delete(store.BlockParts, partKey(b.number, 0), partKey(b.number, lastPart)))
			}
		}
		for _, v := range values {
			err = cmp.Or(err, tx.Put(v.bucket, v.key, v.data))
		}
		return err
	})
	if err != nil {
		return err
	}
	for block, b := range blocks {
		if _, old := s.blocks[block]; !old {
			block.SetSource(c.source(b.number))
		}
	}
	s.blocks, s.garbage, s.dropped, s.droppedBytes = blocks, lists, nil, 0
	s.logged.Store(v.logged)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epoch++
	return nil
}

// collectGarbage removes the items of the oldest list, unless there is none or a reader may still need them.
func (c *Collection) collectGarbage() (collected bool, err error) {
	if len(c.saved.garbage) == 0 || c.hasReaders(c.saved.garbage[0].epoch) {
		return false, nil
	}
	key := c.saved.garbage[0].key
	err = c.store.Update(func(tx *store.Tx) error {
		var ids []int64
		err := tx.Read(store.Garbage, key, func(r *wire.Reader) {
			for r.More() {
				ids = append(ids, r.Count())
			}
		})
		for _, id := range ids {
			err = cmp.Or(err, tx.Delete(store.Items, id, id), tx.Delete(store.Payloads, id, id))
		}
		return cmp.Or(err, tx.Delete(store.Garbage, key, key))
	})
	if err == nil {
		c.saved.garbage = c.saved.garbage[1:]
	}
	return err == nil, err
}
