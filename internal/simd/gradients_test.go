package simd

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSharesOfDirectionsAreNearlyLinearInTheAngle(t *testing.T) {
	const most = 4096 + 32
	eachPlacement(t, func(t *testing.T, p placement) {
		placeDst, placeRow := guarded[float32](t, p, 9*most), guarded[float32](t, p, most+2)
		for _, test := range []struct {
			n, bins           int
			circle, tolerance float64
		}{{16, 8, 2 * math.Pi, 0.05}, {most, 8, 2 * math.Pi, 0.05}, {480, 9, math.Pi, 0.01}} {
			n := test.n
			above, row, below, got := randomFloats(1, n+2), placeRow(randomFloats(2, n+2)), randomFloats(3, n+2), placeDst(make([]float32, n*test.bins))
			NewDirections(test.bins, test.circle > 4).Split(got, above, row, below)
			for i, share := range got {
				x, bins := i%n, float64(test.bins)
				dx, dy := float64(row[x+2]-row[x]), float64(below[x+1]-above[x+1])
				want := max(0, 1-math.Abs(math.Remainder(math.Atan2(dy, dx)/test.circle*bins-float64(i/n), bins)))
				if !(share >= 0 && math.Abs(float64(share)/math.Hypot(dx, dy)-want) <= test.tolerance) {
					t.Fatalf("direction %d of %d has %g of (%g, %g)", i/n, test.bins, share, dx, dy)
				}
			}
		}
	})
}

func TestRootSIFT(t *testing.T) {
	const n = 300
	const stride = n + siftRun - 1
	cells, window, starts := randomFloats(1, 4*stride), [SIFTLen]float32(randomFloats(2, SIFTLen)), make([]int32, n)
	for i, v := range cells { // some descriptors are flat, some faint and some have few values
		cells[i] = v * v * []float32{1, 0, 1e-3, float32(max(i%40-38, 0)), 1}[i%stride/70]
	}
	for j, w := range window {
		window[j] = 1 + w/2
	}
	for i := range starts {
		starts[i] = int32(n - 1 - i)
	}
	want := make([]uint8, n*SIFTLen)
	rootSIFTGeneric(want, cells, starts, window[:], make([]float32, SIFTLen), stride, n, 0.01)
	require.Contains(t, want, uint8(255))
	eachPlacement(t, func(t *testing.T, p placement) {
		got := guarded[uint8](t, p, len(want))(make([]uint8, len(want)))
		RootSIFT(got, guarded[float32](t, p, len(cells))(cells), starts, stride, &window, 0.01)
		for i, v := range want {
			if d := int(v) - int(got[i]); d*d > 1 {
				t.Fatalf("value %d of descriptor %d is %d, want %d", i%SIFTLen, i/SIFTLen, got[i], v)
			}
		}
	})
	require.Panics(t, func() { RootSIFT(want[:SIFTLen], cells, []int32{n}, stride, &window, 1) })
}
