package main

import "math"

const patchWidth = 16 // simd.PatchWidth

// arctangentSeries gives atan(r)/r in powers of r², from the highest down, within 1e-5
// for |r| ≤ 1 (Abramowitz and Stegun, 4.4.47).
var arctangentSeries = []float32{0.0208351, -0.0851330, 0.1801410, -0.3302995, 0.9998660}

func init() {
	register("keypoints",
		everywhere("peakMargins", "(dst, lower, upper []float32, floor float32, stride, n int)", peakMargins),
		everywhere("patchGradients", "(lengths, turns, patch []float32, rows int)", patchGradients),
	)
}

func peakMargins(m machine) {
	dst, stride := m.pointer("dst"), m.bytes("stride")
	lower, upper := [3]greg{m.pointer("lower")}, [3]greg{m.pointer("upper")}
	for y := 1; y < 3; y++ {
		lower[y], upper[y] = m.copyOf(lower[y-1]), m.copyOf(upper[y-1])
		m.add(lower[y], stride)
		m.add(upper[y], stride)
	}
	difference := func(x, y int) vreg {
		v := m.load(upper[y], 4*x)
		m.do(minus, v, v, m.load(lower[y], 4*x))
		return v
	}
	ceiling, floor := m.splatParam("floor"), m.constant(0)
	m.do(minus, floor, floor, ceiling)
	m.loop(m.integer("n"), m.lanes(), func() {
		high, low := m.vector(), m.vector()
		m.move(high, ceiling)
		m.move(low, floor)
		for _, at := range []int{0, 1, 2, 3, 5, 6, 7, 8} {
			m.scope(func() {
				v := difference(at%3, at/3)
				m.do(greater, high, high, v)
				m.do(lesser, low, low, v)
			})
		}
		centre := difference(1, 1)
		m.do(minus, high, high, centre)
		m.do(minus, low, centre, low)
		m.do(lesser, high, high, low)
		m.store(dst, 0, high)
		m.advance(4*m.lanes(), dst, lower[0], lower[1], lower[2], upper[0], upper[1], upper[2])
	})
}

// patchGradients finds the angle in the first quadrant as π/4 + atan((y − x)/(y + x)), and then
// reflects it. Subtracting a sign bit as an integer flips the sign, so there are no selections.
func patchGradients(m machine) {
	lengths, turns, patch := m.pointer("lengths"), m.pointer("turns"), m.pointer("patch")
	m.loop(m.integer("rows"), 1, func() {
		for at := 0; at < 4*patchWidth; at += 4 * m.lanes() {
			m.scope(func() {
				const below = 4 * (patchWidth + 1)
				of := func(o operation, a, b vreg) vreg { v := m.vector(); m.do(o, v, a, b); return v }
				falling, rising := m.load(patch, at+below+4), m.load(patch, at+4)
				m.do(minus, falling, falling, m.load(patch, at))
				m.do(minus, rising, rising, m.load(patch, at+below))
				x, y := of(plus, falling, rising), of(minus, falling, rising)
				length := of(times, x, x)
				m.do(addProduct, length, y, y)
				takeRoot(m, length)
				m.store(lengths, at, length)

				signBit := m.constant(float32(math.Copysign(0, -1)))
				xSign, ySign := of(bitAnd, x, signBit), of(bitAnd, y, signBit)
				m.do(minusInt, x, x, xSign)
				m.do(minusInt, y, y, ySign)
				ratio, sum := of(minus, y, x), of(plus, y, x)
				m.do(greater, sum, sum, m.constant(1e-30))
				m.do(over, ratio, ratio, sum)
				square, angle := of(times, ratio, ratio), m.constant(arctangentSeries[0]/(2*math.Pi))
				for _, c := range arctangentSeries[1:] {
					next := m.constant(c / (2 * math.Pi))
					m.do(addProduct, next, angle, square)
					angle = next
				}
				m.do(times, angle, angle, ratio)
				m.do(minus, angle, m.constant(1.0/8), angle) // from the y axis
				m.do(minusInt, angle, angle, xSign)
				m.do(minus, angle, m.constant(1.0/4), angle)
				m.do(minusInt, angle, angle, ySign)
				m.store(turns, at, angle)
			})
		}
		m.advance(4*patchWidth, lengths, turns)
		m.advance(4*(patchWidth+1), patch)
	})
}

// takeRoot replaces v by its square root.
func takeRoot(m machine, v vreg) {
	switch m := m.(type) {
	case *x86Machine:
		m.x.VSQRTPS(m.v[v], m.v[v])
	case *neonMachine:
		m.a.op("fsqrt", int(v), int(v))
	}
}
