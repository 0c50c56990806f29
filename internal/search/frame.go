package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/container"
	"github.com/marginal/marginal/internal/simd"
)

const (
	// Unit is the relative error of one float32 operation.
	Unit = 0x1p-24
	// Tiny is added to every error, and outweighs all that underflow can lose.
	Tiny = 0x1p-50
	// Longest is the length above which a point could overflow a kernel, and is out of range.
	Longest = 0x1p40
)

// A Frame maps a row x to the point z = scale·(x − centre), so that typical rows
// are of a size that suits float32 and int8. Under Cosine, x has unit length first.
type Frame struct {
	Metric Metric
	Centre []float32
	Scale  float32
}

// A Point is a computed image of a vector.
type Point struct {
	Norm float64 // its Euclidean length
	Err  float64 // how far it may be from the true image; +Inf if it is out of range
}

// OutOfRange reports whether the point is too long to compute with, so that no bound holds for it.
func (p Point) OutOfRange() bool { return math.IsInf(p.Err, 1) }

// NewFrame fits a frame to about size rows of x, and returns their points too.
// Outliers are left out of both, as they would cost all other rows their precision.
func NewFrame(x Matrix, metric Metric, size int) (*Frame, marginal.Dense) {
	sample := SampleRows(x, size)
	if metric == Cosine {
		for i := range sample.Len() {
			Normalize(sample.Row(i), sample.Row(i))
		}
	}
	sample = withoutOutliers(sample)
	f := &Frame{Metric: metric}
	var spread float64
	if metric == L1 {
		f.Centre, spread = midrange(sample)
		spread /= math.MaxInt8 // all rows share one grid, of step 1
	} else {
		f.Centre, spread = meanAndDeviation(sample)
	}
	if spread == 0 {
		spread = 1
	}
	f.Scale = float32(min(max(1/spread, 0x1p-120), 0x1p120))
	for i := range sample.Len() {
		row := sample.Row(i)
		if simd.ShiftScale(row, row, f.Centre, 1, f.Scale); simd.FirstNonFinite(row) >= 0 {
			clear(row)
		}
	}
	return f, sample
}

// SampleRows copies one random row from each of size stretches of x.
func SampleRows(x Matrix, size int) marginal.Dense {
	size = min(size, x.Len())
	random := rand.New(rand.NewPCG(1, 1))
	sample := marginal.Dense{Data: make([]float32, size*x.Dim), Dim: x.Dim}
	stretch := float64(x.Len()) / float64(size)
	for i := range size {
		x.CopyRow(sample.Row(i), int(float64(i)*stretch)+random.IntN(int(stretch)))
	}
	return sample
}

// Normalize writes x, which is not zero, at unit length.
func Normalize(dst, x []float32) {
	inverse := 1 / math.Sqrt(simd.Dot64(x, x))
	for j, v := range x {
		dst[j] = float32(float64(v) * inverse)
	}
}

// withoutOutliers drops, in place, the rows more than 8 median distances from a typical row.
func withoutOutliers(x marginal.Dense) marginal.Dense {
	const pivots, judges = 3, 31
	n := x.Len()
	var typical []float32
	median := math.Inf(1)
	for p := range pivots {
		pivot := x.Row((2*p + 1) * n / (2 * pivots))
		var squares [judges]float64
		for i := range squares {
			squares[i] = simd.SquaredDistance64(pivot, x.Row(i*n/judges))
		}
		if slices.Sort(squares[:]); squares[judges/2] < median {
			typical, median = slices.Clone(pivot), squares[judges/2]
		}
	}
	if median == 0 {
		return x
	}
	kept := 0
	for i := range n {
		if simd.SquaredDistance64(typical, x.Row(i)) <= 8*8*median {
			copy(x.Row(kept), x.Row(i))
			kept++
		}
	}
	return x.Slice(0, kept)
}

func meanAndDeviation(x marginal.Dense) (mean []float32, deviation float64) {
	origin, first, second := make([]float64, x.Dim), make([]float64, x.Dim), make([]float64, x.Dim)
	for j, v := range x.Row(0) {
		origin[j] = float64(v)
	}
	simd.AddMoments(first, second, origin, x.Data, slices.Repeat([]float64{1 / float64(x.Len())}, x.Len()))
	mean = make([]float32, x.Dim)
	for j, shift := range first {
		mean[j], deviation = float32(origin[j]+shift), deviation+max(second[j]-shift*shift, 0)
	}
	return mean, math.Sqrt(deviation)
}

// midrange returns the middle of x's bounding box and half its longest side.
func midrange(x marginal.Dense) (middle []float32, half float64) {
	lo, hi := slices.Clone(x.Row(0)), slices.Clone(x.Row(0))
	for i := range x.Len() {
		Extend(lo, hi, x.Row(i))
	}
	for j := range lo {
		half = max(half, (float64(hi[j])-float64(lo[j]))/2)
		lo[j] = lo[j]/2 + hi[j]/2
	}
	return lo, half
}

// Extend grows the box from lo to hi until it holds row.
func Extend(lo, hi, row []float32) {
	for j, v := range row {
		if v < lo[j] {
			lo[j] = v
		}
		if v > hi[j] {
			hi[j] = v
		}
	}
}

// Place writes the point of x to z, or zeros if it is out of range.
func (f *Frame) Place(z, x []float32) Point {
	before, err := 1.0, Tiny
	if f.Metric == Cosine {
		before = 1 / math.Sqrt(simd.Dot64(x, x))
		err += 3 * Unit * float64(f.Scale)
	}
	if before >= 0x1p-100 && before <= 0x1p100 {
		simd.ShiftScale(z, x, f.Centre, float32(before), f.Scale)
		if norm := math.Sqrt(simd.Dot64(z, z)); norm <= Longest {
			err += 3 * Unit * norm
			if f.Metric == L1 {
				err *= math.Sqrt(float64(len(z))) // ‖·‖₁ ≤ √d·‖·‖₂
			}
			return Point{norm, err}
		}
	}
	clear(z)
	return Point{Err: math.Inf(1)}
}

// Encode adds the frame's fields to r.
func (f *Frame) Encode(r *container.Record) {
	container.Put(r, "centre", f.Centre...)
	container.Put(r, "scale", f.Scale)
}

// DecodeFrame reads what [Frame.Encode] wrote for the rows of b.
func DecodeFrame(r *container.Reader, b *Body) *Frame {
	return &Frame{Metric: b.Metric, Centre: container.Sized[float32](r, "centre", b.Dim()), Scale: container.One[float32](r, "scale")}
}
