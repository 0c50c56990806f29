package metrics_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/metrics"
)

// pairwise measures judged rows of weight 1 by comparing every pair.
func pairwise(k int, scores []float64, marks []marginal.Mark) (ap, auc, hitsAtK, positives float64) {
	for i, s := range scores {
		if marks[i] != marginal.Positive {
			continue
		}
		var above, tied, below [2]float64
		for j, other := range scores {
			switch {
			case other > s:
				above[marks[j]]++
			case other == s:
				tied[marks[j]]++
			default:
				below[marks[j]]++
			}
		}
		positives++
		ap += (above[1] + tied[1]) / (above[0] + above[1] + tied[0] + tied[1])
		auc += (below[0] + tied[0]/2) / (above[0] + tied[0] + below[0])
		hitsAtK += min(max((float64(k)-above[0]-above[1])/(tied[0]+tied[1]), 0), 1)
	}
	return ap / positives, auc / positives, hitsAtK, positives
}

func TestRankingEqualsBruteForceOnCopies(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	extremes := []float64{math.Inf(1), math.Inf(-1), math.MaxFloat64, -math.MaxFloat64, 0, math.Copysign(0, -1), 5e-324, 1e-323}
	draws := []func() float64{
		r.NormFloat64,
		func() float64 { return float64(r.IntN(4)) },
		func() float64 { return extremes[r.IntN(len(extremes))] },
		func() float64 { return math.Exp(100 * r.NormFloat64()) },
	}
	for trial := range 2000 {
		var scores, weights, copiedScores []float64
		var marks, copiedMarks []marginal.Mark
		for range r.IntN(40) {
			s, mark, w := draws[trial%len(draws)](), marginal.Mark(r.IntN(3)-1), r.IntN(4)
			scores, marks, weights = append(scores, s), append(marks, mark), append(weights, float64(w))
			for ; w > 0 && mark != marginal.Unjudged; w-- {
				copiedScores, copiedMarks = append(copiedScores, s), append(copiedMarks, mark)
			}
		}
		k := 1 + r.IntN(30)
		check := func(want float64) func(float64, error) {
			return func(got float64, err error) {
				if math.IsNaN(want) {
					require.ErrorIs(t, err, metrics.ErrUndefined)
					return
				}
				require.NoError(t, err)
				require.InDelta(t, want, got, 1e-12, "trial %d", trial)
			}
		}
		ap, auc, hits, positives := pairwise(k, copiedScores, copiedMarks)
		check(ap)(metrics.AP(scores, marks, weights))
		check(ap)(metrics.AP(copiedScores, copiedMarks, nil))
		check(auc)(metrics.AUC(scores, marks, weights))
		check(hits / float64(k))(metrics.PrecisionAt(k, scores, marks, weights))
		check(hits / positives)(metrics.RecallAt(k, scores, marks, weights))
	}
}

func TestEqualScoresGiveChanceInAnyOrder(t *testing.T) {
	for _, at := range []int{0, 5000, 9999} {
		marks := make([]marginal.Mark, 10000)
		marks[at] = marginal.Positive
		assert.InDelta(t, 0.0001, must(metrics.AP(make([]float64, len(marks)), marks, nil)), 1e-18)
	}
}

func TestLabelsAreMatchedByName(t *testing.T) {
	truth := marginal.NewClasses([]string{"b", "c", "new", "c"})
	p := marginal.DecideClasses(marginal.NewLabels("c", "a", "b"), []float64{0, 0, 1, 1, 0, 0, 0, 1, 0, 1, 0, 0})
	p.Probabilities = p.Scores
	assert.Equal(t, metrics.ByLabel{Mean: 0.75, Labels: truth.Labels, Values: []float64{1, 1, 0.25}, LeftOut: marginal.NewLabels("a")},
		must(metrics.MAP(truth, p, nil)))
	assert.InDelta(t, 0.75, must(metrics.Accuracy(truth, p, nil)), 1e-15)
	assert.Equal(t, []float64{1, 1, 0, 0}, must(metrics.F1(truth, p, nil)).Values)
	assert.InDelta(t, 52*math.Ln2/4, must(metrics.LogLoss(truth, p, nil)), 1e-12)
	assert.Equal(t, [][]float64{{1, 0, 0, 0}, {0, 2, 0, 0}, {0, 0, 0, 1}, {0, 0, 0, 0}}, must(metrics.Confusion(truth, p, nil)).Counts)
}

