package vision

import (
	"cmp"
	"context"
	"image"
	"math"
	"sync"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/lsh"
)

// A PerceptualHash gives each of some [Images] a short binary code that changes little
// under scaling, recompression and changes of brightness or contrast. It does not survive
// cropping, mirroring or turning. Unrelated images differ in about half their bits, and all
// flat images look alike. It learns nothing, so it is its own transformer.
//
// With n = √Bits, the luma is scaled to 4n×4n. Bit n·u + v says whether its discrete
// cosine transform, at horizontal frequency u < n and vertical frequency v < n, is above
// the median of those n² coefficients (after Zauner, 2010).
type PerceptualHash struct {
	// Bits is 64, 256 or 1,024. 0 means 64.
	Bits int
}

func (p PerceptualHash) resolved() (PerceptualHash, error) {
	if p.Bits = cmp.Or(p.Bits, 64); p.Bits != 64 && p.Bits != 256 && p.Bits != 1024 {
		return p, errSetting("Bits is %d, want 64, 256 or 1024", p.Bits)
	}
	return p, nil
}

// Learn implements [marginal.Step]. It reads no image.
func (p PerceptualHash) Learn(ctx context.Context, data marginal.Dataset) (marginal.Transformer, error) {
	return learnNothing(ctx, p, data)
}

// Fixed implements [feature.FixedStep].
func (p PerceptualHash) Fixed() marginal.Step { return p }

// Codes returns the code of each image, for an [lsh.BinaryIndex].
func (p PerceptualHash) Codes(ctx context.Context, x Images) (lsh.Codes, error) {
	p, x, err := prepare(ctx, p, x)
	if err != nil {
		return lsh.Codes{}, err
	}
	basis := cosineBasis(int(math.Sqrt(float64(p.Bits))))
	words, err := describeEach(ctx, x, p.Bits/64, func(code []uint64, img image.Image) error {
		h := imageHashers.Get().(*imageHasher)
		defer imageHashers.Put(h)
		h.hash(code, img, basis)
		return nil
	})
	if err != nil {
		return lsh.Codes{}, err
	}
	return lsh.Codes{Words: words, Bits: p.Bits}, nil
}

// Transform returns the codes as a [marginal.Dense] of zeros and ones, between whose rows
// the squared distance is the Hamming distance.
func (p PerceptualHash) Transform(ctx context.Context, x marginal.Input) (marginal.Input, error) {
	p, images, err := prepare(ctx, p, x)
	if err != nil {
		return nil, err
	}
	codes, err := p.Codes(ctx, images)
	if err != nil {
		return nil, err
	}
	rows := marginal.Dense{Data: make([]float32, images.Len()*p.Bits), Dim: p.Bits}
	for i := range rows.Data {
		rows.Data[i] = float32(codes.Words[i/64] >> (i % 64) & 1)
	}
	return rows, nil
}

// cosineBasis returns the first n functions of the DCT-II on 4n points, one in each row. They
// are scaled so that the first gives the mean.
func cosineBasis(n int) *plane {
	basis := new(plane)
	basis.reshape(4*n, n)
	for u := range n {
		for x := range basis.width {
			basis.row(u)[x] = float32(math.Cos(math.Pi*float64(u)*(float64(x)+0.5)/float64(basis.width)) / float64(basis.width))
		}
	}
	return basis
}

// An imageHasher is the memory for hashing one image.
type imageHasher struct {
	grey, vertical, turned, spectrum plane
	rows                             []int32
	sorted                           []float32
}

var imageHashers = sync.Pool{New: func() any { return new(imageHasher) }}

func (h *imageHasher) hash(code []uint64, img image.Image, basis *plane) {
	// Symmetric and flat images have coefficients of 0, whose bits rounding must not decide.
	const rounding = 1e-6
	if len(h.rows) != basis.width {
		h.rows = array.Range[int32](0, basis.width)
	}
	h.grey.setGrey(img, basis.width, basis.width)
	h.transformColumns(&h.vertical, &h.grey, basis)
	h.turned.transpose(&h.vertical)
	h.transformColumns(&h.spectrum, &h.turned, basis)
	h.sorted = append(h.sorted[:0], h.spectrum.pix...)
	median := array.Nth(h.sorted, len(h.sorted)/2-1)
	for bit, c := range h.spectrum.pix {
		if c > median+rounding {
			code[bit/64] |= 1 << (bit % 64)
		}
	}
}

// transformColumns sets dst to the matrix product basis·src.
func (h *imageHasher) transformColumns(dst, src, basis *plane) {
	dst.reshape(src.width, basis.height)
	for u := range basis.height {
		simd.WeighRows(dst.row(u), basis.row(u), h.rows, src.pix, src.width)
	}
}
