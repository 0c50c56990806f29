package main

import "math"

// These mirror the layout in ../lookup.go.
const (
	lookupTile  = 16 // rows
	lookupAhead = 20 // rows
	lookupShift = 16 // from a row's word to its scale
)

func init() {
	register("lookup", kernel{
		name:      "scanLookup",
		signature: "(values, lows []float32, tiles, tables, ahead []uint8, gain, shift, offset, slack float32) (least, lowest float32)",
		avx512:    scanLookupX86, avx2: scanLookupX86, neon: scanLookupNEON,
	}, kernel{
		name: "dotNibbles", signature: "(sums, rows []int32, codes []uint8, query []int8)",
		avx2: dotNibblesX86, neon: dotNibblesNEON,
	})
	encodings["smull"] = encoding{0x0e20c000, "8h 8b 8b"}
	encodings["smlal"] = encoding{0x0e208000, "8h 8b 8b"}
	encodings["smlal2"] = encoding{0x4e208000, "8h 16b 16b"}
	encodings["sadalp"] = encoding{0x4e606800, "4s 8h"}
}

func scanLookupX86(x *x86) {
	values, rows, tile := x.base("values"), x.length("values"), x.base("tiles")
	tables, half, ahead, aheadEnd := x.base("tables"), x.length("tables"), x.base("ahead"), x.length("ahead")
	x.SHRQ(imm(1), half)
	x.ADDQ(ahead, aheadEnd)
	nibble, least := x.broadcast(x.table(0x0f0f0f0f)), x.constant(infinity)
	gain, shift, offset := x.broadcast(x.param("gain")), x.broadcast(x.param("shift")), x.broadcast(x.param("offset"))
	lows, slack, lowest := x.base("lows"), x.broadcast(x.param("slack")), x.constant(infinity)
	nextLine := func() {
		x.PREFETCHT0(at(ahead, 0))
		x.advance(cacheLine, tile, ahead)
		x.CMPQ(ahead, aheadEnd)
		x.CMOVQHI(aheadEnd, ahead)
	}
	x.loop(rows, lookupTile, func() {
		// A word of both sums two rows' bytes, and one of odd the upper of them.
		sums := x.zeros(2)
		both, odd, table := sums[0], sums[1], x.copyOf(tables)
		x.loop(x.copyOf(half), cacheLine, func() {
			for part := 0; part < cacheLine; part += x.bytes {
				low, high := x.load(at(tile, part), nil), x.vector()
				x.VPSRLW(imm(4), low, high)
				for i, index := range []vector{low, high} {
					x.VANDPS(nibble, index, index)
					x.VPSHUFB(index, x.load([]mem{at(table, 0), indexed(table, half, 1)}[i].Offset(part), nil), index)
				}
				x.VPADDB(high, low, low)
				x.VPADDW(low, both, both)
				x.VPSRLW(imm(8), low, low)
				x.VPADDW(low, odd, odd)
			}
			x.advance(cacheLine, table)
			nextLine()
		})
		spare := x.vector()
		x.VPSLLW(imm(8), odd, spare)
		x.VPSUBW(spare, both, both)
		if x.avx512 { // one vector holds the whole tile
			halves := x.YMM()
			x.VMOVUPS(x.reduce(x.VPADDW, both, 16), halves.AsX())
			x.VINSERTF32X4(imm(1), x.reduce(x.VPADDW, odd, 16), halves, halves)
			x.VPMOVZXWD(halves, both)
			sums = sums[:1]
		}
		for i, sum := range sums {
			if !x.avx512 {
				x.VPMOVZXWD(x.reduce(x.VPADDW, sum, 16), sum)
			}
			x.VCVTDQ2PS(sum, sum)
			x.VFMADD213PS(shift, gain, sum)
			value := x.load(at(tile, i*x.bytes), nil)
			x.VPSLLD(imm(lookupShift), value, spare)
			x.VFNMADD231PS(spare, sum, value)
			x.VADDPS(offset, value, value)
			x.VMOVUPS(value, at(values, i*x.bytes))
			x.VMINPS(least, value, least)
			x.VFNMADD231PS(spare, slack, value)
			x.VMOVUPS(value, at(lows, i*x.bytes))
			x.VMINPS(lowest, value, lowest)
		}
		x.advance(4*lookupTile, values, lows)
		nextLine()
	})
	x.VMOVSS(x.reduce(x.VMINPS, least, 4), x.result("least"))
	x.VMOVSS(x.reduce(x.VMINPS, lowest, 4), x.result("lowest"))
}

