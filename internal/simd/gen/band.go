package main

import (
	"math"
	"slices"
)

// These kernels pass messages over a band: scores that depend on the difference of two labels.
// A row with margins lies between two more rows.
func init() {
	register("band",
		everywhere("maxBand", "(dst, cavity, belief, back, distances []float32, scale, slope, floor float32, reach, width int) (peak float32)",
			func(m machine) { lattice{m, greater}.maxBand() }),
		everywhere("maxBandRun", "(cavities, nodes, messages, distances, values []float32, far float32, node, in0, in1, out0, out1, stride, lookahead, count, reach, width int)",
			func(m machine) { lattice{m, greater}.maxBandRun() }),
		everywhere("addBand", "(dst, src, taps []float32, reach, width int)", func(m machine) { lattice{m, plus}.addBand() }),
		everywhere("softCavity", "(cavity, belief, back []float32, scale float32, width int) (peak float32)", func(m machine) {
			l := lattice{m, greater}
			cavity := l.pointer("cavity")
			l.expRow(cavity, cavity, l.cavity(cavity))
		}),
		everywhere("logRow", "(row, padding []float32, width int) (least float32)", func(m machine) { lattice{m, plus}.logRow() }),
		everywhere("combineRows", "(dst, a, b, c []float32, u, v float32, width int)", func(m machine) { lattice{m, plus}.combineRows() }),
	)
}

// cavity stores scale·belief − back, and returns its peak, which it also sets as the result.
func (l lattice) cavity(dst greg) vreg {
	peak := l.constant(-math.MaxFloat32)
	l.scope(func() {
		scale, lowest := l.splatParam("scale"), l.constant(-math.MaxFloat32)
		l.each(func(p []greg) {
			v, back := l.load(p[1], 0), l.load(p[2], 0)
			l.do(times, v, v, scale)
			l.do(greater, back, back, lowest)
			l.do(minus, v, v, back)
			l.store(p[0], 0, v)
			l.do(greater, peak, peak, v)
		}, dst, l.pointer("belief"), l.pointer("back"))
	})
	l.across(greater, peak)
	l.setResult("peak", peak)
	return peak
}

// band walks over the row src, which has margins, and dst. For each vector of src it calls step with
// each tap from the second on, and the fold of the two vectors at that distance. Between start and
// finish, which get the vector's offset from the pointers, it holds several vectors to hide latency.
func (l lattice) band(dst, src greg, taps string, start func(offset int) vreg, step func(sum, tap, pair vreg), finish func(sum vreg, offset int)) {
	left := l.integer("width")
	for _, vectors := range []int{4, 1} {
		l.loop(left, vectors*l.lanes(), func() {
			sums := make([]vreg, vectors)
			for i := range sums {
				sums[i] = start(4 * l.lanes() * i)
			}
			below, above, tap := l.copyOf(src), l.copyOf(src), l.pointer(taps)
			l.loop(l.integer("reach"), 1, func() {
				l.advance(-4, below)
				l.advance(4, above, tap)
				value := l.splat(tap, 0)
				for i, sum := range sums {
					pair := l.load(below, 4*l.lanes()*i)
					l.do(l.fold, pair, pair, l.load(above, 4*l.lanes()*i))
					step(sum, value, pair)
				}
			})
			for i, sum := range sums {
				finish(sum, 4*l.lanes()*i)
			}
			l.advance(4*l.lanes()*vectors, dst, src)
		})
	}
}

func (l lattice) maxBand() {
	cavity := l.pointer("cavity")
	l.skip("width", cavity)
	peak := l.cavity(cavity)
	l.maxOverBand(l.pointer("dst"), cavity, peak, l.splatParam("slope"), l.splatParam("floor"))
}

func (l lattice) maxOverBand(dst, cavity greg, peak, slope, floor vreg) {
	l.band(dst, cavity, "distances", func(offset int) vreg { return l.load(cavity, offset) }, func(best, distance, pair vreg) {
		l.do(addProduct, pair, slope, distance)
		l.do(greater, best, best, pair)
	}, func(best vreg, offset int) {
		l.do(minus, best, best, peak)
		l.do(greater, best, best, floor)
		l.store(dst, offset, best)
	})
}

