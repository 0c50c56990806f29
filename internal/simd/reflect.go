package simd

// The kernels of this file are the inner loops of an eigensolver. Each is one call to
// assembly, so keep the vectors to some thousands of values. They panic if one is
// shorter than the first.

// SymmetricStep subtracts a·u + b·w from row, then adds c·row to product and returns row·next.
func SymmetricStep(row, u, w, next, product []float64, a, b, c float64) float64 {
	n := len(row)
	return symmetricStep(row, u[:n:len(u)], w[:n:len(w)], next[:n:len(next)], product[:n:len(product)], a, b, c, 1, n)
}

// SubtractAndDot subtracts a·u from v, and then returns v·next.
func SubtractAndDot(v, u, next []float64, a float64) float64 {
	n := len(v)
	return subtractAndDot(v, u[:n:len(u)], next[:n:len(next)], a, 1, n)
}

func symmetricStepGeneric(row, u, w, next, product []float64, a, b, c float64, _, n int) (sum float64) {
	for j := range n {
		row[j] -= a*u[j] + b*w[j]
		product[j] += c * row[j]
		sum += row[j] * next[j]
	}
	return sum
}

func subtractAndDotGeneric(v, u, next []float64, a float64, _, n int) (sum float64) {
	for j := range n {
		v[j] -= a * u[j]
		sum += v[j] * next[j]
	}
	return sum
}
