// Package live keeps rows under the caller's IDs, for an index that is written to
// while it is searched. It is a log-structured merge tree (O'Neil and others, 1996).
//
// Rows sit in immutable segments. A write adds one segment, marks the rows that it
// replaces as deleted, and publishes a snapshot, so readers take no lock (write.go).
// Merges in the background keep the segments few, and drop the deleted rows (merge.go).
//
// Writes and merges build side by side, each from the segments that it has claimed, and take
// turns only to publish. Rows that were deleted in the meantime are then marked in the new segment.
package live

import (
	"slices"
	"sync/atomic"
)

// Rows tells which rows of a segment a snapshot holds, and under which IDs.
type Rows struct {
	IDs []int64
	// ByID lists the rows by ascending ID. It is nil if the IDs ascend, as in all but old files.
	ByID []int32

	// The snapshots of a segment share one list of its deleted rows, of which each sees the start.
	deleted []int32
	places  []atomic.Uint32 // of each row in that list, plus 1; nil until a row is deleted
	// claimed is set while the segment is being merged, and stays set once it has been.
	// Its address identifies the segment from one snapshot to the next.
	claimed *atomic.Bool
}

// NewRows returns rows of which none is deleted.
func NewRows(ids []int64, byID []int32) Rows {
	return Rows{IDs: ids, ByID: byID, claimed: new(atomic.Bool)}
}

// Ordered reports whether ByID, which came from a file, puts distinct IDs in order.
func (r *Rows) Ordered() bool {
	if r.ByID == nil {
		return ascend(r.IDs)
	}
	for rank, row := range r.ByID {
		if row < 0 || int(row) >= len(r.IDs) || rank > 0 && r.IDs[r.ByID[rank-1]] >= r.IDs[row] {
			return false
		}
	}
	return true
}

// Has reports whether the snapshot holds the row.
func (r *Rows) Has(row int) bool {
	return r.places == nil || r.places[row].Load()-1 >= uint32(len(r.deleted))
}

// HasAny reports whether the snapshot holds one of some rows. It passes over negative ones.
func (r *Rows) HasAny(rows []int32) bool {
	return slices.ContainsFunc(rows, func(row int32) bool { return row >= 0 && r.Has(int(row)) })
}

// Count returns the number of rows that the snapshot holds.
func (r *Rows) Count() int { return len(r.IDs) - len(r.deleted) }

// Deleted returns the rows that the snapshot lacks, ascending.
func (r *Rows) Deleted() []int32 {
	deleted := slices.Clone(r.deleted)
	slices.Sort(deleted)
	return deleted
}

// Kept returns the rows that the snapshot holds, by ascending ID.
func (r *Rows) Kept() []int32 { return r.keptBut(nil) }

func (r *Rows) keptBut(dropped []int32) []int32 {
	kept, isDropped := make([]int32, 0, r.Count()-len(dropped)), make([]bool, len(r.IDs))
	for _, row := range dropped {
		isDropped[row] = true
	}
	for rank := range r.IDs {
		if row := r.ranked(rank); r.Has(row) && !isDropped[row] {
			kept = append(kept, int32(row))
		}
	}
	return kept
}

func (r *Rows) ranked(rank int) int {
	if r.ByID == nil {
		return rank
	}
	return int(r.ByID[rank])
}

// Span returns the least ID and the greatest, counting deleted rows.
func (r *Rows) Span() (least, most int64) {
	return r.IDs[r.ranked(0)], r.IDs[r.ranked(len(r.IDs)-1)]
}

// Find returns the row with an ID, if the snapshot holds it. Interpolation search finds
// consecutive IDs at once and hashes in a few steps. Bisection finishes any other.
func (r *Rows) Find(id int64) (row int, ok bool) {
	const interpolations = 6
	for lo, hi, step := 0, len(r.IDs)-1, 0; lo <= hi; step++ {
		least, most := r.IDs[r.ranked(lo)], r.IDs[r.ranked(hi)]
		if id < least || id > most {
			break
		}
		if most-least == int64(hi-lo) { // consecutive, so there is no need to wait for the ID from memory
			row = r.ranked(lo + int(id-least))
			return row, r.Has(row)
		}
		at := lo + (hi-lo)/2
		if step < interpolations && least < most {
			at = lo + int(float64(uint64(id-least))/float64(uint64(most-least))*float64(hi-lo)+0.5)
		}
		switch row = r.ranked(at); {
		case r.IDs[row] == id:
			return row, r.Has(row)
		case r.IDs[row] < id:
			lo = at + 1
		default:
			hi = at - 1
		}
	}
	return 0, false
}

// Remove deletes distinct rows that r holds. No later copy of r may exist.
func (r *Rows) Remove(rows []int32) {
	if r.places == nil && len(rows) > 0 {
		r.places = make([]atomic.Uint32, len(r.IDs))
	}
	for i, row := range rows {
		r.places[row].Store(uint32(len(r.deleted) + i + 1))
	}
	r.deleted = append(r.deleted, rows...)
}

// A Segment is some rows and the body that holds and indexes them.
type Segment[B any] struct {
	Rows
	Body  B
	Stage Stage
}

// A Stage tells what made a segment. Files hold the values.
type Stage int

// The stages.
const (
	Merged  Stage = iota // a merge, or a large write to a store in memory
	Flushed              // a flush, which is quick because it hardly indexes the rows
	Recent               // any other write
)

// A Snapshot is the rows at one moment. It never changes.
type Snapshot[B any] struct {
	Segments []Segment[B] // the largest first
}

// Len returns the number of rows.
func (s *Snapshot[B]) Len() int {
	n := 0
	for i := range s.Segments {
		n += s.Segments[i].Count()
	}
	return n
}

// Find returns where the row with the given ID is.
func (s *Snapshot[B]) Find(id int64) (segment, row int, ok bool) {
	for segment := range s.Segments {
		if row, ok := s.Segments[segment].Find(id); ok {
			return segment, row, true
		}
	}
	return 0, 0, false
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
