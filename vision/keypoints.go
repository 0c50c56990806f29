package vision

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/marginal/marginal"
)

// A Keypoint is a blob, with a size and a direction that follow the image when it is
// scaled or turned. Coordinates are in pixels from the image's top left corner, so the
// centre of the first pixel is (0.5, 0.5).
type Keypoint struct {
	X, Y     float32
	Scale    float32 // σ of the Gaussian at which the blob stands out
	Angle    float32 // of the dominant gradient, from 0 to 2π radians, from the x axis towards the y axis
	Contrast float32 // the size of the difference of Gaussians, where white is 1
}

// Features is the keypoints of an image, with a descriptor for each.
type Features struct {
	Size        image.Point // of the image
	Keypoints   []Keypoint
	Descriptors marginal.Dense
}

// Validate reports descriptors that do not fit the keypoints, and values that are not finite.
func (f Features) Validate() error {
	if err := f.Descriptors.Validate(); err != nil {
		return err
	}
	if f.Descriptors.Len() != len(f.Keypoints) {
		return fmt.Errorf("%w: %d keypoints and %d descriptors", marginal.ErrShape, len(f.Keypoints), f.Descriptors.Len())
	}
	for i, k := range f.Keypoints {
		if !k.valid() {
			return k.fault(i)
		}
	}
	return nil
}

func (k *Keypoint) finite() bool { return 0*k.X+0*k.Y+0*k.Scale+0*k.Angle == 0 }

func (k *Keypoint) valid() bool { return k.finite() && k.Scale > 0 }

// fault says why keypoint i is not valid.
func (k *Keypoint) fault(i int) error {
	if !k.finite() {
		return fmt.Errorf("%w: keypoint %d is %+v", marginal.ErrNotFinite, i, *k)
	}
	return fmt.Errorf("%w: keypoint %d has Scale %g, want more than 0", marginal.ErrValue, i, k.Scale)
}

// Mirror returns the features of the image mirrored left to right, which costs only a
// permutation. It panics unless the descriptors have the length of those of [SIFT].
func (f Features) Mirror() Features {
	if len(f.Descriptors.Data) != len(f.Keypoints)*descriptorDim {
		panic("vision: Mirror needs a SIFT descriptor for each keypoint")
	}
	m := Features{f.Size, slices.Clone(f.Keypoints), marginal.Dense{Data: make([]float32, len(f.Descriptors.Data)), Dim: descriptorDim}}
	for i, k := range f.Keypoints {
		m.Keypoints[i].X, m.Keypoints[i].Angle = float32(f.Size.X)-k.X, wrapAngle(math.Pi-float64(k.Angle))
		from, to := f.Descriptors.Row(i), m.Descriptors.Row(i)
		for j, image := range mirroredBins {
			to[j] = from[image]
		}
	}
	return m
}

// wrapAngle returns the same direction from 0 up to 2π.
func wrapAngle(radians float64) float32 {
	if a := float32(radians - 2*math.Pi*math.Floor(radians/(2*math.Pi))); a < 2*math.Pi {
		return a
	}
	return 0
}

// SIFT holds the settings of Lowe's (2004) keypoints and their descriptors of 128 numbers.
// The descriptors have length 1, and are RootSIFT (Arandjelović and Zisserman, 2012), so
// Euclidean distances suit them. As a step it turns [Images] into feature.Sets.
type SIFT struct {
	// Pixels is the most at which an image is searched; a worker holds about 40 bytes for each.
	// An image is doubled, or scaled to so many if that is less. 0 means 2²², and the limit is 2²⁸.
	Pixels int
	// Keypoints, if not 0, is the most for one image. Large and strong ones are kept,
	// by Scale·√Contrast, since they survive shrinking and compression best.
	Keypoints int
	// Contrast is the least of a keypoint. 0 means 0.04/3, which is OpenCV's default.
	Contrast float64
	// EdgeRatio is the greatest ratio of a keypoint's curvatures, at least 1. 0 means 10.
	EdgeRatio float64
}

const maxKeypointPixels = 1 << 28

// resolved checks the settings, and fills in those that are 0.
func (s SIFT) resolved() (SIFT, error) {
	s = SIFT{cmp.Or(s.Pixels, 1<<22), s.Keypoints, cmp.Or(s.Contrast, 0.04/3), cmp.Or(s.EdgeRatio, 10)}
	switch {
	case s.Pixels < 0 || s.Pixels > maxKeypointPixels:
		return s, errSetting("Pixels is %d, want up to %d", s.Pixels, maxKeypointPixels)
	case s.Keypoints < 0:
		return s, errSetting("Keypoints is %d, want 0 or more", s.Keypoints)
	case !(s.Contrast >= 1e-6 && s.Contrast <= 1):
		return s, errSetting("Contrast is %g, want from 1e-6 to 1", s.Contrast)
	case !(s.EdgeRatio >= 1) || math.IsInf(s.EdgeRatio, 1):
		return s, errSetting("EdgeRatio is %g, want a finite ratio of at least 1", s.EdgeRatio)
	}
	return s, nil
}

// Detect returns the features of an image, in descending order of Scale·√Contrast.
// A blank or tiny image has none. It runs on the calling goroutine.
func (s SIFT) Detect(ctx context.Context, img image.Image) (Features, error) {
	f, err := s.detect(ctx, img)
	return f, named(err)
}

func (s SIFT) detect(ctx context.Context, img image.Image) (Features, error) {
	s, err := s.resolved()
	if err != nil {
		return Features{}, err
	}
	if img == nil {
		return Features{}, fmt.Errorf("%w: the image is nil", marginal.ErrValue)
	}
	size := img.Bounds().Size()
	if err := checkSize(size, math.MaxInt); err != nil {
		return Features{}, err
	}
	space := scaleSpaces.Get().(*scaleSpace)
	defer scaleSpaces.Put(space)
	zoom := min(2, zoomTo(size, s.Pixels))
	searched := scaled(size, zoom)
	space.grey.setGrey(img, searched.X, searched.Y)
	blobs, err := space.findBlobs(ctx, zoom, s)
	if err != nil {
		return Features{}, err
	}

	limit := cmp.Or(s.Keypoints, math.MaxInt)
	room := min(limit, len(blobs)+len(blobs)/4)
	f := Features{size, make([]Keypoint, 0, room), marginal.Dense{Data: make([]float32, 0, room*descriptorDim), Dim: descriptorDim}}
	zoomX, zoomY := float32(searched.X)/float32(size.X), float32(searched.Y)/float32(size.Y)
	for i := 0; i < len(blobs) && len(f.Keypoints) < limit; i++ {
		if i%1024 == 0 && ctx.Err() != nil {
			return Features{}, ctx.Err()
		}
		b := blobs[i]
		level, step := &space.octaves[b.octave][b.level], float32(int(1)<<b.octave)
		angles := space.patch.dominantAngles(level, b)
		for _, angle := range angles[:min(len(angles), limit-len(f.Keypoints))] {
			f.Keypoints = append(f.Keypoints, Keypoint{(b.x*step + 0.5) / zoomX, (b.y*step + 0.5) / zoomY, b.sigma * step / float32(zoom), angle, b.contrast})
			f.Descriptors.Data = space.patch.appendDescriptor(f.Descriptors.Data, level, b, angle)
		}
	}
	return f, nil
}

// zoomTo returns the factor that scales an image to so many pixels.
func zoomTo(size image.Point, pixels int) float64 {
	return math.Sqrt(float64(pixels) / float64(size.X) / float64(size.Y))
}
