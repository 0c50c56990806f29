package huge

import (
	"strings"
	"unsafe"
)

// Dirty is [Make] for an array that the caller will fill: its values are arbitrary.
// Clearing memory takes about as long as copying into it.
func Dirty[T ~int | ~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64](n int) []T {
	const line, worthwhile = 64, 32 << 10
	size := n * int(unsafe.Sizeof(T(0)))
	if size < worthwhile || size/int(unsafe.Sizeof(T(0))) != n {
		return make([]T, n)
	}
	// A Builder is the standard library's one way to memory that is not cleared.
	var b strings.Builder
	b.Grow(size + line)
	b.WriteByte(0)
	bytes := unsafe.Slice(unsafe.StringData(b.String()), size+line)
	bytes = bytes[-uintptr(unsafe.Pointer(&bytes[0]))%line:][:size]
	adviseIfLarge(bytes)
	return unsafe.Slice((*T)(unsafe.Pointer(&bytes[0])), n)
}

func adviseIfLarge(bytes []byte) {
	if len(bytes) >= 2*pageSize {
		bytes = bytes[-uintptr(unsafe.Pointer(&bytes[0]))%pageSize:]
		advise(bytes[:len(bytes)/pageSize*pageSize])
	}
}
