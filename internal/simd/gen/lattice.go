package main

import "math"

// These kernels work on rows of labels, padded to a multiple of labelBlock.
const (
	labelBlock = 16
	chainFloor = 0x1p-72 // simd.ChainFloor
)

var minusInf = float32(math.Inf(-1))

func init() {
	const (
		chain   = "(states, messages, nodes, sums, table []float32, labels, width, steps, at, step, sumAt, sumStep, tableAt, tableStep int)"
		message = "(dst, cavity, belief, back, table, padding []float32, scale float32, labels, width int) (peak, least float32)"
	)
	register("lattice",
		everywhere("sumChain", chain, func(m machine) { lattice{m, plus}.chain() }),
		everywhere("maxChain", chain, func(m machine) { lattice{m, greater}.chain() }),
		everywhere("sumMessage", message, func(m machine) { lattice{m, plus}.message() }),
		everywhere("maxMessage", message, func(m machine) { lattice{m, greater}.message() }),
		everywhere("softRows", "(dst, src, peaks []float32, rows, width int)", func(m machine) { lattice{m, greater}.softRows() }),
		everywhere("unitRows", "(dst, a, b, sums []float32, rows, width, step int)", func(m machine) { lattice{m, plus}.unitRows() }),
		everywhere("addLabelRows", "(dst, base, src []float32, weight float32, rows, width int)", func(m machine) { lattice{m, plus}.addRows() }),
		everywhere("bestLabel", "(a, b, ranks []float32, width int) (rank float32)", func(m machine) { lattice{m, greater}.bestLabel() }),
		everywhere("positiveSum", "(x []float32, width int) (sum float32)", func(m machine) { lattice{m, plus}.positiveSum() }),
		everywhere("pairSums", "(dst, left, right, scales, table []float32, labels, groups, width, rows int) (sum float32)", func(m machine) { lattice{m, plus}.pairSums() }),
	)
}

// A lattice emits the kernels of one semiring: sum-product if fold is plus, and
// max-plus if it is greater.
type lattice struct {
	machine
	fold operation
}

// identity returns a new register that folding leaves no trace of. A maximum
// starts finite, so that subtracting it from -Inf gives no NaN.
func (l lattice) identity() vreg {
	if l.fold == plus {
		return l.constant(0)
	}
	return l.constant(-math.MaxFloat32)
}

// skip adds an int parameter, which counts values, to the pointers.
func (l lattice) skip(param string, pointers ...greg) {
	l.scope(func() {
		bytes := l.bytes(param)
		for _, p := range pointers {
			l.add(p, bytes)
		}
	})
}

// each runs body on the vectors of a row, given copies of the pointers.
func (l lattice) each(body func(p []greg), pointers ...greg) {
	l.scope(func() {
		copies := make([]greg, len(pointers))
		for i, p := range pointers {
			copies[i] = l.copyOf(p)
		}
		l.loop(l.integer("width"), l.lanes(), func() {
			body(copies)
			l.advance(4*l.lanes(), copies...)
		})
	})
}

// filled returns n new registers set to value.
func (l lattice) filled(n int, value float32) []vreg {
	vectors := []vreg{l.constant(value)}
	for len(vectors) < n {
		vectors = append(vectors, l.vector())
		l.move(vectors[len(vectors)-1], vectors[0])
	}
	return vectors
}

