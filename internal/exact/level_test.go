package exact

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// Where almost nothing lies outside the axes, the length of the rest cancels worst.
// The axes are rows of a Hadamard matrix, scaled to be a little short of orthonormal.
func TestProjectionStaysWithinItsError(t *testing.T) {
	const dim, width = 64, 16
	sign := func(i, j int) float64 { return float64(1 - 2*(bits.OnesCount(uint(i&j))%2)) }
	axes := make([]float32, (width-1)*dim)
	for at := range axes {
		axes[at] = float32(sign(at/dim, at%dim) / 8 * (1 - 1e-6))
	}
	l, r := newNarrowLevel(&search.Frame{}, axes, width, dim), rand.New(rand.NewPCG(1, 2))
	for range 200 {
		z, outside := make([]float32, dim), math.Pow(10, -6*r.Float64())
		for i := range dim {
			along := r.NormFloat64()
			if i >= width-1 {
				along *= outside
			}
			for j := range z {
				z[j] += float32(along * sign(i, j) / 8)
			}
		}
		var want [width]float64
		for i := range dim {
			var along float64
			for j, v := range z {
				along += float64(v) * sign(i, j) / 8
			}
			if i < width-1 {
				want[i] = along
			} else {
				want[width-1] = math.Hypot(want[width-1], along)
			}
		}
		points := []search.Point{{Norm: math.Sqrt(simd.Dot64(z, z))}}
		var missed float64
		for i, v := range l.project(new([]float32), z, points) {
			missed = math.Hypot(missed, float64(v)-want[i])
		}
		require.LessOrEqual(t, missed, points[0].Err)
		require.Less(t, points[0].Err, 0.02*points[0].Norm)
	}
}

// Halfway between steps, every value loses the most, and a float32 sum of the equal losses drifts.
func TestRoundingStaysWithinItsError(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	simd.EachPath(t, func(t *testing.T) {
		for _, dim := range []int{16, 1024, simd.MaxCodeDim} {
			for _, size := range []float32{0x1p-70, 0x1p-50, 1, 0x1p30} {
				y := slices.Repeat([]float32{size * (0.4 + r.Float32()/10)}, dim)
				y[0] = 127 * size
				var c coder
				step, p := c.round(y, search.Point{Err: search.Tiny}, search.Euclidean, math.MaxInt8, 0)
				var squares, lost float64
				for j, v := range y {
					decoded := float64(c.code[j]) * float64(step)
					squares, lost = squares+decoded*decoded, lost+(float64(v)-decoded)*(float64(v)-decoded)
				}
				require.InDelta(t, math.Sqrt(squares), p.Norm, 1e-12*p.Norm)
				require.LessOrEqual(t, math.Sqrt(lost), p.Err)
				require.Less(t, p.Err, 1.01*math.Sqrt(lost)+2*search.Tiny+1e-6*p.Norm)
			}
		}
	})
}