func scanLookupNEON(a *neon) {
	const values, rows, tile, tables, half, ahead, aheadEnd, lowTable, highTable, left, lowValues = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
	const codes, lows, highs, sums, both, odd, high, nibble, least, lowest, gain, shift, offset, slack = 0, 4, 8, 12, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25
	a.base("values", values)
	a.length("values", rows)
	a.base("lows", lowValues)
	a.base("tiles", tile)
	a.base("tables", tables)
	a.length("tables", half)
	a.base("ahead", ahead)
	a.length("ahead", aheadEnd)
	a.emit("LSR $1, R%d", half)
	a.emit("ADD R%d, R%d", ahead, aheadEnd)
	a.constant(0x0f0f0f0f, nibble)
	a.constant(math.Float32bits(infinity), least)
	a.constant(math.Float32bits(infinity), lowest)
	for i, name := range []string{"gain", "shift", "offset", "slack"} {
		a.emit("MOVWU %s, R25", a.param(name))
		a.emit("VDUP R25, V%d.S4", gain+i)
	}
	loadLine := func() {
		a.load(tile, 16, codes)
		a.emit("PRFM (R%d), PLDL1KEEP", ahead)
		a.emit("ADD $%d, R%d", cacheLine, ahead)
		a.emit("CMP R%d, R%d", aheadEnd, ahead)
		a.emit("CSEL HI, R%d, R%d, R%[2]d", aheadEnd, ahead)
	}
	a.loop(rows, lookupTile, func() {
		a.zero(both, 2)
		a.emit("MOVD R%d, R%d", tables, lowTable)
		a.emit("ADD R%d, R%d, R%d", half, tables, highTable)
		a.emit("MOVD R%d, R%d", half, left)
		a.loop(left, cacheLine, func() {
			loadLine()
			a.load(lowTable, 16, lows)
			a.load(highTable, 16, highs)
			for i := range 4 {
				a.emit("VUSHR $4, V%d.B16, V%d.B16", codes+i, high)
				a.emit("VAND V%d.B16, V%d.B16, V%[2]d.B16", nibble, codes+i)
				a.emit("VTBL V%d.B16, [V%d.B16], V%[1]d.B16", codes+i, lows+i)
				a.emit("VTBL V%d.B16, [V%d.B16], V%[1]d.B16", high, highs+i)
				a.emit("VADD V%d.B16, V%d.B16, V%[2]d.B16", high, codes+i)
				a.emit("VADD V%d.H8, V%d.H8, V%[2]d.H8", codes+i, both)
				a.emit("VUSRA $8, V%d.H8, V%d.H8", codes+i, odd)
			}
		})
		a.emit("VSHL $8, V%d.H8, V%d.H8", odd, high)
		a.emit("VSUB V%d.H8, V%d.H8, V%[2]d.H8", high, both)
		loadLine()
		for i := range 4 {
			a.emit([]string{"VUXTL V%d.H4, V%d.S4", "VUXTL2 V%d.H8, V%d.S4"}[i%2], both+i/2, sums+i)
			a.op("scvtf", sums+i, sums+i)
			a.op("fmul", sums+i, sums+i, gain)
			a.op("fadd", sums+i, sums+i, shift)
			a.emit("VSHL $%d, V%d.S4, V%d.S4", lookupShift, codes+i, high)
			a.op("fmls", codes+i, sums+i, high)
			a.op("fadd", codes+i, codes+i, offset)
			a.op("fmin", least, least, codes+i)
			a.emit("VMOV V%d.B16, V%d.B16", codes+i, sums+i)
			a.op("fmls", sums+i, slack, high)
			a.op("fmin", lowest, lowest, sums+i)
		}
		a.store(codes, lookupTile, values)
		a.store(sums, lookupTile, lowValues)
	})
	for i, name := range []string{"least", "lowest"} {
		a.op("fminp", least+i, least+i, least+i)
		a.op("fminp", least+i, least+i, least+i)
		a.emit("FMOVS F%d, %s", least+i, a.result(name))
	}
}

