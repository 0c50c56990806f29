package main

import "fmt"

// axpyBlock64 is axpyFour64 for four sums at once, which share the conversions.
// Sum s takes row r times a[4s+r].
func init() {
	register("axpyblock", kernel{
		name: "axpyBlock64", signature: "(y0, y1, y2, y3, a []float64, x0, x1, x2, x3 []float32)",
		avx512: axpyBlockX86, avx2: axpyBlockX86, neon: axpyBlockNEON,
	})
}

func axpyBlockX86(x *x86) {
	a, i := x.base("a"), x.number(0)
	var sums, rows [4]gp
	for r := range rows {
		sums[r], rows[r] = x.base(fmt.Sprint("y", r)), x.base(fmt.Sprint("x", r))
	}
	var held [16]vector
	factor := func(k int) vector {
		if held[k] != nil {
			return held[k]
		}
		v := x.vector()
		x.VBROADCASTSD(at(a, 8*k), v)
		return v
	}
	for k := 0; k < len(held) && x.avx512; k++ { // AVX2 has too few registers, and reloads them.
		held[k] = factor(k)
	}
	x.loop(x.length("y0"), x.lanes, func() {
		var wide [4][2]vector
		for r, row := range rows {
			for part := range 2 {
				wide[r][part] = x.vector()
				x.VCVTPS2PD(indexed(row, i, 4).Offset(part*x.bytes/2), wide[r][part])
			}
		}
		for s, y := range sums {
			dst := indexed(y, i, 8)
			low, high := x.load(dst, nil), x.load(dst.Offset(x.bytes), nil)
			for r := range rows {
				f := factor(4*s + r)
				x.VFMADD231PD(wide[r][0], f, low)
				x.VFMADD231PD(wide[r][1], f, high)
			}
			x.store(low, nil, dst)
			x.store(high, nil, dst.Offset(x.bytes))
		}
		x.advance(x.lanes, i)
	})
}

func axpyBlockNEON(a *neon) {
	const in, out, factorsAt = 9, 13, 17
	const sum, wide, factors = 4, 8, 16
	a.base("a", factorsAt)
	for k := range 16 {
		a.emit("VLD1R.P 8(R%d), [V%d.D2]", factorsAt, factors+k)
	}
	for s := range 4 {
		a.base(fmt.Sprint("y", s), in+s)
		a.base(fmt.Sprint("y", s), out+s)
	}
	a.eachVector([]string{"x0", "x1", "x2", "x3"}, func() {
		for r := range 4 {
			a.op("fcvtl", wide+2*r, r)
			a.op("fcvtl2", wide+2*r+1, r)
		}
		for s := range 4 {
			a.load(in+s, 8, sum)
			for r := range 4 {
				a.op("fmla.d", sum, wide+2*r, factors+4*s+r)
				a.op("fmla.d", sum+1, wide+2*r+1, factors+4*s+r)
			}
			a.store(sum, 8, out+s)
		}
	})
}
