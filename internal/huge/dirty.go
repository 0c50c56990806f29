package huge

import (
	"strings"
	"unsafe"

	"github.com/marginal/marginal/internal/race"
)

// Dirty is [Make] for an array that the caller will fill: its values are arbitrary.
// Clearing memory takes about as long as copying into it.
func Dirty[T number](n int) []T {
	values := dirty[T](n)
	if race.Enabled { // so that tests catch a caller that relies on zeros
		bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), n*int(unsafe.Sizeof(T(0))))
		for filled := copy(bytes, "\xff"); filled < len(bytes); {
			filled += copy(bytes[filled:], bytes[:filled])
		}
	}
	return values
}

func dirty[T number](n int) []T {
	const line, worthwhile = 64, 32 << 10
	size := n * int(unsafe.Sizeof(T(0)))
	if size < worthwhile || size/int(unsafe.Sizeof(T(0))) != n {
		return make([]T, n)
	}
	bytes := uncleared(size + line)
	bytes = bytes[-uintptr(unsafe.Pointer(&bytes[0]))%line:][:size]
	adviseIfLarge(bytes)
	return unsafe.Slice((*T)(unsafe.Pointer(&bytes[0])), n)
}

// uncleared returns n bytes as they are. A Builder is the standard library's one way to such memory.
func uncleared(n int) []byte {
	var b strings.Builder
	b.Grow(n)
	b.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(b.String()), n)
}
