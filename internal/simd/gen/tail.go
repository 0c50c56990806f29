package main

// These mirror ../tail.go.
const (
	tailGroup           = 64
	tailSquarings       = 6
	tailLeast, tailMost = 0.4, 1 + 3.5/64
)

func init() {
	register("tail", everywhere("tailSum",
		"(scores, least, x, shift, weights []float32, groups int, limit, one, slope float32) (sum float32)", tailSum))
}

func tailSum(m machine) {
	scores, least, x, shift, weights := m.pointer("scores"), m.pointer("least"), m.pointer("x"), m.pointer("shift"), m.pointer("weights")
	limit, one, slope := m.splatParam("limit"), m.splatParam("one"), m.splatParam("slope")
	lo, hi, sum := m.constant(tailLeast), m.constant(tailMost), m.constant(0)
	m.loop(m.integer("groups"), 1, func() {
		best := m.vector()
		const together = 4 // vectors, so that their chains of products overlap
		for first := 0; first < tailGroup; first += together * m.lanes() {
			m.scope(func() {
				var terms [together]vreg
				for i := range terms {
					offset := 4 * (first + i*m.lanes())
					terms[i] = m.vector()
					m.scope(func() {
						v := m.load(x, offset)
						m.do(plus, v, v, m.load(shift, offset))
						m.do(minus, v, v, limit)
						m.do(times, v, v, m.load(weights, offset))
						if m.store(scores, offset, v); offset == 0 {
							m.move(best, v)
						} else {
							m.do(lesser, best, best, v)
						}
						m.move(terms[i], one)
						m.do(addProduct, terms[i], slope, v)
					})
					m.do(greater, terms[i], terms[i], lo)
					m.do(lesser, terms[i], terms[i], hi)
				}
				for i := range tailSquarings * together {
					m.do(times, terms[i%together], terms[i%together], terms[i%together])
				}
				for _, term := range terms {
					m.do(plus, sum, sum, term)
				}
			})
		}
		m.across(lesser, best)
		m.storeFirst(least, best)
		m.advance(4, least)
		m.advance(4*tailGroup, scores, x, shift, weights)
	})
	m.across(plus, sum)
	m.setResult("sum", sum)
}