// product multiplies a row by a table, and hands each vector of the result to
// finish, with its offset from the pointers. Those end up one row further on.
// Rows of the table go to several accumulators in turn, to hide latency.
func (l lattice) product(row, table greg, finish func(v vreg, offset int), pointers ...greg) {
	l.scope(func() {
		column, left, stride := l.copyOf(table), l.integer("width"), l.bytes("width")
		for _, span := range []int{2 * labelBlock, labelBlock} {
			vectors := span / l.lanes()
			ways := min(4, max(8/vectors, 1))
			l.loop(left, span, func() {
				sums := l.filled(ways*vectors, map[operation]float32{greater: minusInf}[l.fold])
				value, entry, rows := l.copyOf(row), l.copyOf(column), l.integer("labels")
				take := func(count int) {
					l.loop(rows, count, func() {
						for w := range count {
							l.scope(func() { l.accumulate(sums[w*vectors:][:vectors], l.splat(value, 4*w), entry) })
							l.add(entry, stride)
						}
						l.advance(4*count, value)
					})
				}
				for count := ways; count > 0; count /= 2 {
					take(count)
				}
				for half := len(sums) / 2; half >= vectors; half /= 2 {
					for i := range half {
						l.do(l.fold, sums[i], sums[i], sums[i+half])
					}
				}
				for i, v := range sums[:vectors] {
					l.scope(func() { finish(v, 4*l.lanes()*i) })
				}
				l.advance(4*span, append(pointers, column)...)
			})
		}
	})
}

// accumulate folds value times the vectors at entry into sums.
func (l lattice) accumulate(sums []vreg, value vreg, entry greg) {
	for i, sum := range sums {
		l.scope(func() {
			t := l.load(entry, 4*l.lanes()*i)
			if l.fold == plus {
				l.do(addProduct, sum, value, t)
				return
			}
			l.do(plus, t, t, value)
			l.do(greater, sum, sum, t)
		})
	}
}

// chain scales each step by the fold of the state before it, which is ready by
// the time that the product is.
func (l lattice) chain() {
	states, nodes, table, steps := l.pointer("states"), l.pointer("nodes"), l.pointer("table"), l.integer("steps")
	rows := []greg{states, nodes}
	var messages, sums greg
	if l.fold == plus {
		messages, sums = l.pointer("messages"), l.pointer("sums")
		rows = append(rows, messages)
		l.skip("sumAt", sums)
	}
	l.skip("at", rows...)
	l.skip("tableAt", table)
	total, scale := l.identity(), l.vector()
	l.each(func(p []greg) { l.do(l.fold, total, total, l.load(p[0], 0)) }, states)
	finishRow := func() {
		l.across(l.fold, total)
		if l.fold == plus {
			l.storeFirst(sums, total)
			l.skip("sumStep", sums)
			l.do(over, scale, l.constant(1), total)
		} else {
			l.move(scale, total)
		}
		l.move(total, l.identity())
	}
	l.scope(finishRow)
	l.loop(steps, 1, func() {
		before := l.copyOf(states)
		l.skip("step", rows...)
		l.product(before, table, func(v vreg, offset int) {
			if l.fold == plus {
				message := l.constant(chainFloor)
				l.do(addProduct, message, v, scale)
				l.store(messages, offset, message)
				l.do(times, v, message, l.load(nodes, offset))
			} else {
				l.do(minus, v, v, scale)
				l.do(plus, v, v, l.load(nodes, offset))
			}
			l.store(states, offset, v)
			l.do(l.fold, total, total, v)
		}, rows...)
		back := l.bytes("width")
		for _, p := range rows {
			l.subtract(p, back)
		}
		l.skip("tableStep", table)
		finishRow()
	})
}

func (l lattice) message() {
	cavity := l.pointer("cavity")
	peak := l.cavity(cavity)
	dst, table, least := l.pointer("dst"), l.pointer("table"), l.constant(1)
	if l.fold == greater {
		l.product(cavity, table, func(v vreg, offset int) {
			l.do(minus, v, v, peak)
			l.store(dst, offset, v)
		}, dst)
	} else {
		l.expRow(cavity, cavity, peak)
		padding := l.pointer("padding")
		l.product(cavity, table, func(v vreg, offset int) {
			l.do(plus, v, v, l.load(padding, offset))
			l.do(lesser, least, least, v)
			l.store(dst, offset, l.log(v))
		}, dst, padding)
		l.across(lesser, least)
	}
	l.setResult("least", least)
}

