//go:build unix || windows

package collection

import (
	"cmp"
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection/internal/inverted"
	"github.com/marginal/marginal/collection/internal/store"
	"github.com/marginal/marginal/collection/internal/wire"
	"github.com/marginal/marginal/internal/search"
)

// counters are saved with each write.
type counters struct {
	writes int64
	nextID int64
	items  int64
}

func (n counters) encode() []byte { return wire.AppendCounts(nil, n.writes, n.nextID, n.items) }

func (n *counters) read(r *wire.Reader) { *n = counters{r.Count(), r.Count(), r.Count()} }

// replayCost is what an item or a deletion adds to view.logged, beside the bytes of its record.
const replayCost = 64

// An update is the net effect of some requests on a view.
type update struct {
	old, next *view
	puts      []*change // under the IDs from old.nextID on
	rows      marginal.Dense
	deletions []inverted.Deletion
}

// write applies a group of requests, and reports whether it took them from the queue.
// The caller holds c.writing.
func (c *Collection) write(ctx context.Context, group []*request) (taken bool, err error) {
	u, err := c.plan(group)
	if err != nil {
		return false, err
	}
	if len(u.puts)+len(u.deletions) == 0 {
		if !c.queue.take(group...) {
			return false, errWithdrawn
		}
		return true, c.store.Err() // the view may lack a write that the disk has
	}
	ids, deleted := make([]int64, len(u.puts)), make([]int64, len(u.deletions))
	for i := range ids {
		ids[i] = u.old.nextID + int64(i)
	}
	for i, d := range u.deletions {
		deleted[i] = d.ID
	}
	committed := false
	err = c.engine.Apply(ctx, search.Vectors{Dense: u.rows}, ids, deleted, func() error {
		if taken = c.queue.take(group...); !taken {
			return errWithdrawn
		}
		if err := c.store.Update(u.save); err != nil {
			return err
		}
		c.mu.Lock() // so that readers get the engine's snapshot and the view of the same write
		committed = true
		return nil
	})
	if !committed {
		return taken, err
	}
	if err != nil { // a mapped file has just become unreadable
		c.mu.Unlock()
		return true, c.store.Refuse(err)
	}
	c.view = u.next
	c.mu.Unlock()
	c.background.wake()
	return true, nil
}

// plan works out what a group of requests changes, and how many items each deletes.
func (c *Collection) plan(group []*request) (u *update, err error) {
	old, err := c.current()
	if err != nil {
		return nil, err
	}
	next, n := *old, 0
	for _, r := range group {
		if next.schema, err = next.schema.union(r.schema); err != nil {
			return nil, err
		}
		n += len(r.changes)
	}
	keys, hashes := make([]string, 0, n), make([]uint64, 0, n)
	for _, r := range group {
		for i := range r.changes {
			keys, hashes = append(keys, r.changes[i].key), append(hashes, r.changes[i].hash)
		}
	}
	stored, err := c.find(old, hashes, func(i int, key []byte) bool { return keys[i] == string(key) })
	if err != nil {
		return nil, err
	}

	u = &update{old: old, next: &next, rows: marginal.Dense{Dim: c.settings.Dim}}
	last, at := make(map[string]*change, n), 0
	for _, r := range group {
		r.deleted = 0
		for i := range r.changes {
			change, exists := &r.changes[i], stored[at].ID != absent
			if earlier := last[change.key]; earlier != nil {
				exists = earlier.record != nil
			} else if exists {
				u.deletions = append(u.deletions, stored[at])
			}
			if exists && change.record == nil {
				r.deleted++
			}
			last[change.key] = change
			at++
		}
	}
	for _, r := range group {
		for i := range r.changes {
			if change := &r.changes[i]; change.record != nil && (len(last) == n || last[change.key] == change) {
				u.puts = append(u.puts, change)
			}
		}
	}

	u.rows.Data = make([]float32, 0, len(u.puts)*u.rows.Dim)
	added := indexer{secret: &c.secret, maxRows: c.tuning.blockRows, next: old.nextID}
	for _, put := range u.puts {
		if err := added.add(parseRecord(put.record), put.hash); err != nil {
			return nil, err
		}
		u.rows.Data = append(u.rows.Data, put.vector...)
		next.logged += replayCost + int64(len(put.record))
	}
	next.logged += replayCost * int64(len(u.deletions))
	next.index = old.index.With(added.finish(), u.deletions)
	next.counters = counters{old.writes + 1, added.next, old.items + int64(len(u.puts)-len(u.deletions))}
	return u, nil
}

// save only appends to the buckets, so it writes few pages whatever the keys are.
func (u *update) save(tx *store.Tx) (err error) {
	for i, put := range u.puts {
		id := u.old.nextID + int64(i)
		if err = tx.Add(store.Items, id, put.record); err == nil && len(put.payload) > 0 {
			err = tx.Add(store.Payloads, id, put.payload)
		}
		if err != nil {
			return err
		}
	}
	if len(u.puts) > 0 {
		err = tx.Add(store.Vectors, u.next.nextID-1, wire.AppendArray(nil, u.rows.Data))
	}
	if len(u.deletions) > 0 {
		var entry []byte
		for _, d := range u.deletions {
			entry = wire.AppendCounts(entry, d.ID, d.Bytes)
		}
		err = cmp.Or(err, tx.Add(store.Deletions, u.next.writes, entry))
	}
	if len(u.next.schema) > len(u.old.schema) {
		err = cmp.Or(err, tx.Put(store.Catalog, store.AttributesKey, u.next.schema.encode()))
	}
	return cmp.Or(err, tx.Put(store.Catalog, store.CountersKey, u.next.encode()))
}
