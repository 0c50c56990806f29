package vision

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// The scale space is the image under ever wider Gaussians, halved in size each time that σ
// doubles. The difference D of two neighbouring levels approximates σ²∇²G, so a blob is an
// extremum of D in position and scale. A quadratic through its neighbours places it between
// the samples. Weak extrema are dropped, and so are those along edges, whose position is
// unstable (Lowe, 2004, sections 3 and 4).
const (
	levelsPerOctave = 3
	firstSigma      = 1.6 // of level 0, in its octave's pixels
	cameraSigma     = 0.5 // that an image is taken to have already
	blobMargin      = 5   // pixels along the border of an octave that are not searched
)

// An octave has three more levels than it searches: one is lost to the differences, and
// an extremum needs a difference on either side.
type octave [levelsPerOctave + 3]plane

// A scaleSpace is the scratch memory of finding keypoints.
type scaleSpace struct {
	grey    plane
	octaves []octave
	margins []float32
	columns []int32
	blobs   []blob
	patch   gradientPatch
}

var scaleSpaces = sync.Pool{New: func() any { return new(scaleSpace) }}

// A blob is an extremum of D, in the samples of its octave.
type blob struct {
	octave, level int
	x, y, sigma   float32
	contrast      float32
	strength      float32 // σ·√contrast, in the samples of octave 0
}

func levelSigma(level float64) float64 { return firstSigma * math.Exp2(level/levelsPerOctave) }

// findBlobs builds the scale space of s.grey, which is an image scaled by zoom. It returns
// the blobs, strongest first.
func (s *scaleSpace) findBlobs(ctx context.Context, zoom float64, settings SIFT) ([]blob, error) {
	addBlur := func(dst, src *plane, from, to float64) { dst.blur(src, math.Sqrt(to*to-from*from)) }
	s.blobs = s.blobs[:0]
	for n := 0; min(s.grey.width, s.grey.height)>>n > 2*blobMargin; n++ {
		if n == len(s.octaves) {
			s.octaves = append(s.octaves, octave{})
		}
		o := &s.octaves[n]
		if n == 0 {
			addBlur(&o[0], &s.grey, cameraSigma*max(zoom, 1), firstSigma)
		} else {
			o[0].decimate(&s.octaves[n-1][levelsPerOctave])
		}
		for level := 1; level < len(o); level++ {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			addBlur(&o[level], &o[level-1], levelSigma(float64(level-1)), levelSigma(float64(level)))
		}
		for level := 1; level <= levelsPerOctave && ctx.Err() == nil; level++ {
			s.searchLevel(n, level, settings)
		}
	}
	slices.SortFunc(s.blobs, func(a, b blob) int {
		if a.strength != b.strength {
			return cmp.Compare(b.strength, a.strength)
		}
		return cmp.Or(cmp.Compare(a.y, b.y), cmp.Compare(a.x, b.x))
	})
	return slices.Compact(s.blobs), ctx.Err() // two extrema can settle on one sample
}

// decimate sets p to every second sample of every second row of src.
func (p *plane) decimate(src *plane) {
	p.reshape((src.width+1)/2, (src.height+1)/2)
	for y := range p.height {
		to, from := p.row(y), src.row(2*y)
		for x := range to {
			to[x] = from[2*x]
		}
	}
}

// searchLevel appends the blobs of one difference. Vectors find the extrema within that
// difference, and only those few are compared with the scales on either side.
func (s *scaleSpace) searchLevel(n, level int, settings SIFT) {
	o := &s.octaves[n]
	width, searched := o[0].width, o[0].width-2*blobMargin
	s.margins = array.Resize(s.margins, (searched+15)&^15)
	for x := searched; x < len(s.margins); x++ {
		s.margins[x] = 1
	}
	floor := float32(0.8 * settings.Contrast) // interpolation can raise the contrast
	for y := blobMargin; y < o[0].height-blobMargin; y++ {
		corner := (y-1)*width + blobMargin - 1
		simd.PeakMargins(s.margins[:searched], o[level].pix[corner:], o[level+1].pix[corner:], width, floor)
		s.columns = simd.AppendAtMost(s.columns[:0], s.margins, 0, 0)
		for _, column := range s.columns {
			if x := int(column) + blobMargin; o.isExtremumInScale(level, y*width+x) {
				if b, ok := o.locate(level, x, y, settings); ok {
					b.octave, b.strength = n, b.sigma*float32(math.Ldexp(math.Sqrt(float64(b.contrast)), n))
					s.blobs = append(s.blobs, b)
				}
			}
		}
	}
}

