package simd

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFilter(t *testing.T) {
	const capacity = 4000
	eachPlacement(t, func(t *testing.T, p placement) {
		placeDst, placeSrc, placeWeights := guarded[float32](t, p, capacity), guarded[float32](t, p, capacity), guarded[float32](t, p, capacity)
		for outputs := 1; outputs <= 19; outputs++ {
			inputs, n, stride := 1+outputs*7%11, FilterBlock*(1+outputs%3), []int{1, outputs, outputs + 2}[outputs/2%3]
			from := NewTaps(inputs, func(i int) int { return i * 5 % 13 })
			src := placeSrc(randomFloats(1, from.last+n))
			weights := placeWeights(randomFloats(2, (inputs-1)*stride+outputs))
			for _, add := range []bool{false, true} {
				run, gap := Filter, n+1
				if add {
					run, gap = AddFilter, 3
				}
				to := NewTaps(outputs, func(j int) int { return j * gap })
				dst := placeDst(randomFloats(3, to.last+n))
				want := make([]float64, len(dst))
				for i, v := range dst {
					if add || i%gap == n {
						want[i] = float64(v)
					}
				}
				for j := range outputs {
					for i, offset := range from.offsets {
						for x := range n {
							want[j*gap+x] += float64(weights[i*stride+j]) * float64(src[int(offset)+x])
						}
					}
				}
				run(dst, to, src, from, weights, stride, n)
				require.InDeltaSlice(t, want, dst, 1e-5, "%d outputs, add %v", outputs, add)
			}
		}
	})
}

func TestInfluence(t *testing.T) {
	const capacity = 6 * FilterBlock
	eachPlacement(t, func(t *testing.T, p placement) {
		placeZ, placeKeep := guarded[float32](t, p, capacity), guarded[float32](t, p, capacity)
		for _, shape := range [][2]int{{1, FilterBlock}, {3, 2 * FilterBlock}} {
			n := shape[0] * shape[1]
			zs, keep := randomFloats(1, n), placeKeep(make([]float32, shape[1]))
			for i := range keep {
				keep[i] = float32(min(i%5, 1))
			}
			zs[1], zs[2], zs[3] = 1e30, -7, 0 // the first one's square overflows
			wantZ := make([]float64, n)
			for i := range zs {
				z, k := float64(zs[i]), float64(keep[i%len(keep)])
				wantZ[i] = k * z / (1 + z*z)
			}
			z := placeZ(zs)
			Influence(z, keep)
			require.InDeltaSlice(t, wantZ, z, 2e-7)
		}
	})
}

func TestFilterRejectsMisfits(t *testing.T) {
	x, two := make([]float32, FilterBlock+1), NewTaps(2, func(i int) int { return i })
	require.NotPanics(t, func() { AddFilter(make([]float32, len(x)), two, x, two, x[:4], 2, FilterBlock) })
	for name, call := range map[string]func(){
		"short dst":     func() { AddFilter(x[1:], two, x, two, x, 2, FilterBlock) },
		"short src":     func() { Filter(x, two, x[1:], two, x, 2, FilterBlock) },
		"short weights": func() { Filter(x, two, x, two, x[:3], 2, FilterBlock) },
		"part block":    func() { Filter(x, two, x, two, x, 2, 16) },
		"negative tap":  func() { NewTaps(1, func(int) int { return -1 }) },
		"part row":      func() { Influence(x, x[1:]) },
	} {
		require.Panics(t, call, name)
	}
}

// BenchmarkFilter applies 48 filters of 7x7, and their transpose, to a run of pixels.
func BenchmarkFilter(b *testing.B) {
	const filters, taps, width, n = 48, 49, 518, 2 * FilterBlock
	window := NewTaps(taps, func(t int) int { return t%7*width + t/7 })
	rows := NewTaps(filters, func(j int) int { return j * n })
	image, sums, z := randomFloats(1, 7*width), make([]float32, 7*width), make([]float32, filters*n)
	weights := randomFloats(2, filters*taps)
	EachPath(b, func(b *testing.B) {
		for b.Loop() {
			Filter(z, rows, image, window, weights, filters, n)
			AddFilter(sums, window, z, rows, weights, taps, n)
		}
		b.ReportMetric(4*filters*taps*n*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
	})
}
