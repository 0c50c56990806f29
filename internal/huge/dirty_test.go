package huge

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDirtyKeepsWhatIsWritten(t *testing.T) {
	for _, n := range []int{0, 5, 1 << 12, 1<<19 + 1} {
		values := Dirty[uint64](n)
		require.Equal(t, []int{n, n}, []int{len(values), cap(values)})
		for i := range values {
			values[i] = uint64(i)
		}
		runtime.GC()
		clear(Dirty[uint64](n))
		for i, v := range values {
			if v != uint64(i) {
				t.Fatalf("value %d of %d is %d", i, n, v)
			}
		}
	}
}
