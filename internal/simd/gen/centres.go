package main

func init() {
	register("centres", everywhere("nearestToPanel", "(index, least, panel, centres []float32, groups, dim int)", nearestToPanelKernel))
}

// nearestToPanelKernel has a row in each lane, and measures four centres at a time.
func nearestToPanelKernel(m machine) {
	const panelBytes, group = 64, 4
	one := m.constant(1)
	for offset := 0; offset < panelBytes; offset += 4 * m.lanes() {
		m.scope(func() {
			least, index, number, centres := m.constant(infinity), m.constant(0), m.constant(0), m.pointer("centres")
			m.loop(m.integer("groups"), 1, func() {
				var sums [group]vreg
				for c := range sums {
					sums[c] = m.constant(0)
				}
				panel := m.pointer("panel")
				m.loop(m.integer("dim"), 1, func() {
					x := m.load(panel, offset)
					for c, sum := range sums {
						d := m.splat(centres, 4*c)
						m.do(minus, d, d, x)
						m.do(addProduct, sum, d, d)
					}
					m.advance(panelBytes, panel)
					m.advance(4*group, centres)
				})
				for _, sum := range sums {
					// The numbers ascend, so the index is the greatest one that lowered least.
					lowering := m.vector()
					m.do(lesser, sum, sum, least)
					m.do(equal, lowering, sum, least)
					m.do(bitAnd, lowering, lowering, number)
					m.do(minus, lowering, number, lowering)
					m.do(greater, index, index, lowering)
					m.move(least, sum)
					m.do(plus, number, number, one)
				}
			})
			m.store(m.pointer("index"), offset, index)
			m.store(m.pointer("least"), offset, least)
		})
	}
}
