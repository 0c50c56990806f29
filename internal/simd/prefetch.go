package simd

import "unsafe"

// Prefetch asks the CPU to start loading every cache line of values. It does nothing
// on the portable path.
func Prefetch[T uint8 | int32 | uint32 | int64 | float32](values []T) {
	words := len(values) * int(unsafe.Sizeof(T(0))) / 4
	if words == 0 { // a pointer to a word could then reach past the allocation
		return
	}
	x := unsafe.Slice((*float32)(unsafe.Pointer(&values[0])), words)
	for ; len(x) > maxSpan; x = x[maxSpan:] {
		prefetch(x[:maxSpan])
	}
	prefetch(x)
}

func prefetchGeneric([]float32) {}
