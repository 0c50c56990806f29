package calib

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
)

// stepTilt is the most that either end of a step is moved, in log-odds.
const stepTilt = 0.05

// A Polyline is the [Curve] of isotonic regression: its log-odds run straight from
// knot to knot. Beyond the ends they move just enough to keep the ranking.
// The zero value is not usable.
type Polyline struct {
	scores, logOdds []float64 // of the knots; both rise
	radius          float64   // the unit of distance beyond the ends
}

// FitIsotonic returns the rising curve that follows the rows most closely. Its
// arguments are those of [FitSigmoid], and so are its targets, which keep
// probabilities off 0 and 1. It takes O(n log n) time.
//
// Plain isotonic regression is a staircase, which ties all the rows of a step and
// so lowers average precision. Here each step is tilted about its middle, by at
// most 0.05 in log-odds at either end, so that its rows keep their order.
func FitIsotonic(ctx context.Context, scores []float64, truth []marginal.Mark, weights []float64) (*Polyline, error) {
	s, err := newSample(ctx, scores, truth, weights)
	if err != nil {
		return nil, err
	}
	return s.polyline(ctx)
}

func (s *sample) polyline(ctx context.Context) (*Polyline, error) {
	if err := s.sort(ctx); err != nil {
		return nil, err
	}
	c := &Polyline{}
	_, c.radius = s.extent()
	ofPositive, ofNegative := s.smoothing()
	steps := poolViolators(s.points)
	heights := make([]float64, len(steps))
	for k, st := range steps {
		yes := st.mean*(1-ofPositive) + (1-st.mean)*ofNegative
		no := st.mean*ofPositive + (1-st.mean)*(1-ofNegative)
		heights[k] = math.Log(yes) - math.Log(no)
	}
	for k, st := range steps {
		lean := stepTilt // and no more than a third of the way to a neighbour
		if k > 0 {
			lean = min(lean, (heights[k]-heights[k-1])/3)
		}
		if k+1 < len(steps) {
			lean = min(lean, (heights[k+1]-heights[k])/3)
		}
		if st.lo == st.hi {
			lean = 0
		}
		c.addKnot(st.lo, heights[k]-lean)
		c.addKnot(st.hi, heights[k]+lean)
	}
	return c, nil
}

// sort puts the points in the order of their scores.
func (s *sample) sort(ctx context.Context) error {
	if n := len(s.points); n < 512 || n > math.MaxInt32 {
		slices.SortFunc(s.points, func(a, b point) int { return cmp.Compare(a.score, b.score) })
		return ctx.Err()
	}
	keys := make([]uint64, len(s.points))
	for i, p := range s.points {
		bits := math.Float64bits(p.score)
		keys[i] = bits ^ (uint64(int64(bits)>>63) | 1<<63) // These rise as the floats do.
	}
	_, order, err := array.RadixSort(ctx, keys, array.Range[int32](0, len(keys)), 0)
	if err != nil {
		return err
	}
	sorted := make([]point, len(order))
	for i, at := range order {
		if i%(1<<16) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		sorted[i] = s.points[at]
	}
	s.points = sorted
	return ctx.Err()
}

// addKnot passes over a knot that would make the curve level.
func (c *Polyline) addKnot(score, logOdds float64) {
	if n := len(c.logOdds); n == 0 || logOdds > c.logOdds[n-1] {
		c.scores, c.logOdds = append(c.scores, score), append(c.logOdds, logOdds)
	}
}

// A step is the points that score from lo to hi, with their mean target.
type step struct{ lo, hi, mean, weight float64 }

// joined returns s followed by next.
func (s step) joined(next step) step {
	weight := s.weight + next.weight
	return step{s.lo, next.hi, s.mean + next.weight/weight*(next.mean-s.mean), weight}
}

// poolViolators returns the isotonic regression of sorted points, by pool-adjacent-violators:
// each point starts a step, which is merged with those before it while it is no higher.
func poolViolators(points []point) []step {
	const level = 1 + 1e-12 // steps whose heights differ by rounding alone are one
	var steps []step
	for i, p := range points {
		last := step{p.score, p.score, p.target, p.weight}
		if i > 0 && points[i-1].score == p.score {
			last, steps = steps[len(steps)-1].joined(last), steps[:len(steps)-1]
		}
		complete := i+1 == len(points) || points[i+1].score != p.score
		for complete && len(steps) > 0 && steps[len(steps)-1].mean*level >= last.mean {
			last, steps = steps[len(steps)-1].joined(last), steps[:len(steps)-1]
		}
		steps = append(steps, last)
	}
	return steps
}

// Prob implements [Curve].
func (c *Polyline) Prob(f float64) float64 { return logistic(c.LogOdds(f)) }

// LogOdds implements [Curve].
func (c *Polyline) LogOdds(f float64) float64 {
	next, exact := slices.BinarySearch(c.scores, f)
	if exact || next == 0 || next == len(c.scores) {
		end := min(next, len(c.scores)-1)
		return c.logOdds[end] + stepTilt*math.Asinh((f-c.scores[end])/c.radius)
	}
	x0, x1, z0, z1 := c.scores[next-1]/2, c.scores[next]/2, c.logOdds[next-1], c.logOdds[next]
	return min(z0+(f/2-x0)/max(x1-x0, math.SmallestNonzeroFloat64)*(z1-z0), z1)
}
