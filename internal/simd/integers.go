package simd

// FloatsOfBytes sets dst to x. It panics if the lengths differ.
func FloatsOfBytes(dst []float32, x []uint8) {
	mustMatch(len(dst), len(x))
	whole := len(x) &^ (PanelWidth - 1)
	eachSweep(whole, func(j, n int) { floatsOfBytes(dst[j:], x[j:j+n]) })
	floatsOfBytesGeneric(dst[whole:], x[whole:])
}

// FloatsOfIntegers sets dst to x and reports true if all of x is from −2²⁴ up to 2²⁴, where
// float32 has every integer. Otherwise dst is spoilt. It panics if the lengths differ.
func FloatsOfIntegers(dst []float32, x []int64) bool {
	mustMatch(len(dst), len(x))
	var beyond float64
	eachSweep(len(x), func(j, n int) { beyond += floatsOfIntegers(dst[j:], x[j:], 1, n) })
	return beyond == 0
}

func floatsOfBytesGeneric(dst []float32, x []uint8) {
	for j, v := range x {
		dst[j] = float32(v)
	}
}

func floatsOfIntegersGeneric(dst []float32, x []int64, _, n int) (sum float64) {
	var all uint64
	for j, v := range x[:n] {
		dst[j] = float32(v)
		all |= uint64(v + 1<<24)
	}
	return float64(all >> 25)
}
