package simd

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBand(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		const most = 160
		var place [4]func([]float32) []float32
		for i := range place {
			place[i] = guarded[float32](t, p, most)
		}
		placeNodes, placeRows := guarded[float32](t, p, 3*most), guarded[float32](t, p, 12*most)
		var band Band
		var lattice Lattice
		for _, labels := range []int{1, 3, 16, 17, 48, 64, 65, 150} {
			band.Reset(labels)
			lattice.Reset(labels)
			width := LabelWidth(labels)
			belief, back := place[0](randomFloats(1, width)), place[1](randomFloats(2, width))
			for j := range belief {
				if j >= labels || j%7 == 5 {
					belief[j] = float32(math.Inf(-1))
				}
			}
			for _, count := range []int{1, min(3, labels), labels} {
				taps := place[2](randomFloats(3, count))
				taps[0] = 0
				dst := place[3](back)
				peak := band.MaxMessage(dst, belief, dst, taps, 0.5, -2, -1)
				v := slices.Clone(band.Scores())
				require.Equal(t, slices.Max(v), peak)
				for j := range labels {
					require.Equal(t, 0.5*belief[j]-back[j], v[j])
					want := float32(-1)
					for i := max(j-count+1, 0); i < min(j+count, labels); i++ {
						want = max(want, v[i]-2*taps[max(i-j, j-i)]-peak)
					}
					require.InDelta(t, want, dst[j], 1e-6)
				}

				// Three nodes, each of which reads a message of the one before.
				for _, run := range []Run{{0, [2]int{0, 7}, [2]int{2, 3}, 1, 1 << 20}, {2, [2]int{11, 8}, [2]int{5, 6}, -1, -8}} {
					nodes, rows, sum := placeNodes(randomFloats(6, 3*width)), placeRows(randomFloats(7, 12*width)), make([]float32, width)
					want, values, peaks := slices.Clone(rows), []float32{-2, -4, 0, -1, -8, -0.5}, []float32{}
					for n := range 3 {
						row := func(first int) []float32 { return want[(first+2*n*run.Step)*width:] }
						lattice.Combine(sum, nodes[(run.Node+n*run.Step)*width:], row(run.Out[0]), row(run.Out[1]), 1, 1)
						lattice.Combine(sum, sum, row(run.In[0]), row(run.In[1]), 1, 1)
						for k, slope := range values[2*n:][:2] {
							peaks = append(peaks, band.MaxMessage(row(run.Out[k]), sum, row(run.Out[k]), taps, 0.5, slope, slope/4))
						}
					}
					band.MaxMessages(run, nodes, rows, taps, values, 0.25)
					require.Equal(t, peaks, values)
					require.Equal(t, want, rows)
				}

				taps[0], dst = 0.25, place[3](back)
				factors, peak := band.SetFactors(belief, back)
				band.Convolve(dst, taps)
				for j := range labels {
					require.InDelta(t, math.Exp(float64(belief[j]-back[j]-peak)), factors[j], 1e-6)
					want := back[j]
					for i := max(j-count+1, 0); i < min(j+count, labels); i++ {
						want += factors[i] * taps[max(i-j, j-i)]
					}
					require.InDelta(t, want, dst[j], 1e-5)
				}
			}

			sums := place[3](make([]float32, width))
			for j := range labels {
				sums[j] = 1 / float32(j+2)
			}
			require.Equal(t, 1/float32(labels+1), band.Log(sums))
			for j := range labels {
				require.InDelta(t, -math.Log(float64(j+2)), sums[j], 1e-6)
			}

			a, b, c := place[0](randomFloats(4, width)), place[1](randomFloats(5, width)), place[2](randomFloats(6, width))
			lattice.Combine(sums, a, b, c, 2, -3)
			for j, v := range sums {
				require.InDelta(t, a[j]+2*b[j]-3*c[j], v, 1e-6)
			}
		}
	})
}
