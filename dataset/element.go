package dataset

import (
	"encoding/binary"
	"io"
	"math"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/marginal/marginal/internal/simd"
)

// An element is the way that a binary file stores one number.
type element struct {
	kind      byte // NumPy's letter: 'f' float, 'i' signed, 'u' unsigned
	size      int  // in bytes
	bigEndian bool
}

// chunkBytes is how much is read or written at once: little enough to stay in the cache.
const chunkBytes = 256 << 10

var hostIsBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// elementOf returns the little-endian element that holds a T.
func elementOf[T Number]() element {
	var zero T
	e := element{kind: 'u', size: int(unsafe.Sizeof(zero))}
	switch {
	case (zero+1)/2 != 0:
		e.kind = 'f'
	case zero-1 < 0:
		e.kind = 'i'
	}
	return e
}

// view returns the memory of values as another type, for which it must be aligned.
func view[To, From Number](values []From) []To {
	var from From
	var to To
	n := len(values) * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&values[0])), n)
}

// reorder turns aligned elements from the file's byte order to the host's, or back.
func (e element) reorder(raw []byte) {
	if e.bigEndian == hostIsBigEndian {
		return
	}
	switch e.size {
	case 2:
		reverseEach(view[uint16](raw), bits.ReverseBytes16)
	case 4:
		reverseEach(view[uint32](raw), bits.ReverseBytes32)
	case 8:
		reverseEach(view[uint64](raw), bits.ReverseBytes64)
	}
}

func reverseEach[T Number](words []T, reverse func(T) T) {
	for i, word := range words {
		words[i] = reverse(word)
	}
}

// writeElements writes values in the byte order of e, whose size is that of T.
func writeElements[T Number](w io.Writer, values []T, e element) error {
	if e.bigEndian == hostIsBigEndian || e.size == 1 {
		_, err := w.Write(view[byte](values))
		return err
	}
	chunk := make([]T, min(len(values), chunkBytes/e.size))
	for len(values) > 0 {
		n := copy(chunk, values)
		raw := view[byte](chunk[:n])
		e.reorder(raw)
		if _, err := w.Write(raw); err != nil {
			return err
		}
		values = values[n:]
	}
	return nil
}

// A converter fills dst from elements in the host's byte order. If exact is set,
// it returns the index of the first value that T cannot hold; otherwise -1.
type converter[T Number] func(dst []T, raw []byte, exact bool) int

// converterFor returns nil if e is no known element.
func converterFor[T Number](e element) converter[T] {
	e.bigEndian = false
	return map[element]converter[T]{
		elementOf[int8]():    convert[int8, T],
		elementOf[int16]():   convert[int16, T],
		elementOf[int32]():   convert[int32, T],
		elementOf[int64]():   convert[int64, T],
		elementOf[uint8]():   convert[uint8, T],
		elementOf[uint16]():  convert[uint16, T],
		elementOf[uint32]():  convert[uint32, T],
		elementOf[uint64]():  convert[uint64, T],
		elementOf[float32](): convert[float32, T],
		elementOf[float64](): convert[float64, T],
		{kind: 'f', size: 2}: convertHalves[T],
	}[e]
}

func convert[From, To Number](dst []To, raw []byte, exact bool) int {
	src := view[From](raw)[:len(dst)]
	if floats, ok := any(dst).([]float32); ok && convertQuickly(floats, src, exact) {
		return -1
	}
	for i, v := range src {
		dst[i] = To(v)
	}
	if exact {
		return firstChanged(dst, src)
	}
	return -1
}

// convertQuickly handles the commonest ways to features, and reports whether it did.
func convertQuickly[From Number](dst []float32, src []From, exact bool) bool {
	switch src := any(src).(type) {
	case []uint8:
		simd.FloatsOfBytes(dst, src)
		return true
	case []int64:
		return simd.FloatsOfIntegers(dst, src)
	case []float64:
		simd.Narrow(dst, src)
		return !exact
	}
	return false
}

func convertHalves[To Number](dst []To, raw []byte, exact bool) int {
	table, src := halves(), view[uint16](raw)
	if direct, ok := any(dst).([]float32); ok {
		for i, half := range src[:len(direct)] {
			direct[i] = table[half]
		}
		return -1
	}
	var wide [1024]float32
	for lo := 0; lo < len(dst); lo += len(wide) {
		hi := min(lo+len(wide), len(dst))
		for i, half := range src[lo:hi] {
			wide[i] = table[half]
		}
		if i := convert[float32](dst[lo:hi], view[byte](wide[:]), exact); i >= 0 {
			return lo + i
		}
	}
	return -1
}

// firstChanged returns the first index at which dst is not the number in src, or -1.
func firstChanged[From, To Number](dst []To, src []From) int {
	from, to := elementOf[From](), elementOf[To]()
	if from.kind != 'f' && to.kind == 'f' && areSmall(src) {
		return -1
	}
	// A float beyond an integer type converts as the CPU pleases, and one that
	// saturates would bring 2⁶³ and 2⁶³-1 back as they were.
	fromLimit, toLimit := from.limit(), to.limit()
	for i, v := range src {
		w := dst[i]
		switch {
		case from.kind == 'f' && to.kind == 'f' && math.IsNaN(float64(v)):
		case From(w) != v, (w < 0) != (v < 0),
			from.kind == 'f' && to.kind != 'f' && float64(v) >= toLimit,
			from.kind != 'f' && to.kind == 'f' && float64(w) >= fromLimit:
			return i
		}
	}
	return -1
}

// areSmall reports whether the integers are so near 0 that a float32 holds them all.
func areSmall[T Number](integers []T) bool {
	var shift, all uint64
	if elementOf[T]().kind == 'i' {
		shift = exactIntegers
	}
	for _, v := range integers {
		all |= uint64(v) + shift
	}
	return all < exactIntegers+shift
}

// limit returns one more than the largest value of an integer element.
func (e element) limit() float64 {
	if e.kind == 'i' {
		return math.Ldexp(1, 8*e.size-1)
	}
	return math.Ldexp(1, 8*e.size)
}

// halves holds every IEEE 754 binary16: a sign, 5 bits of exponent, 10 of fraction.
var halves = sync.OnceValue(func() *[1 << 16]float32 {
	var table [1 << 16]float32
	for half := range 1 << 15 {
		exponent, fraction := half>>10, half&0x3ff
		switch exponent {
		case 0:
			table[half] = float32(fraction) * 0x1p-24
		case 31:
			table[half] = math.Float32frombits(uint32(0xff<<23 | fraction<<13))
		default:
			table[half] = math.Float32frombits(uint32((exponent-15+127)<<23 | fraction<<13))
		}
		table[half|1<<15] = -table[half]
	}
	return &table
})