// polynomial returns a new register set to the series at x, highest power first.
func (l lattice) polynomial(series []float32, x vreg) vreg {
	sum := l.constant(series[0])
	for _, c := range series[1:] {
		l.scope(func() {
			next := l.constant(c)
			l.do(addProduct, next, sum, x)
			l.move(sum, next)
		})
	}
	return sum
}

// expRow stores exp(src − peak), which is at most 1. So 2ⁿ takes one factor,
// and the lowest n makes that factor 0.
func (l lattice) expRow(dst, src greg, peak vreg) {
	l.each(func(p []greg) {
		r, n := l.load(p[1], 0), l.vector()
		l.do(minus, r, r, peak)
		l.do(greater, r, r, l.constant(-exponentBias*math.Ln2))
		power := l.constant(rounder + exponentBias)
		l.do(addProduct, power, r, l.constant(math.Log2E))
		l.do(minus, n, power, l.constant(rounder+exponentBias))
		l.do(addProduct, r, n, l.constant(-ln2High))
		l.do(addProduct, r, n, l.constant(-ln2Low))
		l.toExponent(power, power)
		l.do(times, r, power, l.polynomial(expSeries, r))
		l.store(p[0], 0, r)
	}, dst, src)
}

// log overwrites v = 2ⁿ·f, where √½ ≤ f < √2, and returns a register set to
// n·ln 2 + 2·artanh((f − 1)/(f + 1)).
func (l lattice) log(v vreg) vreg {
	n, t := l.constant(math.Sqrt2/2), l.vector()
	l.do(minusInt, n, v, n)
	l.fromExponent(n, n)
	l.toExponent(t, n)
	l.do(minusInt, v, v, t)
	one := l.constant(1)
	l.do(plus, t, v, one)
	l.do(minus, v, v, one)
	l.do(over, v, v, t)
	l.toFloat(n, n)
	l.do(times, n, n, l.constant(math.Ln2))
	l.do(times, t, v, v)
	l.do(addProduct, n, v, l.polynomial([]float32{2.0 / 7, 2.0 / 5, 2.0 / 3, 2}, t))
	return n
}

func (l lattice) softRows() {
	dst, src, peaks := l.pointer("dst"), l.pointer("src"), l.pointer("peaks")
	l.loop(l.integer("rows"), 1, func() {
		peak := l.identity()
		l.each(func(p []greg) { l.do(greater, peak, peak, l.load(p[0], 0)) }, src)
		l.across(greater, peak)
		l.storeFirst(peaks, peak)
		l.expRow(dst, src, peak)
		l.advance(4, peaks)
		l.skip("width", dst, src)
	})
}

func (l lattice) unitRows() {
	dst, a, b, sums := l.pointer("dst"), l.pointer("a"), l.pointer("b"), l.pointer("sums")
	l.loop(l.integer("rows"), 1, func() {
		sum := l.identity()
		l.each(func(p []greg) { l.do(addProduct, sum, l.load(p[0], 0), l.load(p[1], 0)) }, a, b)
		l.across(plus, sum)
		l.storeFirst(sums, sum)
		l.each(func(p []greg) {
			v := l.load(p[1], 0)
			l.do(times, v, v, l.load(p[2], 0))
			l.do(over, v, v, sum)
			l.store(p[0], 0, v)
		}, dst, a, b)
		l.advance(4, sums)
		l.skip("width", dst, a)
		l.skip("step", b)
	})
}

func (l lattice) addRows() {
	weight, stride := l.splatParam("weight"), l.bytes("width")
	l.each(func(p []greg) {
		sum, row := l.load(p[1], 0), l.copyOf(p[2])
		l.loop(l.integer("rows"), 1, func() {
			l.do(addProduct, sum, weight, l.load(row, 0))
			l.add(row, stride)
		})
		l.store(p[0], 0, sum)
	}, l.pointer("dst"), l.pointer("base"), l.pointer("src"))
}

