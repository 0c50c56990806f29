package main

import "math"

func init() {
	register("columns",
		sweeping("addMoments", "first, second, origin []float64, x []float32, weights []float64", "", addMomentsKernel),
		sweeping("widenRanges", "lo, hi []float64, x []float32", "", widenRangesKernel),
		sweeping("centreRows", "dst, x []float32, mean, factors []float64", "", centreRowsKernel),
		sweeping("mapColumns", "dst, x []float32, from, factor, to []float64", "", mapColumnsKernel),
		sweeping("scaleBy", "dst, x []float32, factor float64", "", scaleByKernel),
		sweeping("narrowAll", "dst []float32, x []float64", "", narrowAllKernel),
		sweeping("absoluteSum", "x []float32", "(sum float64)", absoluteSumKernel),
		sweeping("selfDifference64", "x []float64", "(sum float64)", selfDifference64Kernel),
		sweeping("signedRoot", "dst, x []float32", "", func(s sweeper) {
			keepingSign(s, func(v vreg) { s.do(rootDouble, v, v, v) })
		}),
		sweeping("signedPower", "dst, x []float32, exponent float64", "", signedPowerKernel),
	)
}

func addMomentsKernel(s sweeper) {
	first, second, origin, x := s.array("first", double), s.array("second", double), s.array("origin", double), s.array("x", single)
	s.sweep("weights", func(w vreg) {
		d, sum, squares := s.load(x), s.load(first), s.load(second)
		s.do(subtractDouble, d, d, s.load(origin))
		weighted := s.vector()
		s.do(multiplyDouble, weighted, w, d)
		s.do(addDouble, sum, sum, weighted)
		s.do(addProductDouble, squares, weighted, d)
		s.store(first, sum)
		s.store(second, squares)
	})
}

func widenRangesKernel(s sweeper) {
	lo, hi, x := s.array("lo", double), s.array("hi", double), s.array("x", single)
	s.sweep("", func(vreg) {
		v, least, most := s.load(x), s.load(lo), s.load(hi)
		s.do(minDouble, least, least, v)
		s.do(maxDouble, most, most, v)
		s.store(lo, least)
		s.store(hi, most)
	})
}

func centreRowsKernel(s sweeper) {
	dst, x, mean := s.array("dst", single), s.array("x", single), s.array("mean", double)
	s.sweep("factors", func(factor vreg) {
		v := s.load(x)
		s.do(subtractDouble, v, v, s.load(mean))
		s.do(multiplyDouble, v, v, factor)
		s.store(dst, v)
	})
}

func mapColumnsKernel(s sweeper) {
	dst, x := s.array("dst", single), s.array("x", single)
	from, factor, to := s.array("from", double), s.array("factor", double), s.array("to", double)
	s.sweep("", func(vreg) {
		v := s.load(x)
		s.do(subtractDouble, v, v, s.load(from))
		s.do(multiplyDouble, v, v, s.load(factor))
		s.do(addDouble, v, v, s.load(to))
		s.store(dst, v)
	})
}

func scaleByKernel(s sweeper) {
	dst, x, factor := s.array("dst", single), s.array("x", single), s.splatParam("factor")
	s.sweep("", func(vreg) {
		v := s.load(x)
		s.do(multiplyDouble, v, v, factor)
		s.store(dst, v)
	})
}

func narrowAllKernel(s sweeper) {
	dst, x := s.array("dst", single), s.array("x", double)
	s.sweep("", func(vreg) { s.store(dst, s.load(x)) })
}

func absoluteSumKernel(s sweeper) {
	x, magnitude, sum := s.array("x", single), s.bits(math.MaxInt64), s.bits(0)
	s.sweep("", func(vreg) {
		v := s.load(x)
		s.do(andBits, v, v, magnitude)
		s.do(addDouble, sum, sum, v)
	})
	s.returnSum(sum)
}

func selfDifference64Kernel(s sweeper) {
	x, sum := s.array("x", double), s.bits(0)
	s.sweep("", func(vreg) {
		v := s.load(x)
		s.do(subtractDouble, v, v, v)
		s.do(orBits, sum, sum, v) // keeps a NaN, with less latency than adding
	})
	s.returnSum(sum)
}

// keepingSign emits dst = sign(x)·f(|x|), where f works in place.
func keepingSign(s sweeper, f func(v vreg)) {
	dst, x, magnitude, signBit := s.array("dst", single), s.array("x", single), s.bits(math.MaxInt64), s.bits(1<<63)
	s.sweep("", func(vreg) {
		v, sign := s.load(x), s.vector()
		s.do(andBits, sign, v, signBit)
		s.do(andBits, v, v, magnitude)
		f(v)
		s.do(orBits, v, v, sign)
		s.store(dst, v)
	})
}

// signedPowerKernel computes 2^(exponent·log₂ x) to about ten digits.
func signedPowerKernel(s sweeper) {
	exponent, one := s.splatParam("exponent"), doubleConstant(s, 1)
	// polynomial sums coefficient(i)·xⁱ by Horner's rule.
	polynomial := func(x vreg, degree int, coefficient func(i int) float64) vreg {
		sum := doubleConstant(s, coefficient(degree))
		for i := degree - 1; i >= 0; i-- {
			next := doubleConstant(s, coefficient(i))
			s.do(addProductDouble, next, sum, x)
			sum = next
		}
		return sum
	}
	keepingSign(s, func(v vreg) {
		// x = 2ᵉ·m, with m from √½ to √2.
		e, m, t := s.vector(), s.vector(), s.vector()
		s.do(addBits, e, v, s.bits(math.Float64bits(1)-math.Float64bits(math.Sqrt2/2)))
		s.do(fromExponentBits, e, e, e)
		s.do(toExponentBits, t, e, e)
		s.do(subtractBits, m, v, t)
		s.do(addBits, m, m, one)
		s.do(orBits, e, e, doubleConstant(s, 0x1p52))
		s.do(subtractDouble, e, e, doubleConstant(s, 0x1p52+1023))

		// ln m = 2·artanh((m − 1)/(m + 1)).
		s.do(addDouble, t, m, one)
		s.do(subtractDouble, m, m, one)
		s.do(divideDouble, m, m, t)
		s.do(multiplyDouble, t, m, m)
		s.do(addProductDouble, e, m, polynomial(t, 6, func(i int) float64 { return 2 / math.Ln2 / float64(2*i+1) }))
		s.do(multiplyDouble, e, e, exponent)
		s.do(minDouble, e, e, doubleConstant(s, 200))
		s.do(maxDouble, e, e, doubleConstant(s, -200))

		// Adding the rounder leaves the nearest integer in the last bits of t.
		rounder := doubleConstant(s, 0x1.8p52)
		s.do(addDouble, t, e, rounder)
		s.do(subtractDouble, m, t, rounder)
		s.do(subtractDouble, m, e, m)
		power := polynomial(m, 8, func(i int) float64 { return math.Pow(math.Ln2, float64(i)) / math.Gamma(float64(i+1)) })
		s.do(toExponentBits, t, t, t)
		s.do(addBits, power, power, t)

		// Only at x = 0 is this product the lesser.
		s.do(multiplyDouble, v, v, doubleConstant(s, 0x1p500))
		s.do(minDouble, v, v, power)
	})
}
