package vision

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// A Match pairs a keypoint of one image with a keypoint of another.
type Match struct {
	From, To int     // places among the keypoints
	Distance float64 // between the descriptors
}

// A Matcher holds the settings for finding what two images have in common.
type Matcher struct {
	// Ratio is the greatest distance to the nearest descriptor, as a share of that
	// to the second nearest (Lowe, 2004, section 7.1). 0 means 0.8.
	Ratio float64
	// Approximate compares a descriptor only with those in the nearest cells of k-means, if
	// both images have over 2,048 keypoints. By default every pair is compared.
	Approximate bool
	// Perspective fits a homography, for views of a plane or from one spot. The
	// default is an affine map, which needs fewer matches and suits edited copies.
	Perspective bool
	// Tolerance is how many pixels, plus half its Scale, an inlier may lie from
	// where the map puts it in the second image. 0 means 2.
	Tolerance float64
	// Inliers is the fewest distinct places that must agree with a map, at least 4,
	// or 5 under Perspective. 0 means 8.
	Inliers int
	Seed    uint64
}

// resolved checks the settings, and fills in settings that are 0.
func (m Matcher) resolved() (Matcher, error) {
	m.Ratio, m.Tolerance, m.Inliers = cmp.Or(m.Ratio, 0.8), cmp.Or(m.Tolerance, 2), cmp.Or(m.Inliers, 8)
	switch {
	case !(m.Ratio > 0 && m.Ratio <= 1):
		return m, errSetting("Ratio is %g, want above 0 and up to 1", m.Ratio)
	case !(m.Tolerance > 0) || math.IsInf(m.Tolerance, 1):
		return m, errSetting("Tolerance is %g, want a finite number of pixels above 0", m.Tolerance)
	case m.Inliers <= m.sampleSize():
		return m, errSetting("Inliers is %d, want more than the %d matches that fit any map", m.Inliers, m.sampleSize())
	}
	return m, nil
}

// Align is [Matcher.Match] followed by [Matcher.Verify].
func (m Matcher) Align(ctx context.Context, from, to Features) (Alignment, error) {
	matches, err := m.Match(ctx, from, to)
	if err != nil {
		return Alignment{}, err
	}
	return m.Verify(ctx, from, to, matches)
}

// Match pairs each keypoint of from with the one of to whose descriptor is nearest, if that
// passes the ratio test. No keypoint is in two matches, and the nearest come first.
func (m Matcher) Match(ctx context.Context, from, to Features) ([]Match, error) {
	m, err := m.resolved()
	if err != nil {
		return nil, named(err)
	}
	if err := from.Validate(); err != nil {
		return nil, named(fmt.Errorf("the first features: %w", err))
	}
	if err := to.Validate(); err != nil {
		return nil, named(fmt.Errorf("the second features: %w", err))
	}
	if len(from.Keypoints) == 0 || len(to.Keypoints) < 2 {
		return nil, nil
	}
	if from.Descriptors.Dim != to.Descriptors.Dim {
		return nil, named(fmt.Errorf("%w: descriptors of lengths %d and %d", marginal.ErrShape, from.Descriptors.Dim, to.Descriptors.Dim))
	}
	nearest, err := m.twoNearest(ctx, from.Descriptors, to.Descriptors)
	if err != nil {
		return nil, err
	}
	var matches []Match
	for i := range from.Keypoints {
		distance := func(n neighbour) float64 {
			return math.Sqrt(simd.SquaredDistance64(from.Descriptors.Row(i), to.Descriptors.Row(int(n.row))))
		}
		if two := nearest[2*i:]; two[1] != noNeighbour {
			if first := distance(two[0]); first < m.Ratio*distance(two[1]) {
				matches = append(matches, Match{i, int(two[0].row), first})
			}
		}
	}
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Or(cmp.Compare(a.Distance, b.Distance), a.From-b.From) })
	taken := make([]bool, len(to.Keypoints))
	return slices.DeleteFunc(matches, func(match Match) (repeated bool) {
		repeated, taken[match.To] = taken[match.To], true
		return repeated
	}), nil
}

// twoNearest returns two rows of b for each row of a.
func (m Matcher) twoNearest(ctx context.Context, a, b marginal.Dense) ([]neighbour, error) {
	if !m.Approximate || min(a.Len(), b.Len()) <= manyKeypoints {
		return nearestRows(ctx, a, array.Range[int32](0, a.Len()), b, 2)
	}
	return twoNearestInCells(ctx, a, b, m.Seed)
}