func TestUnjudgedMarksAndEmptyTagsAreLeftOut(t *testing.T) {
	truth := marginal.Tags{Labels: marginal.NewLabels("a", "none"), Marks: []marginal.Mark{1, 0, -1, 0, 0, -1, -1, -1}}
	p := marginal.DecideTags(truth.Labels, []float64{1, 0, 1, 0, 0, 1, 1, 1}, 0.5)
	p.Probabilities = p.Scores
	want := metrics.ByLabel{Mean: 1, Labels: truth.Labels[:1], Values: []float64{1}, LeftOut: truth.Labels[1:]}
	assert.Equal(t, want, must(metrics.MAP(truth, p, nil)))
	assert.Equal(t, want, must(metrics.F1(truth, p, nil)))
	assert.InDelta(t, 1, must(metrics.Accuracy(truth, p, nil)), 0)
	assert.Zero(t, must(metrics.Brier(truth, p, nil)))
	assert.Zero(t, must(metrics.LogLoss(truth, p, nil)))
}

func errOf[T any](_ T, err error) error { return err }

func TestBadInput(t *testing.T) {
	nan, one, marks := math.NaN(), []float64{1}, []marginal.Mark{1}
	y, p := marginal.NewClasses([]int{7}), marginal.DecideClasses(marginal.NewLabels(7), one)
	for want, errs := range map[error][]error{
		marginal.ErrNotFinite: {
			errOf(metrics.AP([]float64{nan}, marks, nil)),
			errOf(metrics.AP(one, marks, []float64{nan})),
			errOf(metrics.Rank([]int{1}, []float64{nan})),
			errOf(metrics.MAP(y, marginal.DecideClasses(y.Labels, []float64{nan}), nil)),
			errOf(metrics.MSE(marginal.Values{1}, marginal.DecideValues([]float64{math.Inf(1)}), nil)),
		},
		marginal.ErrShape: {
			errOf(metrics.AUC(nil, marks, nil)),
			errOf(metrics.MAP(y, p, []float64{1, 1})),
			errOf(metrics.F1(marginal.NewClasses([]int{7, 7}), p, nil)),
			errOf(metrics.SearchRecall(1, nil, [][]int{{1}})),
		},
		marginal.ErrValue: {
			errOf(metrics.AP(one, []marginal.Mark{2}, nil)),
			errOf(metrics.NDCG(1, one, []float64{-1})),
			errOf(metrics.Accuracy(marginal.NewClasses([]string{"7"}), p, nil)),
			errOf(metrics.Judge([]int{1, 1}, nil, 1)),
		},
		marginal.ErrSetting: {errOf(metrics.PrecisionAt(0, one, marks, nil)), errOf(metrics.Judge([]int{1}, nil, 0))},
		marginal.ErrUnsupported: {
			errOf(metrics.LogLoss(y, p, nil)), errOf(metrics.MSE(y, p, nil)),
			errOf(metrics.MAP(marginal.Values{1}, p, nil)), errOf(metrics.Confusion(y.Tags(), p, nil)),
		},
		marginal.ErrEmpty: {errOf(metrics.MAP(nil, p, nil)), errOf(metrics.MAP(y, nil, nil))},
		metrics.ErrUndefined: {
			errOf(metrics.MAP(y, p, []float64{0})),
			errOf(metrics.ROCCurve(one, marks, nil)),
			errOf(metrics.R2(marginal.Values{5, 0.1, 0.1, 0.1}, marginal.DecideValues(make([]float64, 4)), []float64{0, 1, 1, 1})),
		},
	} {
		for i, err := range errs {
			assert.ErrorIs(t, err, want, "case %d", i)
		}
	}
}

func TestSearchRecall(t *testing.T) {
	found, truth := [][]int{{1, 1, 2}, {}, {4}, {9}}, [][]int{{1, 2, 3}, {5}, {4}, {}}
	assert.InDelta(t, (0.5+0+1)/3, must(metrics.SearchRecall(2, found, truth)), 1e-15)
	assert.InDelta(t, 1, must(metrics.SearchRecall(2, [][]float32{{3, 3}}, [][]float32{{3, 3, 3}})), 0)
}
