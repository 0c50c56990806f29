package simd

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
