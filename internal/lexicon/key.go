package lexicon

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// inlineBytes is the length of the longest string that its key spells out.
const inlineBytes = 24

// A key stands for a string. Those of longer strings are hashes, which may collide.
type key struct {
	a, b, c uint64
	length  uint32 // at most inlineBytes + 1
	number  uint32 // in a slot: 1 + that of the string, or 0 if the slot is empty
}

// The seeds differ between processes, so that no input can be made to collide. Numbers do not depend on them.
var (
	longSeed = maphash.MakeSeed()
	seeds    = [...]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}
)

// set makes k the key of s.
func (k *key) set(s string) {
	last := len(s) - 4
	if uint(last) > inlineBytes-4 {
		k.setUnusual(s)
		return
	}
	// Loads that would pass the end stop short of it, so there is no branch on the length.
	text := unsafe.Pointer(unsafe.StringData(s))
	word := func(at int) uint64 {
		return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(text, at))[:]))
	}
	before := func(at int) int { return at + (last-at)&((last-at)>>(bits.UintSize-1)) } // min(at, last)
	k.a, k.b, k.c = word(0)|word(before(4))<<32, word(before(8))|word(before(12))<<32, word(before(16))|word(last)<<32
	k.length = uint32(len(s))
}

func (k *key) setUnusual(s string) {
	if len(s) > inlineBytes {
		*k = key{a: maphash.String(longSeed, s), length: inlineBytes + 1}
		return
	}
	*k = key{length: uint32(len(s))}
	for i := range len(s) {
		k.a = k.a<<8 | uint64(s[i])
	}
}

// difference is 0 if the keys are equal.
func (k *key) difference(other *key) uint64 {
	return (k.a ^ other.a) | (k.b ^ other.b) | (k.c ^ other.c) | uint64(k.length^other.length)
}

func (k *key) hash() uint64 {
	hi, lo := bits.Mul64(k.a^seeds[0], k.b^seeds[1])
	hi, lo = bits.Mul64(hi^lo^seeds[2], k.c^seeds[3]+uint64(k.length))
	return hi ^ lo
}
