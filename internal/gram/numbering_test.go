package gram

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNumberingEqualsAMap(t *testing.T) {
	var n Numbering
	source := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct{ count, dim int }{{500, 300}, {511, 3000}, {0, 9}, {63, math.MaxInt32}, {3, 1}} {
		n.Reset(c.count, c.dim)
		want := map[int32]int32{} // 1 more than the number
		for range c.count {
			feature := source.Int32N(int32(c.dim))
			require.Equal(t, want[feature]-1, n.Find(feature))
			if want[feature] == 0 {
				want[feature] = int32(len(want) + 1)
			}
			require.Equal(t, want[feature]-1, n.Add(feature))
		}
		require.Len(t, n.features, len(want))
	}
}
