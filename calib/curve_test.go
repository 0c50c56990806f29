package calib_test

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
)

// A list is scores with their truth.
type list struct {
	Scores  []float64
	Marks   []marginal.Mark
	Weights []float64
}

// reference is what testdata/reference.py records.
type reference struct {
	Lists []struct {
		list
		A, B  float64
		Steps []float64
	}
	Classes struct {
		Scores        []float32
		Index         []int
		Probabilities []float64
	}
}

func readReference(t *testing.T) (r reference) {
	t.Helper()
	text, err := os.ReadFile("testdata/sklearn.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &r))
	require.NotEmpty(t, r.Lists)
	return r
}

// randomList has positives that score gap above the negatives, in unit noise.
func randomList(seed uint64, n int, gap float64) (l list) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for i := range n {
		mark := marginal.Mark(1 - min(i%3, 1))
		l.Scores, l.Marks = append(l.Scores, gap*float64(mark)+rng.NormFloat64()), append(l.Marks, mark)
		l.Weights = append(l.Weights, float64(1+rng.IntN(3)))
	}
	return l
}

// targets returns Platt's for a negative and a positive.
func (l list) targets() [2]float64 {
	var n [2]float64
	for i, mark := range l.Marks {
		n[mark] += l.Weights[i]
	}
	return [2]float64{1 / (n[0] + 2), (n[1] + 1) / (n[1] + 2)}
}

var fitters = map[string]func(context.Context, list) (calib.Curve, error){
	"sigmoid": func(ctx context.Context, l list) (calib.Curve, error) {
		return calib.FitSigmoid(ctx, l.Scores, l.Marks, l.Weights)
	},
	"isotonic": func(ctx context.Context, l list) (calib.Curve, error) {
		return calib.FitIsotonic(ctx, l.Scores, l.Marks, l.Weights)
	},
}

func eachFitter(t *testing.T, test func(t *testing.T, fit func(list) calib.Curve)) {
	for name, fit := range fitters {
		t.Run(name, func(t *testing.T) {
			test(t, func(l list) calib.Curve {
				curve, err := fit(t.Context(), l)
				require.NoError(t, err)
				return curve
			})
		})
	}
}

func TestSigmoidEqualsScikitLearn(t *testing.T) {
	for _, l := range readReference(t).Lists {
		s, err := calib.FitSigmoid(t.Context(), l.Scores, l.Marks, l.Weights)
		require.NoError(t, err)
		require.InDelta(t, l.A, s.A, 1e-5)
		require.InDelta(t, l.B, s.B, 1e-5)
	}
}

func TestNoNearbySigmoidIsLikelier(t *testing.T) {
	for seed := range uint64(30) {
		l := randomList(seed, 20+10*int(seed), 2+float64(seed)) // the later ones are separable
		targets := l.targets()
		loss := func(s calib.Sigmoid) (sum float64) {
			for i, f := range l.Scores {
				p, target := s.Prob(f), targets[l.Marks[i]]
				sum -= l.Weights[i] * (target*math.Log(p) + (1-target)*math.Log(1-p))
			}
			return sum
		}
		s, err := calib.FitSigmoid(t.Context(), l.Scores, l.Marks, l.Weights)
		require.NoError(t, err)
		for angle := 0.0; angle < 2*math.Pi; angle += 0.2 {
			require.Less(t, loss(s), loss(calib.Sigmoid{A: s.A + 1e-4*math.Cos(angle), B: s.B + 1e-4*math.Sin(angle)}))
		}
	}
}

// requireSteps checks the curve against the height of each row in a plain isotonic regression.
func requireSteps(t *testing.T, l list, heights []float64) {
	t.Helper()
	curve, err := calib.FitIsotonic(t.Context(), l.Scores, l.Marks, l.Weights)
	require.NoError(t, err)
	targets := l.targets()
	for i, height := range heights {
		lo, hi := l.Scores[i], l.Scores[i]
		for k, other := range heights {
			if math.Abs(other-height) < 1e-9 {
				lo, hi = min(lo, l.Scores[k]), max(hi, l.Scores[k])
			}
		}
		want := targets[0] + height*(targets[1]-targets[0])
		require.InDelta(t, want, curve.Prob((lo+hi)/2), 1e-9)
		require.InDelta(t, math.Log(want/(1-want)), curve.LogOdds(l.Scores[i]), 0.05+1e-9)
	}
}

func TestIsotonicEqualsScikitLearn(t *testing.T) {
	for _, l := range readReference(t).Lists {
		requireSteps(t, l.list, l.Steps)
	}
}

// The height at f is the greatest over lo ≤ f of the least over hi ≥ f of the mean on [lo, hi].
func TestIsotonicEqualsMinMaxFormula(t *testing.T) {
	for seed := range uint64(20) {
		l := randomList(seed, 24, 1)
		for i, f := range l.Scores {
			l.Scores[i] = math.Round(3 * f)
		}
		mean := func(lo, hi float64) float64 {
			var sum, weight float64
			for i, f := range l.Scores {
				if lo <= f && f <= hi {
					sum, weight = sum+l.Weights[i]*float64(l.Marks[i]), weight+l.Weights[i]
				}
			}
			return sum / weight
		}
		heights := make([]float64, len(l.Scores))
		for i, f := range l.Scores {
			for _, lo := range l.Scores {
				least := 1.0
				for _, hi := range l.Scores {
					least = min(least, mean(min(lo, f), max(hi, f)))
				}
				heights[i] = max(heights[i], least)
			}
		}
		requireSteps(t, l, heights)
	}
}

