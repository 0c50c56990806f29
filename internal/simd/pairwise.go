package simd

import (
	"math"
)

// NewPacked packs n vectors of length dim, each of which vector writes into dst,
// without holding them all a second time.
func NewPacked(n, dim int, vector func(dst []float32, j int)) *Packed {
	p := &Packed{panels: make([]float32, (n+PanelWidth-1)/PanelWidth*PanelWidth*dim), n: n, dim: dim}
	rows := make([]float32, min(n, PanelWidth)*dim)
	for first := 0; first < n; first += PanelWidth {
		count := min(PanelWidth, n-first)
		for j := range count {
			vector(rows[j*dim:][:dim], first+j)
		}
		panel := Packed{panels: p.panels[first*dim:]}
		panel.PackRows(rows, count, dim, dim)
	}
	return p
}

// A Term is what one feature adds to a sum over two vectors.
type Term int

// The terms of values a and b.
const (
	SquaredTerm    Term = iota // (a − b)²
	ChiSquaredTerm             // (a − b)²/(a + b), or 0 if both are; for a, b ≥ 0
	MinimumTerm                // min(a, b)
)

const pairwiseRows = 4

// SumPacked is [MulPackedRange] with t in place of the product. Swapping two
// vectors changes no bit of their sum.
func (t Term) SumPacked(dst []float32, dstStride int, a []float32, aStride, m int, b *Packed, from, to int) {
	if from < 0 || from > to || to > b.n || from%PanelWidth != 0 {
		panic("simd: bad range of packed vectors")
	}
	mustHold(a, m, b.dim, aStride)
	mustHold(dst, m, to-from, dstStride)
	span := max(1, maxSpan/max(b.dim, 1)/(4*PanelWidth)) * 4
	for j := from; j < to; {
		count := min(span, (to-j)/PanelWidth)
		for i, rows := 0, pairwiseRows; i < m; i += rows {
			if m-i < pairwiseRows {
				rows = 1
			}
			out := dst[i*dstStride+j-from:]
			if count > 0 {
				t.sumPanels(out, dstStride, a[i*aStride:], aStride, rows, b.panels[j*b.dim:], count, b.dim)
				continue
			}
			var last [pairwiseRows * PanelWidth]float32
			t.sumPanels(last[:], PanelWidth, a[i*aStride:], aStride, rows, b.panels[j*b.dim:], 1, b.dim)
			for r := range rows {
				copy(out[r*dstStride:][:to-j], last[r*PanelWidth:])
			}
		}
		j += max(count, 1) * PanelWidth
	}
}

func (t Term) sumPanels(dst []float32, dstStride int, a []float32, aStride, m int, panels []float32, count, dim int) {
	switch t {
	case SquaredTerm:
		squaredPanels(dst, dstStride, a, aStride, m, panels, count, dim)
	case ChiSquaredTerm:
		chiSquaredPanels(dst, dstStride, a, aStride, m, panels, count, dim)
	default:
		minimumPanels(dst, dstStride, a, aStride, m, panels, count, dim)
	}
}

func squaredPanelsGeneric(dst []float32, dstStride int, a []float32, aStride, m int, panels []float32, count, dim int) {
	SquaredTerm.sumPanelsGeneric(dst, dstStride, a, aStride, m, panels, count, dim)
}

func chiSquaredPanelsGeneric(dst []float32, dstStride int, a []float32, aStride, m int, panels []float32, count, dim int) {
	ChiSquaredTerm.sumPanelsGeneric(dst, dstStride, a, aStride, m, panels, count, dim)
}

func minimumPanelsGeneric(dst []float32, dstStride int, a []float32, aStride, m int, panels []float32, count, dim int) {
	MinimumTerm.sumPanelsGeneric(dst, dstStride, a, aStride, m, panels, count, dim)
}

func (t Term) sumPanelsGeneric(dst []float32, dstStride int, a []float32, aStride, m int, panels []float32, count, dim int) {
	for i := range m {
		for p := range count {
			var sums [PanelWidth]float32
			for k, u := range a[i*aStride:][:dim] {
				for j, v := range (*[PanelWidth]float32)(panels[(p*dim+k)*PanelWidth:]) {
					switch d := u - v; t {
					case SquaredTerm:
						sums[j] += float32(d * d)
					case ChiSquaredTerm:
						sums[j] += float32(d * (d / max(u+v, 0x1p-126)))
					default:
						sums[j] += min(u, v)
					}
				}
			}
			copy(dst[i*dstStride+p*PanelWidth:], sums[:])
		}
	}
}

