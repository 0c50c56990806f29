//go:build unix || windows

package collection

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection/internal/inverted"
	"github.com/marginal/marginal/collection/internal/store"
	"github.com/marginal/marginal/internal/search"
)

// A snapshot is the items as one write left them. Their records and files stay until it is released.
type snapshot struct {
	*view
	c           *Collection
	rows        search.Snapshot
	releaseRows func()
	epoch       int64
}

func (c *Collection) snapshot() (s snapshot, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.view == nil {
		return s, ErrClosed
	}
	s = snapshot{view: c.view, c: c, epoch: c.epoch}
	if s.rows, s.releaseRows, err = c.engine.Hold(); err == nil {
		c.readers[s.epoch]++
	}
	return s, err
}

func (s *snapshot) release() {
	s.releaseRows()
	c := s.c
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.readers[s.epoch]--; c.readers[s.epoch] == 0 {
		delete(c.readers, s.epoch)
		if s.epoch < c.epoch {
			signal(c.background.forIndex) // garbage may have waited for this reader
		}
	}
}

// hasReaders reports whether a snapshot of an epoch, or of an earlier one, is in use.
func (c *Collection) hasReaders(epoch int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for began := range c.readers {
		if began <= epoch {
			return true
		}
	}
	return false
}

// absent is the ID of a key that has no item.
const absent = -1

// find returns the ID and size of the item with each hash. Since hashes can collide, is tells whether a key is the i-th.
func (c *Collection) find(v *view, hashes []uint64, is func(i int, key []byte) bool) ([]inverted.Deletion, error) {
	found := slices.Repeat([]inverted.Deletion{{ID: absent}}, len(hashes))
	matches, err := v.index.Find(hashes)
	if err != nil || len(matches) == 0 {
		return found, err
	}
	return found, c.store.View(func(tx *store.Tx) error {
		for _, m := range matches {
			rec, err := readRecord(tx, m.ID)
			if err != nil {
				return err
			}
			if is(m.Of, rec.key) {
				found[m.Of] = inverted.Deletion{ID: m.ID, Bytes: rec.bytes}
			}
		}
		return nil
	})
}

// itemsPerRead keeps transactions short, and lets a long read be cancelled.
const itemsPerRead = 256

// load returns the items with some IDs, and if whole their vectors and payloads too.
func (s *snapshot) load(ctx context.Context, ids []int64, whole bool) ([]Hit, error) {
	hits := make([]Hit, len(ids))
	for from := 0; from < len(ids); from += itemsPerRead {
		to := min(from+itemsPerRead, len(ids))
		err := s.c.store.View(func(tx *store.Tx) error { return readHits(tx, ids[from:to], whole, hits[from:to]) })
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	if whole {
		rows, err := s.rows.Rows(ctx, ids)
		if err != nil {
			return nil, err
		}
		for i := range hits {
			hits[i].Vector = slices.Clip(rows.Dense.Row(i))
		}
	}
	return hits, nil
}

func readHits(tx *store.Tx, ids []int64, withPayloads bool, hits []Hit) error {
	attributes := make([]byte, 0, 64*len(ids))
	for i, id := range ids {
		rec, err := readRecord(tx, id)
		if err != nil {
			return err
		}
		attributes = append(attributes[len(attributes):], rec.attributes...)
		if hits[i] = (Hit{Key: string(rec.key), attributes: attributes}); withPayloads && rec.payloadBytes > 0 {
			payload, err := tx.Get(store.Payloads, id)
			if err != nil {
				return err
			}
			hits[i].Payload = slices.Clone(payload)
		}
	}
	return nil
}

// Get returns a copy of the item with a key, or [ErrNotFound].
// Its vector is as stored, so rounded unless Settings.Rows is Float32.
func (c *Collection) Get(ctx context.Context, key string) (Item, error) {
	items, err := c.GetBatch(ctx, key)
	if err != nil {
		return Item{}, err
	}
	if len(items) == 0 {
		return Item{}, named(fmt.Errorf("%w: %.40q", ErrNotFound, key))
	}
	return items[0], nil
}

// GetBatch returns copies of the items with some keys, in that order. It skips keys that have no item.
func (c *Collection) GetBatch(ctx context.Context, keys ...string) ([]Item, error) {
	s, err := c.snapshot()
	if err != nil {
		return nil, named(err)
	}
	defer s.release()
	hashes := make([]uint64, len(keys))
	for i, key := range keys {
		hashes[i] = hashOf(&c.secret, key)
	}
	found, err := c.find(s.view, hashes, func(i int, key []byte) bool { return keys[i] == string(key) })
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, named(err)
	}
	var ids []int64
	for _, f := range found {
		if f.ID != absent {
			ids = append(ids, f.ID)
		}
	}
	hits, err := s.load(ctx, ids, true)
	if err != nil {
		return nil, named(err)
	}
	items := make([]Item, len(hits))
	for i, hit := range hits {
		items[i] = hit.item()
	}
	return items, nil
}

// Items yields the items that there are when the loop begins, in the order of their last puts.
// It takes [Where], and [Whole] for their vectors and payloads. The loop may write to the
// collection, but the space of what it deletes is not reused until it ends. An error ends it.
func (c *Collection) Items(ctx context.Context, options ...Option) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		if err := c.each(ctx, options, func(item Item) bool { return yield(item, nil) }); err != nil {
			yield(Item{}, named(err))
		}
	}
}

func (c *Collection) each(ctx context.Context, options []Option, yield func(Item) bool) error {
	o, err := combine(options)
	if err != nil {
		return err
	}
	if o.perGroup != 0 || o.recall != 0 || o.radius != nil || o.token != "" {
		return fmt.Errorf("%w: Items takes only Where and Whole", marginal.ErrSetting)
	}
	s, err := c.snapshot()
	if err != nil {
		return err
	}
	defer s.release()
	set, err := s.selectLive(ctx, o.filters)
	if err != nil {
		return err
	}
	defer set.Release()
	for id := range set.Range(0, math.MaxInt64) {
		if hits, err := s.load(ctx, []int64{id}, o.whole); err != nil || !yield(hits[0].item()) {
			return err
		}
	}
	return nil
}

// Count returns the number of items that pass all of some filters, of which there must be one.
func (c *Collection) Count(ctx context.Context, filters ...Filter) (int, error) {
	s, err := c.snapshot()
	if err != nil {
		return 0, named(err)
	}
	defer s.release()
	set, err := s.selectLive(ctx, []Filter{And(filters...)})
	if err != nil {
		return 0, named(err)
	}
	defer set.Release()
	return set.Count(0, math.MaxInt64), nil
}

// selectLive returns the IDs of the items that pass all the filters.
func (s *snapshot) selectLive(ctx context.Context, filters []Filter) (*inverted.Set, error) {
	return s.selectAll(ctx, filters, inverted.Condition{Op: inverted.Live})
}

// selectAll returns the IDs that pass all the filters and conditions, of which there must be one.
func (s *snapshot) selectAll(ctx context.Context, filters []Filter, conditions ...inverted.Condition) (*inverted.Set, error) {
	for i := range filters {
		condition, err := filters[i].compile(s.view, &s.c.secret, 0)
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, condition)
	}
	return s.index.Select(ctx, &inverted.Condition{Op: inverted.And, Parts: conditions})
}
