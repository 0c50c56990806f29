package main

const tile64Rows, tile64Columns = 4, 16

func init() {
	register("tile64", kernel{
		name: "addTile64", signature: "(dst, a []float64, b []float32)",
		avx512: tile64X86, avx2: tile64X86, neon: tile64NEON,
	}, kernel{
		name: "gatherPanel64", signature: "(dst []float64, table []float32, stride int, index []int32, values []float32)",
		avx512: gatherPanel64X86, avx2: gatherPanel64X86, neon: gatherPanel64NEON,
	})
}

// tile64X86 takes two vectors of columns at a time.
func tile64X86(x *x86) {
	dst, lanes := x.base("dst"), x.bytes/8
	for first := 0; first < tile64Columns; first += 2 * lanes {
		a, b, n := x.base("a"), x.base("b"), x.length("a")
		place := func(i int) mem { return at(dst, 8*(i/2*tile64Columns+first+i%2*lanes)) }
		sums := make([]vector, 2*tile64Rows)
		for i := range sums {
			sums[i] = x.load(place(i), nil)
		}
		x.loop(n, tile64Rows, func() {
			left, right := x.widen(at(b, 4*first), nil), x.widen(at(b, 4*(first+lanes)), nil)
			for row := range tile64Rows {
				v := x.vector()
				x.VBROADCASTSD(at(a, 8*row), v)
				x.VFMADD231PD(left, v, sums[2*row])
				x.VFMADD231PD(right, v, sums[2*row+1])
			}
			x.advance(8*tile64Rows, a)
			x.advance(4*tile64Columns, b)
		})
		for i, sum := range sums {
			x.store(sum, nil, place(i))
		}
	}
}

// tile64NEON takes eight columns at a time.
func tile64NEON(a *neon) {
	const dst, left, right, n, p = 0, 1, 2, 3, 4
	const sums, narrow, wide, value = 0, 16, 18, 22
	a.base("dst", dst)
	for first := 0; first < tile64Columns; first += 8 {
		eachRow := func(move func(v int)) {
			for row := range tile64Rows {
				a.emit("ADD $%d, R%d, R%d", 8*(row*tile64Columns+first), dst, p)
				move(sums + 4*row)
			}
		}
		a.base("a", left)
		a.base("b", right)
		a.length("a", n)
		a.emit("ADD $%d, R%d", 4*first, right)
		eachRow(func(v int) { a.load(p, 16, v) })
		a.loop(n, tile64Rows, func() {
			a.load(right, 8, narrow)
			a.emit("ADD $32, R%d", right)
			for i := range 4 {
				a.op([]string{"fcvtl", "fcvtl2"}[i%2], wide+i, narrow+i/2)
			}
			for row := range tile64Rows {
				a.emit("VLD1R.P 8(R%d), [V%d.D2]", left, value+row)
				for i := range 4 {
					a.op("fmla.d", sums+4*row+i, wide+i, value+row)
				}
			}
		})
		eachRow(func(v int) { a.store(v, 16, p) })
	}
}

func gatherPanel64X86(x *x86) {
	dst, table, stride := x.base("dst"), x.base("table"), x.byteStride("stride")
	index, values, n := x.base("index"), x.base("values"), x.length("index")
	lanes := x.bytes / 8
	sums := make([]vector, tile64Columns/lanes)
	for i := range sums {
		sums[i] = x.load(at(dst, i*x.bytes), nil)
	}
	x.loop(n, 1, func() {
		row, v := x.GP64(), x.broadcast(at(values, 0))
		x.MOVLQSX(at(index, 0), row)
		x.IMULQ(stride, row)
		x.ADDQ(table, row)
		if x.avx512 {
			x.VCVTPS2PD(v.AsY(), v)
		} else {
			x.VCVTPS2PD(v.AsX(), v)
		}
		for i, sum := range sums {
			x.VFMADD231PD(x.widen(at(row, 4*i*lanes), nil), v, sum)
		}
		x.advance(4, index, values)
	})
	for i, sum := range sums {
		x.store(sum, nil, at(dst, i*x.bytes))
	}
}

func gatherPanel64NEON(a *neon) {
	const dst, table, stride, index, values, n, row = 0, 1, 2, 3, 4, 5, 6
	const sums, narrow, wide, value = 0, 8, 12, 13
	a.base("dst", dst)
	a.base("table", table)
	a.byteStride("stride", stride)
	a.base("index", index)
	a.base("values", values)
	a.length("index", n)
	a.load(dst, 16, sums)
	a.load(dst, 16, sums+4)
	a.loop(n, 1, func() {
		a.emit("MOVW.P 4(R%d), R%d", index, row)
		a.emit("MADD R%d, R%d, R%d, R%[3]d", stride, table, row)
		a.emit("VLD1R.P 4(R%d), [V%d.S4]", values, value)
		a.op("fcvtl", value, value)
		a.load(row, 16, narrow)
		for i := range tile64Columns / 2 {
			a.op([]string{"fcvtl", "fcvtl2"}[i%2], wide, narrow+i/2)
			a.op("fmla.d", sums+i, wide, value)
		}
	})
	a.base("dst", dst)
	a.store(sums, 16, dst)
	a.store(sums+4, 16, dst)
}
