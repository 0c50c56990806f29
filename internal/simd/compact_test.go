package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// halfValue follows IEEE 754's definition of a finite binary16.
func halfValue(half int) float64 {
	exponent, fraction := half>>10&31, float64(half&1023)/1024
	if exponent == 0 {
		return math.Ldexp(fraction, -14) * float64(1-half>>15*2)
	}
	return math.Ldexp(1+fraction, exponent-15) * float64(1-half>>15*2)
}

func TestHalvesRoundToTheNearestAndTiesToEven(t *testing.T) {
	const infinity = 0x7c00
	narrow := func(v float32) int {
		var row [1]uint32
		NarrowToHalves(row[:], []float32{v})
		return int(row[0])
	}
	for half := range infinity {
		value, tie := float32(halfValue(half)), float32(halfValue(half)+halfValue(half+1))/2
		got := []int{narrow(value), narrow(-value), narrow(math.Nextafter32(tie, 0)), narrow(tie), narrow(math.Nextafter32(tie, 1e9))}
		if want := []int{half, half | 1<<15, half, half + half&1, half + 1}; !slices.Equal(want, got) || FloatOfHalf(uint16(half)) != value {
			t.Fatalf("%#x: got %#x, want %#x", half, got, want)
		}
	}
	require.Equal(t, infinity, narrow(math.MaxFloat32))
}

func TestCompactRowsWiden(t *testing.T) {
	const most = 70
	eachPlacement(t, func(t *testing.T, p placement) {
		placeRow, placeDst := guarded[uint32](t, p, most), guarded[float32](t, p, most)
		for n := 1; n < most; n++ {
			x, dst := randomFloats(n, n), placeDst(make([]float32, n))
			row := placeRow(make([]uint32, (n+1)/2))
			NarrowToHalves(row, x)
			WidenHalves(dst, row)
			for j, v := range dst {
				require.EqualValues(t, halfValue(int(uint16(row[j/2]>>(j%2*16)))), v)
			}
			row = placeRow(make([]uint32, ByteRowWords(n)))
			NarrowToBytes(row, x)
			WidenBytes(dst, row)
			require.InDeltaSlice(t, x, dst, float64(MaxAbs(x))/254*1.001)
			widened := slices.Clone(dst)
			NarrowToBytes(row, widened)
			WidenBytes(dst, row)
			require.Equal(t, widened, dst, "rounding again changes nothing")
		}
	})
}

func TestBytesKeepSmallIntegersAndExtremes(t *testing.T) {
	row, got := make([]uint32, ByteRowWords(3)), make([]float32, 3)
	for _, x := range [][]float32{{0, 0, 0}, {3, -100, 77}, {127, -1, 0}, {0.5, 0.25, -7}, {math.SmallestNonzeroFloat32, 0, 0}} {
		NarrowToBytes(row, x)
		WidenBytes(got, row)
		require.Equal(t, x, got)
	}
	NarrowToBytes(row, []float32{math.MaxFloat32, -math.MaxFloat32, 1})
	WidenBytes(got, row)
	require.InEpsilonSlice(t, []float32{math.MaxFloat32, -math.MaxFloat32}, got[:2], 1e-4)
}

func TestByteTileScansAsCodesDo(t *testing.T) {
	const rows, most = 9, 150
	eachPlacement(t, func(t *testing.T, p placement) {
		r, place := rand.New(rand.NewPCG(1, 2)), guarded[uint32](t, p, rows*most)
		random := func(dim int, limit int8) []int8 {
			code := make([]int8, (dim+3)/4*4)
			for j := range dim {
				code[j] = int8(r.IntN(2*int(limit)+1) - int(limit))
			}
			return code
		}
		for dim := 1; dim < most; dim += 3 {
			var tile ByteTile
			var codes [][]int8
			for range rows {
				codes = append(codes, random(dim, math.MaxInt8))
				for code := range slices.Chunk(codes[len(codes)-1], 4) {
					tile.Words = append(tile.Words, codeWord(code)^0x80808080)
				}
				tile.Words = append(tile.Words, r.Uint32())
			}
			want, terms, copied := NewCodes(1, dim, Products), NewCodes(1, 0, Products), NewCodes(1, dim, Products)
			for slot := range CodeTile {
				tile.Rows[slot] = r.Int32N(rows)
				want.Set(slot, codes[tile.Rows[slot]], float32(slot), 1, 0.5)
				terms.Set(slot, nil, float32(slot), 1, 0.5)
			}
			tile.Words, tile.Terms = place(tile.Words), terms.Words
			tile.CopyTo(&copied, 0)
			require.Equal(t, want.Words, copied.Words)

			var probes Probes
			probes.Reset(2, &want)
			probes.Set(1, random(dim, ProbeLimit()), 2)
			probes.SetTest(1, 1, 1e4)
			require.Zero(t, want.Scan(&probes, []int32{1}, 0, 1))
			passed, values := probes.Passed[0], slices.Clone(probes.Values)
			clear(probes.Values)
			require.True(t, tile.Scan(&probes, 1))
			require.Equal(t, values[:CodeTile], probes.Values[:CodeTile])
			require.Equal(t, passed, probes.Passed[0])
		}
	})
}
