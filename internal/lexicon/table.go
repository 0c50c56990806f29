// Package lexicon numbers strings. It takes the place of a map where there are so many
// look-ups, in so large a table, that cache misses would take most of the time: a short
// string is found in one cache line, and the misses of many look-ups overlap.
package lexicon

import (
	"math/bits"
	"runtime"
	"slices"
	"unsafe"
)

// A Table numbers strings from 0 in the order in which they were added, and keeps a copy
// of each. The zero value is empty. Any number of goroutines may read it at once.
type Table struct {
	// Slots come in groups of 8, which fill from the front and overflow into the next.
	// A group has a byte of tags for each slot: 0 if it is empty, or else a part of its key's hash.
	tags   []uint64
	slots  []key
	bounds []int // string i is text[bounds[i]:bounds[i+1]]; the slots suffice for its capacity
	text   []byte
}

// Absent is the number of a string that is not in a table.
const Absent = -1

// batch is how many look-ups go through each stage together.
const batch = 128

const group = 8

// New returns the table of the given strings, with no room to spare. If one of them
// repeats, the table is shorter than the list.
func New(list []string) (t Table) {
	t.Replace(list)
	return t
}

// Replace makes t the table of the given strings, which may be its own. It keeps
// its memory if that is about what they need.
func (t *Table) Replace(list []string) {
	bytes := 0
	for _, s := range list {
		bytes += len(s)
	}
	if room := cap(t.bounds); len(list) < room && room <= len(list)+len(list)/8 {
		clear(t.tags)
		clear(t.slots)
		t.bounds = t.bounds[:1]
	} else {
		*t = Table{}
		t.reserve(len(list))
	}
	t.text = make([]byte, 0, bytes)
	var numbers [batch]int32
	for part := range slices.Chunk(list, batch) {
		t.AddAll(numbers[:0], part)
	}
}

// Len returns the number of strings.
func (t *Table) Len() int { return max(len(t.bounds)-1, 0) }

// String returns string i, without allocating. It stays valid while the table grows.
func (t *Table) String(i int) string {
	return view(t.text[t.bounds[i]:t.bounds[i+1]]) // text is only ever appended to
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
	var k key
	k.set(s)
	return t.settle(s, &k, k.hash(), false)
}

// view returns text as a string, which is valid until text changes.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// FindAll appends to dst the number of each string of each row, or [Absent].
func (t *Table) FindAll(dst []int32, rows ...[]string) []int32 { return t.number(dst, rows, false) }

// AddAll is FindAll, but adds the strings that are absent.
func (t *Table) AddAll(dst []int32, rows ...[]string) []int32 { return t.number(dst, rows, true) }

// number goes in stages. Each makes one load that may miss the cache for every string of
// a batch, with no branch on what it loads, so that the misses overlap.
func (t *Table) number(dst []int32, rows [][]string, add bool) []int32 {
	var pending [batch]string
	n, touched := 0, byte(0)
	for _, row := range rows {
		for _, s := range row {
			if s != "" {
				touched += s[0]
			}
			pending[n] = s
			if n++; n == batch {
				dst, n = t.numberBatch(dst, pending[:], add), 0
			}
		}
	}
	runtime.KeepAlive(touched)
	return t.numberBatch(dst, pending[:n], add)
}

func (t *Table) numberBatch(dst []int32, list []string, add bool) []int32 {
	if add {
		t.reserve(len(list))
	} else if t.slots == nil {
		return append(dst, slices.Repeat([]int32{Absent}, len(list))...)
	}
	var keys [batch]key
	var hashes [batch]uint64
	var at [batch]int
	for i, s := range list {
		keys[i].set(s)
		hashes[i] = keys[i].hash()
	}
	var touched uint64
	for _, hash := range hashes[:len(list)] {
		touched += t.tags[t.home(hash)]
	}
	for i, hash := range hashes[:len(list)] {
		at[i] = t.candidate(hash)
	}
	for _, slot := range at[:len(list)] {
		touched += t.slots[slot].a
	}
	runtime.KeepAlive(touched)
	for i, s := range list {
		slot := &t.slots[at[i]]
		number := int32(slot.number) - 1
		if add && number == Absent || len(s) > inlineBytes || min(keys[i].difference(slot), uint64(slot.number)) != 0 {
			number = t.settle(s, &keys[i], hashes[i], add)
		}
		dst = append(dst, number)
	}
	return dst
}

