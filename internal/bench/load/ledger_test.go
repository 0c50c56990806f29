package main

import (
	"maps"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
)

// A state maps IDs to rows of 64 bits.
type state map[int64]uint64

func (s state) equals(other state) bool { return maps.Equal(s, other) }

// of returns the rows that a writer owns.
func (s state) of(writer int) state {
	own := make(state, idsEach)
	for id, row := range s {
		if int(id/idsEach) == writer {
			own[id] = row
		}
	}
	return own
}

// A ledger is every state that one writer's rows have had. The last may be under way.
type ledger struct {
	mu      sync.Mutex
	states  []state
	writing bool
}

// begin notes an upsert, or a delete if rows is nil, and returns by how many rows it shrinks the state.
func (l *ledger) begin(ids []int64, rows []uint64) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.states[len(l.states)-1]
	next := maps.Clone(last)
	for i, id := range ids {
		if delete(next, id); rows != nil {
			next[id] = rows[i]
		}
	}
	l.states, l.writing = append(l.states, next), true
	return len(last) - len(next)
}

// end returns the state that the write has left.
func (l *ledger) end(succeeded bool) state {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writing = false; !succeeded {
		l.states = l.states[:len(l.states)-1]
	}
	return l.states[len(l.states)-1]
}

// settled returns the place of the state that the last finished write left.
func (l *ledger) settled() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writing {
		return len(l.states) - 2
	}
	return len(l.states) - 1
}

func (l *ledger) since(first int) []state {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.states[first:])
}

// A question is a search, to be answered by brute force.
type question struct {
	queries   marginal.Dense
	k, radius int   // the radius counts bits
	every     int64 // the filter takes multiples of this
	complete  bool  // no row may be missed
}

func (q question) allows(id int64) bool { return id%q.every == 0 }

// explains reports whether the hits among a writer's IDs are right, if it had these rows.
func (q question) explains(rows state, writer int, hits [][]knn.Hit) bool {
	for i, query := range signsOfRow(q.queries.Data) {
		found := map[int64]bool{}
		reach, lastID := q.radius, int64(math.MaxInt64)
		for rank, hit := range hits[i] {
			distance := int(math.Round(hit.Distance * hit.Distance))
			if row, ok := rows[hit.ID]; int(hit.ID/idsEach) == writer && (!ok || bits.OnesCount64(row^query) != distance) {
				return false
			}
			if found[hit.ID] || !q.allows(hit.ID) || rank >= q.k || distance > q.radius {
				return false
			}
			if found[hit.ID] = true; rank == q.k-1 {
				reach, lastID = distance, hit.ID
			}
		}
		for id, row := range rows {
			distance := bits.OnesCount64(row ^ query)
			if q.complete && (distance < reach || distance == reach && id < lastID) && q.allows(id) && !found[id] {
				return false
			}
		}
	}
	return true
}
