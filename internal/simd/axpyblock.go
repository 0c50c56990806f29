package simd

// AxpyRowsEach64 is AxpyRows64(ys[s][from:to], as[s][first:][:len(rows)], rows) for each
// s, to the bit, but converts a row once for several sums. The sums must not overlap.
func AxpyRowsEach64(ys [][]float64, from, to int, as [][]float64, first int, rows [][]float32) {
	mustMatch(len(ys), len(as))
	n, shared, r := to-from, len(ys)&^3, 0
	whole := n &^ (PairWidth - 1)
	for ; r+4 <= len(rows); r += 4 {
		x := rows[r : r+4]
		for _, row := range x {
			mustHold(row, 1, n, n)
		}
		for s := 0; s < shared; s += 4 {
			var a [16]float64
			var y [4][]float64
			for k := range y {
				y[k] = ys[s+k][from:to]
				*(*[4]float64)(a[4*k:]) = [4]float64(as[s+k][first+r:])
			}
			for lo := 0; lo < whole; lo += maxSpan / 16 {
				hi := min(lo+maxSpan/16, whole)
				axpyBlock64(y[0][lo:hi], y[1][lo:hi], y[2][lo:hi], y[3][lo:hi], a[:], x[0][lo:hi], x[1][lo:hi], x[2][lo:hi], x[3][lo:hi])
			}
			if whole < n {
				axpyBlock64Generic(y[0][whole:], y[1][whole:], y[2][whole:], y[3][whole:], a[:], x[0][whole:], x[1][whole:], x[2][whole:], x[3][whole:])
			}
		}
		for s := shared; s < len(ys); s++ {
			AxpyRows64(ys[s][from:to], as[s][first+r:][:4], x)
		}
	}
	for s := 0; s < len(ys) && r < len(rows); s++ {
		AxpyRows64(ys[s][from:to], as[s][first+r:first+len(rows)], rows[r:])
	}
}

func axpyBlock64Generic(y0, y1, y2, y3, a []float64, x0, x1, x2, x3 []float32) {
	for s, y := range [...][]float64{y0, y1, y2, y3} {
		axpyFour64Generic(y, a[4*s:][:4], x0, x1, x2, x3)
	}
}
