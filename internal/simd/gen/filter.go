package main

import "math"

func init() {
	register("filter", kernel{
		name: "filter", signature: "(dst []float32, to []int32, src []float32, from []int32, weights []float32, stride, n, add int)",
		avx512: filterX86, avx2: filterX86, neon: filterNEON,
	}, kernel{
		name: "influence", signature: "(z, keep []float32)",
		avx512: influenceX86, avx2: influenceX86, neon: influenceNEON,
	})
}

// filterVectors is the width of the block of sums that stays in registers. Its
// height is as many outputs as fit, and then as many as are left.
const filterVectors = 3

func filterX86(x *x86) {
	dst, src, n, stride := x.base("dst"), x.base("src"), x.integer("n"), x.byteStride("stride")
	x.loop(n, filterVectors*x.lanes, func() {
		to, outputs, column := x.base("to"), x.length("to"), x.base("weights")
		for height := x.lanes / 2; height > 0; height-- {
			x.loop(outputs, height, func() {
				sums := x.zeros(height * filterVectors)
				filterSumsX86(x, sums, src, column, stride)
				filterStoreX86(x, sums, dst, to)
				x.advance(4*height, to, column)
			})
		}
		x.advance(filterVectors*x.bytes, dst, src)
	})
}

func filterSumsX86(x *x86, sums []vector, src, column, stride gp) {
	from, inputs, weights, offset := x.base("from"), x.length("from"), x.copyOf(column), x.GP64()
	x.loop(inputs, 1, func() {
		x.MOVLQSX(at(from, 0), offset)
		var values [filterVectors]vector
		for v := range values {
			values[v] = x.load(indexed(src, offset, 4).Offset(v*x.bytes), nil)
		}
		for j := range len(sums) / filterVectors {
			weight := x.broadcast(at(weights, 4*j))
			for v, value := range values {
				x.VFMADD231PS(value, weight, sums[j*filterVectors+v])
			}
		}
		x.advance(4, from)
		x.ADDQ(stride, weights)
	})
}

// filterStoreX86 finishes one output before it reads the next, as they may overlap.
func filterStoreX86(x *x86, sums []vector, dst, to gp) {
	each := func(add bool) {
		offset := x.GP64()
		for j := range len(sums) / filterVectors {
			x.MOVLQSX(at(to, 4*j), offset)
			for v, sum := range sums[j*filterVectors:][:filterVectors] {
				place := indexed(dst, offset, 4).Offset(v * x.bytes)
				if add {
					x.VADDPS(place, sum, sum)
				}
				x.store(sum, nil, place)
			}
		}
	}
	done := x.newLabel("stored")
	x.ifAtLeast(x.integer("add"), 1, func() {
		each(true)
		x.JMP(done)
	})
	each(false)
	x.place(done)
}

func filterNEON(a *neon) {
	const dst, src, n, stride, add, to, outputs, column, from, inputs, weights, place = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
	const values, weight = 24, 27 // after the sums
	locate := func(table, base int) {
		a.emit("MOVW.P 4(R%d), R%d", table, place)
		a.emit("ADD R%d<<2, R%d, R%[1]d", place, base)
	}
	block := func(height int) {
		a.zero(0, height*filterVectors)
		a.base("from", from)
		a.length("from", inputs)
		a.emit("MOVD R%d, R%d", column, weights)
		a.loop(inputs, 1, func() {
			locate(from, src)
			a.load(place, 4*filterVectors, values)
			for j := range height {
				lane := j % 4
				if j >= height&^3 {
					a.emit("FMOVS %d(R%d), F%d", 4*j, weights, weight)
					lane = 0
				} else if lane == 0 {
					a.emit("FMOVQ %d(R%d), F%d", 4*j, weights, weight)
				}
				for v := range filterVectors {
					a.opLane("fmla", j*filterVectors+v, values+v, weight, lane)
				}
			}
			a.emit("ADD R%d, R%d", stride, weights)
		})
		for sum := 0; sum < height*filterVectors; sum += filterVectors {
			locate(to, dst)
			a.ifAtLeast(add, 1, func() {
				a.emit("VLD1 (R%d), %s", place, list(values, filterVectors))
				for v := range filterVectors {
					a.op("fadd", sum+v, sum+v, values+v)
				}
			})
			a.store(sum, 4*filterVectors, place)
		}
		a.emit("ADD $%d, R%d", 4*height, column)
	}
	a.base("dst", dst)
	a.base("src", src)
	a.integer("n", n)
	a.integer("add", add)
	a.byteStride("stride", stride)
	a.loop(n, 4*filterVectors, func() {
		a.base("to", to)
		a.length("to", outputs)
		a.base("weights", column)
		for height := 8; height > 0; height-- {
			a.loop(outputs, height, func() { block(height) })
		}
		a.emit("ADD $%d, R%d", 16*filterVectors, dst)
		a.emit("ADD $%d, R%d", 16*filterVectors, src)
	})
}

// influenceX86 multiplies z by keep/(1+z²).
func influenceX86(x *x86) {
	zs, left, one := x.base("z"), x.length("z"), x.constant(1)
	top := x.newLabel("row")
	x.place(top)
	keep, n := x.base("keep"), x.length("keep")
	x.SUBQ(n, left)
	x.loop(n, filterVectors*x.lanes, func() {
		for offset := 0; offset < filterVectors*x.bytes; offset += x.bytes {
			z, r := x.load(at(zs, offset), nil), x.vector()
			x.VMOVAPS(one, r)
			x.VFMADD231PS(z, z, r)
			x.VDIVPS(r, x.load(at(keep, offset), nil), r)
			x.VMULPS(r, z, z)
			x.store(z, nil, at(zs, offset))
		}
		x.advance(filterVectors*x.bytes, zs, keep)
	})
	x.ifAtLeast(left, 1, func() { x.JMP(top) })
}

func influenceNEON(a *neon) {
	const zs, keep, n, left = 0, 2, 3, 4
	const z, r, t, one = 0, 8, 12, 16
	a.base("z", zs)
	a.length("z", left)
	a.constant(math.Float32bits(1), one)
	top := a.newLabel("row")
	a.place(top)
	a.base("keep", keep)
	a.length("keep", n)
	a.emit("SUB R%d, R%d", n, left)
	a.loop(n, 16, func() {
		a.emit("VLD1 (R%d), %s", zs, list(z, 4))
		a.load(keep, 16, r)
		for v := range 4 {
			a.emit("VMOV V%d.B16, V%d.B16", one, t+v)
			a.op("fmla", t+v, z+v, z+v)
			a.op("fdiv", r+v, r+v, t+v)
			a.op("fmul", z+v, z+v, r+v)
		}
		a.store(z, 16, zs)
	})
	a.ifAtLeast(left, 1, func() { a.emit("B %s", top) })
}
