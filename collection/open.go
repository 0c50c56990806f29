//go:build unix || windows

package collection

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"sync/atomic"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection/internal/inverted"
	"github.com/marginal/marginal/collection/internal/store"
	"github.com/marginal/marginal/collection/internal/wire"
	"github.com/marginal/marginal/internal/search"
)

// Open opens the collection in a directory, or creates one that only its owner can read.
// After a crash it needs no help. While it is open, another Open fails with [ErrLocked].
//
// Until Close, it merges files in the background. That work keeps the caps
// of ctx on workers and memory, and goes on when ctx ends.
func Open(ctx context.Context, dir string, settings Settings) (*Collection, error) {
	c, err := open(ctx, dir, settings, defaultTuning)
	return c, named(err)
}

func open(ctx context.Context, dir string, settings Settings, t tuning) (c *Collection, err error) {
	if dir == "" {
		return nil, fmt.Errorf("%w: the directory's name is empty", marginal.ErrSetting)
	}
	settings.Recall = cmp.Or(settings.Recall, defaultRecall)
	if _, err := (schema{}).union(settings.Attributes); err != nil {
		return nil, err
	}
	var initialise func(*store.Tx) error
	if settings.space() != (search.Space{}) {
		if _, err := settings.method(ctx); err != nil {
			return nil, err
		}
		initialise = settings.initialise
	}
	c = &Collection{tuning: t, readers: map[int64]int{}, copying: make(lock, 1), maintaining: make(lock, 1), writing: make(lock, 1)}
	if c.store, err = store.Open(dir, t.disk, initialise); err != nil {
		return nil, err
	}
	if err := c.recover(ctx, dir, settings); err != nil {
		if c.engine != nil {
			err = errors.Join(err, c.engine.Close())
			c.background.goroutines.Wait()
		}
		return nil, errors.Join(err, c.store.Close())
	}
	c.startBackground(ctx)
	return c, nil
}

// initialise fills the catalog of a new collection.
func (s Settings) initialise(tx *store.Tx) error {
	var key secret
	rand.Read(key[:])
	return cmp.Or(
		tx.Add(store.Catalog, store.SettingsKey, s.encode(key)),
		tx.Add(store.Catalog, store.CountersKey, counters{}.encode()),
		tx.Add(store.Catalog, store.AttributesKey, nil),
		tx.Add(store.Catalog, store.CheckpointKey, encodeCheckpoint(0, nil)),
	)
}

// recover rebuilds the view and the engine. It removes leftover files only once both are known to be whole.
func (c *Collection) recover(ctx context.Context, dir string, given Settings) error {
	v := &view{schema: schema{}}
	err := c.store.View(func(tx *store.Tx) error {
		err := cmp.Or(
			tx.Read(store.Catalog, store.SettingsKey, func(r *wire.Reader) { c.settings.read(r, &c.secret) }),
			tx.Read(store.Catalog, store.CountersKey, v.read),
			tx.Read(store.Catalog, store.AttributesKey, v.schema.read),
		)
		if err != nil {
			return err
		}
		return c.replayIndex(ctx, tx, v)
	})
	if err != nil {
		return err
	}
	if s := c.settings; given.Dim != 0 && given.space() != s.space() {
		return fmt.Errorf("%w: %s has Dim %d, Metric %v and Rows %v, not %d, %v and %v",
			marginal.ErrSetting, dir, s.Dim, s.Metric, s.Rows, given.Dim, given.Metric, given.Rows)
	}
	c.settings.Recall = given.Recall
	declared, err := v.schema.union(given.Attributes)
	if err != nil {
		return err
	}
	leftovers, err := c.store.Leftovers()
	if err != nil {
		return err
	}
	if err := c.openEngine(ctx, v); err != nil {
		return err
	}
	for _, name := range leftovers {
		c.store.Discard(name)
	}
	if len(declared) > len(v.schema) {
		err = c.store.Update(func(tx *store.Tx) error { return tx.Put(store.Catalog, store.AttributesKey, declared.encode()) })
	}
	v.schema, c.view = declared, v
	return err
}