// dotNibblesX86 loads each row while it sums the one that is lookupAhead before.
func dotNibblesX86(x *x86) {
	sums, n, rows, codes := x.base("sums"), x.length("sums"), x.base("rows"), x.base("codes")
	query, dim := x.base("query"), x.length("query")
	stride := x.copyOf(dim)
	x.SHRQ(imm(1), stride)
	x.ADDQ(imm(4), stride)
	nibble, ones := x.broadcast(x.table(0x0f0f0f0f)), x.broadcast(x.table(0x00010001))
	shifts := x.load(x.table(0, 0, 0, 0, 4, 4, 4, 4), nil)
	address := func(i int) gp {
		p := x.GP64()
		x.MOVLQSX(at(rows, 4*i), p)
		x.IMULQ(stride, p)
		x.ADDQ(codes, p)
		return p
	}
	x.loop(n, 1, func() {
		row, ahead, q, sum := address(0), address(lookupAhead), x.copyOf(query), x.zeros(1)[0]
		x.loop(x.copyOf(dim), x.bytes, func() {
			v := x.broadcast128(at(row, 0))
			x.PREFETCHT0(at(ahead, 0))
			x.VPSRLVD(shifts, v, v)
			x.VPAND(nibble, v, v)
			x.VPMADDUBSW(at(q, 0), v, v)
			x.VPMADDWD(ones, v, v)
			x.VPADDD(v, sum, sum)
			x.advance(x.bytes/2, row, ahead)
			x.advance(x.bytes, q)
		})
		x.PREFETCHT0(at(ahead, 0))
		x.VMOVSS(x.reduce(x.VPADDD, sum, 4), at(sums, 0))
		x.advance(4, sums, rows)
	})
}

func dotNibblesNEON(a *neon) {
	const sums, n, rows, codes, query, dim, stride, row, ahead, q, left = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
	const low, high, values, pairs, sum, nibble = 0, 1, 2, 4, 5, 6
	a.base("sums", sums)
	a.length("sums", n)
	a.base("rows", rows)
	a.base("codes", codes)
	a.base("query", query)
	a.length("query", dim)
	a.emit("LSR $1, R%d, R%d", dim, stride)
	a.emit("ADD $4, R%d", stride)
	a.constant(0x0f0f0f0f, nibble)
	a.loop(n, 1, func() {
		for i, p := range []int{row, ahead} {
			a.emit("MOVW %d(R%d), R%d", 4*i*lookupAhead, rows, p)
			a.emit("MADD R%d, R%d, R%d, R%[3]d", stride, codes, p)
		}
		a.emit("MOVD R%d, R%d", query, q)
		a.emit("MOVD R%d, R%d", dim, left)
		a.zero(sum, 1)
		a.loop(left, 32, func() {
			a.load(row, 4, low)
			a.load(q, 8, values)
			a.emit("PRFM (R%d), PLDL1KEEP", ahead)
			a.emit("ADD $16, R%d", ahead)
			a.emit("VUSHR $4, V%d.B16, V%d.B16", low, high)
			a.emit("VAND V%d.B16, V%d.B16, V%[2]d.B16", nibble, low)
			a.op("smull", pairs, low, values)
			a.op("smlal2", pairs, low, values)
			a.op("smlal", pairs, high, values+1)
			a.op("smlal2", pairs, high, values+1)
			a.op("sadalp", sum, pairs)
		})
		a.emit("PRFM (R%d), PLDL1KEEP", ahead)
		a.op("addp", sum, sum, sum)
		a.op("addp", sum, sum, sum)
		a.store(sum, 1, sums)
		a.emit("ADD $4, R%d", rows)
	})
}
