//go:build unix || windows

package collection

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
)

// A Batch is changes that happen together or not at all.
type Batch struct {
	Delete []string // keys, which are deleted first
	Put    []Item   // of two with one key, the last counts
}

// Put adds items, or replaces those with their keys. It is [Collection.Write] of a batch of them.
func (c *Collection) Put(ctx context.Context, items ...Item) error {
	_, err := c.Write(ctx, Batch{Put: items})
	return err
}

// Delete removes the items with some keys in one write, and returns how many there were.
func (c *Collection) Delete(ctx context.Context, keys ...string) (deleted int, err error) {
	return c.Write(ctx, Batch{Delete: keys})
}

// Write applies a batch, and returns how many of the keys to delete had an item. When it
// returns, the change survives a crash or a power cut. After any error but [ErrReopen],
// nothing has changed. Writes that overlap in time share their syncs.
func (c *Collection) Write(ctx context.Context, batch Batch) (deleted int, err error) {
	r, err := c.newRequest(ctx, batch)
	if err == nil && len(r.changes) > 0 {
		err = c.submit(ctx, r)
	}
	if err != nil {
		return 0, named(err)
	}
	for _, change := range r.changes[:len(batch.Delete)] {
		if change.found {
			deleted++
		}
	}
	return deleted, nil
}

// A change is a put, or a deletion if it has no record.
type change struct {
	key     string
	hash    uint64
	record  []byte
	vector  []float32
	payload []byte
	found   bool // the key had an item; is set by the write
}

// A request is a valid batch on its way to the disk.
type request struct {
	changes []change
	vectors []float32 // of the puts
	schema  schema
	bytes   int64

	done chan struct{} // is closed once err is set
	err  error
}

// newRequest checks and encodes a batch, on the caller's goroutine and under no lock.
func (c *Collection) newRequest(ctx context.Context, batch Batch) (*request, error) {
	if _, err := c.current(); err != nil {
		return nil, err
	}
	r := &request{schema: schema{}, done: make(chan struct{})}
	for i, key := range batch.Delete {
		if err := checkName("the key", key); err != nil {
			return nil, fmt.Errorf("deletion %d: %w", i, err)
		}
		r.bytes += int64(len(key))
	}
	for i := range batch.Put {
		if err := c.checkItem(&batch.Put[i], r); err != nil {
			return nil, fmt.Errorf("item %d, with key %.40q: %w", i, batch.Put[i].Key, err)
		}
		if r.bytes > MaxBatchBytes {
			break
		}
	}
	if r.bytes > MaxBatchBytes {
		return nil, fmt.Errorf("%w: the batch has more than %d bytes", marginal.ErrTooLarge, MaxBatchBytes)
	}

	r.changes = make([]change, 0, len(batch.Delete)+len(batch.Put))
	for _, key := range batch.Delete {
		r.changes = append(r.changes, change{key: key, hash: hashOf(&c.secret, key)})
	}
	// The vectors are copied since another caller's goroutine may still read them after this call is cancelled.
	r.vectors = make([]float32, 0, len(batch.Put)*c.settings.Dim)
	var scratch []byte
	for i := range batch.Put {
		if i%1024 == 0 && ctx.Err() != nil {
			break
		}
		item, start := &batch.Put[i], len(r.vectors)
		scratch, r.vectors = appendRecord(scratch[:0], item), append(r.vectors, item.Vector...)
		r.changes = append(r.changes, change{item.Key, hashOf(&c.secret, item.Key), slices.Clone(scratch), r.vectors[start:], item.Payload, false})
	}
	return r, ctx.Err()
}

// checkItem adds a valid item's attributes and size to those of r.
func (c *Collection) checkItem(item *Item, r *request) error {
	if err := cmp.Or(checkName("the key", item.Key), c.checkVector(item.Vector)); err != nil {
		return err
	}
	size := 0
	for name, v := range item.Attributes {
		if err := r.schema.add(name, v.kind); err != nil {
			return err
		}
		size += len(name) + v.size()
	}
	if size > MaxAttributeBytes {
		return fmt.Errorf("%w: the attributes have %d bytes, and the limit is %d", marginal.ErrTooLarge, size, MaxAttributeBytes)
	}
	if len(item.Payload) > MaxPayloadBytes {
		return fmt.Errorf("%w: the payload has %d bytes, and the limit is %d", marginal.ErrTooLarge, len(item.Payload), MaxPayloadBytes)
	}
	r.bytes += int64(len(item.Key) + 4*len(item.Vector) + size + len(item.Payload))
	return nil
}

func (c *Collection) checkVector(vector []float32) error {
	if len(vector) != c.settings.Dim {
		return fmt.Errorf("%w: the vector has %d features, want %d", marginal.ErrShape, len(vector), c.settings.Dim)
	}
	v := search.Vectors{Dense: marginal.Dense{Data: vector, Dim: len(vector)}}
	space := c.settings.space()
	if err := cmp.Or(v.Dense.Validate(), space.CheckRows(&v), space.CheckRounded(vector)); err != nil {
		return fmt.Errorf("the vector: %w", err)
	}
	return nil
}
