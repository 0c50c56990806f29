package foe

import (
	"context"
	"fmt"
	"image"

	"github.com/marginal/marginal"
)

// Auto stands, in place of a noise level, for the level that [EstimateNoise] finds.
const Auto = -1

// MaxPixels is the size of the largest image. A larger one is [marginal.ErrTooLarge].
const MaxPixels = 1 << 28

// Denoise is [Prior.Denoise] with the built-in prior.
func Denoise(ctx context.Context, img image.Image, sigma float64) (image.Image, error) {
	return Default().Denoise(ctx, img, sigma)
}

// Inpaint is [Prior.Inpaint] with the built-in prior.
func Inpaint(ctx context.Context, img, mask image.Image) (image.Image, error) {
	return Default().Inpaint(ctx, img, mask)
}

// Denoise returns a copy of img without its white Gaussian noise.
//
// sigma is the standard deviation of the noise in each of red, green and blue, or
// [Auto]. Its unit is 1/255 of white, at any depth: mild noise is 10 and heavy noise
// is 50, also in a 16-bit image. A sigma of 0 changes nothing.
//
// The copy has the bounds and the alpha of img, and a type that the package's
// documentation lists.
func (p *Prior) Denoise(ctx context.Context, img image.Image, sigma float64) (image.Image, error) {
	src, err := newImageSource(img)
	if err != nil {
		return nil, prefixed(err)
	}
	dst, err := p.denoiseCopy(ctx, src, sigma, whiteLevel)
	if err != nil {
		return nil, prefixed(err)
	}
	return dst.(raster).image, nil
}

// DenoisePlanes is [Prior.Denoise] for float pixels: one grey plane, or red, green and
// blue. Black is 0, and white says what white is, such as 1 or 255. sigma is in the
// same unit as the pixels. If no pixel is outside that range, the noise is taken to
// be clipped, and the result is clipped too.
func (p *Prior) DenoisePlanes(ctx context.Context, planes []Plane, white, sigma float64) ([]Plane, error) {
	src, err := newPlaneSource(ctx, planes, white, nil)
	if err != nil {
		return nil, prefixed(err)
	}
	dst, err := p.denoiseCopy(ctx, src, sigma, white)
	if err != nil {
		return nil, prefixed(err)
	}
	return dst.(planeSource).planes, nil
}

// Inpaint returns a copy of img in which the holes that mask marks are filled in from
// their surroundings, alpha included. What img holds in the holes makes no difference,
// and every other pixel stays as it was. The copy's type is as for [Prior.Denoise].
//
// The exception is damage that was saved in a JPEG, where its colour has bled and its
// edges ring. That is mended too, which changes pixels up to 8 from a hole.
//
// The mask has the size of img, whatever its origin. It shows the holes in white, or
// any bright colour, on black; or in any colour on a transparent background. Soft edges
// count as part of a hole, and the speckles of JPEG do not. A mask that marks over half
// of the image is likely to be inverted, so it is an error unless it is an [*image.Alpha].
func (p *Prior) Inpaint(ctx context.Context, img, mask image.Image) (image.Image, error) {
	src, err := newImageSource(img)
	if err != nil {
		return nil, prefixed(err)
	}
	holes, err := readMask(ctx, mask, src.size())
	if err != nil {
		return nil, prefixed(err)
	}
	dst, err := p.inpaintCopy(ctx, src, holes)
	if err != nil {
		return nil, prefixed(err)
	}
	return dst.(raster).image, nil
}

// InpaintPlanes is [Prior.Inpaint] for planes as [Prior.DenoisePlanes] takes them.
// missing is true at the index of each pixel to fill in; such a pixel may be NaN.
func (p *Prior) InpaintPlanes(ctx context.Context, planes []Plane, white float64, missing []bool) ([]Plane, error) {
	if missing == nil {
		return nil, fmt.Errorf("foe: %w: the mask is nil", marginal.ErrShape)
	}
	src, err := newPlaneSource(ctx, planes, white, missing)
	if err != nil {
		return nil, prefixed(err)
	}
	holes, err := packMask(ctx, missing, src.size())
	if err != nil {
		return nil, prefixed(err)
	}
	dst, err := p.inpaintCopy(ctx, src, holes)
	if err != nil {
		return nil, prefixed(err)
	}
	return dst.(planeSource).planes, nil
}

// EstimateNoise returns the standard deviation of the white noise in img, in the unit
// of [Prior.Denoise]. It allows for clipping at black and white, and passes over areas
// that are transparent, perfectly flat or cleanly drawn. An image under 8×8 is
// [marginal.ErrEmpty].
//
// For a decoded JPEG, also one that was then cropped, mirrored or turned by right angles,
// it is the noise before compression. Noise that has been blurred, as by resizing, is not
// white, and comes out too low.
func EstimateNoise(ctx context.Context, img image.Image) (float64, error) {
	src, err := newImageSource(img)
	if err != nil {
		return 0, prefixed(err)
	}
	sigma, err := estimateNoise(ctx, src)
	return sigma, prefixed(err)
}

// EstimatePlaneNoise is [EstimateNoise] for planes as [Prior.DenoisePlanes] takes them.
// The result is in the same unit as the pixels.
func EstimatePlaneNoise(ctx context.Context, planes []Plane, white float64) (float64, error) {
	src, err := newPlaneSource(ctx, planes, white, nil)
	if err != nil {
		return 0, prefixed(err)
	}
	sigma, err := estimateNoise(ctx, src)
	return sigma * white / whiteLevel, prefixed(err)
}

func prefixed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("foe: %w", err)
}

func (p *Prior) checkUsable() error {
	if p == nil || p.size == 0 {
		return fmt.Errorf("%w: the prior is empty; use Default, or learn or load one", marginal.ErrSetting)
	}
	return nil
}