func (t *Table) home(hash uint64) int {
	g, _ := bits.Mul64(hash, uint64(len(t.tags)))
	return int(g)
}

func (t *Table) next(g int) int {
	if g+1 == len(t.tags) {
		return 0
	}
	return g + 1
}

const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

func tagOf(hash uint64) uint64 { return hash&0x7f | 0x80 }

// matches marks, by its high bit, each tag that is that of the hash, and may mark a few others that are in use.
func matches(tags, hash uint64) uint64 {
	x := tags ^ tagOf(hash)*lowBits
	return (x - lowBits) &^ x & highBits
}

func hasRoom(tags uint64) bool { return tags>>63 == 0 }

// candidate returns the first slot that may have the hash. If there is none it returns
// one past the last group's, which is always empty and stays in the cache.
func (t *Table) candidate(hash uint64) int {
	for g := t.home(hash); ; g = t.next(g) {
		if found := matches(t.tags[g], hash); found|(^t.tags[g]>>63) != 0 {
			slot, none := g*group+bits.TrailingZeros64(found)/8, int(int64(found>>7-1)>>63)
			return slot + (len(t.slots)-1-slot)&none
		}
	}
}

// settle returns the number of s, and may add it.
func (t *Table) settle(s string, k *key, hash uint64, add bool) int32 {
	for g := t.home(hash); ; g = t.next(g) {
		for found := matches(t.tags[g], hash); found != 0; found &= found - 1 {
			slot := &t.slots[g*group+bits.TrailingZeros64(found)/8]
			if k.difference(slot) == 0 && (len(s) <= inlineBytes || t.String(int(slot.number)-1) == s) {
				return int32(slot.number) - 1
			}
		}
		if hasRoom(t.tags[g]) {
			break
		}
	}
	if !add {
		return Absent
	}
	if cap(t.text)-len(t.text) < len(s) {
		// Doubling bounds the memory that strings of earlier buffers keep alive.
		t.text = slices.Grow(t.text, len(t.text)+len(s))
	}
	k.number = uint32(len(t.bounds))
	t.place(k, hash)
	t.text = append(t.text, s...)
	t.bounds = append(t.bounds, len(t.text))
	return int32(t.Len() - 1)
}

// place puts a key in the first empty slot.
func (t *Table) place(k *key, hash uint64) {
	g := t.home(hash)
	for !hasRoom(t.tags[g]) {
		g = t.next(g)
	}
	used := bits.Len64(t.tags[g])
	t.tags[g] |= tagOf(hash) << used
	t.slots[g*group+used/8] = *k
}

// reserve makes room for n more strings.
func (t *Table) reserve(n int) {
	if t.Len()+n < cap(t.bounds) {
		return
	}
	const keysPerGroup, keyWords = 6, int(unsafe.Sizeof(key{}) / 8)
	old, room := t.slots, max(t.Len()+n, 2*t.Len(), 8*group)
	t.tags, t.bounds = make([]uint64, room/keysPerGroup+1), append(make([]int, 0, room+1), t.bounds...)[:t.Len()+1]
	slots := group*len(t.tags) + 1
	t.slots = unsafe.Slice((*key)(unsafe.Pointer(&make([]uint64, slots*keyWords)[0])), slots) // none straddles cache lines
	for i := range old {
		if old[i].number != 0 {
			t.place(&old[i], old[i].hash())
		}
	}
}
