package main

const (
	hammingBlock = 8 // simd.HammingBlock
	hammingLine  = 8 * hammingBlock
)

func init() {
	register("hamming", kernel{
		name: "hamming", signature: "(a, b []uint64) (sum int)",
		avx512: hammingX86, avx512Needs: "vpopcntdq", avx2: hammingX86, neon: hammingNEON,
	}, kernel{
		name: "scanBlocks", signature: "(found, query, blocks []uint64, count, threshold int) (rows, hits int)",
		avx512: scanBlocksX86, avx512Needs: "vpopcntdq", avx2: scanBlocksX86, neon: scanBlocksNEON,
	})
}

// differingBits returns a function that counts, in each 64-bit lane, the bits
// in which two vectors differ. AVX2 looks up each half byte (Muła, Kurz and
// Lemire, "Faster population counts using AVX2 instructions", 2018).
func (x *x86) differingBits() func(a vector, b op) vector {
	if x.avx512 {
		return func(a vector, b op) vector {
			v := x.vector()
			x.VPXORQ(b, a, v)
			x.VPOPCNTQ(v, v)
			return v
		}
	}
	// The sum of absolute differences between 4 + one count and 4 − the other adds them all.
	plus := x.broadcast128(x.table(0x06050504, 0x07060605, 0x07060605, 0x08070706))
	minus := x.broadcast128(x.table(0x02030304, 0x01020203, 0x01020203, 0x00010102))
	nibble := x.broadcast(x.table(0x0f0f0f0f))
	return func(a vector, b op) vector {
		low, high := x.vector(), x.vector()
		x.VPXOR(b, a, low)
		x.VPSRLW(imm(4), low, high)
		x.VPAND(nibble, low, low)
		x.VPAND(nibble, high, high)
		x.VPSHUFB(low, plus, low)
		x.VPSHUFB(high, minus, high)
		x.VPSADBW(high, low, low)
		return low
	}
}

func hammingX86(x *x86) {
	a, b, n := x.base("a"), x.base("b"), x.length("a")
	differ, sums := x.differingBits(), x.zeros(2)
	x.ADDQ(n, n) // in halves of words
	x.stream(n, x.lanes, len(sums), []gp{a, b}, func(i, offset int, m mask) {
		x.VPADDQ(differ(x.load(at(a, offset), m), x.source(at(b, offset), m)), sums[i], sums[i])
	})
	x.VMOVQ(x.reduce(x.VPADDQ, x.combine(x.VPADDQ, sums), 8), x.result("sum"))
}

func scanBlocksX86(x *x86) {
	const unroll = 4 // vectors
	blocks, count, stride := x.base("blocks"), x.integer("count"), x.length("query")
	x.IMUL3Q(imm(hammingLine), stride, stride)
	out, row := x.base("found"), x.number(0)
	full := x.length("found") // past it, a step's hits may not fit
	x.LEAQ(indexed(out, full, 8).Offset(-unroll*x.bytes), full)
	differ, threshold, spilled := x.differingBits(), x.vector(), x.AllocLocal(unroll*x.bytes)
	x.VPBROADCASTQ(x.param("threshold"), threshold)
	perBlock, stop := hammingLine/x.bytes, x.newLabel("stop")

	for _, group := range []int{unroll / perBlock, 1} {
		x.loop(count, group, func() {
			query, words, codes := x.base("query"), x.length("query"), x.strided(blocks, stride, group)
			sums := make([]vector, group*perBlock)
			addWord := func() {
				word := x.vector()
				x.VPBROADCASTQ(at(query, 0), word)
				for i, sum := range sums {
					bits := differ(word, codes.row(i/perBlock).Offset(i%perBlock*x.bytes))
					if sum == nil {
						sums[i] = bits
					} else {
						x.VPADDQ(bits, sum, sum)
					}
				}
				x.advance(8, query)
				x.advance(hammingLine, codes.pointers...)
			}
			addWord()
			x.DECQ(words)
			x.loop(words, 1, addWord)

			least := sums[0]
			for _, sum := range sums[1:] {
				lower := x.vector()
				x.VPMINUD(sum, least, lower)
				least = lower
			}
			x.ifAtLeast(x.within(least, threshold), 1, func() {
				x.CMPQ(out, full)
				x.JA(stop)
				x.recordHits(sums, threshold, spilled, row, out)
			})
			x.advance(group*hammingBlock, row)
			x.addTimes(group, stride, blocks)
		})
	}
	x.place(stop)
	x.MOVQ(row, x.result("rows"))
	x.SUBQ(x.base("found"), out)
	x.SHRQ(imm(3), out)
	x.MOVQ(out, x.result("hits"))
}

