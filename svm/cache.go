package svm

import (
	"sync"
)

// A cache keeps the pieces of kernel rows that belong to tiles, up to a cap, and
// evicts them by the clock rule. It is safe for concurrent use.
type cache struct {
	width    int // of a slot
	capacity int // in slots
	yielded  int64

	mu    sync.Mutex // also guards the slots and the toll of every tile
	slots []*slot
	spare []float32
	hand  int
	empty []*slot
}

type slot struct {
	values []float32
	tile   *tile // nil until values are written
	row    int
	pins   int // the goroutines that use values
	recent bool
}

func newCache(bytes int64, width int) *cache {
	c := &cache{width: width}
	c.capacity = int(min(bytes/c.slotBytes(), 1<<30))
	return c
}

func (c *cache) slotBytes() int64 {
	const bookkeeping = 112 // for a slot and its entry in a map
	return int64(4*c.width + bookkeeping)
}

// yield gives up so much of the cap, counting what it has given up before.
func (c *cache) yield(bytes int64) {
	if more := bytes - c.yielded; more > 0 {
		c.capacity, c.yielded = int(max(int64(c.capacity)-more/c.slotBytes(), 0)), bytes
	}
}

// A toll keeps a row out of the cache until so many of its values have been computed.
type toll struct {
	due      int
	computed []int // for each row
}

// A loan is the slots that one goroutine holds for some leading rows of a request.
type loan struct {
	hits    []*slot // for each row, or nil
	missing []int   // the rows without one
	blanks  []*slot // for each missing row, where to keep it, or nil
}

// borrow takes rows until limit of them are missing.
func (c *cache) borrow(l *loan, t *tile, rows []int, limit int) {
	l.hits, l.missing, l.blanks = l.hits[:0], l.missing[:0], l.blanks[:0]
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, row := range rows {
		s := t.slots[row]
		if s == nil && len(l.missing) == limit {
			break
		}
		if s != nil {
			s.pins, s.recent = s.pins+1, true
		} else {
			l.missing = append(l.missing, row)
		}
		l.hits = append(l.hits, s)
	}
	for _, row := range l.missing {
		var blank *slot
		if t.toll.computed[row] += len(t.columns); t.toll.computed[row] > t.toll.due {
			blank = c.vacate()
		}
		l.blanks = append(l.blanks, blank)
	}
}

// repay ends a loan. If its blanks were written, others may now find them.
func (c *cache) repay(l *loan, t *tile, written bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range l.hits {
		if s != nil {
			s.pins--
		}
	}
	for i, s := range l.blanks {
		if s == nil {
			continue
		}
		s.pins--
		if row := l.missing[i]; written && t.slots[row] == nil {
			s.tile, s.row, s.recent, t.slots[row] = t, row, true, s
		}
	}
}

// forget frees the slots of tiles that nobody will read again.
func (c *cache) forget(tiles []*tile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range tiles {
		for _, s := range t.slots {
			s.tile, s.pins, c.empty = nil, 1, append(c.empty, s)
		}
	}
}

// vacate returns an empty slot, pinned, or nil if it finds none soon.
func (c *cache) vacate() *slot {
	if last := len(c.empty) - 1; last >= 0 {
		s := c.empty[last]
		c.empty = c.empty[:last]
		return s
	}
	if len(c.slots) < c.capacity {
		if len(c.spare) == 0 {
			const largestSlab = 8 << 20
			count := min(max(len(c.slots), 16), largestSlab/c.width, c.capacity-len(c.slots))
			c.spare = make([]float32, count*c.width)
		}
		s := &slot{values: c.spare[:c.width], pins: 1}
		c.slots, c.spare = append(c.slots, s), c.spare[c.width:]
		return s
	}
	for range min(2*len(c.slots), 64) {
		s := c.slots[c.hand]
		c.hand = (c.hand + 1) % len(c.slots)
		if s.recent || s.pins > 0 {
			s.recent = false
			continue
		}
		if s.tile != nil {
			delete(s.tile.slots, s.row)
		}
		s.tile, s.pins = nil, 1
		return s
	}
	return nil
}
