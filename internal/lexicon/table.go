// Package lexicon numbers strings. It takes the place of a map where there are so many
// look-ups, in so large a table, that cache misses would take most of the time.
package lexicon

import (
	"hash/maphash"
	"runtime"
	"slices"
	"unsafe"

	"github.com/marginal/marginal/internal/huge"
)

// A Table numbers strings from 0 in the order in which they were added, and keeps a copy
// of each. The zero value is empty. Any number of goroutines may read it at once.
type Table struct {
	// A slot is 0, or has a hash in its high half and 1 + a number in its low one. At
	// most half are in use, and probing is linear.
	slots  []uint64
	bounds []int // string i is text[bounds[i]:bounds[i+1]]
	text   []byte
}

// Absent is the number of a string that is not in a table.
const Absent = -1

// batch is how many look-ups go through each stage together.
const batch = 128

// seed differs between processes, so that no input can be made to collide. Numbers do not depend on it.
var seed = maphash.MakeSeed()

func hashOf(s string) uint32 { return uint32(maphash.String(seed, s)) }

// New returns the table of the given strings, with no room to spare. If one of them
// repeats, the table is shorter than the list.
func New(list []string) Table {
	bytes := 0
	for _, s := range list {
		bytes += len(s)
	}
	t := Table{huge.Make[uint64](2*len(list) + 1), make([]int, 1, len(list)+1), huge.Make[byte](bytes)[:0]}
	var hashes [batch]uint32
	for part := range slices.Chunk(list, batch) {
		t.hash(hashes[:], part)
		for i, s := range part {
			t.add(s, hashes[i])
		}
	}
	return t
}

// Len returns the number of strings.
func (t *Table) Len() int { return max(len(t.bounds)-1, 0) }

// String returns string i, without allocating. It stays valid while the table grows.
func (t *Table) String(i int) string {
	text := t.text[t.bounds[i]:t.bounds[i+1]]
	return unsafe.String(unsafe.SliceData(text), len(text)) // text is only ever appended to
}

// Strings returns all the strings in order.
func (t *Table) Strings() []string {
	list := make([]string, t.Len())
	for i := range list {
		list[i] = t.String(i)
	}
	return list
}

// Find returns the number of s, or [Absent].
func (t *Table) Find(s string) int32 {
	if t.slots == nil {
		return Absent
	}
	number, _ := t.probe(s, hashOf(s))
	return number
}

// Add returns the number of s, which it adds if need be.
func (t *Table) Add(s string) int32 {
	t.reserve(1)
	return t.add(s, hashOf(s))
}

// Intern returns the table's copy of text, which it adds if need be.
func (t *Table) Intern(text []byte) string {
	return t.String(int(t.Add(unsafe.String(unsafe.SliceData(text), len(text)))))
}

// FindAll appends to dst the number of each string of each row, or [Absent].
// It is several times as fast as so many calls of Find.
func (t *Table) FindAll(dst []int32, rows ...[]string) []int32 { return t.number(dst, rows, false) }

// AddAll is FindAll, but adds the strings that are absent.
func (t *Table) AddAll(dst []int32, rows ...[]string) []int32 { return t.number(dst, rows, true) }

func (t *Table) number(dst []int32, rows [][]string, add bool) []int32 {
	var pending [batch]string
	n := 0
	for _, row := range rows {
		for len(row) > 0 {
			taken := copy(pending[n:], row)
			if row, n = row[taken:], n+taken; n == batch {
				dst, n = t.numberBatch(dst, pending[:], add), 0
			}
		}
	}
	return t.numberBatch(dst, pending[:n], add)
}

// numberBatch goes in stages. A look-up is a chain of four loads, each of which may miss
// the cache. A stage makes one of them for every string, with no branch on what it loads,
// so that the misses overlap.
func (t *Table) numberBatch(dst []int32, list []string, add bool) []int32 {
	dst = slices.Grow(dst, len(list))[:len(dst)+len(list)]
	numbers := dst[len(dst)-len(list):]
	if add {
		t.reserve(len(list))
	} else if t.slots == nil {
		for i := range numbers {
			numbers[i] = Absent
		}
		return dst
	}
	var hashes [batch]uint32
	t.hash(hashes[:], list)
	for i := range list {
		numbers[i], _ = t.candidate(hashes[i], t.home(hashes[i]))
	}
	if last, touched := len(t.text)-1, byte(0); last >= 0 {
		for _, number := range numbers {
			touched += t.text[min(t.bounds[number+1], last)] // just past the string
		}
		runtime.KeepAlive(touched)
	}
	for i, s := range list {
		switch number := numbers[i]; {
		case number != Absent && t.String(int(number)) == s:
		case add:
			numbers[i] = t.add(s, hashes[i])
		case number != Absent:
			numbers[i], _ = t.probe(s, hashes[i])
		}
	}
	return dst
}

// hash sets the hash of each string, and brings its slot into the cache.
func (t *Table) hash(hashes []uint32, list []string) {
	var touched uint64
	for _, s := range list {
		if s != "" {
			touched += uint64(s[0])
		}
	}
	for i, s := range list {
		hashes[i] = hashOf(s)
	}
	for _, hash := range hashes[:len(list)] {
		touched += t.slots[t.home(hash)]
	}
	runtime.KeepAlive(touched)
}

func (t *Table) home(hash uint32) int { return int(uint64(hash) * uint64(len(t.slots)) >> 32) }

// candidate returns the number in the first slot from at on that is empty or has the hash, and that slot.
func (t *Table) candidate(hash uint32, at int) (number int32, slot int) {
	for ; ; at++ {
		if at == len(t.slots) {
			at = 0
		}
		if v := t.slots[at]; min(uint32(v), uint32(v>>32)^hash) == 0 {
			return int32(v) - 1, at
		}
	}
}

// probe returns the number of s, or Absent and the empty slot that it would take.
func (t *Table) probe(s string, hash uint32) (number int32, slot int) {
	for slot = t.home(hash); ; slot++ {
		if number, slot = t.candidate(hash, slot); number == Absent || t.String(int(number)) == s {
			return number, slot
		}
	}
}

// add needs a slot to have been reserved.
func (t *Table) add(s string, hash uint32) int32 {
	number, slot := t.probe(s, hash)
	if number != Absent {
		return number
	}
	if cap(t.text)-len(t.text) < len(s) {
		// Doubling bounds the memory that strings of earlier buffers keep alive.
		t.text = slices.Grow(t.text, len(t.text)+len(s))
	}
	t.slots[slot] = uint64(hash)<<32 | uint64(len(t.bounds))
	t.text = append(t.text, s...)
	t.bounds = append(t.bounds, len(t.text))
	return int32(t.Len() - 1)
}

// reserve makes room for n more strings.
func (t *Table) reserve(n int) {
	if 2*(t.Len()+n) < len(t.slots) {
		return
	}
	if t.bounds == nil {
		t.bounds = []int{0}
	}
	old, room := t.slots, 2*(t.Len()+n)
	t.slots, t.bounds = huge.Make[uint64](2*room+1), slices.Grow(t.bounds, room-t.Len())
	for _, v := range old {
		if v == 0 {
			continue
		}
		at := t.home(uint32(v >> 32))
		for t.slots[at] != 0 {
			if at++; at == len(t.slots) {
				at = 0
			}
		}
		t.slots[at] = v
	}
}
