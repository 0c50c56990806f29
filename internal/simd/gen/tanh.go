package main

import "math"

// tanhReach is where tanh comes within half an ulp of 1.
const tanhReach = 9

// Lambert's continued fraction tanh x = x/(1 + x²/(3 + x²/(5 + …))), cut after 14 terms,
// is x·P(x²)/Q(x²), and within 1e-8 up to tanhReach. The coefficients of P and Q are all
// positive, so nothing cancels. They are listed from the highest power down.
var tanhNumerator, tanhDenominator = lambert([]float64{0}, []float64{1}), lambert([]float64{1}, []float64{1})

// lambert runs the recurrence Aₖ = (2k − 1)·Aₖ₋₁ + x²·Aₖ₋₂ from A₀ and A₁.
func lambert(earlier, last []float64) (series []float32) {
	for k := 2; k <= 14; k++ {
		next := make([]float64, max(len(last), len(earlier)+1))
		for i, c := range last {
			next[i] = float64(2*k-1) * c
		}
		for i, c := range earlier {
			next[i+1] += c
		}
		earlier, last = last, next
	}
	for i := len(last) - 1; i >= 0; i-- {
		if last[i] != 0 {
			series = append(series, float32(last[i]/last[0]))
		}
	}
	return series
}

func init() {
	register("tanh", kernel{name: "tanh", signature: "(x []float32)", avx512: tanhX86, avx2: tanhX86, neon: tanhNEON})
}

func tanhX86(x *x86) {
	p := x.base("x")
	clamp := func(v vector, limit float32) {
		x.VMINPS(x.constant(limit), v, v)
		x.VMAXPS(x.constant(-limit), v, v)
	}
	x.stream(x.length("x"), x.lanes, 1, []gp{p}, func(_, _ int, m mask) {
		v, square := x.load(at(p, 0), m), x.vector()
		clamp(v, tanhReach)
		x.VMULPS(v, v, square)
		horner := func(series []float32) vector {
			sum := x.constant(series[0])
			for _, c := range series[1:] {
				x.VFMADD213PS(x.constant(c), square, sum)
			}
			return sum
		}
		x.VMULPS(horner(tanhNumerator), v, v)
		x.VDIVPS(horner(tanhDenominator), v, v)
		clamp(v, 1)
		x.store(v, m, at(p, 0))
	})
}

func tanhNEON(a *neon) {
	const in, out, count = 0, 1, 2
	const values, square, sum, next, firstConstant = 0, 4, 5, 6, 7
	a.base("x", in)
	a.base("x", out)
	a.length("x", count)
	constant := map[float32]int{}
	for _, series := range [][]float32{{tanhReach, -tanhReach, -1}, tanhNumerator, tanhDenominator} {
		for _, c := range series {
			if _, ok := constant[c]; !ok {
				register := firstConstant + len(constant)
				constant[c] = register
				a.constant(math.Float32bits(c), register)
			}
		}
	}
	clamp := func(v int, limit float32) {
		a.op("fmin", v, v, constant[limit])
		a.op("fmax", v, v, constant[-limit])
	}
	horner := func(series []float32) int {
		last, spare := constant[series[0]], [2]int{sum, next}
		for i, c := range series[1:] {
			a.emit("VMOV V%d.B16, V%d.B16", constant[c], spare[i%2])
			a.op("fmla", spare[i%2], last, square)
			last = spare[i%2]
		}
		return last
	}
	a.stream(count, func(length, vectors int) {
		a.load(in, length, values)
		for v := values; v < values+vectors; v++ {
			clamp(v, tanhReach)
			a.op("fmul", square, v, v)
			a.op("fmul", v, v, horner(tanhNumerator))
			a.op("fdiv", v, v, horner(tanhDenominator))
			clamp(v, 1)
		}
		a.store(values, length, out)
	})
}
