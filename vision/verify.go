package vision

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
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

	scaleSlack = 2     // the factor by which an inlier's size may differ from the map's
	angleSlack = 0.577 // the tangent of 30°, by which its angle may
	maxStretch = 4     // of one direction against another, beyond which descriptors do not match
)

// An Alignment is a map from one image to another, and the matches that agree with it.
// The zero value, which has no inliers, means that none was found.
type Alignment struct {
	Map     Homography
	Inliers []Match
}

// Verify returns the map with which the most matches agree in position, size and angle.
// It never mirrors, folds or crushes the image; for a mirrored copy, pass [Features.Mirror].
// It reads no descriptors.
//
// It can miss a map that under about 4% of the matches agree with, or 10% under Perspective.
func (m Matcher) Verify(ctx context.Context, from, to Features, matches []Match) (Alignment, error) {
	m, err := m.resolved()
	if err != nil {
		return Alignment{}, named(err)
	}
	pairs, err := pointPairs(from.Keypoints, to.Keypoints, matches, m.Tolerance)
	if err != nil || len(pairs) < m.Inliers {
		return Alignment{}, named(err)
	}
	best, err := m.ransac(ctx, pairs, make([]bool, len(to.Keypoints)))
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
	place      int        // the first of the adjacent keypoints at (u, v), which are one blob's
}

// pointPairs checks the matches and their keypoints.
func pointPairs(from, to []Keypoint, matches []Match, tolerance float64) ([]pointPair, error) {
	pairs, sin, cos := make([]pointPair, len(matches)), make([]float32, 2*len(matches)), make([]float32, 2*len(matches))
	for i, match := range matches {
		if uint(match.From) >= uint(len(from)) || uint(match.To) >= uint(len(to)) {
			return nil, fmt.Errorf("%w: match %d pairs keypoints %d and %d, of %d and %d", marginal.ErrValue, i, match.From, match.To, len(from), len(to))
		}
		a, b := &from[match.From], &to[match.To]
		if !a.valid() {
			return nil, fmt.Errorf("the first features: %w", a.fault(match.From))
		} else if !b.valid() {
			return nil, fmt.Errorf("the second features: %w", b.fault(match.To))
		}
		place, zoom := match.To, float64(b.Scale)/float64(a.Scale)
		for place > 0 && to[place-1].X == b.X && to[place-1].Y == b.Y {
			place--
		}
		pairs[i] = pointPair{x: float64(a.X), y: float64(a.Y), u: float64(b.X), v: float64(b.Y), tolerance: tolerance + float64(b.Scale)/2, growth: zoom * zoom, place: place}
		sin[2*i], sin[2*i+1] = a.Angle/(2*math.Pi), b.Angle/(2*math.Pi)
	}
	simd.SinCos(sin, cos, sin, 1)
	for i := range pairs {
		pairs[i].from, pairs[i].to = complex128(complex(cos[2*i], sin[2*i])), complex128(complex(cos[2*i+1], sin[2*i+1]))
	}
	return pairs, nil
}

// A consensus is a map and the pairs that agree with it.
type consensus struct {
	h       Homography
	inliers []int
	places  int // distinct ones: a blob with two angles counts once
}

// ransac takes a flag for each place, all unset.
func (m Matcher) ransac(ctx context.Context, pairs []pointPair, seen []bool) (best consensus, err error) {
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
		c := m.fitConsensus(pairs, sample, best.places+1, seen)
		if c.places <= best.places {
			continue
		}
		for range maxRefits {
			refit := m.fitConsensus(pairs, c.inliers, 0, seen)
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
		if real(a.to*b.from*cmplx.Conj(a.from*b.to)) < 0 || math.Abs(after) < c.tolerance*math.Hypot(b.u-a.u, b.v-a.v) {
			return false
		}
	}
	return true
}

// fitConsensus fits a map to some pairs, and finds all that agree with it. It gives up
// as soon as they must be fewer than least.
func (m Matcher) fitConsensus(pairs []pointPair, some []int, least int, seen []bool) (c consensus) {
	var ok bool
	if c.h, ok = fitHomography(pairs, some, m.Perspective); !ok {
		return c
	}
	c.inliers = make([]int, 0, max(least, len(some))*9/8)
	for i := range pairs {
		if pairs[i].agrees(&c.h) {
			c.inliers = append(c.inliers, i)
		} else if len(c.inliers)+len(pairs)-i <= least {
			return consensus{}
		}
	}
	for _, i := range c.inliers {
		if place := pairs[i].place; !seen[place] {
			c.places, seen[place] = c.places+1, true
		}
	}
	clear(seen)
	return c
}

func (p *pointPair) agrees(h *Homography) bool {
	w := h[6]*p.x + h[7]*p.y + h[8] // scales both sides, which saves dividing
	du, dv := h[0]*p.x+h[1]*p.y+h[2]-w*p.u, h[3]*p.x+h[4]*p.y+h[5]-w*p.v
	if !(du*du+dv*dv < w*w*p.tolerance*p.tolerance) {
		return false
	}
	// The Jacobian's singular values have the product det, and the sum of squares norm.
	a, b, c, d := h.jacobian(p.x, p.y)
	det, norm := a*d-b*c, a*a+b*b+c*c+d*d
	if growth := det / p.growth; growth < 1.0/(scaleSlack*scaleSlack) || growth > scaleSlack*scaleSlack || norm > (maxStretch+1.0/maxStretch)*det {
		return false
	}
	// Gradients map by the inverse transpose.
	turn := complex(d*real(p.from)-c*imag(p.from), a*imag(p.from)-b*real(p.from)) * cmplx.Conj(p.to)
	return math.Abs(imag(turn)) <= angleSlack*real(turn)
}
