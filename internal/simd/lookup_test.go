package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func randomLevels(r *rand.Rand, dim, bits int) []uint8 {
	levels := make([]uint8, dim)
	for j := range levels {
		levels[j] = uint8(r.IntN(1 << bits))
	}
	return levels
}

// randomQuery is at the limit in every dimension for a sign of ±1, and anywhere within it for 0.
func randomQuery(r *rand.Rand, dim int, limit, sign int8) []int8 {
	query := slices.Repeat([]int8{sign * limit}, dim)
	for j := 0; j < dim && sign == 0; j++ {
		query[j] = int8(r.IntN(2*int(limit)+1) - int(limit))
	}
	return query
}

func dotLevels(query []int8, levels []uint8, middle float64) (sum float64) {
	for j, level := range levels {
		sum += float64(query[j]) * (float64(level) - middle)
	}
	return sum
}

func TestTermsKeepTheScaleAndRoundTheBase(t *testing.T) {
	for i, base := range append(randomFloats(1, 1000), 3e30, -3e-30) {
		scale := RoundScale(float32(i) / 7)
		terms := NewTerms(base, scale)
		require.InDelta(t, float64(i)/7, scale, float64(i)/7*BaseRounding)
		require.InDelta(t, scale, terms.Scale(), 0)
		require.InEpsilon(t, base, terms.Base(), BaseRounding)
	}
	require.True(t, math.IsInf(float64(NewTerms(float32(math.Inf(1)), 0).Base()), 1))
}

func TestScanOfTilesAgreesWithDotProducts(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		r := rand.New(rand.NewPCG(1, 1))
		for _, size := range [][3]int{{32, 1, 1}, {32, 4, 3}, {96, 2, 5}, {800, 1, 2}, {MaxTileBits, 1, 9}, {MaxTileBits / 4, 4, 1}} {
			c, rows := Tiles{Dim: size[0], Bits: size[1]}, size[2]*LookupTile
			c.Bytes = guarded[uint8](t, p, size[2]*c.TileBytes())(make([]uint8, size[2]*c.TileBytes()))
			levels, top := make([][]uint8, rows), uint8(1)<<c.Bits-1
			for row := range levels {
				if levels[row] = randomLevels(r, c.Dim, c.Bits); row < 2 { // the least and the greatest sum
					levels[row] = slices.Repeat([]uint8{uint8(row) * top}, c.Dim)
				}
				c.Set(row, levels[row], NewTerms(float32(row), RoundScale(1+r.Float32())))
			}
			values, lows := guarded[float32](t, p, rows)(make([]float32, rows)), guarded[float32](t, p, rows)(make([]float32, rows))
			for sign := int8(-1); sign <= 1; sign++ {
				var tables Tables
				query := randomQuery(r, c.Dim, c.QueryLimit(), sign)
				tables.Set(&c, query, 0.5)
				least, lowest := tables.Scan(values, lows, c.Bytes, c.Bytes[:7], 100, 3)
				for row, terms := range levels {
					base, scale := float64(c.Terms(row).Base()), float64(c.Terms(row).Scale())
					want := 100 + base - scale*0.5*dotLevels(query, terms, float64(top)/2)
					require.InDelta(t, want, values[row], 0.02, "%v, row %d", size, row)
					require.InDelta(t, want-3*scale, lows[row], 0.02)
				}
				require.Equal(t, []float32{slices.Min(values), slices.Min(lows)}, []float32{least, lowest})
			}
		}
	})
}

func TestDotsOfNibbles(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		r := rand.New(rand.NewPCG(2, 2))
		for _, dim := range []int{32, 128, 800, MaxTileBits} {
			c, levels := Nibbles{Dim: dim}, make([][]uint8, 20)
			c.Bytes = guarded[uint8](t, p, len(levels)*c.RowBytes())(make([]uint8, len(levels)*c.RowBytes()))
			for row := range levels {
				levels[row] = randomLevels(r, dim, 4)
				c.Set(row, levels[row], Terms(row))
			}
			for sign := int8(-1); sign <= 1; sign++ {
				query, rows := randomQuery(r, dim, math.MaxInt8, sign), []int32{19, 0, 3, 3, 7, 8, 9, 1, 2, 18, 5}
				rows = guarded[int32](t, p, 32)(append(rows, make([]int32, NibblesAhead)...))[:len(rows)]
				sums := make([]int32, len(rows))
				c.Dots(sums, rows, query)
				for i, row := range rows {
					require.InDelta(t, dotLevels(query, levels[row], 0), sums[i], 0)
					require.Equal(t, Terms(row), c.Terms(row))
				}
			}
			require.Panics(t, func() { c.Dots(make([]int32, 1), []int32{20, 0, 0, 0, 0, 0, 0, 0, 0}[:1], make([]int8, dim)) })
		}
	})
}
