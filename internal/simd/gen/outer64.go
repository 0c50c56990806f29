package main

func init() {
	register("outer64", kernel{
		// The strides count four bytes.
		name: "addOuter64", signature: "(dst []float64, dstStride int, a, b []float64, bStride int)",
		avx512: outer64X86, avx2: outer64X86, neon: outer64NEON,
	})
}

// outer64X86 takes two vectors of columns at a time.
func outer64X86(x *x86) {
	dstStride, bStride, lanes := x.byteStride("dstStride"), x.byteStride("bStride"), x.bytes/8
	for first := 0; first < tile64Columns; first += 2 * lanes {
		sums := make([]vector, 2*tile64Rows)
		eachSum := func(move func(i int, place mem)) {
			dst := x.base("dst")
			for i := range sums {
				if move(i, at(dst, 8*(first+i%2*lanes))); i%2 == 1 {
					x.ADDQ(dstStride, dst)
				}
			}
		}
		eachSum(func(i int, place mem) { sums[i] = x.load(place, nil) })
		a, b := x.base("a"), x.base("b")
		x.loop(x.length("a"), tile64Rows, func() {
			left, right := x.load(at(b, 8*first), nil), x.load(at(b, 8*(first+lanes)), nil)
			for row := range tile64Rows {
				v := x.vector()
				x.VBROADCASTSD(at(a, 8*row), v)
				x.VFMADD231PD(left, v, sums[2*row])
				x.VFMADD231PD(right, v, sums[2*row+1])
			}
			x.advance(8*tile64Rows, a)
			x.ADDQ(bStride, b)
		})
		eachSum(func(i int, place mem) { x.store(sums[i], nil, place) })
	}
}

// outer64NEON takes eight columns at a time.
func outer64NEON(a *neon) {
	const dst, left, right, n, p, dstStride, bStride = 0, 1, 2, 3, 4, 5, 6
	const sums, wide, value = 0, 16, 20
	a.byteStride("dstStride", dstStride)
	a.byteStride("bStride", bStride)
	for first := 0; first < tile64Columns; first += 8 {
		eachRow := func(move func(v int)) {
			a.base("dst", dst)
			for row := range tile64Rows {
				a.emit("ADD $%d, R%d, R%d", 8*first, dst, p)
				move(sums + 4*row)
				a.emit("ADD R%d, R%d", dstStride, dst)
			}
		}
		a.base("a", left)
		a.base("b", right)
		a.length("a", n)
		eachRow(func(v int) { a.load(p, 16, v) })
		a.loop(n, tile64Rows, func() {
			a.emit("ADD $%d, R%d, R%d", 8*first, right, p)
			a.load(p, 16, wide)
			a.emit("ADD R%d, R%d", bStride, right)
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
