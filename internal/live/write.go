package live

import (
	"cmp"
	"context"
	"slices"
)

// A write is a change on its way from the snapshot that it began with to the one that it makes.
// A flush or a merge is a write with no change.
type write[B any] struct {
	Change[B]
	store   *Store[B]
	base    *Snapshot[B]
	stage   Stage // of what it builds
	hasTurn bool

	seen     *Snapshot[B]
	removing [][]int32 // for each segment of seen, its distinct rows that have one of the change's IDs

	sources []*Segment[B] // those of the base that it has claimed
	added   int           // distinct new rows
	built   []Segment[B]  // of the sources' rows and the new ones, by ascending ID
	offered bool          // to the store's Commit
}

// locate brings seen up to s. It searches only the segments that are new.
func (w *write[B]) locate(ctx context.Context, s *Snapshot[B]) error {
	if s == w.seen {
		return nil
	}
	removing, unseen := make([][]int32, len(s.Segments)), make([]int, 0, 32)
	for i := range s.Segments {
		rows, before := &s.Segments[i].Rows, -1
		if w.seen != nil {
			before = w.seen.index(rows)
		}
		if before < 0 {
			unseen = append(unseen, i)
		} else {
			removing[i] = slices.DeleteFunc(w.removing[before], func(row int32) bool { return !rows.Has(int(row)) })
		}
	}
	for _, ids := range [][]int64{w.IDs, w.Delete} {
		for at := 0; at < len(ids) && len(unseen) > 0; at++ {
			if at%4096 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			for _, i := range unseen {
				if row, ok := s.Segments[i].Find(ids[at]); ok {
					removing[i] = append(removing[i], int32(row))
					break
				}
			}
		}
	}
	for _, i := range unseen {
		removing[i] = distinct(removing[i], len(s.Segments[i].IDs))
	}
	w.seen, w.removing = s, removing
	return nil
}

// inline returns the recent segments that a write of some weight merges with its own rows:
// those not twice the size of the merger, and those with too many deleted rows.
func (w *write[B]) inline(weight int) (chosen []int) {
	size := len(w.IDs)
	for i := range slices.Backward(w.base.Segments) {
		segment := &w.base.Segments[i]
		left := segment.Count() - len(w.removing[i])
		if segment.Stage != Recent || left/2 >= size && !wasteful(len(segment.IDs), left, w.store.Waste) {
			continue
		}
		if more := weight + w.store.Weight(segment.Body); more <= w.store.Inline {
			chosen, size, weight = append(chosen, i), size+left, more
		}
	}
	return chosen
}

func wasteful(rows, left, waste int) bool { return rows-left > rows/waste }

// apply builds a located change together with some segments of the base, and publishes it.
// It passes over the segments that another write has claimed.
func (w *write[B]) apply(ctx context.Context, chosen []int) (removed int, err error) {
	for _, i := range chosen {
		if segment := &w.base.Segments[i]; segment.claimed.CompareAndSwap(false, true) {
			w.sources = append(w.sources, segment)
		}
	}
	published := false
	defer func() { w.finish(published) }()
	rows, err := w.selection(ctx)
	if err == nil {
		err = w.build(ctx, rows)
	}
	if err == nil && !w.hasTurn {
		// Most of what others have written meanwhile can be searched before taking the turn.
		if err = w.locate(ctx, w.store.current.Load()); err == nil {
			err = w.store.turn.acquire(ctx)
		}
		if err == nil {
			defer w.store.turn.release()
		}
	}
	if err != nil {
		return 0, err
	}
	old := w.store.current.Load()
	if err := cmp.Or(w.fits(old), w.locate(ctx, old), ctx.Err()); err != nil {
		return 0, err
	}
	if w.Commit != nil {
		if err := w.Commit(); err != nil {
			return 0, err
		}
	}
	next := w.successor(old)
	if w.offered = w.store.durable() && w.stage != Recent; w.offered { // it has removed nothing, so old is as it was
		if err := w.store.Commit(next); err != nil {
			return 0, err
		}
	}
	w.store.current.Store(next)
	published = true
	return old.Len() + w.added - next.Len(), nil
}

// finish lets go of what the store no longer needs. Sources that were merged stay claimed, in
// case a write began with an older snapshot.
func (w *write[B]) finish(published bool) {
	for _, source := range w.sources {
		if !published {
			source.claimed.Store(false)
		} else if w.store.durable() {
			w.store.Release(source.Body, true)
		}
	}
	for _, segment := range w.built {
		if !published && w.store.durable() {
			w.store.Release(segment.Body, w.offered)
		}
	}
}

