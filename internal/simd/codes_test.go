package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// randomCode returns a padded code, a third of whose values are at the limits.
func randomCode(r *rand.Rand, c Codes, lo, hi int) []int8 {
	code := make([]int8, 4*c.groups())
	for j := range c.Dim {
		code[j] = int8(max(min(lo-(hi-lo)/4+r.IntN((hi-lo)*3/2+1), hi), lo))
	}
	return code
}

func codeSum(x, q []int8, kind CodeSum) (sum int) {
	for j := range x {
		if kind == Overlaps {
			sum += int(min(x[j], q[j])) + 128
		} else {
			sum += int(x[j]) * int(q[j])
		}
	}
	return sum
}

// The terms are small integers, so that every path must give the exact value.
func checkScan(t *testing.T, r *rand.Rand, c Codes, rows, count int) {
	t.Helper()
	codes := make([][]int8, rows)
	for row := range codes {
		codes[row] = randomCode(r, c, -127, 127)
		c.Set(row, codes[row], float32(row), float32(row%5), float32(1+row%2))
	}
	var p Probes
	p.Reset(count+2, &c)
	which := make([]int32, count)
	values, passes := make([][]int, count), make([][]bool, count)
	for i := range which {
		which[i] = int32(count + 1 - i)
		q := randomCode(r, c, -int(ProbeLimit()), int(ProbeLimit()))
		limit := math.MaxInt
		for row, x := range codes {
			values[i] = append(values[i], row-2*(1+row%2)*codeSum(x, q, c.Sum))
			limit = min(limit, values[i][row]-3*(row%5))
		}
		limit += r.IntN(3) - 1 // the best row just fails, or just passes
		for row, value := range values[i] {
			passes[i] = append(passes[i], value-3*(row%5) <= limit)
		}
		p.Set(int(which[i]), q, 2)
		p.SetTest(int(which[i]), 3, float32(limit))
	}
	tiles := (rows + CodeTile - 1) / CodeTile
	for tile := c.Scan(&p, which, 0, tiles); tile < tiles; tile = c.Scan(&p, which, tile+1, tiles) {
		require.NotZero(t, slices.Max(p.Passed[:count]), "stopped for nothing")
		for at := range count * CodeTile {
			i, row := at/CodeTile, tile*CodeTile+at%CodeTile
			passed := p.Passed[i]>>(at%CodeTile)&1 == 1
			if passed != (row < rows && passes[i][row]) || row < rows && p.Values[at] != float32(values[i][row]) {
				t.Fatalf("dim %d, probe %d of %d, row %d: value %v, passed %v", c.Dim, i, count, row, p.Values[at], passed)
			}
			if passed {
				passes[i][row] = false
			}
		}
	}
	for i := range passes {
		require.NotContains(t, passes[i], true, "dim %d, probe %d of %d missed a row", c.Dim, i, count)
	}
}

func TestCodesScan(t *testing.T) {
	eachPlacement(t, func(t *testing.T, p placement) {
		r := rand.New(rand.NewPCG(1, 2))
		place := guarded[uint32](t, p, 120*21*CodeTile)
		for dim := 1; dim <= 70; dim++ {
			for _, kind := range []CodeSum{Products, Overlaps} {
				rows := 1 + r.IntN(4*CodeTile)
				if dim == 70 {
					rows = 120 * CodeTile // more than one call of the kernel
				}
				c := NewCodes((rows+CodeTile-1)/CodeTile, dim, kind)
				c.Words = place(c.Words)
				checkScan(t, r, c, rows, 1)
				checkScan(t, r, c, rows, 2+dim%5)
			}
		}
	})
}

func TestCodesValues(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		r, c := rand.New(rand.NewPCG(5, 6)), NewCodes(3, 22, Products)
		q, got, want := randomCode(r, c, -64, 64), make([]float32, 3*CodeTile), make([]float32, 3*CodeTile)
		for row := range want {
			x := randomCode(r, c, -127, 127)
			c.Set(row, x, float32(row), 0, 2)
			want[row] = float32(row - 2*codeSum(x, q, Products))
		}
		var p Probes
		p.Reset(1, &c)
		p.Set(0, q, 1)
		c.Values(got, &p)
		require.Equal(t, want, got)
	})
}

