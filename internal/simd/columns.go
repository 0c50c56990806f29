package simd

import "math"

// The kernels of this file measure and map float32 features, computing in float64.
// Where there are several rows, x holds them one after the other, and the other slices
// have a value for each column or row. dst may be x. They panic if the lengths do not fit.

// AddMoments adds w·d to first and w·d² to second, for the difference d of each row from
// origin and its weight w.
func AddMoments(first, second, origin []float64, x []float32, weights []float64) {
	mustMatch(len(first), len(origin))
	mustMatch(len(second), len(origin))
	mustMatch(len(x), len(weights)*len(origin))
	eachPiece(len(x), len(origin), func(i, j, rows, n int) {
		addMoments(first[j:], second[j:], origin[j:], x[i*len(origin)+j:], weights[i:], rows, n)
	})
}

// WidenRanges lowers lo and raises hi to take in the rows of x, which must not hold NaN.
func WidenRanges(lo, hi []float64, x []float32) {
	mustMatch(len(lo), len(hi))
	eachPiece(len(x), len(lo), func(i, j, rows, n int) { widenRanges(lo[j:], hi[j:], x[i*len(lo)+j:], rows, n) })
}

// CentreRows sets row i of dst to (row i of x − mean)·factors[i].
func CentreRows(dst, x []float32, mean, factors []float64) {
	mustMatch(len(dst), len(x))
	mustMatch(len(x), len(factors)*len(mean))
	eachPiece(len(x), len(mean), func(i, j, rows, n int) {
		at := i*len(mean) + j
		centreRows(dst[at:], x[at:], mean[j:], factors[i:], rows, n)
	})
}

// MapColumns sets each row of dst to (x − from)·factor + to, without fusing.
func MapColumns(dst, x []float32, from, factor, to []float64) {
	mustMatch(len(dst), len(x))
	mustMatch(len(factor), len(from))
	mustMatch(len(to), len(from))
	eachPiece(len(x), len(from), func(i, j, rows, n int) {
		at := i*len(from) + j
		mapColumns(dst[at:], x[at:], from[j:], factor[j:], to[j:], rows, n)
	})
}

// ScaleBy sets dst to x·factor.
func ScaleBy(dst, x []float32, factor float64) {
	mustMatch(len(dst), len(x))
	eachSweep(len(x), func(j, n int) { scaleBy(dst[j:], x[j:], factor, 1, n) })
}

// Narrow sets dst to x, rounded.
func Narrow(dst []float32, x []float64) {
	mustMatch(len(dst), len(x))
	eachSweep(len(x), func(j, n int) { narrowAll(dst[j:], x[j:], 1, n) })
}

// AbsoluteSum returns Σ |x[i]|.
func AbsoluteSum(x []float32) (sum float64) {
	eachSweep(len(x), func(j, n int) { sum += absoluteSum(x[j:], 1, n) })
	return sum
}

// AllFinite reports whether no value of x is NaN or infinite.
func AllFinite(x []float64) bool {
	var sum float64
	eachSweep(len(x), func(j, n int) { sum += selfDifference64(x[j:], 1, n) })
	return sum == 0
}

// SignedPower sets dst to sign(x)·|x|^exponent, to within the last place, for finite x
// and a positive exponent. The square root is correctly rounded.
func SignedPower(dst, x []float32, exponent float64) {
	mustMatch(len(dst), len(x))
	eachSweep(len(x), func(j, n int) {
		if exponent == 0.5 {
			signedRoot(dst[j:], x[j:], 1, n)
		} else {
			signedPower(dst[j:], x[j:], exponent, 1, n)
		}
	})
}

// maxSweep is the most values that a kernel in float64 takes in one call.
const maxSweep = maxSpan / 4

func eachSweep(values int, do func(from, n int)) {
	for from := 0; from < values; from += maxSweep {
		do(from, min(maxSweep, values-from))
	}
}

// eachPiece cuts rows of dim values into runs of whole rows, or parts of one, that start at row i and column j.
func eachPiece(values, dim int, do func(i, j, rows, n int)) {
	if values == 0 {
		return
	}
	mustMatch(values%dim, 0)
	step := max(maxSweep/max(dim, PanelWidth), 1)
	for i, rows := 0, values/dim; i < rows; i += step {
		eachSweep(dim, func(j, n int) { do(i, j, min(step, rows-i), n) })
	}
}

func addMomentsGeneric(first, second, origin []float64, x []float32, weights []float64, rows, n int) {
	for i, w := range weights[:rows] {
		for j, v := range x[i*n:][:n] {
			d := float64(v) - origin[j]
			first[j] += w * d
			second[j] += w * d * d
		}
	}
}

func widenRangesGeneric(lo, hi []float64, x []float32, rows, n int) {
	for i := range rows {
		for j, v := range x[i*n:][:n] {
			lo[j], hi[j] = min(lo[j], float64(v)), max(hi[j], float64(v))
		}
	}
}

func centreRowsGeneric(dst, x []float32, mean, factors []float64, rows, n int) {
	for i, factor := range factors[:rows] {
		for j, v := range x[i*n:][:n] {
			dst[i*n+j] = float32((float64(v) - mean[j]) * factor)
		}
	}
}

func mapColumnsGeneric(dst, x []float32, from, factor, to []float64, rows, n int) {
	for i := range rows {
		for j, v := range x[i*n:][:n] {
			dst[i*n+j] = float32(float64((float64(v)-from[j])*factor[j]) + to[j])
		}
	}
}

func scaleByGeneric(dst, x []float32, factor float64, _, n int) {
	for j, v := range x[:n] {
		dst[j] = float32(float64(v) * factor)
	}
}

func narrowAllGeneric(dst []float32, x []float64, _, n int) {
	for j, v := range x[:n] {
		dst[j] = float32(v)
	}
}

func absoluteSumGeneric(x []float32, _, n int) (sum float64) {
	for _, v := range x[:n] {
		sum += math.Abs(float64(v))
	}
	return sum
}

func selfDifference64Generic(x []float64, _, n int) (sum float64) {
	for _, v := range x[:n] {
		sum += 0 * v
	}
	return sum
}

func signedRootGeneric(dst, x []float32, _, n int) {
	for j, v := range x[:n] {
		dst[j] = float32(math.Copysign(math.Sqrt(math.Abs(float64(v))), float64(v)))
	}
}

func signedPowerGeneric(dst, x []float32, exponent float64, _, n int) {
	for j, v := range x[:n] {
		dst[j] = float32(math.Copysign(math.Pow(math.Abs(float64(v)), exponent), float64(v)))
	}
}
