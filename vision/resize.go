package vision

import (
	"image"
	"math"
	"sync"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// Resizing is separable. An output sample is a mean of inputs under a triangle that
// reaches to the next output sample, or to the next input if that is further. So
// enlarging is bilinear, and shrinking does not alias. The outer edges of both grids
// coincide: the centre of output i lies at (i + ½)·from/to − ½ among the inputs.
//
// Rows are combined as whole vectors. Columns are combined as the rows of the transpose.

// scaled returns size times factor, rounded, with at least one pixel each way.
func scaled(size image.Point, factor float64) image.Point {
	side := func(n int) int { return max(1, int(math.Round(float64(n)*factor))) }
	return image.Pt(side(size.X), side(size.Y))
}

// A resizer is the scratch memory of resizing.
type resizer struct {
	window, wide, tall, turned plane
	weights                    []float32
	rows                       []int32
}

var resizers = sync.Pool{New: func() any { return new(resizer) }}

// resize sets p to src at another size.
func (p *plane) resize(src *plane, width, height int) {
	r := resizers.Get().(*resizer)
	defer resizers.Put(r)
	r.resizeRows(&r.wide, src, height)
	r.resizeColumns(p, &r.wide, width)
}

// setGrey sets p to the luma of img, laid on white, at the given size. It holds only a
// few rows at the image's own size.
func (p *plane) setGrey(img image.Image, width, height int) {
	r := resizers.Get().(*resizer)
	defer resizers.Put(r)
	img, o := asStored(img)
	stored := p
	if o.transpose {
		stored, width, height = &r.window, height, width // which is free once the rows are read
	}
	if img.Bounds().Dx() == width && !o.transpose {
		r.readRows(stored, img, height)
	} else {
		r.readRows(&r.wide, img, height)
		r.resizeColumns(stored, &r.wide, width)
	}
	stored.mirror(o.mirrorX, o.mirrorY)
	if o.transpose {
		p.transpose(stored)
	}
}

// readRows is resizeRows for the luma of an image.
func (r *resizer) readRows(dst *plane, img image.Image, height int) {
	size := img.Bounds().Size()
	dst.reshape(size.X, height)
	if pix, stride := lumaBytes(img); pix != nil {
		for i := range height {
			r.setTriangle(i, size.Y, height, 1.0/255)
			simd.WeighByteRows(dst.row(i), r.weights, pix[int(r.rows[0])*stride:], stride)
		}
		return
	}
	read := lumaReader(img)
	if height == size.Y {
		for y := range height {
			read(dst.row(y), y)
		}
		return
	}
	// Row y stays in slot y mod n of the window. A triangle over more rows is summed in parts.
	const maxWindow = 64
	n := min(2*(size.Y/height+1)+1, maxWindow)
	r.window.reshape(size.X, n)
	var held [maxWindow]int // 1 + the row in each slot
	for i := range height {
		r.setTriangle(i, size.Y, height, 1)
		for k, y := range r.rows {
			slot := int(y) % n
			if held[slot] != int(y)+1 {
				held[slot] = int(y) + 1
				read(r.window.row(slot), int(y))
			}
			r.rows[k] = int32(slot)
			if k >= n {
				simd.Axpy(r.weights[k], r.window.row(slot), dst.row(i))
			} else if k+1 == min(n, len(r.rows)) {
				simd.WeighRows(dst.row(i), r.weights[:k+1], r.rows[:k+1], r.window.pix, size.X)
			}
		}
	}
}

func (r *resizer) resizeRows(dst, src *plane, height int) {
	dst.reshape(src.width, height)
	for i := range height {
		r.setTriangle(i, src.height, height, 1)
		simd.WeighRows(dst.row(i), r.weights, r.rows, src.pix, src.width)
	}
}

func (r *resizer) resizeColumns(dst, src *plane, width int) {
	r.tall.transpose(src)
	r.resizeRows(&r.turned, &r.tall, width)
	dst.transpose(&r.turned)
}

// setTriangle sets the rows that make up output i, and their weights, which add up to total.
// Distances are whole numbers in units of 1/(2·to) of a row.
func (r *resizer) setTriangle(i, from, to int, total float32) {
	pitch, reach := 2*int64(to), 2*int64(max(from, to))
	centre := int64(2*i+1)*int64(from) - int64(to)
	first, last := int(max(centre-reach+pitch, 0)/pitch), min(int((centre+reach-1)/pitch), from-1)
	r.rows, r.weights = array.Resize(r.rows, last-first+1), array.Resize(r.weights, last-first+1)
	rows, weights := r.rows, r.weights
	offset, sum := int64(first)*pitch-centre, int64(0)
	for k := range rows {
		w := reach - max(offset, -offset)
		rows[k], weights[k] = int32(first+k), float32(w)
		offset, sum = offset+pitch, sum+w
	}
	scale := total / float32(sum)
	for k := range weights {
		weights[k] *= scale
	}
}