func TestCurvesKeepTheRanking(t *testing.T) {
	eachFitter(t, func(t *testing.T, fit func(list) calib.Curve) {
		probes := slices.Concat(randomList(9, 500, 3).Scores, []float64{math.Inf(-1), -2e5, -1e5, 1e5, 1e5 + 1, math.Inf(1)})
		slices.Sort(probes)
		for name, l := range map[string]list{
			"informative":  randomList(1, 200, 2),
			"separable":    randomList(2, 200, 50),
			"reversed":     randomList(3, 200, -2),
			"two rows":     {Scores: []float64{-1, 1}, Marks: []marginal.Mark{0, 1}},
			"two reversed": {Scores: []float64{-1, 1}, Marks: []marginal.Mark{1, 0}},
			"all equal":    {Scores: []float64{4, 4, 4}, Marks: []marginal.Mark{1, 0, 0}},
			"tiny weights": {Scores: []float64{-1, 1}, Marks: []marginal.Mark{0, 1}, Weights: []float64{1e-300, 1e-300}},
			"huge weights": {Scores: []float64{-1, 1}, Marks: []marginal.Mark{0, 1}, Weights: []float64{1e300, 1e300}},
		} {
			curve := fit(l)
			for i, f := range probes[1:] {
				require.Less(t, curve.LogOdds(probes[i]), curve.LogOdds(f), name)
				require.LessOrEqual(t, curve.Prob(probes[i]), curve.Prob(f), name)
			}
		}
	})
}

func TestUselessScoresGiveThePrior(t *testing.T) {
	eachFitter(t, func(t *testing.T, fit func(list) calib.Curve) {
		l := randomList(1, 900, -2)
		l.Weights = nil
		require.InDelta(t, math.Log(0.5), fit(l).LogOdds(1), 0.05) // the tilt of a step
	})
}

func TestUnitAndOriginOfScoresDoNotMatter(t *testing.T) {
	eachFitter(t, func(t *testing.T, fit func(list) calib.Curve) {
		l := randomList(1, 100, 2)
		want := fit(l)
		for _, c := range []struct{ unit, origin float64 }{{1, 1e5}, {1e5, 0}, {1e-200, 0}, {3e307, 0}} {
			moved := list{Marks: l.Marks, Weights: l.Weights}
			for _, f := range l.Scores {
				moved.Scores = append(moved.Scores, c.origin+c.unit*f)
			}
			got := fit(moved)
			for i, f := range l.Scores {
				require.InDelta(t, want.Prob(f), got.Prob(moved.Scores[i]), 1e-6, c)
			}
		}
	})
}

func TestWeightsAreCopiesAndIdleRowsTakeNoPart(t *testing.T) {
	eachFitter(t, func(t *testing.T, fit func(list) calib.Curve) {
		l, copies := randomList(1, 100, 2), list{}
		for i, w := range l.Weights {
			for range int(w) {
				copies.Scores, copies.Marks = append(copies.Scores, l.Scores[i]), append(copies.Marks, l.Marks[i])
			}
		}
		l.Scores = append(l.Scores, 9, 9, math.Inf(-1))
		l.Marks = append(l.Marks, marginal.Unjudged, marginal.Negative, marginal.Positive)
		l.Weights = append(l.Weights, 1, 0, 1)
		got, want := fit(l), fit(copies)
		for _, f := range copies.Scores {
			require.InDelta(t, want.LogOdds(f), got.LogOdds(f), 1e-6)
		}
	})
}

// Long lists are sorted, and get their sigmoid's first steps, in ways of their own.
func TestALongListFitsAsItsWeightedSummary(t *testing.T) {
	const copies = 24
	for _, gap := range []float64{-1, 2, 30} {
		short := randomList(5, 200, gap)
		long := list{slices.Repeat(short.Scores, copies), slices.Repeat(short.Marks, copies), slices.Repeat(short.Weights, copies)}
		for i := range short.Weights {
			short.Weights[i] *= copies
		}
		for name, fit := range fitters {
			want, err := fit(t.Context(), short)
			require.NoError(t, err)
			got, err := fit(t.Context(), long)
			require.NoError(t, err)
			for _, score := range short.Scores {
				require.InDelta(t, want.Prob(score), got.Prob(score), 1e-6, name)
			}
		}
	}
}

func TestBadListsAreRefused(t *testing.T) {
	scores, marks := []float64{1, 2}, []marginal.Mark{0, 1}
	for _, c := range []struct {
		list
		want error
	}{
		{list{}, marginal.ErrEmpty},
		{list{scores, []marginal.Mark{1, 1}, nil}, marginal.ErrEmpty},
		{list{scores, marks, []float64{1, 0}}, marginal.ErrEmpty},
		{list{scores, marks[:1], nil}, marginal.ErrShape},
		{list{scores, marks, []float64{1}}, marginal.ErrShape},
		{list{[]float64{1, math.NaN()}, marks, nil}, marginal.ErrNotFinite},
		{list{scores, marks, []float64{1e308, 1e308}}, marginal.ErrNotFinite},
		{list{scores, marks, []float64{1, -1}}, marginal.ErrValue},
		{list{scores, []marginal.Mark{0, 2}, nil}, marginal.ErrValue},
	} {
		for _, fit := range fitters {
			_, err := fit(t.Context(), c.list)
			require.ErrorIs(t, err, c.want, c.list)
		}
	}
}