// bestLabel takes the greatest of the ranks, which count down, in the lanes
// that hold the maximum.
func (l lattice) bestLabel() {
	a, b, best := l.pointer("a"), l.pointer("b"), l.constant(minusInf)
	sum := func(p []greg) vreg {
		v := l.load(p[0], 0)
		l.do(plus, v, v, l.load(p[1], 0))
		return v
	}
	l.each(func(p []greg) { l.do(greater, best, best, sum(p)) }, a, b)
	l.across(greater, best)
	found, ranks, step := l.constant(0), l.load(l.pointer("ranks"), 0), l.constant(float32(l.lanes()))
	l.each(func(p []greg) {
		v := sum(p)
		l.do(equal, v, v, best)
		l.do(bitAnd, v, v, ranks)
		l.do(greater, found, found, v)
		l.do(minus, ranks, ranks, step)
	}, a, b)
	l.across(greater, found)
	l.setResult("rank", found)
}

func (l lattice) positiveSum() {
	x, sums, zero := l.pointer("x"), l.filled(labelBlock/l.lanes(), 0), l.constant(0)
	l.loop(l.integer("width"), labelBlock, func() {
		for i, sum := range sums {
			v := l.load(x, 4*l.lanes()*i)
			l.do(greater, v, zero, v)
			l.do(plus, sum, sum, v)
		}
		l.advance(4*labelBlock, x)
	})
	for _, sum := range sums[1:] {
		l.do(plus, sums[0], sums[0], sum)
	}
	l.across(plus, sums[0])
	l.setResult("sum", sums[0])
}

// pairSums fills padded rows of dst in groups of four, two vectors at a time.
// Then it multiplies them by the table while it closes the gaps between them.
func (l lattice) pairSums() {
	const group = 4
	stride := l.bytes("width")
	l.scope(func() {
		dst, left := l.pointer("dst"), l.pointer("left")
		l.loop(l.integer("groups"), 1, func() {
			right, columns := l.pointer("right"), l.integer("width")
			for vectors := 2; vectors > 0 && vectors*l.lanes() >= min(labelBlock, 2*l.lanes()); vectors-- {
				l.loop(columns, vectors*l.lanes(), func() {
					l.pairBlock(dst, left, right, stride, group, vectors)
					l.advance(4*vectors*l.lanes(), dst, right)
				})
			}
			for range group - 1 {
				l.add(dst, stride)
			}
			l.advance(4*group, left)
		})
	})
	dst, src, table, total := l.pointer("dst"), l.pointer("dst"), l.pointer("table"), l.identity()
	l.loop(l.integer("labels"), 1, func() {
		sum := l.identity()
		l.each(func(p []greg) {
			v := l.load(p[1], 0)
			l.do(times, v, v, l.load(p[2], 0))
			l.do(plus, sum, sum, v)
			l.store(p[0], 0, v)
		}, dst, src, table)
		l.do(plus, total, total, sum)
		l.skip("labels", dst)
		l.add(src, stride)
		l.add(table, stride)
	})
	l.across(plus, total)
	l.setResult("sum", total)
}

func (l lattice) pairBlock(dst, left, right, stride greg, group, vectors int) {
	sums := l.filled(group*vectors, 0)
	a, b, scales := l.copyOf(left), l.copyOf(right), l.pointer("scales")
	l.loop(l.integer("rows"), 1, func() {
		scale, row := l.splat(scales, 0), make([]vreg, vectors)
		for j := range row {
			row[j] = l.load(b, 4*l.lanes()*j)
			l.do(times, row[j], row[j], scale)
		}
		for i := range group {
			value := l.splat(a, 4*i)
			for j, v := range row {
				l.do(addProduct, sums[i*vectors+j], value, v)
			}
		}
		l.add(a, stride)
		l.add(b, stride)
		l.advance(4, scales)
	})
	out := l.copyOf(dst)
	for i := range group {
		for j := range vectors {
			l.store(out, 4*l.lanes()*j, sums[i*vectors+j])
		}
		l.add(out, stride)
	}
}
