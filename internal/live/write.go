package live

import (
	"cmp"
	"context"
	"slices"
)

// A write is a change on its way from the snapshot that it began with to the one that it makes.
type write[B any] struct {
	Change[B]
	base *Snapshot[B]

	seen     *Snapshot[B]
	removing [][]int32 // for each segment of seen, its distinct rows that have one of the change's IDs

	sources []source     // the claimed segments
	added   int          // distinct new rows
	merged  []Segment[B] // the rows taken from the sources and then the new ones, in order
}

// A source is a claimed segment of the base, and the rows taken from it.
type source struct {
	segment int
	taken   []int32
}

// index returns where s has the segment of rows, or -1.
func (s *Snapshot[B]) index(rows *Rows) int {
	for i := range s.Segments {
		if s.Segments[i].claimed == rows.claimed {
			return i
		}
	}
	return -1
}

// locate brings seen up to s. It searches only the segments that are new.
func (w *write[B]) locate(ctx context.Context, s *Snapshot[B]) error {
	if s == w.seen {
		return nil
	}
	removing, fresh := make([][]int32, len(s.Segments)), make([]int, 0, 32)
	for i := range s.Segments {
		rows, before := &s.Segments[i].Rows, -1
		if w.seen != nil {
			before = w.seen.index(rows)
		}
		if before < 0 {
			fresh = append(fresh, i)
		} else {
			removing[i] = slices.DeleteFunc(w.removing[before], func(row int32) bool { return !rows.Has(int(row)) })
		}
	}
	for _, ids := range [][]int64{w.IDs, w.Delete} {
		for at := 0; at < len(ids) && len(fresh) > 0; at++ {
			if at%4096 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			for _, i := range fresh {
				if row, ok := s.Segments[i].find(ids[at]); ok {
					removing[i] = append(removing[i], int32(row))
					break
				}
			}
		}
	}
	for _, i := range fresh {
		removing[i] = distinct(removing[i], len(s.Segments[i].IDs))
	}
	w.seen, w.removing = s, removing
	return nil
}

// merge builds the segments that are to take the place of some of the base's.
func (w *write[B]) merge(ctx context.Context, limits Limits) error {
	if err := w.locate(ctx, w.base); err != nil {
		return err
	}
	added, err := lastOfEach(ctx, w.IDs)
	if err != nil {
		return err
	}
	w.added = len(added)
	var parts []part[B]
	w.claim(limits.Merged)
	for i := range w.sources {
		if err := ctx.Err(); err != nil {
			return err
		}
		s := &w.sources[i]
		segment := &w.base.Segments[s.segment]
		s.taken = segment.keptBut(w.removing[s.segment])
		parts = append(parts, part[B]{Pick[B]{segment.Body, s.taken}, segment.IDs})
	}
	return w.build(ctx, append(parts, part[B]{Pick[B]{w.Add, added}, w.IDs}), limits.Most)
}

// claim chooses the segments to merge with the new rows: those with too many deleted rows,
// and then each that is not yet half full, nor twice the size of the merger. It passes
// over those that another write has.
func (w *write[B]) claim(limit int) {
	size := w.added
	left := func(i int) int { return w.base.Segments[i].count - len(w.removing[i]) }
	try := func(i int) {
		if w.base.Segments[i].claimed.CompareAndSwap(false, true) {
			w.sources, size = append(w.sources, source{segment: i}), size+left(i)
		}
	}
	for i, segment := range w.base.Segments {
		if len(segment.IDs)-left(i) > len(segment.IDs)/WasteRatio {
			try(i)
		}
	}
	for i := range slices.Backward(w.base.Segments) {
		if left(i) < limit/2 && left(i)/2 < size {
			try(i)
		}
	}
	slices.SortFunc(w.sources, func(a, b source) int { return a.segment - b.segment })
}

// release gives up the claims of a write that failed.
func (w *write[B]) release() {
	for _, s := range w.sources {
		w.base.Segments[s.segment].claimed.Store(false)
	}
}

// A part is a pick, and the IDs of all the rows of its body.
type part[B any] struct {
	Pick[B]
	ids []int64
}

// build makes as few segments as the limit allows, of equal size.
func (w *write[B]) build(ctx context.Context, parts []part[B], limit int) error {
	left := 0
	for _, p := range parts {
		left += len(p.Rows)
	}
	w.merged = make([]Segment[B], (left+limit-1)/limit)
	for i := range w.merged {
		own := make([]int64, 0, left/(len(w.merged)-i))
		left -= cap(own)
		var taken []Pick[B]
		for len(own) < cap(own) {
			first := &parts[0]
			rows := first.Rows[:min(cap(own)-len(own), len(first.Rows))]
			for _, row := range rows {
				own = append(own, first.ids[row])
			}
			if len(rows) > 0 {
				taken = append(taken, Pick[B]{first.Body, rows})
			}
			if first.Rows = first.Rows[len(rows):]; len(first.Rows) == 0 {
				parts = parts[1:]
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		byID, err := orderByID(ctx, own)
		if err != nil {
			return err
		}
		body, err := w.Build(ctx, taken)
		if err != nil {
			return err
		}
		w.merged[i] = Segment[B]{NewRows(own, byID), body}
	}
	return nil
}

// removedMeanwhile returns, for each merged segment, the rows that other writes have removed
// from the sources between the base and s.
func (w *write[B]) removedMeanwhile(s *Snapshot[B]) [][]int32 {
	gone := make([][]int32, len(w.merged))
	into, first, at := 0, 0, 0 // row at of the merger is in segment into, which starts at row first
	for _, source := range w.sources {
		then := &w.base.Segments[source.segment].Rows
		now := s.index(then) // a segment that lost all its rows is not there
		if now >= 0 && s.Segments[now].count == then.count {
			at += len(source.taken)
			continue
		}
		for _, row := range source.taken {
			for at-first >= len(w.merged[into].IDs) {
				into, first = into+1, first+len(w.merged[into].IDs)
			}
			if now < 0 || !s.Segments[now].Has(int(row)) {
				gone[into] = append(gone[into], int32(at-first))
			}
			at++
		}
	}
	return gone
}

// successor applies the write to old, which it has seen. It cannot fail.
func (w *write[B]) successor(old *Snapshot[B]) *Snapshot[B] {
	next := &Snapshot[B]{Segments: make([]Segment[B], 0, len(old.Segments)+len(w.merged)), version: old.version + 1}
	keep := func(segment Segment[B], without []int32) {
		if len(without) < segment.count {
			segment.remove(without, next.version)
			next.Segments = append(next.Segments, segment)
		}
	}
	for i, segment := range old.Segments {
		if !slices.ContainsFunc(w.sources, func(s source) bool { return w.base.Segments[s.segment].claimed == segment.claimed }) {
			keep(segment, w.removing[i])
		}
	}
	for i, gone := range w.removedMeanwhile(old) {
		keep(w.merged[i], gone)
	}
	slices.SortStableFunc(next.Segments, func(a, b Segment[B]) int { return cmp.Compare(len(b.IDs), len(a.IDs)) })
	w.sources = nil // they stay claimed, in case a write began with an older snapshot
	return next
}
