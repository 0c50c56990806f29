package main

func init() {
	register("gradients",
		onPixels("splitGradients", "(dst, above, row, below, normals []float32, bins, stride, n int, opposite float32)", splitGradientsKernel),
		onPixels("rootSIFT", "(dst []uint8, cells []float32, starts []int32, window, scratch []float32, stride, n int, floor float32)", rootSIFTKernel),
	)
}

// splitGradientsKernel computes max(0, min(a, b), opposite·max(a, b)) for the gradient's
// products a and b with each pair of normals.
func splitGradientsKernel(m pixelMachine) {
	dst, above, row, below := m.pointer("dst"), m.pointer("above"), m.pointer("row"), m.pointer("below")
	stride, zero, opposite := m.bytes("stride"), m.constant(0), m.splatParam("opposite")
	m.loop(m.integer("n"), m.lanes(), func() {
		dx := resultOf(m, minus, m.load(row, 8), m.load(row, 0))
		dy := resultOf(m, minus, m.load(below, 4), m.load(above, 4))
		out, normals := m.copyOf(dst), m.pointer("normals")
		m.loop(m.integer("bins"), 1, func() {
			a, b := resultOf(m, times, dx, m.splat(normals, 0)), resultOf(m, times, dx, m.splat(normals, 8))
			m.do(addProduct, a, dy, m.splat(normals, 4))
			m.do(addProduct, b, dy, m.splat(normals, 12))
			backward := resultOf(m, greater, a, b)
			m.do(times, backward, backward, opposite)
			m.do(lesser, a, a, b)
			m.do(greater, a, a, zero)
			m.do(greater, a, a, backward)
			m.store(out, 0, a)
			m.add(out, stride)
			m.advance(16, normals)
		})
		m.advance(4*m.lanes(), dst, above, row, below)
	})
}

// rootSIFTKernel makes three passes over a descriptor, which waits in scratch between them.
func rootSIFTKernel(m pixelMachine) {
	const runs, runBytes = 4, 32 * 4
	dst, cells, starts := m.pointer("dst"), m.pointer("cells"), m.pointer("starts")
	window, scratch, stride := m.pointer("window"), m.pointer("scratch"), m.bytes("stride")
	zero, clip, tiny, unit := m.constant(0), m.constant(0.2), m.constant(1e-30), m.constant(512*512)
	floor := m.splatParam("floor")
	m.do(times, floor, floor, floor)
	pass := func(body func(offset int)) {
		for offset := 0; offset < runs*runBytes; offset += 4 * m.lanes() {
			m.scope(func() { body(offset) })
		}
	}
	// total runs a pass that adds to two sums in turn, and returns the sum of their lanes.
	total := func(body func(offset int, sum vreg)) vreg {
		sums := [2]vreg{m.vector(), m.vector()}
		m.move(sums[0], zero)
		m.move(sums[1], zero)
		pass(func(offset int) { body(offset, sums[offset/4/m.lanes()%2]) })
		m.do(plus, sums[0], sums[0], sums[1])
		m.across(plus, sums[0])
		return sums[0]
	}
	m.loop(m.integer("n"), 1, func() {
		run := m.element(cells, starts)
		squares := total(func(offset int, sum vreg) {
			if offset > 0 && offset%runBytes == 0 {
				m.add(run, stride)
			}
			v := resultOf(m, times, m.load(run, offset%runBytes), m.load(window, offset))
			m.do(addProduct, sum, v, v)
			m.store(scratch, offset, v)
		})
		gain := resultOf(m, lesser, squares, floor)
		m.do(times, gain, gain, unit)
		limit := squares
		m.squareRoot(limit)
		m.do(times, limit, limit, clip)
		sum := total(func(offset int, sum vreg) {
			v := resultOf(m, lesser, m.load(scratch, offset), limit)
			m.do(plus, sum, sum, v)
			m.store(scratch, offset, v)
		})
		m.do(times, sum, sum, floor)
		m.do(greater, sum, sum, tiny)
		m.do(over, gain, gain, sum)
		pass(func(offset int) {
			v := resultOf(m, times, m.load(scratch, offset), gain)
			m.squareRoot(v)
			m.storeBytes(dst, offset/4, v)
		})
		m.advance(runs*runBytes/4, dst)
		m.advance(4, starts)
	})
}
