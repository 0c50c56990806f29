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

// plan works out what a group of requests changes.
func (c *Collection) plan(group []*request) (u *update, err error) {
	old, err := c.current()
	if err != nil {
		return nil, err
	}
	next := *old
	var changes []*change
	var hashes []uint64
	for _, r := range group {
		if next.schema, err = next.schema.union(r.schema); err != nil {
			return nil, err
		}
		for i := range r.changes {
			changes, hashes = append(changes, &r.changes[i]), append(hashes, r.changes[i].hash)
		}
	}
	stored, err := c.find(old, hashes, func(i int, key []byte) bool { return changes[i].key == string(key) })
	if err != nil {
		return nil, err
	}
	u = &update{old: old, next: &next, rows: marginal.Dense{Dim: c.settings.Dim, Data: group[0].vectors}}
	u.resolve(changes, stored)
	if len(group) > 1 || len(u.puts) < u.rows.Len() {
		u.rows.Data = make([]float32, 0, len(u.puts)*u.rows.Dim)
		for _, put := range u.puts {
			u.rows.Data = append(u.rows.Data, put.vector...)
		}
	}

	added := indexer{secret: &c.secret, maxRows: c.tuning.blockRows, next: old.nextID}
	for _, put := range u.puts {
		if err := added.add(parseRecord(put.record), put.hash); err != nil {
			return nil, err
		}
		next.logged += replayCost + int64(len(put.record))
	}
	next.logged += replayCost * int64(len(u.deletions))
	next.index = old.index.With(added.finish(), u.deletions)
	next.counters = counters{old.writes + 1, added.next, old.items + int64(len(u.puts)-len(u.deletions))}
	return u, nil
}

// resolve takes the changes in order, given the stored item that each names. It keeps the last put of each key.
func (u *update) resolve(changes []*change, stored []inverted.Deletion) {
	last := make(map[string]*change, len(changes))
	for i, c := range changes {
		if earlier := last[c.key]; earlier != nil {
			c.found = earlier.record != nil
		} else if c.found = stored[i].ID != absent; c.found {
			u.deletions = append(u.deletions, stored[i])
		}
		last[c.key] = c
	}
	for _, c := range changes {
		if c.record != nil && (len(last) == len(changes) || last[c.key] == c) {
			u.puts = append(u.puts, c)
		}
	}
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
