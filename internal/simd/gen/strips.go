package main

// A strip is 16 float64 values, which stay in registers while the rows pass.
const stripBytes, stripShift = 128, 7

func init() {
	const signature = "(v, table []float64, index []int32, values []float32) (ok bool)"
	for i, name := range []string{"gatherStrips", "scatterStrips"} {
		body := func(x *x86) { stripsX86(x, i == 1) }
		register("strips", kernel{
			name: name, signature: signature, avx512: body, avx2: body, neon: func(a *neon) { stripsNEON(a, i == 1) },
		})
	}
	register("strips", kernel{
		name: "rotateStrips", signature: "(table, rotations []float64)",
		avx512: rotateStripsX86, avx2: rotateStripsX86, neon: rotateStripsNEON,
	}, kernel{
		name: "reflectStrips", signature: "(along, table, u, next []float64)",
		avx512: reflectStripsX86, avx2: reflectStripsX86, neon: reflectStripsNEON,
	})
}

func stripsX86(x *x86, scatter bool) {
	v, table, rows, index, values := x.base("v"), x.base("table"), x.length("table"), x.base("index"), x.base("values")
	x.SHRQ(imm(stripShift-3), rows)
	own, end := make([]vector, stripBytes/x.bytes), x.newLabel("end")
	for i := range own {
		own[i] = x.load(at(v, i*x.bytes), nil)
	}
	x.MOVB(imm(0), x.result("ok"))
	x.loop(x.length("index"), 1, func() {
		row, value := x.GP64(), x.vector()
		x.MOVLQSX(at(index, 0), row)
		x.CMPQ(row, rows)
		x.JCC(end)
		x.SHLQ(imm(stripShift), row)
		x.ADDQ(table, row)
		if narrow := x.broadcast(at(values, 0)); x.avx512 {
			x.VCVTPS2PD(narrow.AsY(), value)
		} else {
			x.VCVTPS2PD(narrow.AsX(), value)
		}
		for i, part := range own {
			if place := at(row, i*x.bytes); scatter {
				sum := x.load(place, nil)
				x.VFMADD231PD(part, value, sum)
				x.store(sum, nil, place)
			} else {
				x.VFMADD231PD(place, value, part)
			}
		}
		x.advance(4, index, values)
	})
	for i := 0; i < len(own) && !scatter; i++ {
		x.store(own[i], nil, at(v, i*x.bytes))
	}
	x.MOVB(imm(1), x.result("ok"))
	x.place(end)
}

func stripsNEON(a *neon, scatter bool) {
	const v, table, rows, index, values, count, in, out = 0, 1, 2, 3, 4, 5, 6, 7
	const own, row, value, words = 0, 8, 16, 16
	a.base("v", v)
	a.base("v", in)
	a.base("table", table)
	a.length("table", rows)
	a.emit("LSR $%d, R%d", stripShift-3, rows)
	a.base("index", index)
	a.base("values", values)
	a.length("index", count)
	a.load(in, words, own)
	a.load(in, words, own+4)
	a.emit("MOVB ZR, %s", a.result("ok"))
	end := a.newLabel("end")
	a.loop(count, 1, func() {
		a.emit("MOVW.P 4(R%d), R%d", index, in)
		a.emit("CMP R%d, R%d", rows, in)
		a.emit("BHS %s", end)
		a.emit("ADD R%d<<%d, R%d, R%[1]d", in, stripShift, table)
		a.emit("MOVD R%d, R%d", in, out)
		a.emit("VLD1R.P 4(R%d), %s", values, list(value, 1))
		a.op("fcvtl", value, value)
		a.load(in, words, row)
		a.load(in, words, row+4)
		sum, term := own, row
		if scatter {
			sum, term = row, own
		}
		for i := range stripBytes / 16 {
			a.op("fmla.d", sum+i, term+i, value)
		}
		if scatter {
			a.store(row, words, out)
			a.store(row+4, words, out)
		}
	})
	if !scatter {
		a.store(own, words, v)
		a.store(own+4, words, v)
	}
	a.emit("MOVD $1, R%d", count)
	a.emit("MOVB R%d, %s", count, a.result("ok"))
	a.place(end)
}