// difference returns D at a sample.
func (o *octave) difference(level, at int) float32 { return o[level+1].pix[at] - o[level].pix[at] }

func (o *octave) isExtremumInScale(level, at int) bool {
	centre, width := o.difference(level, at), o[0].width
	for _, offset := range [...]int{0, -1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1} {
		if (o.difference(level-1, at+offset)-centre)*centre > 0 || (o.difference(level+1, at+offset)-centre)*centre > 0 {
			return false
		}
	}
	return true
}

// locate moves by Newton's steps, −H⁻¹∇D, to the sample that is nearest to the extremum.
// It reports whether that is a blob to keep.
func (o *octave) locate(level, x, y int, settings SIFT) (blob, bool) {
	const maxMoves = 5
	const reach = 0.6 // over ½, or an extremum midway would send each sample to the other
	width, height := o[0].width, o[0].height
	for range maxMoves {
		if level < 1 || level > levelsPerOctave || x < blobMargin || x >= width-blobMargin || y < blobMargin || y >= height-blobMargin {
			break
		}
		at := y*width + x
		d := func(dx, dy, ds int) float64 { return float64(o.difference(level+ds, at+dy*width+dx)) }
		centre := d(0, 0, 0)
		gx, gy, gs := (d(1, 0, 0)-d(-1, 0, 0))/2, (d(0, 1, 0)-d(0, -1, 0))/2, (d(0, 0, 1)-d(0, 0, -1))/2
		xx, yy, ss := d(1, 0, 0)+d(-1, 0, 0)-2*centre, d(0, 1, 0)+d(0, -1, 0)-2*centre, d(0, 0, 1)+d(0, 0, -1)-2*centre
		xy := (d(1, 1, 0) - d(-1, 1, 0) - d(1, -1, 0) + d(-1, -1, 0)) / 4
		xs := (d(1, 0, 1) - d(-1, 0, 1) - d(1, 0, -1) + d(-1, 0, -1)) / 4
		ys := (d(0, 1, 1) - d(0, -1, 1) - d(0, 1, -1) + d(0, -1, -1)) / 4

		// The cofactors of H.
		cxx, cyy, css := yy*ss-ys*ys, xx*ss-xs*xs, xx*yy-xy*xy
		cxy, cxs, cys := xs*ys-xy*ss, xy*ys-xs*yy, xy*xs-xx*ys
		det := xx*cxx + xy*cxy + xs*cxs
		dx, dy, ds := -(cxx*gx+cxy*gy+cxs*gs)/det, -(cxy*gx+cyy*gy+cys*gs)/det, -(cxs*gx+cys*gy+css*gs)/det
		move := max(math.Abs(dx), math.Abs(dy), math.Abs(ds))
		if move < reach {
			contrast, r := math.Abs(centre+(gx*dx+gy*dy+gs*ds)/2), settings.EdgeRatio
			b := blob{level: level, x: float32(float64(x) + dx), y: float32(float64(y) + dy), sigma: float32(levelSigma(float64(level) + ds)), contrast: float32(contrast)}
			return b, contrast >= settings.Contrast && (xx+yy)*(xx+yy) < (r+2+1/r)*css
		}
		if !(move < MaxImageSide) {
			break
		}
		x, y, level = x+int(math.Round(dx)), y+int(math.Round(dy)), level+int(math.Round(ds))
	}
	return blob{}, false
}
