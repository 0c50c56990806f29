package main

func init() {
	encodings["fabs"] = encoding{0x4ea0f800, "4s 4s"}
	encodings["fmaxp"] = encoding{0x6e20f400, "4s 4s 4s"}
	encodings["mla"] = encoding{0x4ea09400, "4s 4s 4s"}
	register("codes_quantize", kernel{
		name: "maxAbs", signature: "(x []float32) (most float32)",
		avx512: maxAbsX86, avx2: maxAbsX86, neon: maxAbsNEON,
	}, kernel{
		name: "shiftScale", signature: "(dst, x, shift []float32, before, after float32)",
		avx512: shiftScaleX86, avx2: shiftScaleX86, neon: shiftScaleNEON,
	}, kernel{
		name: "quantize", signature: "(code []int8, rounded, x []float32, step, inverse, limit float32) (squares int32, loss float32)",
		avx512: quantizeX86, avx2: quantizeX86, neon: quantizeNEON,
	})
}

func maxAbsX86(x *x86) {
	src, n := x.base("x"), x.length("x")
	most, magnitude := x.zeros(2), x.broadcast(x.table(1<<31-1))
	x.stream(n, x.lanes, 2, []gp{src}, func(i, offset int, m mask) {
		v := x.load(at(src, offset), m)
		x.VANDPS(magnitude, v, v)
		x.VMAXPS(v, most[i], most[i])
	})
	x.VMOVSS(x.reduce(x.VMAXPS, x.combine(x.VMAXPS, most), 4), x.result("most"))
}

func maxAbsNEON(a *neon) {
	const src, n, most, x = 0, 1, 0, 4
	a.base("x", src)
	a.length("x", n)
	a.zero(most, 1)
	a.stream(n, func(values, vectors int) {
		a.load(src, values, x)
		for i := range vectors {
			a.op("fabs", x+i, x+i)
			a.op("fmax", most, most, x+i)
		}
	})
	a.op("fmaxp", most, most, most)
	a.op("fmaxp", most, most, most)
	a.emit("FMOVS F%d, %s", most, a.result("most"))
}

func shiftScaleX86(x *x86) {
	dst, src, shift, n := x.base("dst"), x.base("x"), x.base("shift"), x.length("x")
	before, after := x.broadcast(x.param("before")), x.broadcast(x.param("after"))
	x.stream(n, x.lanes, 2, []gp{dst, src, shift}, func(_, offset int, m mask) {
		v := x.load(at(src, offset), m)
		x.VMULPS(before, v, v)
		x.VSUBPS(x.source(at(shift, offset), m), v, v)
		x.VMULPS(after, v, v)
		x.store(v, m, at(dst, offset))
	})
}

func shiftScaleNEON(a *neon) {
	const dst, src, shifts, n = 0, 1, 2, 3
	const x, shift, before, after = 0, 4, 8, 9
	a.base("dst", dst)
	a.base("x", src)
	a.base("shift", shifts)
	a.length("x", n)
	broadcastNEON(a, "before", before)
	broadcastNEON(a, "after", after)
	a.stream(n, func(values, vectors int) {
		a.load(src, values, x)
		a.load(shifts, values, shift)
		for i := range vectors {
			a.op("fmul", x+i, x+i, before)
			a.op("fsub", x+i, x+i, shift+i)
			a.op("fmul", x+i, x+i, after)
		}
		a.store(x, values, dst)
	})
}

func broadcastNEON(a *neon, param string, v int) {
	a.emit("FMOVS %s, F%d", a.param(param), v)
	a.emit("VDUP V%d.S[0], V%[1]d.S4", v)
}

// quantizeX86 takes whole vectors only.
func quantizeX86(x *x86) {
	code, rounded, src, n := x.base("code"), x.base("rounded"), x.base("x"), x.length("x")
	step, inverse, high := x.broadcast(x.param("step")), x.broadcast(x.param("inverse")), x.broadcast(x.param("limit"))
	zeros := x.zeros(3)
	low, squares, loss := zeros[0], zeros[1], zeros[2]
	x.VSUBPS(high, low, low)
	x.loop(n, x.lanes, func() {
		v, integers := x.vector(), x.vector()
		x.VMULPS(at(src, 0), inverse, v)
		x.VMINPS(high, v, v)
		x.VMAXPS(low, v, v)
		x.VCVTPS2DQ(v, integers)
		x.VCVTDQ2PS(integers, v)
		x.VMULPS(step, v, v)
		x.VMOVUPS(v, at(rounded, 0))
		x.VSUBPS(at(src, 0), v, v)
		x.VFMADD231PS(v, v, loss)
		x.VPMULLD(integers, integers, v)
		x.VPADDD(v, squares, squares)
		if x.avx512 {
			x.VPMOVDB(integers, at(code, 0))
		} else {
			x.VEXTRACTI128(imm(1), integers, v.AsX())
			x.VPACKSSDW(v.AsX(), integers.AsX(), v.AsX())
			x.VPACKSSWB(v.AsX(), v.AsX(), v.AsX())
			x.VMOVQ(v.AsX(), at(code, 0))
		}
		x.advance(x.bytes, src, rounded)
		x.advance(x.lanes, code)
	})
	x.VMOVSS(x.reduce(x.VPADDD, squares, 4), x.result("squares"))
	x.VMOVSS(x.reduce(x.VADDPS, loss, 4), x.result("loss"))
}

func quantizeNEON(a *neon) {
	const code, rounded, src, n = 0, 1, 2, 3
	const x, integers, step, inverse, high, low = 0, 4, 8, 9, 10, 11
	const given, squares, loss, sum = 12, 16, 20, 24
	a.base("code", code)
	a.base("rounded", rounded)
	a.base("x", src)
	a.length("x", n)
	broadcastNEON(a, "step", step)
	broadcastNEON(a, "inverse", inverse)
	broadcastNEON(a, "limit", high)
	a.op("fneg", low, high)
	a.zero(squares, 8)
	a.loop(n, 16, func() {
		a.load(src, 16, given)
		for i := range 4 {
			a.op("fmul", x+i, given+i, inverse)
			a.op("fmin", x+i, x+i, high)
			a.op("fmax", x+i, x+i, low)
			a.op("frintn", x+i, x+i)
			a.op("fcvtzs", integers+i, x+i)
			a.op("fmul", x+i, x+i, step)
			a.op("fsub", given+i, given+i, x+i)
			a.op("fmla", loss+i, given+i, given+i)
			a.op("mla", squares+i, integers+i, integers+i)
		}
		a.store(x, 16, rounded)
		a.emit("VUZP1 V%d.H8, V%d.H8, V%[2]d.H8", integers+1, integers)
		a.emit("VUZP1 V%d.H8, V%d.H8, V%[2]d.H8", integers+3, integers+2)
		a.emit("VUZP1 V%d.B16, V%d.B16, V%[2]d.B16", integers+2, integers)
		a.store(integers, 4, code)
	})
	a.reduceFour("addp", squares, sum)
	a.emit("FMOVS F%d, %s", sum, a.result("squares"))
	a.reduceFour("faddp", loss, sum)
	a.emit("FMOVS F%d, %s", sum, a.result("loss"))
}
