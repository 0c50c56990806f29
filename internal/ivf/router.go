package ivf

import (
	"context"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/pca"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// A router holds the centres. They lie in the span of a few principal axes, if that loses
// little. A point's coordinates along those are its head; the rest is left to the residuals.
type router struct {
	basis   marginal.Dense // the axes; none if a head is the whole point
	centres marginal.Dense // heads, padded for [simd.Quantize]

	axes     simd.Packed
	rough    simd.Codes // the centres in int8
	roughErr float64    // of a rough centre, relative to its length
}

func headWidth(dim int) int { return search.CeilDiv(dim, simd.QuantizeWidth) * simd.QuantizeWidth }

// chooseAxes returns the fewest principal axes that keep what nearby rows have in common,
// or none if comparing whole points with so many centres is as fast.
func chooseAxes(ctx context.Context, sample marginal.Dense, centres int, seed uint64) (marginal.Dense, error) {
	const pairs, mostAxes, mostLost = 256, 128, 0.15
	dim, n := sample.Dim, min(sample.Len(), 4096)
	// Projecting takes four bytes for each axis and dimension, and a centre one for each.
	count := min(3*centres*dim/(4*(centres+4*dim)), mostAxes, n/4) / simd.QuantizeWidth * simd.QuantizeWidth
	if count == 0 {
		return marginal.Dense{}, nil
	}
	basis, err := pca.Fit(ctx, sample.Slice(0, n).Data, dim, pca.Settings{Components: count, Rough: true, Seed: seed})
	if err != nil {
		return marginal.Dense{}, err
	}
	// Among as many rows as there are centres, a row and its neighbour are like two rows of a cell.
	// Their product is what a centre would capture, and half their squared distance is the residual's.
	axes, others := marginal.Dense{Data: basis.Axes, Dim: dim}, sample.Slice(0, min(centres, sample.Len()/2))
	squares, a, b := make([]float32, others.Len()), make([]float32, count), make([]float32, count)
	var lost, residual float64
	kept := make([]float64, count)
	for i := range min(pairs, sample.Len()/2) {
		if err := ctx.Err(); err != nil {
			return marginal.Dense{}, err
		}
		row := sample.Row(others.Len() + i)
		simd.SquaredDistanceRows(squares, row, others.Data)
		nearest := simd.ArgMin(squares)
		simd.DotRows(a, row, axes.Data)
		simd.DotRows(b, others.Row(nearest), axes.Data)
		lost, residual = lost+simd.Dot64(row, others.Row(nearest)), residual+float64(squares[nearest])/2
		for axis := range kept {
			kept[axis] += float64(a[axis] * b[axis])
		}
	}
	for axis, shared := range kept {
		if lost -= shared; (axis+1)%simd.QuantizeWidth == 0 && lost <= mostLost*residual {
			return axes.Slice(0, axis+1), nil
		}
	}
	return marginal.Dense{}, nil
}

func (r *router) setAxes(basis marginal.Dense) {
	if basis.Len() > 0 {
		r.basis = basis
		r.axes.PackRows(basis.Data, basis.Len(), basis.Dim, basis.Dim)
	}
}

// heads returns the heads of points, in the memory of dst.
func (r *router) heads(dst []float32, points marginal.Dense) marginal.Dense {
	width := r.centres.Dim
	heads := marginal.Dense{Data: array.Resize(dst, points.Len()*width), Dim: width}
	if r.basis.Len() > 0 {
		simd.MulPacked(heads.Data, width, points.Data, points.Dim, points.Len(), &r.axes)
		return heads
	}
	for i := range points.Len() {
		clear(heads.Row(i)[copy(heads.Row(i), points.Row(i)):])
	}
	return heads
}

// point writes the point of a centre, padded with zeros.
func (r *router) point(dst []float32, centre int) {
	if clear(dst); r.basis.Len() == 0 {
		copy(dst, r.centres.Row(centre))
	}
	for axis := range r.basis.Len() {
		simd.Axpy(r.centres.Row(centre)[axis], r.basis.Row(axis), dst[:r.basis.Dim])
	}
}

// roundCentres makes the rough centres.
func (r *router) roundCentres(metric search.Metric) {
	dim := r.centres.Dim
	r.rough = simd.NewCodes(search.CeilDiv(r.centres.Len(), simd.CodeTile), dim, simd.Products)
	code, rounded := make([]int8, dim), make([]float32, dim)
	for i := range r.centres.Len() {
		centre := r.centres.Row(i)
		step, loss := round(code, rounded, centre, math.MaxInt8)
		var base float32
		if metric != search.InnerProduct {
			base = simd.Dot(rounded, rounded)
		}
		r.rough.Set(i, code, base, 0, step)
		r.roughErr = max(r.roughErr, loss/math.Sqrt(simd.Dot64(centre, centre)+search.Tiny))
	}
}

// round codes x in int8, and returns the step and the length of the error.
func round(code []int8, rounded, x []float32, limit int8) (step float32, loss float64) {
	step = max(simd.MaxAbs(x), search.Tiny) / float32(limit)
	_, squares := simd.Quantize(code, rounded, x, step, limit)
	return step, math.Sqrt(float64(squares))
}

// A route is a query's comparison with the centres.
type route struct {
	head    []float32
	headErr float64   // the length of its rounding error
	outside float32   // the squared length of the query's part outside the axes
	rough   []float32 // plus offset, the rough value of each centre; +Inf once its cell is taken
	offset  float32
	best    int // the centre with the least rough value

	rounded []float32
	code    []int8
	probe   simd.Probes
	near    []int32
}

// compare fills in a route for the point of a query.
func (f *File) compare(t *route, point []float32, norm float64) {
	dim := f.centres.Dim
	t.head = f.heads(t.head, marginal.Dense{Data: point, Dim: len(point)}).Data
	t.rounded, t.code = array.Resize(t.rounded, dim), array.Resize(t.code, dim)
	step, loss := round(t.code, t.rounded, t.head, simd.ProbeLimit())
	t.probe.Reset(1, &f.rough)
	t.probe.Set(0, t.code, 2*step)
	t.rough = array.Resize(t.rough, search.CeilDiv(f.centres.Len(), simd.CodeTile)*simd.CodeTile)
	f.rough.Values(t.rough, &t.probe)
	t.headErr, t.outside, t.offset, t.best = loss, 0, 0, simd.ArgMin(t.rough)
	if f.byProducts() {
		return
	}
	if f.basis.Len() > 0 {
		t.outside = float32(max(norm*norm-simd.Dot64(t.head, t.head), 0))
	}
	t.offset = simd.Dot(t.rounded, t.rounded) + t.outside
}

// value returns the value of a cell's centre. That of the overflow cell is the origin.
func (f *File) value(t *route, cell int) float32 {
	switch products := f.byProducts(); {
	case products && cell == f.overflow():
		return 0
	case products:
		return -2 * simd.Dot(t.head, f.centres.Row(cell))
	case cell == f.overflow():
		return simd.Dot(t.head, t.head) + t.outside
	}
	return simd.SquaredDistance(t.head, f.centres.Row(cell)) + t.outside
}

// homes returns the query's home cells: those that a row equal to it could have been assigned to.
// They are always scanned. pointErr is how far the copy's point may be from the query's.
func (f *File) homes(t *route, norm, pointErr float64) []int32 {
	const assignment = 1.003 // how much farther than the nearest centre k-means may choose one
	if f.byProducts() {
		return append(t.near[:0], int32(t.best))
	}
	toCentre := func(cell int) float64 { return math.Sqrt(float64(simd.SquaredDistance(t.head, f.centres.Row(cell)))) }
	within := assignment*toCentre(t.best) + 2*pointErr + floatRounding*norm
	roughly := within + t.headErr + (f.roughErr+math.Sqrt(floatRounding))*(norm+within)
	t.near = simd.AppendAtMost(t.near[:0], t.rough, float32(roughly*roughly)-(t.offset-t.outside), 0)
	homes := t.near[:0]
	for _, cell := range t.near {
		if int(cell) < f.centres.Len() && toCentre(int(cell)) <= within {
			homes = append(homes, cell)
		}
	}
	return homes
}

// floatRounding covers the relative error of the float32 sums and projections.
const floatRounding = 1e-5