// rotateStripsX86 starts at the last row, and carries the row that the next rotation needs.
func rotateStripsX86(x *x86) {
	row, rotation, n := x.base("table"), x.base("rotations"), x.length("rotations")
	x.addTimes(stripBytes/2, n, row)
	x.addTimes(8, n, rotation)
	carried := make([]vector, stripBytes/x.bytes)
	for i := range carried {
		carried[i] = x.load(at(row, i*x.bytes), nil)
	}
	x.loop(n, 2, func() {
		x.advance(-stripBytes, row)
		x.advance(-16, rotation)
		cos, sin := x.vector(), x.vector()
		x.VBROADCASTSD(at(rotation, 0), cos)
		x.VBROADCASTSD(at(rotation, 8), sin)
		for i, second := range carried {
			first, done := x.load(at(row, i*x.bytes), nil), x.vector()
			x.VMULPD(first, sin, done)
			x.VFMADD231PD(second, cos, done)
			x.store(done, nil, at(row, stripBytes+i*x.bytes))
			x.VMULPD(first, cos, first)
			x.VFNMADD213PD(first, sin, second)
		}
	})
	for i, v := range carried {
		x.store(v, nil, at(row, i*x.bytes))
	}
}

func rotateStripsNEON(a *neon) {
	const row, rotation, n = 0, 1, 2
	const carried, first, done, cos, sin, vectors = 0, 8, 9, 10, 11, stripBytes / 16
	a.base("table", row)
	a.base("rotations", rotation)
	a.length("rotations", n)
	a.addTimes(stripBytes/2, n, row)
	a.addTimes(8, n, rotation)
	for i := range vectors {
		a.emit("FMOVQ %d(R%d), F%d", 16*i, row, carried+i)
	}
	a.loop(n, 2, func() {
		a.emit("SUB $%d, R%d", stripBytes, row)
		a.emit("SUB $16, R%d", rotation)
		a.emit("VLD2R (R%d), [V%d.D2, V%d.D2]", rotation, cos, sin)
		for i := range vectors {
			a.emit("FMOVQ %d(R%d), F%d", 16*i, row, first)
			a.op("fmul.d", done, first, sin)
			a.op("fmla.d", done, carried+i, cos)
			a.emit("FMOVQ F%d, %d(R%d)", done, stripBytes+16*i, row)
			a.op("fmul.d", first, first, cos)
			a.op("fmls.d", first, carried+i, sin)
			a.emit("VMOV V%d.B16, V%d.B16", first, carried+i)
		}
	})
	for i := range vectors {
		a.emit("FMOVQ F%d, %d(R%d)", carried+i, 16*i, row)
	}
}

func reflectStripsX86(x *x86) {
	result, row, u, next := x.base("along"), x.base("table"), x.base("u"), x.base("next")
	along, sums := make([]vector, stripBytes/x.bytes), x.zeros(stripBytes/x.bytes)
	for i := range along {
		along[i] = x.load(at(result, i*x.bytes), nil)
	}
	x.loop(x.length("u"), 1, func() {
		before, after := x.vector(), x.vector()
		x.VBROADCASTSD(at(u, 0), before)
		x.VBROADCASTSD(at(next, 0), after)
		for i, sum := range sums {
			v := x.load(at(row, i*x.bytes), nil)
			x.VFNMADD231PD(along[i], before, v)
			x.store(v, nil, at(row, i*x.bytes))
			x.VFMADD231PD(v, after, sum)
		}
		x.advance(8, u, next)
		x.advance(stripBytes, row)
	})
	for i, sum := range sums {
		x.store(sum, nil, at(result, i*x.bytes))
	}
}

func reflectStripsNEON(a *neon) {
	const result, row, u, next, n = 0, 1, 2, 3, 4
	const along, sums, v, before, after, vectors = 0, 8, 16, 17, 18, stripBytes / 16
	a.base("along", result)
	a.base("table", row)
	a.base("u", u)
	a.base("next", next)
	a.length("u", n)
	a.zero(sums, vectors)
	for i := range vectors {
		a.emit("FMOVQ %d(R%d), F%d", 16*i, result, along+i)
	}
	a.loop(n, 1, func() {
		a.emit("VLD1R.P 8(R%d), [V%d.D2]", u, before)
		a.emit("VLD1R.P 8(R%d), [V%d.D2]", next, after)
		for i := range vectors {
			a.emit("FMOVQ %d(R%d), F%d", 16*i, row, v)
			a.op("fmls.d", v, along+i, before)
			a.emit("FMOVQ F%d, %d(R%d)", v, 16*i, row)
			a.op("fmla.d", sums+i, v, after)
		}
		a.emit("ADD $%d, R%d", stripBytes, row)
	})
	for i := range vectors {
		a.emit("FMOVQ F%d, %d(R%d)", sums+i, 16*i, result)
	}
}
