package main

const tile64Rows, tile64Columns = 4, 16

func init() {
	register("tile64", kernel{
		name: "addTile64", signature: "(dst, a []float64, b []float32)",
		avx512: tile64X86, avx2: tile64X86, neon: tile64NEON,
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
