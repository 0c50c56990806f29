package vision

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// RANSAC (Fischler and Bolles, 1981) fits a map to a few matches drawn at random, and counts
// the matches that agree with it. Each new best map is fitted again to all of those (Chum,
// Matas and Kittler, 2003). It stops once a better sample would very likely have come up.
//
// Keypoints have a size and an angle, so a match also says how the map scales and turns the
// image there. An inlier must agree in those too. That rules out the degenerate maps, which
// gather chance matches by folding or crushing the image.
const (
	missChance = 1e-3 // of never drawing a sample of inliers
	maxSamples = 100_000
	maxRefits  = 8

	scaleSlack = 2           // the factor by which an inlier's size may differ from the map's
	angleSlack = math.Pi / 6 // likewise for its angle
	maxStretch = 4           // of one direction against another, beyond which descriptors do not match
)

// An Alignment is a map from one image to another, and the matches that agree with it.
// The zero value, which has no inliers, means that none was found.
type Alignment struct {
	Map     Homography
	Inliers []Match
}

// Verify returns the map with which the most matches agree in position, size and angle.
// It never mirrors, folds or crushes the image; for a mirrored copy, pass [Features.Mirror].
// It can miss a map that under about 4% of the matches agree with, or 10% under Perspective.
func (m Matcher) Verify(ctx context.Context, from, to Features, matches []Match) (Alignment, error) {
	m, err := m.resolved(from, to)
	if err != nil {
		return Alignment{}, named(err)
	}
	pairs := make([]pointPair, len(matches))
	for i, match := range matches {
		if uint(match.From) >= uint(len(from.Keypoints)) || uint(match.To) >= uint(len(to.Keypoints)) {
			return Alignment{}, named(fmt.Errorf("%w: match %d pairs keypoints %d and %d, of %d and %d",
				marginal.ErrValue, i, match.From, match.To, len(from.Keypoints), len(to.Keypoints)))
		}
		pairs[i] = newPointPair(from.Keypoints[match.From], to.Keypoints[match.To], m.Tolerance)
	}
	if len(pairs) < m.Inliers {
		return Alignment{}, nil
	}
	best, err := m.ransac(ctx, pairs)
	if err != nil || best.places < m.Inliers {
		return Alignment{}, named(err)
	}
	return Alignment{best.h, array.Pick(matches, best.inliers)}, nil
}

func (m Matcher) sampleSize() int {
	if m.Perspective {
		return 4
	}
	return 3
}

// A pointPair is a match of (x, y) with (u, v).
type pointPair struct {
	x, y, u, v float64
	tolerance  float64    // in pixels around (u, v)
	growth     float64    // of areas
	from, to   complex128 // the directions, of length 1
}

func newPointPair(a, b Keypoint, tolerance float64) pointPair {
	direction := func(k Keypoint) complex128 {
		sin, cos := math.Sincos(float64(k.Angle))
		return complex(cos, sin)
	}
	zoom := float64(b.Scale) / float64(a.Scale)
	return pointPair{float64(a.X), float64(a.Y), float64(b.X), float64(b.Y), tolerance + float64(b.Scale)/2, zoom * zoom, direction(a), direction(b)}
}

// A consensus is a map and the pairs that agree with it.
type consensus struct {
	h       Homography
	inliers []int
	places  int // distinct ones: a blob with two angles counts once
}

func (m Matcher) ransac(ctx context.Context, pairs []pointPair) (best consensus, err error) {
	random, sample := rand.New(rand.NewPCG(m.Seed, 0)), make([]int, m.sampleSize())
	needed := func(inliers int) float64 {
		clean := 1.0 // the chance that a sample is of distinct inliers
		for i := range sample {
			clean *= float64(inliers-i) / float64(len(pairs))
		}
		// Noise spoils some clean samples too.
		return min(math.Log(missChance)/math.Log1p(-clean/2), maxSamples)
	}
	for drawn, limit := 0.0, needed(m.Inliers); drawn < limit && ctx.Err() == nil; drawn++ {
		for i := range sample {
			sample[i] = random.IntN(len(pairs))
		}
		if !plausible(pairs, sample) {
			continue
		}
		c := m.fitConsensus(pairs, sample)
		if c.places <= best.places {
			continue
		}
		for range maxRefits {
			refit := m.fitConsensus(pairs, c.inliers)
			grew := refit.places > c.places
			if refit.places >= c.places-c.places/10 { // the fit to all is the more accurate, even if it loses a few
				c = refit
			}
			if !grew {
				break
			}
		}
		if c.places > best.places {
			best, limit = c, needed(max(len(c.inliers), m.Inliers))
		}
	}
	return best, ctx.Err()
}

// plausible reports whether each triangle of a sample is wide enough to fix a map, keeps its
// handedness, and grows and turns roughly as its keypoints do. Most chance samples fail here.
func plausible(pairs []pointPair, sample []int) bool {
	n := len(sample)
	for i := range sample {
		a, b, c := &pairs[sample[i]], &pairs[sample[(i+1)%n]], &pairs[sample[(i+2)%n]]
		before, after := (b.x-a.x)*(c.y-a.y)-(b.y-a.y)*(c.x-a.x), (b.u-a.u)*(c.v-a.v)-(b.v-a.v)*(c.u-a.u)
		const slack = 2 * scaleSlack * scaleSlack
		if growth := after / before / a.growth; !(growth > 1.0/slack && growth < slack) {
			return false
		}
		if real(a.to*b.from/(a.from*b.to)) < 0 || math.Abs(after) < c.tolerance*math.Hypot(b.u-a.u, b.v-a.v) {
			return false
		}
	}
	return true
}

// fitConsensus fits a map to some pairs, and finds all that agree with it.
func (m Matcher) fitConsensus(pairs []pointPair, some []int) (c consensus) {
	var ok bool
	if c.h, ok = fitHomography(array.Pick(pairs, some), m.Perspective); !ok {
		return c
	}
	places := map[[2]float64]bool{}
	for i := range pairs {
		if p := &pairs[i]; p.agrees(&c.h) {
			c.inliers, places[[2]float64{p.u, p.v}] = append(c.inliers, i), true
		}
	}
	c.places = len(places)
	return c
}

func (p *pointPair) agrees(h *Homography) bool {
	u, v := h.Apply(p.x, p.y)
	if !((u-p.u)*(u-p.u)+(v-p.v)*(v-p.v) <= p.tolerance*p.tolerance) {
		return false
	}
	// The Jacobian is (a b; c d). Its singular values have the product det, and the sum of squares norm.
	w := h[6]*p.x + h[7]*p.y + h[8]
	a, b, c, d := (h[0]-u*h[6])/w, (h[1]-u*h[7])/w, (h[3]-v*h[6])/w, (h[4]-v*h[7])/w
	det, norm := a*d-b*c, a*a+b*b+c*c+d*d
	if growth := det / p.growth; growth < 1.0/(scaleSlack*scaleSlack) || growth > scaleSlack*scaleSlack || norm > (maxStretch+1.0/maxStretch)*det {
		return false
	}
	// Gradients map by the inverse transpose.
	turn := complex(d*real(p.from)-c*imag(p.from), a*imag(p.from)-b*real(p.from)) / p.to
	return math.Abs(math.Atan2(imag(turn), real(turn))) <= angleSlack
}
