package main

// These mirror the layout in ../codes.go.
const (
	codeTile   = 64           // rows
	groupBytes = 4 * codeTile // four dimensions of a tile, or one of its terms
	probeGroup = 6

	probeBias, probeGain, probeSlack, probeLimit, probeCode = 0, 4, 8, 12, 16
	termBase, termSlack, termScale                          = 0, groupBytes, 2 * groupBytes
)

func init() {
	encodings["umin.b"] = encoding{0x6e206c00, "16b 16b 16b"}
	for _, s := range []codeScan{
		{name: "scanDot1", probes: 1}, {name: "scanDot6", probes: probeGroup},
		{name: "scanOverlap1", probes: 1, overlap: true}, {name: "scanOverlap6", probes: probeGroup, overlap: true},
	} {
		register("codes", kernel{
			name:      s.name,
			signature: "(values []float32, tiles, probes []uint32, offsets []int, groups int) (left int)",
			avx512:    s.x86, avx512Needs: "vnni", avx2: s.x86, neon: s.neon, neonNeeds: "dotProd",
		})
	}
	register("codes", kernel{
		name: "passMasks", signature: "(masks []uint64, values []float32, slacks, probes []uint32, offsets []int)",
		avx512: passMasksX86, avx2: passMasksX86,
	})
}

// A codeScan writes the values of each tile in turn, and stops at the first in
// which a row passes for some probe.
type codeScan struct {
	name    string
	overlap bool // sum min(x, q) rather than x·q
	probes  int
}

func (s codeScan) x86(x *x86) {
	values, tile, left := x.base("values"), x.base("tiles"), x.length("tiles")
	base, offsets := x.base("probes"), x.base("offsets")
	probes := make([]gp, s.probes)
	for p := range probes {
		probes[p] = x.copyOf(at(offsets, 8*p))
		x.LEAQ(indexed(base, probes[p], 4), probes[p])
	}
	// A pass fills the registers with so many vectors of rows for so many probes.
	vectors, width := 4, s.probes
	if !x.avx512 && s.probes > 1 {
		vectors, width = 2, 3
	}
	rows, group, passed := x.GP64(), x.GP64(), x.GP32()
	top, done := x.newLabel("tile"), x.newLabel("done")
	x.place(top)
	x.TESTQ(left, left)
	x.JLE(done)
	x.XORL(passed, passed)
	for offset := 0; offset < groupBytes; offset += vectors * x.bytes {
		for first := 0; first < s.probes; first += width {
			x.LEAQ(at(tile, offset), rows)
			sums := s.sumX86(x, rows, group, probes[first:first+width], vectors)
			for p := range width {
				testX86(x, sums[p], rows, probes[first+p], at(values, (first+p)*groupBytes+offset), passed)
			}
		}
	}
	x.TESTL(passed, passed)
	x.JNZ(done)
	x.ADDQ(imm(3), group)
	x.SHLQ(imm(6), group) // the words in a tile
	x.LEAQ(indexed(tile, group, 4), tile)
	x.SUBQ(group, left)
	x.JMP(top)
	x.place(done)
	x.MOVQ(left, x.result("left"))
}

// sumX86 sums over the groups, and leaves rows at the terms that follow them.
func (s codeScan) sumX86(x *x86, rows, group gp, probes []gp, vectors int) [][]vector {
	sums := make([][]vector, len(probes))
	for p := range sums {
		for range vectors {
			sums[p] = append(sums[p], x.broadcast(at(probes[p], probeBias)))
		}
	}
	var byteOnes, wordOnes vector
	if s.overlap {
		byteOnes = x.broadcast(x.table(0x01010101))
	}
	if !x.avx512 {
		wordOnes = x.broadcast(x.table(0x00010001))
	}
	x.XORQ(group, group)
	top := x.newLabel("group")
	x.place(top)
	codes := make([]vector, vectors)
	for v := range codes {
		codes[v] = x.load(at(rows, v*x.bytes), nil)
		if s.probes == 1 && v*x.bytes%64 == 0 { // one probe is bound by memory
			x.PREFETCHT0(at(rows, 4096+v*x.bytes))
		}
	}
	for p := range probes {
		q := x.broadcast(indexed(probes[p], group, 4).Offset(probeCode))
		for v, sum := range sums[p] {
			unsigned, signed := codes[v], q
			if s.overlap {
				unsigned, signed = x.vector(), byteOnes
				x.VPMINUB(q, codes[v], unsigned)
			}
			addProductsX86(x, sum, unsigned, signed, wordOnes)
		}
	}
	x.advance(groupBytes, rows)
	x.INCQ(group)
	x.CMPQ(group, x.param("groups"))
	x.JL(top)
	if s.probes == 1 {
		for offset := 0; offset < vectors*x.bytes; offset += 64 {
			for term := range 3 {
				x.PREFETCHT0(at(rows, 4096+term*groupBytes+offset))
			}
		}
	}
	return sums
}

