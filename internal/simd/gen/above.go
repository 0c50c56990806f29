package main

func init() {
	register("above", kernel{
		name: "above", signature: "(words []uint64, x, limits []float32)",
		avx512: aboveX86, avx2: aboveX86, neon: func(a *neon) { aboveNEON(a, false) },
	}, kernel{
		name: "aboveOne", signature: "(words []uint16, x []float32, limit float32)",
		avx2: aboveOneX86, neon: func(a *neon) { aboveNEON(a, true) },
	}, kernel{
		name: "listAtMost", signature: "(dst []int32, x []float32, limit float32, first int) (count int)",
		avx512: listAtMostAVX512,
	})
}

// listAtMostAVX512 stores a whole vector of indices at each step, and keeps those that pass, so it has no branch to miss.
func listAtMostAVX512(x *x86) {
	dst, values, limit, count := x.base("dst"), x.base("x"), x.broadcast(x.param("limit")), x.number(0)
	indices, step := x.vector(), x.broadcast(x.table(uint32(x.lanes)))
	x.VPBROADCASTD(x.integer("first").As32(), indices)
	x.VPADDD(x.table(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), indices, indices)
	x.loop(x.length("x"), x.lanes, func() {
		const greaterOrEqual = 0x1d
		passed, kept, bits := x.K(), x.vector(), x.GP64()
		x.VCMPPS(imm(greaterOrEqual), at(values, 0), limit, passed)
		x.VPCOMPRESSD_Z(indices, passed, kept)
		x.VMOVUPS(kept, indexed(dst, count, 4))
		x.KMOVW(passed, bits.As32())
		x.POPCNTL(bits.As32(), bits.As32())
		x.ADDQ(bits, count)
		x.VPADDD(step, indices, indices)
		x.advance(x.bytes, values)
	})
	x.MOVQ(count, x.result("count"))
}

func aboveX86(x *x86) {
	words, values, limits := x.base("words"), x.base("x"), x.base("limits")
	x.loop(x.length("words"), 1, func() {
		word := x.number(0)
		for bit := 0; bit < 64; bit += x.lanes {
			bits := atMostX86(x, x.load(at(values, 4*bit), nil), x.load(at(limits, 4*bit), nil)).As64()
			x.SHLQ(imm(bit), bits)
			x.ORQ(bits, word)
		}
		x.NOTQ(word)
		x.MOVQ(word, at(words, 0))
		x.advance(8, words)
		x.advance(4*64, values, limits)
	})
}

func aboveOneX86(x *x86) {
	words, values, limit := x.base("words"), x.base("x"), x.broadcast(x.param("limit"))
	x.loop(x.length("words"), 1, func() {
		low, high := atMostX86(x, x.load(at(values, 0), nil), limit), atMostX86(x, x.load(at(values, x.bytes), nil), limit)
		x.SHLL(imm(x.lanes), high)
		x.ORL(high, low)
		x.NOTL(low)
		x.MOVW(low.As16(), at(words, 0))
		x.advance(2, words)
		x.advance(2*x.bytes, values)
	})
}

// aboveNEON keeps each lane's own bit of its comparison, and adds up 16 lanes at a time.
func aboveNEON(a *neon, oneLimit bool) {
	const words, n, x, limits, bits = 0, 1, 2, 3, 4
	const values, bounds, weights, sum = 0, 4, 8, 12
	a.base("words", words)
	a.length("words", n)
	a.base("x", x)
	if oneLimit {
		a.emit("MOVWU %s, R25", a.param("limit"))
		for i := range 4 {
			a.emit("VDUP R25, V%d.S4", bounds+i)
		}
	} else {
		a.base("limits", limits)
		a.emit("LSL $2, R%d", n)
	}
	for i := range 4 {
		a.emit("VMOVQ $%#x, $%#x, V%d", (2<<32|1)<<(4*i), (8<<32|4)<<(4*i), weights+i)
	}
	a.loop(n, 1, func() {
		a.load(x, 16, values)
		if !oneLimit {
			a.load(limits, 16, bounds)
		}
		for i := range 4 {
			a.op("fcmge", values+i, bounds+i, values+i)
			a.emit("VAND V%d.B16, V%d.B16, V%[2]d.B16", weights+i, values+i)
		}
		a.reduceFour("addp", values, sum)
		a.emit("VMOV V%d.S[0], R%d", sum, bits)
		a.emit("MVN R%d, R%[1]d", bits)
		a.emit("MOVH.P R%d, 2(R%d)", bits, words)
	})
}
