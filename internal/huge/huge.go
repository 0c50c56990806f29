// Package huge allocates large arrays on huge pages where the system offers them.
// Random reads of such an array miss the TLB far less, and its first writes fault
// once for 2 MiB rather than for 4 KiB.
package huge

import (
	"math"
	"slices"
	"unsafe"
)

const (
	// pageSize is that of a huge page on amd64, and on arm64 with 4 KiB pages.
	pageSize = 2 << 20
	// From lazySize bytes on, clearing an array would keep a cancelled call waiting.
	lazySize = 16 << 20
)

type number interface {
	~int | ~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64
}

// Make returns n zeros, as make does, starting on a cache line.
func Make[T number](n int) []T {
	const line = 64
	size := int(unsafe.Sizeof(T(0)))
	var all []T
	if n >= lazySize/size && n <= (math.MaxInt-line)/size {
		all = unsafe.Slice((*T)(unsafe.Pointer(&lazyZeros(n*size + line)[0])), n+line/size)
	} else {
		all = make([]T, n+line/size)
	}
	values := all[int(-uintptr(unsafe.Pointer(&all[0]))%line)/size:][:n:n]
	adviseIfLarge(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), n*size))
	return values
}

// Clear is clear in pieces. The garbage collector, and with it the whole process, waits for
// a clear to end.
func Clear[T any](values []T) {
	for piece := range slices.Chunk(values, 1<<18/int(unsafe.Sizeof(values[0]))) {
		clearPiece(piece)
	}
}

// clearPiece stays a call, since a goroutine can be stopped at the start of one.
//
//go:noinline
func clearPiece[T any](piece []T) { clear(piece) }

func adviseIfLarge(bytes []byte) {
	if len(bytes) >= 2*pageSize {
		lo, hi := aligned(bytes, pageSize)
		advise(bytes[lo:hi])
	}
}

// aligned returns the bounds of the whole pages within bytes.
func aligned(bytes []byte, page int) (lo, hi int) {
	lo = int(-uintptr(unsafe.Pointer(&bytes[0])) % uintptr(page))
	return lo, lo + (len(bytes)-lo)/page*page
}