// addProductsX86 adds four products of bytes to each lane of sum.
func addProductsX86(x *x86, sum, unsigned, signed, wordOnes vector) {
	if x.avx512 {
		x.VPDPBUSD(signed, unsigned, sum)
		return
	}
	pairs := x.vector()
	x.VPMADDUBSW(signed, unsigned, pairs)
	x.VPMADDWD(wordOnes, pairs, pairs)
	x.VPADDD(pairs, sum, sum)
}

// testX86 turns one probe's sums into values, and notes in passed whether any passes.
func testX86(x *x86, sums []vector, terms, probe gp, values mem, passed gp) {
	gain, slack := x.broadcast(at(probe, probeGain)), x.broadcast(at(probe, probeSlack))
	for v, sum := range sums {
		x.VCVTDQ2PS(sum, sum)
		x.VMULPS(at(terms, termScale+v*x.bytes), sum, sum)
		x.VFNMADD213PS(at(terms, termBase+v*x.bytes), gain, sum)
		x.VMOVUPS(sum, values.Offset(v*x.bytes))
		x.VFNMADD231PS(at(terms, termSlack+v*x.bytes), slack, sum)
	}
	least := x.combine(x.VMINPS, sums)
	x.ORL(atMostX86(x, least, x.broadcast(at(probe, probeLimit))), passed)
}

// atMostX86 returns a bit for each lane in which v ≤ limit. It overwrites v.
func atMostX86(x *x86, v, limit vector) gp {
	const lessOrEqual = 2
	bits := x.GP32()
	if x.avx512 {
		k := x.K()
		x.VCMPPS(imm(lessOrEqual), limit, v, k)
		x.KMOVW(k, bits)
	} else {
		x.VCMPPS(imm(lessOrEqual), limit, v, v)
		x.VMOVMSKPS(v, bits)
	}
	return bits
}

func passMasksX86(x *x86) {
	masks, values, slacks := x.base("masks"), x.base("values"), x.base("slacks")
	probes, offsets, n := x.base("probes"), x.base("offsets"), x.length("masks")
	x.loop(n, 1, func() {
		probe := x.copyOf(at(offsets, 0))
		slack := x.broadcast(indexed(probes, probe, 4).Offset(probeSlack))
		limit := x.broadcast(indexed(probes, probe, 4).Offset(probeLimit))
		mask := x.GP64()
		x.XORQ(mask, mask)
		for row := 0; row < codeTile; row += x.lanes {
			v := x.load(at(values, 4*row), nil)
			x.VFNMADD231PS(at(slacks, 4*row), slack, v)
			bits := atMostX86(x, v, limit).As64()
			x.SHLQ(imm(row), bits)
			x.ORQ(bits, mask)
		}
		x.MOVQ(mask, at(masks, 0))
		x.advance(8, masks, offsets)
		x.advance(groupBytes, values)
	})
}

// A pass of the NEON scan takes 16 rows, whose sums for probe p are V(4p) to V(4p+3).
const (
	neonValues, neonTile, neonLeft, neonGroups, neonRows, neonGroup, neonPassed, neonAt, neonOffset = 0, 1, 2, 3, 4, 5, 6, 7, 8
	neonProbe                                                                                       = 10 // to 15
	neonCodes, neonQuery, neonConstant, neonTemp, neonLimit                                         = 24, 28, 29, 30, 31
)

