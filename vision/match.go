package vision

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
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

// withDefaults checks the settings and both images' features, and fills in settings that are 0.
func (m Matcher) withDefaults(from, to Features) (Matcher, error) {
	m.Ratio, m.Tolerance, m.Inliers = cmp.Or(m.Ratio, 0.8), cmp.Or(m.Tolerance, 2), cmp.Or(m.Inliers, 8)
	switch {
	case !(m.Ratio > 0 && m.Ratio <= 1):
		return m, fmt.Errorf("%w: Ratio is %g, want above 0 and up to 1", marginal.ErrSetting, m.Ratio)
	case !(m.Tolerance > 0) || math.IsInf(m.Tolerance, 1):
		return m, fmt.Errorf("%w: Tolerance is %g, want a finite number of pixels above 0", marginal.ErrSetting, m.Tolerance)
	case m.Inliers <= m.sampleSize():
		return m, fmt.Errorf("%w: Inliers is %d, want more than the %d matches that fit any map", marginal.ErrSetting, m.Inliers, m.sampleSize())
	}
	if err := from.Validate(); err != nil {
		return m, fmt.Errorf("the first features: %w", err)
	}
	if err := to.Validate(); err != nil {
		return m, fmt.Errorf("the second features: %w", err)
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
	m, err := m.withDefaults(from, to)
	if err != nil || len(from.Keypoints) == 0 || len(to.Keypoints) < 2 {
		return nil, named(err)
	}
	index, err := knn.Exact{}.Build(ctx, to.Descriptors, nil)
	if err != nil {
		return nil, named(err)
	}
	nearest, err := index.SearchBatch(ctx, from.Descriptors, 2)
	if err != nil {
		return nil, named(err)
	}
	var matches []Match
	for i, hits := range nearest {
		if hits[0].Distance < m.Ratio*hits[1].Distance {
			matches = append(matches, Match{i, int(hits[0].ID), hits[0].Distance})
		}
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Distance, b.Distance) })
	taken := make([]bool, len(to.Keypoints))
	return slices.DeleteFunc(matches, func(match Match) (repeated bool) {
		repeated, taken[match.To] = taken[match.To], true
		return repeated
	}), nil
}
