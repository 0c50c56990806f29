package ivf

import (
	"math"
	"slices"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/rotation"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
)

// A quantiser codes residuals as RaBitQ does (Gao and Long, 2024).
//
// All points are rotated at random. A row at residual r from its centre c has the code x̄,
// which rounds each coordinate of r to a few bits. For any v, f·x̄·v with f = ‖r‖²/(x̄·r)
// estimates r·v without bias. Its deviation is f·‖x̄⊥‖·‖v⊥‖/√(d−1), where ⊥ is the part
// orthogonal to r. So the squared distance from a query q is about
//
//	‖q − c‖² + (‖r‖² + 2f·x̄·c) − f·2x̄·q
//
// The bracket is the row's base and f its scale. The query is rounded to integers once, for all cells.
// Each row has a coarse code, which is scanned, and a fine one of 4 bits, which is read only if
// the coarse one leaves the row in doubt. A row that is stored as int8 is measured instead.
type quantiser struct {
	rotation *rotation.Kronecker
	coarse   simd.Tiles
	fine     simd.Nibbles
	refines  bool // it has fine codes
	// The typical 2‖x̄⊥‖/√(d−1).
	coarseNoise, fineNoise float64
}

const fineBits = 4

// outOfRangeValue is the estimate for a row that is too long to code. It is below the reach of
// every search, so the row is always measured.
const outOfRangeValue = -maxValue / 4

// roundingSteps are the best for a normal variable, by the number of bits (Max, 1960).
var roundingSteps = [...]float64{1: 1.596, 2: 0.996, 4: 0.335}

func (z *quantiser) setBits(bits int, rows search.Precision) {
	z.refines = rows != search.Int8
	z.coarse, z.fine = simd.Tiles{Dim: z.rotation.Dim(), Bits: bits}, simd.Nibbles{Dim: z.rotation.Dim()}
}

func (f *File) fineBytes() int {
	if !f.refines {
		return 0
	}
	return len(f.rows) * f.fine.RowBytes()
}

// A codedQuery is a query, rotated and rounded for both codes.
type codedQuery struct {
	tables             simd.Tables
	levels             []int8
	fineGain, fineBias float32 // 2x̄·q is gain·sum − bias
	// The deviations that its rounding adds to 2x̄·q.
	coarseErr, fineErr float64
}

// codeQuery takes a padded point, which it overwrites.
func (z *quantiser) codeQuery(c *codedQuery, point, scratch []float32) {
	z.rotation.Apply(point, scratch)
	c.levels = array.Resize(c.levels, len(point))
	// A level of x̄ has a deviation of about 1/step.
	step, loss := round(c.levels, scratch, point, z.coarse.QueryLimit())
	c.tables.Set(&z.coarse, c.levels, 2*step)
	c.coarseErr = 2 * loss / roundingSteps[z.coarse.Bits]
	step, loss = round(c.levels, scratch, point, math.MaxInt8)
	c.fineGain, c.fineErr = 2*step, 2*loss/roundingSteps[fineBits]
	c.fineBias = (1<<fineBits - 1) * simd.Dot(scratch, ones[:len(scratch)])
}

var ones = slices.Repeat([]float32{1}, MaxDim)

// A coder codes the rows of one cell at a time.
type coder struct {
	*File
	centre, rotatedCentre []float32 // the cell's
	residual, decoded     []float32
	levels                []uint8
	row                   []float32
}

func (f *File) newCoder() *coder {
	floats := func() []float32 { return make([]float32, f.rotation.Dim()) }
	return &coder{f, floats(), floats(), floats(), floats(), make([]uint8, f.rotation.Dim()), nil}
}

func (c *coder) open(cell int) {
	if clear(c.centre); cell != c.overflow() {
		c.point(c.centre, cell)
	}
	copy(c.rotatedCentre, c.centre)
	c.rotation.Apply(c.rotatedCentre, c.decoded)
}

// set codes a row in a slot, and returns ‖x̄⊥‖² for both codes, or zeros if it has no residual.
func (c *coder) set(slot int, row []float32) (coarse, fine float64) {
	clear(c.residual[len(row):])
	if c.frame.Place(c.residual[:len(row)], row).OutOfRange() {
		c.setConstant(slot, outOfRangeValue)
		return 0, 0
	}
	simd.Axpy(-1, c.centre, c.residual)
	squared := simd.Dot64(c.residual, c.residual)
	if squared < search.Tiny {
		c.setConstant(slot, 0)
		return 0, 0
	}
	c.rotation.Apply(c.residual, c.decoded)
	terms, coarse := c.round(c.coarse.Bits, squared)
	c.coarse.Set(slot, c.levels, terms)
	if c.refines {
		terms, fine = c.round(fineBits, squared)
		c.fine.Set(slot, c.levels, terms)
	}
	return coarse, fine
}

// setConstant gives a slot a value that exceeds its centre's by base, for every query.
func (c *coder) setConstant(slot int, base float32) {
	clear(c.levels)
	c.coarse.Set(slot, c.levels, simd.NewTerms(base, 0))
	if c.refines {
		c.fine.Set(slot, c.levels, simd.NewTerms(base, 0))
	}
}

// round sets the levels of the residual, and returns their terms and ‖x̄⊥‖².
func (c *coder) round(bits int, squared float64) (simd.Terms, float64) {
	perStep, top := float32(1/(roundingSteps[bits]*math.Sqrt(squared/float64(len(c.residual))))), int32(1)<<bits-1
	middle, levels, decoded := float32(top)/2, c.levels[:len(c.residual)], c.decoded[:len(c.residual)]
	for j, v := range c.residual {
		level := min(max(int32(v*perStep+middle+0.5), 0), top)
		levels[j], decoded[j] = uint8(level), float32(level)-middle
	}
	along := simd.Dot64(decoded, c.residual)
	scale, base := simd.RoundScale(float32(squared/along)), 0.0
	if !c.byProducts() {
		base = squared + 2*float64(scale)*simd.Dot64(decoded, c.rotatedCentre)
	}
	return simd.NewTerms(float32(base), scale), simd.Dot64(decoded, decoded) - along*along/squared
}