// DotsToDistances replaces dots[j] by norm + norms[j] − 2·dots[j], or by NaN if
// that has cancelled to under floor·(norm + norms[j]). It panics if the lengths differ.
func DotsToDistances(dots, norms []float32, norm, floor float32) {
	mustMatch(len(dots), len(norms))
	for ; len(dots) > maxSpan; dots, norms = dots[maxSpan:], norms[maxSpan:] {
		dotsToDistances(dots[:maxSpan], norms[:maxSpan], norm, floor)
	}
	dotsToDistances(dots, norms, norm, floor)
}

func dotsToDistancesGeneric(dots, norms []float32, norm, floor float32) {
	for j, dot := range dots {
		sum := norm + norms[j]
		if dots[j] = sum - 2*dot; dots[j] < floor*sum {
			dots[j] = float32(math.NaN())
		}
	}
}

// WeighRows sets dst[j] to Σ weights[k]·matrix[rows[k]*stride+j]: the product of
// a sparse vector and a matrix. A value's bits do not depend on its position. It
// panics if weights and rows differ in length, or if a row is outside the matrix.
func WeighRows(dst, weights []float32, rows []int32, matrix []float32, stride int) {
	mustMatch(len(weights), len(rows))
	for _, row := range rows {
		_ = matrix[int(row)*stride : int(row)*stride+len(dst) : len(matrix)]
	}
	if len(rows) == 0 {
		clear(dst)
		return
	}
	span := max(1, maxSpan/32/len(rows)) * 128
	for j := 0; j < len(dst); j += span {
		weighRows(dst[j:min(j+span, len(dst))], weights, rows, matrix[j:], stride)
	}
}

func weighRowsGeneric(dst, weights []float32, rows []int32, matrix []float32, stride int) {
	clear(dst)
	for k, row := range rows {
		for j, v := range matrix[int(row)*stride:][:len(dst)] {
			dst[j] += float32(weights[k] * v)
		}
	}
}

// AffinePower sets dst[i] to (scale·x[i] + offset)^degree. dst may be x. It
// panics if the lengths differ or degree is negative.
func AffinePower(dst, x []float32, scale, offset float32, degree int) {
	mustMatch(len(dst), len(x))
	if degree < 0 {
		panic("simd: negative degree")
	}
	for ; len(x) > maxSpan; dst, x = dst[maxSpan:], x[maxSpan:] {
		affinePower(dst[:maxSpan], x[:maxSpan], scale, offset, degree)
	}
	affinePower(dst, x, scale, offset, degree)
}

func affinePowerGeneric(dst, x []float32, scale, offset float32, degree int) {
	for i, v := range x {
		base, product := float64(scale)*float64(v)+float64(offset), 1.0
		for n := degree; n > 0; n, base = n/2, base*base {
			if n%2 == 1 {
				product *= base
			}
		}
		dst[i] = float32(product)
	}
}

// Transpose sets dst[j*dstStride+i] to src[i*srcStride+j], for i < m and j < n.
// The two must not overlap. It panics if either is too short.
func Transpose(dst []float32, dstStride int, src []float32, srcStride, m, n int) {
	mustHold(src, m, n, srcStride)
	mustHold(dst, n, m, dstStride)
	const side = PanelWidth
	var square [side * side]float32
	j := 0
	if m == side && dstStride == side && n >= side { // dst is a panel already
		j = n - n%side
		packPanel(dst[:j*side], src, j, srcStride)
	}
	for ; j < n; j += side {
		for i := 0; i < m; i += side {
			height, width := min(side, m-i), min(side, n-j)
			if height == side && width == side {
				packPanel(square[:], src[i*srcStride+j:], side, srcStride)
				for k := range side {
					line := [side]float32(square[k*side:]) // spares a call to memmove
					*(*[side]float32)(dst[(j+k)*dstStride+i:]) = line
				}
				continue
			}
			interleave(square[:], src[i*srcStride+j:], height, width, srcStride)
			for k := range width {
				copy(dst[(j+k)*dstStride+i:][:height], square[k*side:])
			}
		}
	}
}