func TestCodesScanDoesNotOverflowAtTheLongestCode(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		x, q := make([]int8, MaxCodeDim), make([]int8, MaxCodeDim)
		for j := range x {
			x[j], q[j] = 127, -ProbeLimit()
		}
		c := NewCodes(1, MaxCodeDim, Products)
		c.Set(0, x, 0, 0, 1)
		var p Probes
		p.Reset(1, &c)
		p.Set(0, q, 1)
		p.SetTest(0, 0, math.MaxFloat32)
		require.Zero(t, c.Scan(&p, []int32{0}, 0, 1))
		require.Equal(t, uint64(1), p.Passed[0])
		require.Equal(t, -codeSum(x, q, Products), int(p.Values[0]))
	})
}

func TestMaxAbsAndShiftScale(t *testing.T) {
	xs, shifts := randomFloats(1, longest), randomFloats(2, longest)
	eachPlacement(t, func(t *testing.T, p placement) {
		placeX, placeShift, placeDst := guarded[float32](t, p, longest), guarded[float32](t, p, longest), guarded[float32](t, p, longest)
		for _, n := range testLengths() {
			x, dst, want := placeX(xs[:n]), placeDst(xs[:n]), make([]float32, n)
			var most float64
			for i, v := range x {
				most = max(most, math.Abs(float64(v)))
				want[i] = (float32(v*0.3) - shifts[i]) * 7
			}
			require.Equal(t, math.Float32bits(float32(most)), math.Float32bits(MaxAbs(x)), "length %d", n)
			ShiftScale(dst, x, placeShift(shifts[:n]), 0.3, 7)
			require.Equal(t, want, dst, "length %d", n)
		}
	})
}

func TestQuantize(t *testing.T) {
	const step = 1.0 / 128
	xs := randomFloats(3, 160)
	xs[0], xs[1], xs[2], xs[3] = 2.5*step, -3.5*step, 3e38, -3e38
	eachPlacement(t, func(t *testing.T, p placement) {
		placeX, placeRounded, placeCode := guarded[float32](t, p, 160), guarded[float32](t, p, 160), guarded[int8](t, p, 160)
		for n := 0; n <= 160; n += QuantizeWidth {
			code, rounded := placeCode(make([]int8, n)), placeRounded(xs[:n])
			Quantize(code, rounded, placeX(xs[:n]), step, 100)
			for i, v := range xs[:n] {
				want := max(min(math.RoundToEven(float64(v)/step), 100), -100)
				require.Equal(t, int8(want), code[i])
				require.InDelta(t, want*step, rounded[i], 0)
			}
		}
	})
}

func TestQuantizeSums(t *testing.T) {
	EachPath(t, func(t *testing.T) {
		for _, n := range []int{0, QuantizeWidth, 160, MaxCodeDim} {
			code, rounded, x := make([]int8, n), make([]float32, n), randomFloats(4, n)
			for _, step := range []float32{0.013, 1e-9} { // the second makes every code ±127
				squares, loss := Quantize(code, rounded, x, step, math.MaxInt8)
				var wantSquares, wantLoss float64
				for i, v := range x {
					wantSquares += float64(code[i]) * float64(code[i])
					wantLoss += (float64(v) - float64(rounded[i])) * (float64(v) - float64(rounded[i]))
				}
				require.InDelta(t, wantSquares, squares, 0)
				require.InDelta(t, wantLoss, loss, wantLoss*float64(n+2)*0x1p-24)
			}
		}
	})
}

func BenchmarkCodesScan(b *testing.B) {
	EachPath(b, func(b *testing.B) {
		for _, dim := range []int{48, 300} {
			for _, which := range [][]int32{{0}, {0, 1, 2, 3, 4, 5}} {
				b.Run(fmt.Sprintf("dim=%d/probes=%d", dim, len(which)), func(b *testing.B) {
					const tiles = 16
					c := NewCodes(tiles, dim, Products)
					var p Probes
					p.Reset(ProbeGroup, &c)
					for b.Loop() {
						c.Scan(&p, which, 0, tiles)
					}
					b.ReportMetric(float64(b.N)*float64(tiles*CodeTile*dim*len(which))/float64(b.Elapsed().Nanoseconds()), "GMAC/s")
				})
			}
		}
	})
}
