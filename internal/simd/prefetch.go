package simd

import "unsafe"

// Prefetch asks the CPU to start loading every cache line of values. It does nothing
// on the portable path.
func Prefetch[T uint8 | int32 | uint32 | int64 | float32](values []T) {
	x := unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0)))/4)
	for ; len(x) > maxSpan; x = x[maxSpan:] {
		prefetch(x[:maxSpan])
	}
	if len(x) > 0 {
		prefetch(x)
	}
}

func prefetchGeneric([]float32) {}
