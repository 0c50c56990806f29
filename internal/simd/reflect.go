package simd

// SymmetricStep is the inner loop of an eigensolver. It subtracts a·u + b·w from row, then adds
// c·row to product and returns row·next. It is one call to assembly, so keep row to some thousands
// of values. It panics if another vector is shorter.
func SymmetricStep(row, u, w, next, product []float64, a, b, c float64) float64 {
	n := len(row)
	return symmetricStep(row, u[:n:len(u)], w[:n:len(w)], next[:n:len(next)], product[:n:len(product)], a, b, c, 1, n)
}

func symmetricStepGeneric(row, u, w, next, product []float64, a, b, c float64, _, n int) (sum float64) {
	for j := range n {
		row[j] -= a*u[j] + b*w[j]
		product[j] += c * row[j]
		sum += row[j] * next[j]
	}
	return sum
}
