package foe

import (
	"context"
	"fmt"
	"image"
	"math"
	"sync/atomic"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/work"
)

// mostWhites is how many times white a pixel may be. No noise comes near it, but
// planes whose white was given in the wrong unit exceed it.
const mostWhites = 16

// A planeSource reads and writes float planes.
type planeSource struct {
	planes  []Plane
	white   float32
	clipped bool
}

// newPlaneSource checks the planes, except where missing is true.
func newPlaneSource(ctx context.Context, planes []Plane, white float64, missing []bool) (planeSource, error) {
	s := planeSource{planes: planes, white: float32(white)}
	if !(white >= 1e-30 && white <= 1e30) {
		return s, fmt.Errorf("%w: white is %g, want a positive number such as 1 or 255", marginal.ErrSetting, white)
	}
	if err := s.checkShape(missing); err != nil {
		return s, err
	}
	var strays atomic.Bool
	err := work.Ranges(ctx, len(planes[0].Pix), 1<<16, func(lo, hi int) error {
		for c, plane := range planes {
			for i := lo; i < hi; i++ {
				if missing != nil && missing[i] || plane.Pix[i] >= 0 && plane.Pix[i] <= s.white {
					continue
				}
				if v := float64(plane.Pix[i]); !(math.Abs(v) <= mostWhites*white) {
					cause := marginal.ErrValue
					if math.IsNaN(v) || math.IsInf(v, 0) {
						cause = marginal.ErrNotFinite
					}
					return fmt.Errorf("%w: pixel (%d, %d) of plane %d is %g, where black is 0 and white is %g",
						cause, i%plane.Width, i/plane.Width, c, v, white)
				}
				if !strays.Load() {
					strays.Store(true)
				}
			}
		}
		return nil
	})
	s.clipped = !strays.Load()
	return s, err
}

func (s planeSource) checkShape(missing []bool) error {
	if n := len(s.planes); n != 1 && n != 3 {
		return fmt.Errorf("%w: %d planes, want 1 for grey or 3 for red, green and blue", marginal.ErrShape, n)
	}
	size := s.size()
	if err := checkSize(size); err != nil {
		return err
	}
	for c, plane := range s.planes {
		if image.Pt(plane.Width, plane.Height) != size || len(plane.Pix) != size.X*size.Y {
			return fmt.Errorf("%w: plane %d is %dx%d with %d pixels, want %dx%d with %d",
				marginal.ErrShape, c, plane.Width, plane.Height, len(plane.Pix), size.X, size.Y, size.X*size.Y)
		}
	}
	if missing != nil && len(missing) != size.X*size.Y {
		return fmt.Errorf("%w: the mask has %d pixels, want %d", marginal.ErrShape, len(missing), size.X*size.Y)
	}
	return nil
}

func (s planeSource) size() image.Point { return image.Pt(s.planes[0].Width, s.planes[0].Height) }

func (s planeSource) clips() bool { return s.clipped }

func (s planeSource) read(r image.Rectangle) region {
	e := newRegion(r, len(s.planes))
	scale := whiteLevel / float64(s.white) // in float64, so that white becomes exactly whiteLevel
	for c, plane := range s.planes {
		for y := range r.Dy() {
			dst := e.colour[c].row(y)
			for x, v := range plane.row(r.Min.Y + y)[r.Min.X:r.Max.X] {
				dst[x] = float32(float64(v) * scale)
			}
		}
	}
	return e
}

func (s planeSource) clone(ctx context.Context) (canvas, error) {
	dst := s
	dst.planes = newRegion(image.Rectangle{Max: s.size()}, len(s.planes)).colour
	return dst, work.Ranges(ctx, len(s.planes[0].Pix), 1<<16, func(lo, hi int) error {
		for c, plane := range s.planes {
			copy(dst.planes[c].Pix[lo:hi], plane.Pix[lo:])
		}
		return nil
	})
}

func (s planeSource) write(e region, r image.Rectangle, only []bool) {
	scale := float64(s.white) / whiteLevel
	for c, plane := range s.planes {
		for y := r.Min.Y; y < r.Max.Y; y++ {
			dst, start := plane.row(y)[r.Min.X:r.Max.X], e.index(r.Min.X, y)
			for x, v := range e.colour[min(c, len(e.colour)-1)].Pix[start:][:len(dst)] {
				if s.clipped {
					v = clipLevel(v)
				}
				if only == nil || only[start+x] {
					dst[x] = float32(float64(v) * scale)
				}
			}
		}
	}
}
