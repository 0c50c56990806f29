package svm

import "sync"

// A cache keeps the pieces of kernel rows that belong to tiles, up to a cap, and
// evicts them by the clock (second-chance) rule. It is safe for concurrent use.
type cache struct {
	width    int // of a slot
	capacity int // in slots
	setAside int64

	mu    sync.Mutex // also guards the slots and the admission counts of every tile
	slots []*slot
	spare []float32
	hand  int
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
	const bookkeeping = 112 // for a slot and its policy in a map
	return int64(4*c.width + bookkeeping)
}

// reserve leaves so much of the cap to other uses, counting what it has left before.
func (c *cache) reserve(bytes int64) {
	if more := bytes - c.setAside; more > 0 {
		c.capacity, c.setAside = int(max(int64(c.capacity)-more/c.slotBytes(), 0)), bytes
	}
}

// An admission is the cache's admission policy: a row is kept only once more than threshold of its
// values have been computed. Cheap rows that are seldom needed thus take no memory.
type admission struct {
	threshold int
	computed  []int // for each row
}

// A lease is the slots that one goroutine holds for some leading rows of a request.
type lease struct {
	hits     []*slot // for each row, or nil
	missing  []int   // the rows without one
	reserved []*slot // for each missing row, where to keep it, or nil
}

// acquire pins the cached rows, and slots for the others, until limit of them are missing.
func (c *cache) acquire(l *lease, t *tile, rows []int, limit int) {
	l.hits, l.missing, l.reserved = l.hits[:0], l.missing[:0], l.reserved[:0]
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
		var reserved *slot
		if t.admission.computed[row] += len(t.columns); t.admission.computed[row] > t.admission.threshold {
			reserved = c.allocate()
		}
		l.reserved = append(l.reserved, reserved)
	}
}

// release ends a lease. If its new slots were written, others may now find them.
func (c *cache) release(l *lease, t *tile, written bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range l.hits {
		if s != nil {
			s.pins--
		}
	}
	for i, s := range l.reserved {
		if s == nil {
			continue
		}
		s.pins--
		if row := l.missing[i]; written && t.slots[row] == nil {
			s.tile, s.row, s.recent, t.slots[row] = t, row, true, s
		}
	}
}

// allocate returns an empty slot, pinned, or nil if it finds none soon.
func (c *cache) allocate() *slot {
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
