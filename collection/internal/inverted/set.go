package inverted

import (
	"context"
	"iter"
	"math"
	"sync"

	"github.com/marginal/marginal/internal/array"
)

// An Op is a kind of condition.
type Op uint8

// The kinds of condition.
const (
	In    Op = iota + 1 // the attribute has one of the Terms
	Range               // its only term is at least Terms[0], and less than Terms[1]
	Any                 // it has a term
	And                 // of the Parts
	Or                  // of the Parts
	Not                 // of the only part
	Live                // the row is not deleted
)

// A Condition selects rows. Deleted ones are among them, unless it asks for [Live].
type Condition struct {
	Op    Op
	Name  string
	Terms []Term
	Parts []Condition
}

// A Set is the IDs that meet a condition. It implements the search engine's set of IDs.
type Set struct {
	index  *Index
	words  bitset
	spares []bitset // one for each depth of the condition
}

var setPool = sync.Pool{New: func() any { return new(Set) }}

// Select evaluates a condition.
func (x *Index) Select(ctx context.Context, c *Condition) (*Set, error) {
	s := setPool.Get().(*Set)
	s.index, s.words = x, array.Resize(s.words, x.starts[len(x.Entries)])
	for i, e := range x.Entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := s.evaluate(s.of(i), e, c, 0); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Release lets a later set reuse the memory.
func (s *Set) Release() {
	s.index = nil
	setPool.Put(s)
}

func (s *Set) of(entry int) bitset { return s.words[s.index.starts[entry]:s.index.starts[entry+1]] }

// evaluate sets out to the rows of e that meet c.
func (s *Set) evaluate(out bitset, e Entry, c *Condition, depth int) error {
	if depth == len(s.spares) {
		s.spares = append(s.spares, make(bitset, maxWords))
	}
	spare := s.spares[depth][:len(out)]
	switch c.Op {
	case Live:
		expand(out, e.Deleted.rows)
		out.invert(e.size)
		return nil
	case And, Or, Not:
		err := s.evaluate(out, e, &c.Parts[0], depth)
		for i := 1; i < len(c.Parts) && err == nil; i++ {
			if c.Op == And && out.next(0) >= e.size {
				break
			}
			if err = s.evaluate(spare, e, &c.Parts[i], depth+1); c.Op == And {
				out.and(spare)
			} else {
				out.or(spare)
			}
		}
		if c.Op == Not {
			out.invert(e.size)
		}
		return err
	}
	column, err := e.searchColumn(c.Name)
	switch clear(out); {
	case err != nil || column == nil:
	case c.Op == Range:
		column.setRange(out, spare, c.Terms[0], c.Terms[1])
	case c.Op == Any:
		column.setPrefix(out, len(column.rows))
	default:
		for _, term := range c.Terms {
			column.addEqual(out, spare, term)
		}
	}
	return err
}

// Contains reports whether an ID is in the set.
func (s *Set) Contains(id int64) bool {
	entry, row, ok := s.index.locate(id)
	return ok && s.words.has(64*s.index.starts[entry]+row)
}

// spans calls f with the rows [from, to) of each entry whose IDs are from lo to hi, until it returns false.
func (s *Set) spans(lo, hi int64, f func(entry, from, to int) bool) {
	entries := s.index.Entries
	for i := max(s.index.firsts.below(uint64(max(lo, 0)))-1, 0); i < len(entries) && entries[i].first <= hi; i++ {
		if !f(i, entries[i].below(lo), entries[i].below(min(hi, math.MaxInt64-1)+1)) {
			return
		}
	}
}

// Count returns how many of the IDs are from lo to hi, both included.
func (s *Set) Count(lo, hi int64) (n int) {
	s.spans(lo, hi, func(entry, from, to int) bool {
		n += s.of(entry).count(from, to)
		return true
	})
	return n
}

// Range yields the IDs from lo to hi, ascending.
func (s *Set) Range(lo, hi int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		s.spans(lo, hi, func(entry, from, to int) bool {
			rows, b := s.of(entry), s.index.Entries[entry].Block
			for row := rows.next(from); row < to; row = rows.next(row + 1) {
				if !yield(b.id(row)) {
					return false
				}
			}
			return true
		})
	}
}

// Absent returns the places of those IDs that are not in the set. It is quickest if they ascend.
func (s *Set) Absent(ids []int64) (places []int32) {
	b, rows, next := new(Block), bitset(nil), 0
	for i, id := range ids {
		if next >= b.size || b.id(next) != id {
			entry, row, ok := s.index.locate(id)
			if !ok {
				places = append(places, int32(i))
				continue
			}
			b, rows, next = s.index.Entries[entry].Block, s.of(entry), row
		}
		if !rows.has(next) {
			places = append(places, int32(i))
		}
		next++
	}
	return places
}
