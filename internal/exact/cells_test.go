package exact

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/internal/simd"
)

// Most radii differ only in bits that arrange does not order by.
func TestRingHoldsEveryMemberAtItsRadius(t *testing.T) {
	r, members := rand.New(rand.NewPCG(1, 2)), make([]member, 2000)
	for i := range members {
		radius, cell := 1+r.Float32()*1e-4, []int32{0, 2, mostCells - 1}[r.IntN(3)]
		if members[i] = (member{cell, radius, radius}); i%999 == 0 {
			members[i] = member{cell, float32(math.Inf(-1)), float32(math.Inf(1))}
		}
	}
	var c cells
	require.NoError(t, c.arrange(t.Context(), members, mostCells))
	for row, m := range members {
		for _, radius := range []float32{m.inner, m.outer} {
			from, to := c.ring(int(m.cell), float64(radius), float64(radius))
			require.True(t, slices.Contains(c.order[from*simd.CodeTile:to*simd.CodeTile], int32(row)), "row %d", row)
		}
	}
}
