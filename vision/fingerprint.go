package vision

import (
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// A Fingerprint recognises copies of an image that are scaled, compressed, turned, mirrored,
// cropped, framed or captioned. It is immutable, and takes up to 72 kB when marshalled.
//
// An index of [Fingerprint.Keys] proposes the images that may be copies, and
// [Fingerprint.Compare] decides. It holds a small grey picture of the image, which
// anyone who has the fingerprint can see.
type Fingerprint struct {
	features  Features
	thumbnail plane
}

// KeyDim is the length of a fingerprint's keys.
const KeyDim = descriptorDim / 2

// Copies differ in size and contrast, so every image is searched at one size and to a low
// contrast, and gives its largest and strongest keypoints.
var fingerprintSIFT = SIFT{Pixels: 1 << 18, Keypoints: 400, Contrast: 0.003}

const (
	thumbnailPixels = 12_000
	descriptorSteps = 512 // in 1, when a descriptor is kept in bytes
)

// NewFingerprint returns that of an image. It runs on the calling goroutine.
func NewFingerprint(ctx context.Context, img image.Image) (*Fingerprint, error) {
	features, err := fingerprintSIFT.Detect(ctx, img)
	if err != nil {
		return nil, err
	}
	f := &Fingerprint{features: features}
	size := scaled(features.Size, min(1, zoomTo(features.Size, thumbnailPixels)))
	f.thumbnail.setGrey(img, size.X, size.Y)
	// Rounding now makes a fingerprint the same before and after it is stored.
	setFromBytes(f.thumbnail.pix, roundToBytes(f.thumbnail.pix, 255), 255)
	setFromBytes(features.Descriptors.Data, roundToBytes(features.Descriptors.Data, descriptorSteps), descriptorSteps)
	return f, nil
}

// roundToBytes returns the multiples of 1/steps that are nearest to values of at least 0.
func roundToBytes(values []float32, steps float32) []uint8 {
	rounded := make([]uint8, len(values))
	for i, v := range values {
		rounded[i] = uint8(min(int(v*steps+0.5), 255))
	}
	return rounded
}

func setFromBytes(values []float32, rounded []uint8, steps float64) {
	simd.FloatsOfBytes(values, rounded)
	simd.ScaleBy(values, values, 1/steps)
}

// Size returns that of the image, in pixels.
func (f *Fingerprint) Size() image.Point { return f.features.Size }

// Keys returns up to n rows of length [KeyDim], for an index under the cosine or Euclidean
// distance. Each stands for a keypoint, the most robust first, and is near a key of a copy
// that shows that point. A key is the sum of a descriptor and its mirror image, at length 1,
// so mirrored copies need no second search.
func (f *Fingerprint) Keys(n int) marginal.Dense {
	n = min(max(n, 0), len(f.features.Keypoints))
	keys := marginal.Dense{Data: make([]float32, n*KeyDim), Dim: KeyDim}
	for i := range n {
		key, d := keys.Row(i), f.features.Descriptors.Row(i)
		for j := range key {
			key[j] = d[j] + d[mirroredBins[j]]
		}
		simd.ScaleBy(key, key, 1/math.Sqrt(max(simd.Dot64(key, key), 1e-30)))
	}
	return keys
}

// CopyDistance is the [Likeness] within which two images are copies.
const CopyDistance = 0.05

// A Likeness says how one image lies on another, and how much they differ there.
type Likeness struct {
	// Distance is 1 minus the correlation of the aligned pictures, in the median block of
	// those that have detail, or in a large square where they differ throughout. It runs
	// from 0 to 2, and is 2 if they cannot be aligned.
	Distance float64
	Map      Homography // from the pixels of the first image to those of the second
	Mirrored bool       // whether the map mirrors
}

// Compare aligns two images by their keypoints, and then compares the pictures where they
// overlap, which must be a third of one of them. So a caption does not hide a copy, and
// a caption, logo or frame that two photographs share does not make one.
func (f *Fingerprint) Compare(ctx context.Context, other *Fingerprint) (Likeness, error) {
	if other == nil {
		return Likeness{}, named(fmt.Errorf("%w: the fingerprint is nil", marginal.ErrValue))
	}
	best := Likeness{Distance: 2}
	matcher := Matcher{Inliers: 4, Tolerance: max(1, 1/zoomTo(other.features.Size, fingerprintSIFT.Pixels))}
	for _, mirrored := range []bool{false, true} {
		from, flip := f.features, Homography{1, 0, 0, 0, 1, 0, 0, 0, 1}
		if mirrored {
			from, flip[0], flip[2] = from.Mirror(), -1, float64(from.Size.X)
		}
		matches, err := matcher.Match(ctx, from, other.features)
		if err != nil {
			return Likeness{}, err
		}
		for range 2 { // the first map may be that of a shared logo
			a, err := matcher.Verify(ctx, from, other.features, matches)
			if err != nil {
				return Likeness{}, err
			} else if len(a.Inliers) == 0 {
				break
			}
			maps, err := withPerspective(ctx, matcher, from, other.features, matches, a)
			if err != nil {
				return Likeness{}, err
			}
			for _, h := range maps {
				h = flip.then(h)
				if d := alignedDistance(&f.thumbnail, &other.thumbnail, f.betweenThumbnails(other, h)); d < best.Distance {
					best = Likeness{d, h, mirrored}
				}
			}
			matches = slices.DeleteFunc(matches, func(m Match) bool { return slices.Contains(a.Inliers, m) })
		}
	}
	return best, nil
}

// withPerspective returns the map of an affine alignment, and a homography if that fits more matches.
// Chance alignments have few inliers, and are not worth the longer search.
func withPerspective(ctx context.Context, m Matcher, from, to Features, matches []Match, affine Alignment) ([]Homography, error) {
	const least = 8
	if len(affine.Inliers) < least {
		return []Homography{affine.Map}, nil
	}
	m.Perspective, m.Inliers = true, max(len(affine.Inliers)/2, least)
	tilted, err := m.Verify(ctx, from, to, matches)
	if len(tilted.Inliers) > len(affine.Inliers) {
		return []Homography{affine.Map, tilted.Map}, nil
	}
	return []Homography{affine.Map}, err
}

// Overlay compares two images laid edge to edge, with no keypoints. It returns 1 minus their
// correlation in the median block of those where both have detail, or false if too few do.
// So it checks a match of global descriptors, which a shared frame can dominate. As in
// [Likeness], a large square where they differ throughout overrules the median.
func (f *Fingerprint) Overlay(other *Fingerprint) (distance float64, ok bool) {
	if other == nil || len(f.thumbnail.pix) == 0 || len(other.thumbnail.pix) == 0 {
		return 2, false
	}
	from, to := f.features.Size, other.features.Size
	stretch := Homography{float64(to.X) / float64(from.X), 0, 0, 0, float64(to.Y) / float64(from.Y), 0, 0, 0, 1}
	pairs := compareBlocks(&f.thumbnail, &other.thumbnail, f.betweenThumbnails(other, stretch))
	return max(medianDistance(pairs), squareDistance(pairs)), pairs != nil
}

// betweenThumbnails turns a map between the pixels of two images into one between their thumbnails.
func (f *Fingerprint) betweenThumbnails(other *Fingerprint, h Homography) Homography {
	return f.toThumbnail().Inverse().then(h).then(other.toThumbnail())
}

// toThumbnail maps the image's pixels to the thumbnail's samples.
func (f *Fingerprint) toThumbnail() Homography {
	size := f.features.Size
	return Homography{float64(f.thumbnail.width) / float64(size.X), 0, -0.5, 0, float64(f.thumbnail.height) / float64(size.Y), -0.5, 0, 0, 1}
}