// replayIndex gives v the index of the last checkpoint, with the puts and deletions since.
func (c *Collection) replayIndex(ctx context.Context, tx *store.Tx, v *view) error {
	entries, unindexed, err := c.readCheckpoint(tx)
	if err != nil {
		return err
	}
	recent := indexer{secret: &c.secret, maxRows: c.tuning.blockRows, next: unindexed}
	err = tx.Scan(store.Items, unindexed, func(id int64, data []byte) error {
		if id != recent.next {
			return tx.Damaged(store.Items, recent.next, "is missing")
		}
		rec := parseRecord(data)
		v.logged += replayCost + int64(len(data))
		return cmp.Or(recent.add(rec, hashOf(&c.secret, rec.key)), ctx.Err())
	})
	if err != nil {
		return err
	}
	var deletions []inverted.Deletion
	err = tx.Scan(store.Deletions, 0, func(_ int64, data []byte) error {
		r := wire.NewReader(data)
		for r.More() {
			deletions = append(deletions, inverted.Deletion{ID: r.Count(), Bytes: r.Count()})
		}
		return r.End()
	})
	if err != nil {
		return err
	}
	v.logged += replayCost * int64(len(deletions))
	v.index = inverted.New(entries).With(recent.finish(), deletions)
	if recent.next != v.nextID || int64(v.index.Len()) != v.items {
		return c.store.Damaged(fmt.Errorf("it has %d items of %d puts, want %d of %d", v.index.Len(), recent.next, v.items, v.nextID))
	}
	return nil
}

// openEngine maps the segments, and applies the logged vectors that they lack.
func (c *Collection) openEngine(ctx context.Context, v *view) error {
	method, err := c.settings.method(ctx)
	if err != nil {
		return err
	}
	live, err := v.index.Select(ctx, &inverted.Condition{Op: inverted.Live})
	if err != nil {
		return err
	}
	folder := &folder{Store: c.store}
	if c.engine, err = search.OpenFolder(ctx, c.settings.space(), method, folder, c.store.Segments(), live.Absent); err != nil {
		return err
	}
	rows, ids, logBytes, err := c.readLog(live, int(v.items))
	if err == nil && len(ids) > 0 {
		err = c.engine.Apply(ctx, search.Vectors{Dense: rows}, ids, nil, nil)
	}
	if err != nil {
		return err
	}
	folder.replayed.Store(true)
	if logBytes >= c.tuning.checkpoint {
		// Close waits for this, or a series of short-lived processes would let the log grow.
		// If it fails, the engine's next flush does the same.
		c.background.goroutines.Go(func() { _ = c.engine.Flush(context.WithoutCancel(ctx)) })
	}
	return nil
}

// readLog returns the vectors of the live items that the engine lacks, and the size of the whole log.
func (c *Collection) readLog(live *inverted.Set, items int) (rows marginal.Dense, ids []int64, bytes int64, err error) {
	saved, release, err := c.engine.Hold()
	if err != nil {
		return rows, nil, 0, err
	}
	defer release()
	dim, lacking := c.settings.Dim, items-saved.Len()
	rows = marginal.Dense{Dim: dim}
	err = c.store.View(func(tx *store.Tx) error {
		// Only a damaged database can lack more than it has room for.
		rows.Data = make([]float32, 0, max(min(int64(lacking)*int64(dim), tx.Size()/4), 0))
		return tx.Scan(store.Vectors, 0, func(last int64, data []byte) error {
			r := wire.NewReader(data)
			logged := marginal.Dense{Data: wire.Array[float32](&r), Dim: dim}
			first := last + 1 - int64(logged.Len())
			for id := range live.Range(first, last) {
				if _, _, found := saved.Find(id); !found {
					ids, rows.Data = append(ids, id), append(rows.Data, logged.Row(int(id-first))...)
				}
			}
			bytes += int64(len(data))
			return r.End()
		})
	})
	if err == nil && len(ids) != lacking {
		err = c.store.Damaged(fmt.Errorf("it has %d vectors for %d items", saved.Len()+len(ids), items))
	}
	return rows, ids, bytes, err
}

// A folder is the store as the engine sees it.
type folder struct {
	*store.Store
	replayed atomic.Bool
}

// Commit keeps the whole log until the engine has been given its rows.
func (f *folder) Commit(segments []search.SegmentFiles, unsavedFrom int64) error {
	if !f.replayed.Load() {
		unsavedFrom = 0
	}
	return f.Store.Commit(segments, unsavedFrom)
}