// maxBandRun keeps its two cavities in rows 1 and 3 of five.
func (l lattice) maxBandRun() {
	node, messages, values := l.pointer("nodes"), l.pointer("messages"), l.pointer("values")
	l.skip("node", node)
	message := func(offset string) greg {
		p := l.copyOf(messages)
		l.skip(offset, p)
		return p
	}
	cavity := func(i int) greg {
		p := l.pointer("cavities")
		l.skip("width", slices.Repeat([]greg{p}, 1+2*i)...)
		return p
	}
	l.loop(l.integer("count"), 1, func() {
		l.scope(func() {
			rows := []greg{l.copyOf(node), message("in1"), message("in0"), message("out0"), message("out1")}
			l.skip("lookahead", slices.Concat(rows, rows[1:])...)
			l.loop(l.integer("width"), 16, func() {
				l.prefetch(rows...)
				l.advance(64, rows...)
			})
		})
		peaks := l.filled(2, -math.MaxFloat32)
		l.scope(func() {
			half, lowest := l.constant(0.5), l.constant(-math.MaxFloat32)
			rows := []greg{l.copyOf(node), message("out0"), message("out1"), message("in0"), message("in1"), cavity(0), cavity(1)}
			l.loop(l.integer("width"), l.lanes(), func() {
				belief, backs := l.load(rows[0], 0), []vreg{l.load(rows[1], 0), l.load(rows[2], 0)}
				for _, v := range []vreg{backs[0], backs[1], l.load(rows[3], 0), l.load(rows[4], 0)} {
					l.do(plus, belief, belief, v)
				}
				l.do(times, belief, belief, half)
				for i, v := range backs {
					l.do(greater, v, v, lowest)
					l.do(minus, v, belief, v)
					l.store(rows[5+i], 0, v)
					l.do(greater, peaks[i], peaks[i], v)
				}
				l.advance(4*l.lanes(), rows...)
			})
		})
		for i, out := range []string{"out0", "out1"} {
			l.scope(func() {
				slope, floor := l.splat(values, 0), l.splatParam("far")
				l.do(times, floor, floor, slope)
				l.across(greater, peaks[i])
				l.storeFirst(values, peaks[i])
				l.advance(4, values)
				l.maxOverBand(message(out), cavity(i), peaks[i], slope, floor)
			})
		}
		l.skip("stride", node, messages, messages)
	})
}

func (l lattice) addBand() {
	dst, src, centre := l.pointer("dst"), l.pointer("src"), l.splat(l.pointer("taps"), 0)
	l.skip("width", src)
	l.band(dst, src, "taps", func(offset int) vreg {
		sum := l.load(dst, offset)
		l.do(addProduct, sum, centre, l.load(src, offset))
		return sum
	}, func(sum, tap, pair vreg) { l.do(addProduct, sum, tap, pair) }, func(sum vreg, offset int) { l.store(dst, offset, sum) })
}

func (l lattice) logRow() {
	least := l.constant(1)
	l.each(func(p []greg) {
		v := l.load(p[0], 0)
		l.do(plus, v, v, l.load(p[1], 0))
		l.do(lesser, least, least, v)
		l.store(p[0], 0, l.log(v))
	}, l.pointer("row"), l.pointer("padding"))
	l.across(lesser, least)
	l.setResult("least", least)
}

func (l lattice) combineRows() {
	u, v := l.splatParam("u"), l.splatParam("v")
	l.each(func(p []greg) {
		sum := l.load(p[1], 0)
		l.do(addProduct, sum, u, l.load(p[2], 0))
		l.do(addProduct, sum, v, l.load(p[3], 0))
		l.store(p[0], 0, sum)
	}, l.pointer("dst"), l.pointer("a"), l.pointer("b"), l.pointer("c"))
}
