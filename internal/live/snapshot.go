// Package live keeps rows under the caller's IDs, for an index that is written to
// while it is searched.
//
// Rows sit in immutable segments. A write adds one segment and stamps the rows that
// it replaces with its version, then publishes a snapshot, so readers take no lock.
// Segments merge when they are of like size (Bentley and Saxe, 1980), up to a limit:
// there are about log₂ n that are not full, and a row is indexed about log₂ n times.
//
// Writers merge side by side, each the segments that it has claimed, and take turns only
// to publish. Rows that were deleted in the meantime are then stamped in the merger.
package live

import (
	"sort"
	"sync/atomic"
)

// Rows tells which rows of a segment a snapshot holds, and under which IDs.
type Rows struct {
	IDs []int64
	// ByID lists the rows by ascending ID. It is nil if the IDs ascend.
	ByID []int32

	deletedAt []atomic.Uint64 // a version, or 0; nil until a row is deleted
	version   uint64
	count     int
	// claimed is set while a write merges the segment, and stays set once it has.
	// Its address identifies the segment from one snapshot to the next.
	claimed *atomic.Bool
}

// NewRows returns rows of which none is deleted.
func NewRows(ids []int64, byID []int32) Rows {
	return Rows{IDs: ids, ByID: byID, count: len(ids), claimed: new(atomic.Bool)}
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
	if r.deletedAt == nil {
		return true
	}
	at := r.deletedAt[row].Load()
	return at == 0 || at > r.version
}

// Count returns the number of rows that the snapshot holds.
func (r *Rows) Count() int { return r.count }

// Kept returns the rows that the snapshot holds, by ascending ID.
func (r *Rows) Kept() []int32 { return r.keptBut(nil) }

func (r *Rows) keptBut(dropped []int32) []int32 {
	kept, isDropped := make([]int32, 0, r.count-len(dropped)), make([]bool, len(r.IDs))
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

func (r *Rows) find(id int64) (row int, ok bool) {
	last := len(r.IDs) - 1
	least, most := r.IDs[r.ranked(0)], r.IDs[r.ranked(last)]
	if id < least || id > most {
		return 0, false
	}
	// Each rank adds at least 1 to the ID, so consecutive IDs need no search.
	lo, hi := last-int(min(uint64(most-id), uint64(last))), int(min(uint64(id-least), uint64(last)))
	row = r.ranked(lo + sort.Search(hi-lo, func(i int) bool { return r.IDs[r.ranked(lo+i)] >= id }))
	return row, r.IDs[row] == id && r.Has(row)
}

// remove stamps rows that r holds, which must be distinct, with the version that r then has.
func (r *Rows) remove(rows []int32, version uint64) {
	if r.deletedAt == nil && len(rows) > 0 {
		r.deletedAt = make([]atomic.Uint64, len(r.IDs))
	}
	for _, row := range rows {
		r.deletedAt[row].Store(version)
	}
	r.count, r.version = r.count-len(rows), version
}

// A Segment is some rows and the body that holds and indexes them.
type Segment[B any] struct {
	Rows
	Body B
}

// A Snapshot is the rows at one moment. It never changes.
type Snapshot[B any] struct {
	Segments []Segment[B] // the largest first; none is empty
	version  uint64
}

// Len returns the number of rows.
func (s *Snapshot[B]) Len() int {
	n := 0
	for i := range s.Segments {
		n += s.Segments[i].count
	}
	return n
}

// Find returns where the row with the given ID is.
func (s *Snapshot[B]) Find(id int64) (segment, row int, ok bool) {
	for segment := range s.Segments {
		if row, ok := s.Segments[segment].find(id); ok {
			return segment, row, true
		}
	}
	return 0, 0, false
}
