package main

// compactAhead mirrors CompactAhead in ../compact.go.
const compactAhead = 8

func init() {
	register("compact", kernel{
		name: "widenBytes", signature: "(dst []float32, words []uint32, step float32)",
		avx512: widenBytesX86, avx2: widenBytesX86, neon: widenBytesNEON,
	}, kernel{
		name: "widenHalves", signature: "(dst []float32, words []uint32)",
		avx512: widenHalvesX86, avx2: widenHalvesX86, neon: widenHalvesNEON,
	}, kernel{
		name: "dotBytes", signature: "(sums, rows []int32, words, probe []uint32, groups int)",
		avx512: dotBytesX86, avx512Needs: "vnni", avx2: dotBytesX86, neon: dotBytesNEON,
	})
	encodings["fcvtl.h"] = encoding{0x0e217800, "4s 4h"}
	encodings["fcvtl2.h"] = encoding{0x4e217800, "4s 8h"}
}

func widenBytesX86(x *x86) {
	dst, src, step, middle := x.base("dst"), x.base("words"), x.broadcast(x.param("step")), x.broadcast(x.table(128))
	x.loop(x.length("dst"), x.lanes, func() {
		v := x.vector()
		x.VPMOVZXBD(at(src, 0), v)
		x.VPSUBD(middle, v, v)
		x.VCVTDQ2PS(v, v)
		x.VMULPS(step, v, v)
		x.store(v, nil, at(dst, 0))
		x.advance(x.lanes, src)
		x.advance(x.bytes, dst)
	})
}

func widenBytesNEON(a *neon) {
	const dst, src, n = 0, 1, 2
	const step, middle = 2, 3
	a.base("dst", dst)
	a.base("words", src)
	a.length("dst", n)
	a.emit("FMOVS %s, F%d", a.param("step"), step)
	a.emit("VDUP V%d.S[0], V%[1]d.S4", step)
	a.constant(128, middle)
	a.loop(n, 8, func() {
		a.load(src, 2, 0)
		a.emit("VUXTL V0.B8, V0.H8")
		a.emit("VUXTL2 V0.H8, V1.S4")
		a.emit("VUXTL V0.H4, V0.S4")
		for v := range 2 {
			a.emit("VSUB V%d.S4, V%d.S4, V%[2]d.S4", middle, v)
			a.op("scvtf", v, v)
			a.op("fmul", v, v, step)
		}
		a.store(0, 8, dst)
	})
}

// widenHalvesX86 uses F16C, which every CPU with AVX2 has.
func widenHalvesX86(x *x86) {
	dst, src := x.base("dst"), x.base("words")
	x.loop(x.length("dst"), x.lanes, func() {
		v := x.vector()
		x.VCVTPH2PS(at(src, 0), v)
		x.store(v, nil, at(dst, 0))
		x.advance(x.bytes/2, src)
		x.advance(x.bytes, dst)
	})
}

func widenHalvesNEON(a *neon) {
	const dst, src, n = 0, 1, 2
	a.base("dst", dst)
	a.base("words", src)
	a.length("dst", n)
	a.loop(n, 8, func() {
		a.load(src, 4, 2)
		a.op("fcvtl.h", 0, 2)
		a.op("fcvtl2.h", 1, 2)
		a.store(0, 8, dst)
	})
}

func dotBytesX86(x *x86) {
	sums, n, rows, words := x.base("sums"), x.length("sums"), x.base("rows"), x.base("words")
	probe, groups, stride := x.base("probe"), x.integer("groups"), x.byteStride("groups")
	x.ADDQ(imm(4), stride)
	ones := x.broadcast(x.table(0x00010001))
	address := func(i int) gp {
		p := x.GP64()
		x.MOVLQSX(at(rows, 4*i), p)
		x.IMULQ(stride, p)
		x.ADDQ(words, p)
		return p
	}
	x.loop(n, 1, func() {
		row, ahead, q, parts := address(0), address(compactAhead), x.copyOf(probe), x.zeros(2)
		x.stream(x.copyOf(groups), x.lanes, len(parts), []gp{row, ahead, q}, func(i, offset int, m mask) {
			v, code := x.load(at(row, offset), m), x.source(at(q, probeCode+offset), m)
			x.PREFETCHT0(at(ahead, offset))
			if x.avx512 {
				x.VPDPBUSD(code, v, parts[i])
				return
			}
			x.VPMADDUBSW(code, v, v)
			x.VPMADDWD(ones, v, v)
			x.VPADDD(v, parts[i], parts[i])
		})
		x.PREFETCHT0(at(ahead, 0))
		sum := x.GP32()
		x.VMOVD(x.reduce(x.VPADDD, x.combine(x.VPADDD, parts), 4), sum)
		x.ADDL(at(probe, probeBias), sum)
		x.MOVL(sum, at(sums, 0))
		x.advance(4, sums, rows)
	})
}

func dotBytesNEON(a *neon) {
	const sums, n, rows, words, probe, groups, stride, row, ahead, q, left = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
	const codes, query, pairs, sum, middle = 0, 4, 8, 9, 10
	a.base("sums", sums)
	a.length("sums", n)
	a.base("rows", rows)
	a.base("words", words)
	a.base("probe", probe)
	a.integer("groups", groups)
	a.byteStride("groups", stride)
	a.emit("ADD $4, R%d", stride)
	a.constant(0x80808080, middle)
	a.loop(n, 1, func() {
		for i, p := range []int{row, ahead} {
			a.emit("MOVW %d(R%d), R%d", 4*i*compactAhead, rows, p)
			a.emit("MADD R%d, R%d, R%d, R%[3]d", stride, words, p)
		}
		a.emit("ADD $%d, R%d, R%d", probeCode, probe, q)
		a.emit("MOVD R%d, R%d", groups, left)
		a.zero(sum, 1)
		a.stream(left, func(values, vectors int) {
			a.load(row, values, codes)
			a.load(q, values, query)
			a.emit("PRFM (R%d), PLDL1KEEP", ahead)
			a.emit("ADD $%d, R%d", 4*values, ahead)
			for v := range vectors { // no code is −128, so two products fit in 16 bits
				a.emit("VEOR V%d.B16, V%d.B16, V%[2]d.B16", middle, codes+v)
				a.op("smull", pairs, codes+v, query+v)
				a.op("smlal2", pairs, codes+v, query+v)
				a.op("sadalp", sum, pairs)
			}
		})
		a.op("addp", sum, sum, sum)
		a.op("addp", sum, sum, sum)
		a.store(sum, 1, sums)
		a.emit("ADD $4, R%d", rows)
	})
}