// within returns a bit for each 64-bit lane of v that is at most threshold.
func (x *x86) within(v, threshold vector) gp {
	bits := x.GP64()
	if x.avx512 {
		const lessOrEqual = 2
		k := x.K()
		x.VPCMPQ(imm(lessOrEqual), threshold, v, k)
		x.KMOVB(k, bits.As32())
	} else {
		above := x.vector()
		x.VPCMPGTQ(threshold, v, above)
		x.VMOVMSKPD(above, bits.As32())
		x.XORQ(imm(0b1111), bits)
	}
	return bits
}

// recordHits writes distance<<32 | row at out for each lane of sums that is
// within the threshold, and advances out. At least one is.
func (x *x86) recordHits(sums []vector, threshold vector, spilled mem, row, out gp) {
	pending := x.number(0)
	for i, sum := range sums {
		x.store(sum, nil, spilled.Offset(i*x.bytes))
		bits := x.within(sum, threshold)
		x.SHLQ(imm(i*x.bytes/8), bits)
		x.ORQ(bits, pending)
	}
	next, lane := x.newLabel("hit"), x.GP64()
	x.place(next)
	x.TZCNTQ(pending, lane) // runs as BSF, with the same result, without BMI1
	hit := x.copyOf(spilled.Idx(lane, 8))
	x.SHLQ(imm(32), hit)
	x.ADDQ(row, lane)
	x.ORQ(lane, hit)
	x.MOVQ(hit, at(out, 0))
	x.advance(8, out)
	x.LEAQ(at(pending, -1), lane)
	x.ANDQ(lane, pending)
	x.JNZ(next)
}

// addDifferingBits adds to each 32-bit lane of Vsum the bits in which Vu and Vv
// differ there, and overwrites Vv.
func (a *neon) addDifferingBits(sum, u, v int) {
	a.emit("VEOR V%d.B16, V%d.B16, V%[2]d.B16", u, v)
	a.emit("VCNT V%d.B16, V%[1]d.B16", v)
	a.op("uaddlp.h", v, v)
	a.op("uadalp.s", sum, v)
}

func hammingNEON(a *neon) {
	const left, right, n = 0, 1, 2
	const sums, u, v = 0, 4, 8
	a.base("a", left)
	a.base("b", right)
	a.length("a", n)
	a.zero(sums, 4)
	for _, words := range []int{8, 2, 1} {
		a.loop(n, words, func() {
			a.load(left, 2*words, u)
			a.load(right, 2*words, v)
			for i := range (words + 1) / 2 {
				a.addDifferingBits(sums+i, u+i, v+i)
			}
		})
	}
	a.reduceFour("addp", sums, u)
	a.emit("VMOV V%d.S[0], R%d", u, n)
	a.emit("MOVD R%d, %s", n, a.result("sum"))
}

func scanBlocksNEON(a *neon) {
	const blocks, count, threshold, found, hits, full, row, query, words, distance, hit = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
	const sums, codes, word, least = 0, 4, 8, 9
	a.base("blocks", blocks)
	a.integer("count", count)
	a.integer("threshold", threshold)
	a.base("found", found)
	a.length("found", full) // past it, a block's hits may not fit
	a.emit("SUB $%d, R%d", hammingBlock, full)
	a.emit("MOVD ZR, R%d", hits)
	a.emit("MOVD ZR, R%d", row)
	miss, stop := a.newLabel("miss"), a.newLabel("stop")
	a.loop(count, 1, func() {
		a.base("query", query)
		a.length("query", words)
		a.zero(sums, 4)
		a.loop(words, 1, func() {
			a.emit("VLD1R.P 8(R%d), [V%d.D2]", query, word)
			a.load(blocks, 2*hammingBlock, codes)
			for i := range 4 {
				a.addDifferingBits(sums+i, word, codes+i)
			}
		})
		a.op("addp", sums, sums, sums+1)
		a.op("addp", sums+1, sums+2, sums+3)
		a.op("uminp", least, sums, sums+1)
		a.op("uminp", least, least, least)
		a.op("uminp", least, least, least)
		a.emit("VMOV V%d.S[0], R%d", least, distance)
		a.emit("CMP R%d, R%d", threshold, distance)
		a.emit("BGT %s", miss)
		a.emit("CMP R%d, R%d", full, hits)
		a.emit("BGT %s", stop)
		for i := range hammingBlock { // Each is written, and kept only if it is a hit.
			a.emit("VMOV V%d.S[%d], R%d", sums+i/4, i%4, distance)
			a.emit("ADD $%d, R%d, R%d", i, row, hit)
			a.emit("ORR R%d<<32, R%d", distance, hit)
			a.emit("MOVD R%d, (R%d)(R%d<<3)", hit, found, hits)
			a.emit("CMP R%d, R%d", threshold, distance)
			a.emit("CINC LE, R%d, R%[1]d", hits)
		}
		a.place(miss)
		a.emit("ADD $%d, R%d", hammingBlock, row)
	})
	a.place(stop)
	a.emit("MOVD R%d, %s", row, a.result("rows"))
	a.emit("MOVD R%d, %s", hits, a.result("hits"))
}
