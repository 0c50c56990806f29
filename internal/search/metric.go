// Package search is what all indexes share: the rows and their IDs, the distances,
// the running of queries, and storage. An index differs from another only in its
// [Method], which gives each segment of rows a [Finder].
//
// A finder merely chooses the rows to measure. Every distance that is reported
// comes from one float64 formula.
package search

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// Metric is the kind of distance. Files and knn.Metric hold the values.
type Metric int

// The metrics.
const (
	Euclidean Metric = iota
	Cosine
	InnerProduct
	L1
	// Hamming counts differing bits. Its rows are codes seen as floats: see [CodesAsRows].
	Hamming
)

// Rounding bounds the relative error of a float64 sum of n products, generously.
func Rounding(n int) float64 { return float64(n+8) * 0x1p-51 }

// DenseDistance returns the distance from q to a dense row.
func (m Metric) DenseDistance(q *Query, row []float32) float64 {
	switch m {
	case Cosine:
		return angle(simd.Dot64(q.Dense, row), q.SquaredNorm, simd.Dot64(row, row))
	case InnerProduct:
		return 0 - simd.Dot64(q.Dense, row)
	case L1:
		return simd.L1Distance64(q.Dense, row)
	case Hamming:
		return float64(simd.Hamming(RowsAsCodes(q.Dense), RowsAsCodes(row)))
	}
	return math.Sqrt(simd.SquaredDistance64(q.Dense, row))
}

// sparseDistance returns the distance from q to a sparse row.
func (m Metric) sparseDistance(q *Query, columns []int32, values []float32) float64 {
	switch m {
	case Cosine:
		dot, squares := q.sparseDot(columns, values)
		return angle(dot, q.SquaredNorm, squares)
	case InnerProduct:
		dot, _ := q.sparseDot(columns, values)
		return 0 - dot
	}
	var sum float64
	own := q.Columns
	for i, j := 0, 0; i < len(own) || j < len(columns); {
		var u, v uint32
		first, second := int32(math.MaxInt32), int32(math.MaxInt32)
		if i < len(own) {
			first, u = own[i], math.Float32bits(q.Values[i])
		}
		if j < len(columns) {
			second, v = columns[j], math.Float32bits(values[j])
		}
		// Masks pick the lesser column, where a branch would be mispredicted half the time.
		inQuery, inRow := (first-second-1)>>31, (second-first-1)>>31
		i, j = i-int(inQuery), j-int(inRow)
		a, b := float64(math.Float32frombits(u&uint32(inQuery))), float64(math.Float32frombits(v&uint32(inRow)))
		if m == L1 {
			sum += math.Abs(a - b)
		} else {
			sum += (a - b) * (a - b)
		}
	}
	if m == L1 {
		return sum
	}
	return math.Sqrt(sum)
}

// sparseDot returns the product of q and a sparse row, and the row's [SumOfSquares].
func (q *Query) sparseDot(columns []int32, values []float32) (dot, squares float64) {
	own, places := q.Columns, q.places
	if len(own) == 0 {
		return 0, SumOfSquares(values)
	}
	ownValues, values := q.Values[:len(own)], values[:len(columns)]
	for j, column := range columns {
		i := int(places[int(column)&(len(places)-1)])
		if i == collision {
			i, _ = slices.BinarySearch(own[:len(own)-1], column)
		}
		shared := uint32(((own[i] ^ column) - 1) >> 31) // all ones if they are equal
		b := float64(values[j])
		dot += float64(math.Float32frombits(math.Float32bits(ownValues[i])&shared)) * b
		squares += b * b
	}
	return dot, squares
}

// collision stands for the place of a column that must be searched for.
const collision = math.MaxUint16

// placeColumns fills q.places, in which few of the query's columns share their low bits.
func (q *Query) placeColumns() {
	q.places = array.Resize(q.places, 16<<min(bits.Len(uint(len(q.Columns))), 12))
	clear(q.places)
	for i, column := range slices.Backward(q.Columns) { // place 0 last, as it looks free
		place := &q.places[int(column)&(len(q.places)-1)]
		if *place != 0 {
			i = collision
		}
		*place = uint16(min(i, collision))
	}
}

// SumOfSquares adds in the order of sparseDot, so a row is at angle 0 from itself.
func SumOfSquares(values []float32) float64 {
	var sum float64
	for _, v := range values {
		sum += float64(v) * float64(v)
	}
	return sum
}

// angle returns 1 − cos θ, given a dot product and the two squared lengths.
func angle(dot, aa, bb float64) float64 {
	return min(max(1-dot/math.Sqrt(aa*bb), 0), 2)
}

// SquaredChord returns the most that two unit vectors can be apart, squared, if
// their angle was computed to be at most bound from n products.
func SquaredChord(bound float64, n int) float64 { return 2 * (max(bound, 0) + Rounding(n)) }

// CodesAsRows returns the memory of binary codes as twice as many floats. Indexes
// only copy the values of rows under [Hamming], so every bit survives.
func CodesAsRows(words []uint64) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(words))), 2*len(words))
}

// RowsAsCodes undoes [CodesAsRows].
func RowsAsCodes(rows []float32) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(rows))), len(rows)/2)
}
