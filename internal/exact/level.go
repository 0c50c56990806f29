package exact

import (
	"math"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// margin is the share of a term's size that covers the float32 rounding in a scan.
const margin = 32 * search.Unit

// A level is int8 codes of the points of a segment, from which a scan gets a lower
// bound on each distance.
//
// A wide level codes the point z itself. A narrow level codes (Pz, ‖z − PᵀPz‖): the
// coordinates along the leading principal axes P, and the length of the rest. That
// map shortens no inner product and lengthens no distance.
//
// Rows that are stored as int8 are their own wide level. Its frame has no centre, and it holds only their terms.
//
// With x̂ and q̂ the decoded row and query, and eₓ and e_q all their errors, a row
// within reach τ satisfies
//
//	‖q̂ − x̂‖ ≤ τ + e_q + eₓ          for distances
//	−q̂·x̂ − e_q‖x̂‖ − eₓ ≤ τ          for inner products with a unit query
//
// which code and probe.test spread over the terms of [simd.Codes].
type level struct {
	frame    *search.Frame
	width    int
	borrowed bool         // its codes are the stored rows
	basis    []float32    // width−1 axes; nil in a wide level
	axes     *simd.Packed // the same
	drift    float64      // the error of Pz relative to ‖z‖
	codes    simd.Codes
	verify   func() error // the codes, once, if they stay in a mapped file
}

// check verifies the codes, if this is their first use since mapping. Single queries
// may never need the wide level, which is most of a finder.
func (l *level) check() error {
	if l.verify == nil {
		return nil
	}
	return l.verify()
}

func newWideLevel(f *search.Frame, x *search.Matrix) level {
	if x.Precision != search.Int8 {
		return level{frame: f, width: x.Dim}
	}
	return level{frame: &search.Frame{Metric: f.Metric, Centre: make([]float32, x.Dim), Scale: f.Scale}, width: x.Dim, borrowed: true}
}

// codedWidth returns the length of the codes that the level itself holds.
func (l *level) codedWidth() int {
	if l.borrowed {
		return 0
	}
	return l.width
}

// scanCost is the time to scan a row, for each of so many queries together.
func (l *level) scanCost(queries int) float64 {
	if l.borrowed {
		return simd.ScanCost(l.width, queries) + simd.GatherByteCost*float64(l.width)/float64(queries)
	}
	return simd.ScanCost(l.width, queries)
}

// storedStep returns the step, between points, of a row whose code the level borrows. It is 0 for any other.
func (l *level) storedStep(x *search.Matrix, row int, buffer *[]float32) float64 {
	if !l.borrowed {
		return 0
	}
	values := x.Row(row, buffer)
	step, squared := float64(simd.ByteStep(x.Stored(row)))*float64(l.frame.Scale), simd.Dot64(values, values)
	switch {
	case squared == 0:
		return 0
	case l.frame.Metric == search.Cosine:
		return step / math.Sqrt(squared)
	}
	return step
}

func newNarrowLevel(f *search.Frame, axes []float32, width, dim int) level {
	l := level{frame: f, width: width, axes: new(simd.Packed)}
	count := width - 1
	l.basis = slices.Clone(axes[:count*dim])
	l.axes.PackRows(axes, count, dim, dim)
	// Some exactly orthonormal axes lie within ‖PPᵀ − I‖ of P.
	var skew float64
	for i := range count {
		a := axes[i*dim:][:dim]
		skew += math.Pow(simd.Dot64(a, a)-1, 2)
		for j := range i {
			dot := simd.Dot64(a, axes[j*dim:][:dim])
			skew += 2 * dot * dot
		}
	}
	skew = math.Sqrt(skew)
	l.drift = skew + 1.01*(1+skew)*math.Sqrt(float64(count))*float64(dim+2)*search.Unit
	return l
}

// sum is what a scan of the level adds up.
func (l *level) sum() simd.CodeSum {
	if l.frame.Metric == search.L1 {
		return simd.Overlaps
	}
	return simd.Products
}

// stride is the room for a point of the given width, padded with zeros.
func stride(width int) int { return search.CeilDiv(width, simd.QuantizeWidth) * simd.QuantizeWidth }

// project returns the level's image of points z, which start stride(dim) apart,
// and updates their errors. It may use buf, or return z itself.
func (l *level) project(buf *[]float32, z []float32, points []search.Point) []float32 {
	if l.axes == nil {
		return z
	}
	*buf = array.Resize(*buf, len(points)*l.width)
	y := *buf
	simd.MulPacked(y, l.width, z, stride(l.axes.Dim()), len(points), l.axes)
	for i := range points {
		p, along := &points[i], y[i*l.width:][:l.width-1]
		// The squared rest is a difference, known to within errBound.
		squared := p.Norm * p.Norm
		rest := math.Sqrt(max(squared-simd.Dot64(along, along), 0))
		errBound := l.drift * (2.01 + l.drift) * squared
		restErr := math.Sqrt(errBound)
		if rest > restErr {
			restErr = errBound / rest
		}
		y[(i+1)*l.width-1] = float32(rest)
		p.Err += math.Sqrt(l.drift*l.drift*squared+restErr*restErr) + search.Unit*p.Norm
	}
	return y
}

// A coder rounds one point at a time.
type coder struct {
	code    []int8
	rounded []float32
}

// round codes y, and returns the step and the decoded point with all its error.
func (c *coder) round(y []float32, p search.Point, metric search.Metric, limit int8, leastStep float32) (step float32, decoded search.Point) {
	c.code, c.rounded = array.Resize(c.code, len(y)), array.Resize(c.rounded, len(y))
	if metric == search.L1 {
		simd.Quantize(c.code, c.rounded, y, 1, math.MaxInt8)
		return 1, search.Point{Err: p.Err + simd.L1Distance64(y, c.rounded)}
	}
	step = max(max(simd.MaxAbs(y), search.Tiny)/float32(limit), leastStep)
	// The loss cannot overflow, as y is not out of range, and p.Err covers its underflow.
	// The last term is for the rounding of code·step.
	squares, loss := simd.Quantize(c.code, c.rounded, y, step, limit)
	norm := float64(step) * math.Sqrt(float64(squares))
	return step, search.Point{Norm: norm, Err: p.Err + math.Sqrt(float64(loss)*(1+sumRounding(len(y)))) + 2*search.Unit*norm}
}

// total returns Σ (code[j] + 128) as a scan for overlap counts it.
func (c *coder) total(width int) float64 {
	sum := 0
	for _, v := range c.code[:4*search.CeilDiv(width, 4)] {
		sum += int(v) + 128
	}
	return float64(sum)
}

// code stores the point y in a slot. Rounding to its storedStep gives a borrowed code again.
func (l *level) code(c *coder, slot int, y []float32, p search.Point, storedStep float64) {
	if p.OutOfRange() { // its step could overflow a scan, and turn the base of −Inf into NaN
		storedStep = 0
	}
	step, x := c.round(y, p, l.frame.Metric, math.MaxInt8, float32(storedStep))
	err := x.Err * (1 + margin)
	var base, slack float64
	switch {
	case p.OutOfRange(), storedStep > 0 && storedStep < search.Tiny:
		base = math.Inf(-1)
	case l.frame.Metric == search.L1: // |a − b| = a + b − 2·min(a, b)
		base = c.total(l.width) - err - margin*512*float64(l.width+3)
	case l.frame.Metric == search.InnerProduct:
		base, slack = -err-margin*x.Norm, x.Norm*(1+margin)
	default:
		base, slack = x.Norm*x.Norm*(1-margin)-err*err, err
	}
	l.codes.Set(slot, c.code, float32(base), float32(slack), step)
}

// A probe is what a level's test needs to know of a coded query.
type probe struct {
	err    float64
	offset float64 // the query's own share of the distance between codes
}

// newProbe codes the query's point y as probe i.
func (l *level) newProbe(c *coder, probes *simd.Probes, i int, y []float32, p search.Point) probe {
	step, q := c.round(y, p, l.frame.Metric, simd.ProbeLimit(), 0)
	switch l.frame.Metric {
	case search.L1:
		// What lies outside the grid is no error: it adds to the distance from every code.
		var outside float64
		for _, v := range y {
			if beyond := math.Abs(float64(v)) - math.MaxInt8; beyond > 0 {
				outside += beyond
			}
		}
		probes.Set(i, c.code, 2)
		return probe{err: q.Err - outside, offset: c.total(l.width) + outside}
	case search.InnerProduct:
		probes.Set(i, c.code, step)
		return probe{err: q.Err + margin*q.Norm}
	}
	probes.Set(i, c.code, 2*step)
	return probe{err: q.Err, offset: q.Norm * q.Norm * (1 - margin)}
}

// test returns the slack and limit under which every row within reach passes.
func (p probe) test(metric search.Metric, reach float64) (slack, limit float32) {
	if reach > search.Longest*search.Longest/0x1p20 {
		return 0, math.MaxFloat32
	}
	var u, t float64
	switch metric {
	case search.L1:
		t = reach + p.err - p.offset
	case search.InnerProduct:
		u, t = p.err, max(reach, -math.MaxFloat32)
	default:
		reach += p.err
		u, t = 2*reach, reach*reach*(1+margin)-p.offset
	}
	return float32(u * (1 + margin)), float32(t + margin*math.Abs(t))
}
