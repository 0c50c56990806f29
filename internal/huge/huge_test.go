package huge

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

func TestMakeGivesAlignedZeros(t *testing.T) {
	require.Empty(t, Make[float32](0))
	for _, n := range []int{1, 17, 1000, pageSize/2 - 1, pageSize / 2, pageSize + 3} {
		values := Make[float32](n)
		require.Len(t, values, n)
		require.Equal(t, n, cap(values))
		require.Zero(t, uintptr(unsafe.Pointer(&values[0]))%64)
		require.False(t, slices.ContainsFunc(values, func(v float32) bool { return v != 0 }))
	}
}

func TestReusedMemoryIsZero(t *testing.T) {
	for i, n := range []int{lazySize + 12345, lazySize, lazySize + 1, lazySize} {
		array := Make[byte](n)
		if zeros := bytes.Count(array, []byte{0}); zeros != n {
			t.Fatalf("%d of %d bytes are zero", zeros, n)
		}
		for done := copy(array, "dirt"); done < n; {
			done += copy(array[done:], array[:done])
		}
		if runtime.GC(); i%2 == 1 {
			debug.FreeOSMemory()
		}
	}
}
