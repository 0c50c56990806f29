package main

func init() {
	register("reflect",
		sweeping("symmetricStep", "row, u, w, next, product []float64, a, b, c float64", "(sum float64)", symmetricStepKernel),
	)
}

func symmetricStepKernel(s sweeper) {
	row, u, w := s.array("row", double), s.array("u", double), s.array("w", double)
	next, product := s.array("next", double), s.array("product", double)
	a, b, c, sum := s.splatParam("a"), s.splatParam("b"), s.splatParam("c"), s.bits(0)
	s.sweep("", func(vreg) {
		v, p := s.load(row), s.load(product)
		s.do(subtractProductDouble, v, a, s.load(u))
		s.do(subtractProductDouble, v, b, s.load(w))
		s.do(addProductDouble, sum, v, s.load(next))
		s.do(addProductDouble, p, c, v)
		s.store(row, v)
		s.store(product, p)
	})
	s.returnSum(sum)
}