// selection returns the rows that stay of the sources, and the new ones, by ascending ID.
func (w *write[B]) selection(ctx context.Context) (all Selection[B], err error) {
	added, err := lastOfEach(ctx, w.IDs)
	if err != nil {
		return all, err
	}
	total := len(added)
	for _, source := range w.sources {
		total += source.Count()
	}
	w.added, all.Rows, all.IDs = len(added), make([]Ref, 0, total), make([]int64, 0, total)
	take := func(body B, ids []int64, rows []int32) {
		for _, row := range rows {
			all.Rows, all.IDs = append(all.Rows, Ref{int32(len(all.Bodies)), row}), append(all.IDs, ids[row])
		}
		if len(rows) > 0 {
			all.Bodies = append(all.Bodies, body)
		}
	}
	slices.SortFunc(w.sources, func(a, b *Segment[B]) int { return cmp.Compare(a.IDs[0], b.IDs[0]) })
	for _, source := range w.sources {
		if err := ctx.Err(); err != nil {
			return all, err
		}
		take(source.Body, source.IDs, source.keptBut(w.removing[w.base.index(&source.Rows)]))
	}
	take(w.Add, w.IDs, added)
	order, err := orderByID(ctx, all.IDs)
	if order != nil {
		rows, ids := make([]Ref, len(order)), make([]int64, len(order))
		for to, from := range order {
			rows[to], ids[to] = all.Rows[from], all.IDs[from]
		}
		all.Rows, all.IDs = rows, ids
	}
	return all, err
}

// build makes as few segments as the limit allows, of equal size.
func (w *write[B]) build(ctx context.Context, all Selection[B]) error {
	for pieces := (len(all.IDs)-1)/w.store.Most + 1; len(all.IDs) > 0; pieces-- {
		n := len(all.IDs) / pieces
		piece := Selection[B]{all.Bodies, all.Rows[:n], all.IDs[:n]}
		if pieces > 1 || len(w.built) > 0 {
			piece.IDs = slices.Clone(piece.IDs) // so that it does not keep the others' in memory
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		body, err := w.store.Build(ctx, piece, w.stage)
		if err != nil {
			return err
		}
		w.built = append(w.built, Segment[B]{NewRows(piece.IDs, nil), body, w.stage})
		all.Rows, all.IDs = all.Rows[n:], all.IDs[n:]
	}
	return nil
}

// removedMeanwhile returns, for each built segment, the rows that other writes have removed
// from the sources between the base and s.
func (w *write[B]) removedMeanwhile(s *Snapshot[B]) [][]int32 {
	gone, built := make([][]int32, len(w.built)), Snapshot[B]{w.built}
	var own map[int64]bool // a new row outlives the one of its ID
	for _, then := range w.sources {
		var rows []int32
		if now := s.index(&then.Rows); now >= 0 {
			rows = s.Segments[now].deleted[len(then.deleted):]
		} else { // it has lost all its rows
			rows = then.Kept()
		}
		if own == nil && len(rows) > 0 {
			own = map[int64]bool{}
			for _, id := range w.IDs {
				own[id] = true
			}
		}
		for _, row := range rows {
			if into, at, ok := built.Find(then.IDs[row]); ok && !own[then.IDs[row]] {
				gone[into] = append(gone[into], int32(at))
			}
		}
	}
	return gone
}

// successor applies the write to old, which it has seen. It cannot fail.
func (w *write[B]) successor(old *Snapshot[B]) *Snapshot[B] {
	next := &Snapshot[B]{Segments: make([]Segment[B], 0, len(old.Segments)+len(w.built))}
	keep := func(segment Segment[B], without []int32) {
		// Only a merge can take a segment off the list of files.
		if len(without) < segment.Count() || w.store.durable() && segment.Stage != Recent {
			segment.Remove(without)
			next.Segments = append(next.Segments, segment)
		}
	}
	for i, segment := range old.Segments {
		if !slices.ContainsFunc(w.sources, func(source *Segment[B]) bool { return source.claimed == segment.claimed }) {
			keep(segment, w.removing[i])
		}
	}
	for i, gone := range w.removedMeanwhile(old) {
		keep(w.built[i], gone)
	}
	slices.SortStableFunc(next.Segments, func(a, b Segment[B]) int { return cmp.Compare(len(b.IDs), len(a.IDs)) })
	return next
}
