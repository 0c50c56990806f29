package simd

import (
	"math/bits"
	"slices"
)

// Above sets bit i%64 of words[i/64] unless x[i] ≤ limits[i], and clears the other
// bits. It panics unless the lengths match, that of words being rounded up.
func Above(words []uint64, x, limits []float32) {
	mustMatch(len(x), len(limits))
	mustMatch(len(words), (len(x)+63)/64)
	for len(x) >= 64 {
		n := min(len(x), maxSpan) &^ 63
		above(words[:n/64], x[:n], limits[:n])
		words, x, limits = words[n/64:], x[n:], limits[n:]
	}
	aboveGeneric(words, x, limits)
}

func aboveGeneric(words []uint64, x, limits []float32) {
	for w := range words {
		var word uint64
		for i, v := range x[64*w : min(64*w+64, len(x))] {
			var bit uint64
			if !(v <= limits[64*w+i]) {
				bit = 1
			}
			word |= bit << (i % 64)
		}
		words[w] = word
	}
}

// AppendAtMost appends to dst first + i for each i at which x[i] ≤ limit. The length of x is
// a multiple of 16. It may overwrite the spare capacity of dst.
func AppendAtMost(dst []int32, x []float32, limit float32, first int) []int32 {
	mustMatch(len(x)%16, 0)
	for ; len(x) > 0; x, first = x[min(len(x), listSpan):], first+listSpan {
		n := min(len(x), listSpan)
		dst = slices.Grow(dst, n)
		dst = dst[:len(dst)+listAtMost(dst[len(dst):len(dst)+n], x[:n], limit, first)]
	}
	return dst
}

// listSpan is the most values that listAtMost takes.
const listSpan = 512

func listAtMostGeneric(dst []int32, x []float32, limit float32, first int) (count int) {
	var words [listSpan / 16]uint16
	n := len(x) / 16
	*(*[4]uint16)(words[(n-1)&^3:]) = [4]uint16{0xffff, 0xffff, 0xffff, 0xffff}
	aboveOne(words[:n], x, limit)
	for w := 0; w < n; w += 4 {
		four := (*[4]uint16)(words[w:])
		passed := ^(uint64(four[0]) | uint64(four[1])<<16 | uint64(four[2])<<32 | uint64(four[3])<<48)
		for ; passed != 0; passed &= passed - 1 {
			dst[count] = int32(first + 16*w + bits.TrailingZeros64(passed))
			count++
		}
	}
	return count
}

func aboveOneGeneric(words []uint16, x []float32, limit float32) {
	for w := range words {
		var word uint16
		for i, v := range (*[16]float32)(x[16*w:]) {
			if !(v <= limit) {
				word |= 1 << i
			}
		}
		words[w] = word
	}
}
