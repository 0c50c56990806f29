package main

import "math"

func init() {
	register("scores",
		kernel{
			name: "storeTile64", signature: "(dst []float64, stride int, tile, bias []float64)",
			avx512: storeTile64X86, avx2: storeTile64X86, neon: storeTile64NEON,
		},
		kernel{
			name: "greatest64", signature: "(x []float64) (top float64)",
			avx512: greatest64X86, avx2: greatest64X86, neon: greatest64NEON,
		},
		sweeping("expNegative64", "dst, x []float64", "", expNegative64Kernel),
	)
	encodings["fmaxp.d"] = encoding{0x6e60f400, "2d 2d 2d"}
}

// storeTile64X86 transposes four columns at a time.
func storeTile64X86(x *x86) {
	dst, tile, stride, bias := x.base("dst"), x.base("tile"), x.integer("stride"), x.YMM()
	x.SHLQ(imm(3), stride)
	x.VMOVUPD(at(x.base("bias"), 0), bias)
	for first := 0; first < tile64Columns; first += 4 {
		var pairs [4]vector // the even columns of rows 0 and 1, their odd ones, and the same of rows 2 and 3
		for row := 0; row < tile64Rows; row += 2 {
			upper, lower := x.YMM(), at(tile, 8*((row+1)*tile64Columns+first))
			pairs[row], pairs[row+1] = x.YMM(), x.YMM()
			x.VMOVUPD(at(tile, 8*(row*tile64Columns+first)), upper)
			x.VUNPCKLPD(lower, upper, pairs[row])
			x.VUNPCKHPD(lower, upper, pairs[row+1])
		}
		for j := range 4 {
			column := x.YMM()
			x.VPERM2F128(imm(0x20+j/2*0x11), pairs[2+j%2], pairs[j%2], column)
			x.VADDPD(bias, column, column)
			x.VMOVUPD(column, at(dst, 0))
			x.ADDQ(stride, dst)
		}
	}
}

// storeTile64NEON transposes two columns at a time.
func storeTile64NEON(a *neon) {
	const dst, stride, tile, p = 0, 1, 2, 3
	const rows, column, bias = 0, 4, 6
	a.base("dst", dst)
	a.integer("stride", stride)
	a.base("tile", tile)
	a.base("bias", p)
	a.load(p, 8, bias)
	for first := 0; first < tile64Columns; first += 2 {
		for row := range tile64Rows {
			a.emit("FMOVQ %d(R%d), F%d", 8*(row*tile64Columns+first), tile, rows+row)
		}
		for zip := 1; zip <= 2; zip++ {
			for half := range 2 {
				a.emit("VZIP%d V%d.D2, V%d.D2, V%d.D2", zip, rows+2*half+1, rows+2*half, column+half)
				a.op("fadd.d", column+half, column+half, bias+half)
			}
			a.emit("VST1 %s, (R%d)", list(column, 2), dst)
			a.emit("ADD R%d<<3, R%d", stride, dst)
		}
	}
}

// greatest64X86 starts from the last vector, which may overlap the others.
func greatest64X86(x *x86) {
	p, n := x.base("x"), x.length("x")
	top := x.load(indexed(p, n, 8).Offset(-x.bytes), nil)
	x.loop(n, x.bytes/8, func() {
		x.VMAXPD(at(p, 0), top, top)
		x.advance(x.bytes, p)
	})
	x.VMOVSD(x.reduce(x.VMAXPD, top, 8), x.result("top"))
}

func greatest64NEON(a *neon) {
	const p, n, last = 0, 1, 2
	const top, next = 0, 2
	a.base("x", p)
	a.length("x", n)
	a.emit("ADD R%d<<3, R%d, R%d", n, p, last)
	a.emit("SUB $32, R%d", last)
	a.load(last, 8, top)
	a.loop(n, 4, func() {
		a.load(p, 8, next)
		a.op("fmax.d", top, top, next)
		a.op("fmax.d", top+1, top+1, next+1)
	})
	a.op("fmax.d", top, top, top+1)
	a.op("fmaxp.d", top, top, top)
	a.emit("FMOVD F%d, %s", top, a.result("top"))
}

// expNegative64Kernel computes 2ⁿ·exp(r), for x = n·ln 2 + r.
func expNegative64Kernel(s sweeper) {
	const ln2High = 0x1.62e42feep-1 // whose products with n are exact
	const lift = 100                // keeps the exponent normal until the last product
	dst, x := s.array("dst", double), s.array("x", double)
	s.sweep("", func(vreg) {
		r, n := s.load(x), s.vector()
		s.do(maxDouble, r, r, doubleConstant(s, -750))
		// Adding the rounder leaves the nearest integer in the last bits of t.
		rounder, t := doubleConstant(s, 0x1.8p52+lift), doubleConstant(s, 0x1.8p52+lift)
		s.do(addProductDouble, t, r, doubleConstant(s, math.Log2E))
		s.do(subtractDouble, n, t, rounder)
		s.do(subtractProductDouble, r, n, doubleConstant(s, ln2High))
		s.do(subtractProductDouble, r, n, doubleConstant(s, math.Ln2-ln2High))
		sum := doubleConstant(s, 1/math.Gamma(14))
		for i := 12; i >= 0; i-- {
			next := doubleConstant(s, 1/math.Gamma(float64(i+1)))
			s.do(addProductDouble, next, sum, r)
			sum = next
		}
		s.do(toExponentBits, t, t, t)
		s.do(addBits, sum, sum, t)
		s.do(multiplyDouble, sum, sum, doubleConstant(s, math.Ldexp(1, -lift)))
		s.store(dst, sum)
	})
}
