package main

func init() {
	register("integers",
		kernel{name: "floatsOfBytes", signature: "(dst []float32, x []uint8)", avx512: floatsOfBytesX86, avx2: floatsOfBytesX86, neon: floatsOfBytesNEON},
		sweeping("floatsOfIntegers", "dst []float32, x []int64", "(sum float64)", floatsOfIntegersKernel),
	)
}

func floatsOfBytesX86(x *x86) {
	dst, src := x.base("dst"), x.base("x")
	x.loop(x.length("x"), x.lanes, func() {
		v := x.vector()
		x.VPMOVZXBD(at(src, 0), v)
		x.VCVTDQ2PS(v, v)
		x.store(v, nil, at(dst, 0))
		x.advance(x.lanes, src)
		x.advance(x.bytes, dst)
	})
}

func floatsOfBytesNEON(a *neon) {
	const dst, src, n = 0, 1, 2
	a.base("dst", dst)
	a.base("x", src)
	a.length("x", n)
	a.loop(n, 8, func() {
		a.load(src, 2, 0)
		a.emit("VUXTL V0.B8, V0.H8")
		a.emit("VUXTL2 V0.H8, V1.S4")
		a.emit("VUXTL V0.H4, V0.S4")
		a.op("scvtf", 0, 0)
		a.op("scvtf", 1, 1)
		a.store(0, 8, dst)
	})
}

// floatsOfIntegersKernel converts by way of the last bits of a large float64.
func floatsOfIntegersKernel(s sweeper) {
	const exact = 1 << 24
	dst, x := s.array("dst", single), s.array("x", double)
	large, shift, all := doubleConstant(s, 0x1.8p52), s.bits(exact), s.bits(0)
	s.sweep("", func(vreg) {
		v, shifted := s.load(x), s.vector()
		s.do(addBits, shifted, v, shift)
		s.do(orBits, all, all, shifted)
		s.do(addBits, v, v, large)
		s.do(subtractDouble, v, v, large)
		s.store(dst, v)
	})
	// The sum is positive if a bit from 2·exact up is set.
	top, unit := s.vector(), doubleConstant(s, 0x1p52)
	s.do(fromExponentBits, top, all, all)
	s.do(andBits, all, all, s.bits(1<<doubleFractionBits-2*exact))
	s.do(orBits, all, all, top)
	s.do(orBits, all, all, unit)
	s.do(subtractDouble, all, all, unit)
	s.returnSum(all)
}