func (s codeScan) neon(a *neon) {
	a.base("values", neonValues)
	a.base("tiles", neonTile)
	a.length("tiles", neonLeft)
	a.integer("groups", neonGroups)
	a.base("probes", neonRows)
	a.base("offsets", neonAt)
	for p := range s.probes {
		a.emit("MOVD %d(R%d), R%d", 8*p, neonAt, neonProbe+p)
		a.emit("ADD R%d<<2, R%d, R%[1]d", neonProbe+p, neonRows)
	}
	if s.overlap {
		a.constant(0x01010101, neonConstant)
	} else {
		a.constant(0x80808080, neonConstant)
	}
	top, pass, done := a.newLabel("tile"), a.newLabel("pass"), a.newLabel("done")
	a.place(top)
	a.emit("CBZ R%d, %s", neonLeft, done)
	a.emit("MOVD ZR, R%d", neonPassed)
	a.emit("MOVD ZR, R%d", neonOffset)
	a.place(pass)
	a.emit("ADD R%d, R%d, R%d", neonOffset, neonTile, neonRows)
	s.sumNEON(a)
	s.testNEON(a)
	a.emit("ADD $64, R%d", neonOffset)
	a.emit("CMP $%d, R%d", groupBytes, neonOffset)
	a.emit("BLT %s", pass)
	a.emit("CBNZ R%d, %s", neonPassed, done)
	a.emit("ADD $3, R%d, R%d", neonGroups, neonAt)
	a.emit("ADD R%d<<8, R%d", neonAt, neonTile)
	a.emit("SUB R%d<<6, R%d", neonAt, neonLeft)
	a.emit("B %s", top)
	a.place(done)
	a.emit("MOVD R%d, %s", neonLeft, a.result("left"))
}

// sumNEON needs no bias: SDOT takes the codes signed, once their top bits are flipped.
func (s codeScan) sumNEON(a *neon) {
	a.zero(0, 4*s.probes)
	a.emit("MOVD $%d, R%d", probeCode, neonAt)
	a.emit("MOVD R%d, R%d", neonGroups, neonGroup)
	a.loop(neonGroup, 1, func() {
		a.emit("VLD1 (R%d), %s", neonRows, list(neonCodes, 4))
		a.emit("ADD $%d, R%d", groupBytes, neonRows)
		for v := 0; v < 4 && !s.overlap; v++ {
			a.emit("VEOR V%d.B16, V%d.B16, V%[2]d.B16", neonConstant, neonCodes+v)
		}
		for p := range s.probes {
			a.emit("FMOVS (R%d)(R%d), F%d", neonProbe+p, neonAt, neonQuery)
			if s.overlap {
				a.emit("VDUP V%d.S[0], V%[1]d.S4", neonQuery)
			}
			for v := range 4 {
				if s.overlap {
					a.op("umin.b", neonTemp, neonCodes+v, neonQuery)
					a.op("udot", 4*p+v, neonTemp, neonConstant)
				} else {
					a.opLane("sdot", 4*p+v, neonCodes+v, neonQuery, 0)
				}
			}
		}
		a.emit("ADD $4, R%d", neonAt)
	})
}

func (s codeScan) testNEON(a *neon) {
	const address = neonAt
	term := func(offset int) {
		a.emit("ADD $%d, R%d, R%d", offset, neonRows, address)
		a.emit("VLD1 (R%d), %s", address, list(neonCodes, 4))
	}
	setting := func(p, offset, v int) {
		a.emit("ADD $%d, R%d, R%d", offset, neonProbe+p, address)
		a.emit("VLD1R (R%d), [V%d.S4]", address, v)
	}
	term(termScale)
	for sum := range 4 * s.probes {
		a.op("scvtf", sum, sum)
		a.op("fmul", sum, sum, neonCodes+sum%4)
	}
	term(termBase)
	for p := range s.probes {
		setting(p, probeGain, neonQuery)
		for v := range 4 {
			a.op("fmul", 4*p+v, 4*p+v, neonQuery)
			a.op("fsub", 4*p+v, neonCodes+v, 4*p+v)
		}
		a.emit("ADD R%d, R%d, R%d", neonOffset, neonValues, address)
		a.emit("ADD $%d, R%d", p*groupBytes, address)
		a.emit("VST1 %s, (R%d)", list(4*p, 4), address)
	}
	term(termSlack)
	for p := range s.probes {
		setting(p, probeSlack, neonQuery)
		setting(p, probeLimit, neonLimit)
		for v := range 4 {
			a.op("fmls", 4*p+v, neonCodes+v, neonQuery)
			if v > 0 {
				a.op("fmin", 4*p, 4*p, 4*p+v)
			}
		}
		a.op("fcmge", 4*p, neonLimit, 4*p)
		if p > 0 {
			a.emit("VORR V%d.B16, V0.B16, V0.B16", 4*p)
		}
	}
	for half := range 2 {
		a.emit("VMOV V0.D[%d], R%d", half, address)
		a.emit("ORR R%d, R%d", address, neonPassed)
	}
}
