package metrics_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/metrics"
)

// fullPool returns the grades and strata of n items, of which the first are more often relevant.
func fullPool(n int) (grades, strata map[int]int) {
	grades, strata = map[int]int{}, map[int]int{}
	for id := range n {
		grades[id], strata[id] = 0, min(id*10/n, 1)+min(id*2/n, 1)
		if id*id%101 < 70-25*strata[id] {
			grades[id] = 1
		}
	}
	return grades, strata
}

func TestStratifiedAPIsAPWhenAllIsJudged(t *testing.T) {
	grades, strata := fullPool(500)
	q := must(metrics.JudgeStratified(rand.New(rand.NewPCG(1, 1)).Perm(600)[:400], grades, strata, 1))
	assert.InDelta(t, q.AP(), q.StratifiedAP(math.MaxInt), 1e-6)
	assert.InDelta(t, q.Top(300).AP(), q.StratifiedAP(300), 1e-6)
	assert.Zero(t, q.StratifiedAP(0))
	assert.Zero(t, metrics.Query{}.StratifiedAP(10))

	_, err := metrics.JudgeStratified(nil, grades, map[int]int{}, 1)
	require.ErrorIs(t, err, marginal.ErrShape)
}

func TestStratifiedAPIsUnbiasedWhereInferredAPIsNot(t *testing.T) {
	grades, strata := fullPool(1000)
	results, random := array.Range[int](0, 700), rand.New(rand.NewPCG(1, 2))
	var samples []metrics.Query
	for range 100 {
		sample := map[int]int{}
		for id := range len(grades) {
			if sample[id] = grades[id]; random.Float64() > []float64{1, 0.3, 0.1}[strata[id]] {
				sample[id] = -1
			}
		}
		samples = append(samples, must(metrics.JudgeStratified(results, sample, strata, 1)))
	}
	exact := must(metrics.Judge(results, grades, 1)).AP()
	assert.InDelta(t, exact, metrics.Mean(samples, func(q metrics.Query) float64 { return q.StratifiedAP(1000) }), 0.01)
	assert.Greater(t, metrics.Mean(samples, metrics.Query.InferredAP), exact+0.1)
}

// The figures are the infAP that NIST's sample_eval.pl of September 2012 prints for these
// queries. The largest pool has more relevant items than its limit of 1,000 results.
func TestStratifiedAPAgainstSampleEval(t *testing.T) {
	for n, want := range map[int]float64{40: 0.5419, 910: 0.3671, 6000: 0.1518} {
		grades, strata := fullPool(n)
		var results []int
		for id := range n {
			if id%(1+3*strata[id]) != 0 {
				grades[id] = -1
			}
			results = append(results, id*11%(n+13))
		}
		assert.InDelta(t, want, must(metrics.JudgeStratified(results, grades, strata, 1)).StratifiedAP(1000), 0.5e-4, "%d items", n)
	}
}

func BenchmarkStratifiedAP(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		grades, strata := fullPool(n)
		results := array.Range[int](0, n/10)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				must(metrics.JudgeStratified(results, grades, strata, 1)).StratifiedAP(n)
			}
		})
	}
}

func ExampleQuery_StratifiedAP() {
	// All of the top stratum was judged, and half of the other, so c stands for two items.
	grades := map[string]int{"a": 1, "b": 0, "c": 1, "d": -1}
	strata := map[string]string{"a": "top", "b": "top", "c": "rest", "d": "rest"}
	q, err := metrics.JudgeStratified([]string{"a", "b", "c", "d"}, grades, strata, 1)
	fmt.Printf("%.3f %v\n", q.StratifiedAP(1000), err)
	// Output: 0.778 <nil>
}
