package metrics_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/metrics"
)

func TestShortlistIsTheHeadOfTheWholeRanking(t *testing.T) {
	const rows = 600
	random := rand.New(rand.NewPCG(1, 1))
	all, ids := &marginal.Prediction{Labels: marginal.NewLabels("ties", "equal", "rising")}, make([]int, rows)
	for i := range ids {
		ids[i] = random.IntN(rows) - rows/2 // some come twice
		all.Scores = append(all.Scores, float64(random.IntN(20)), math.Inf(-1), float64(i))
	}
	for _, n := range []int{1, 7, 100, math.MaxInt} {
		list := metrics.Shortlist[int]{N: n}
		for batch := range slices.Chunk(random.Perm(rows), 1+random.IntN(90)) {
			require.NoError(t, list.Add(array.Pick(ids, batch), all.Subset(batch)))
			list.Best(0)
		}
		for j := range list.Labels() {
			var distinct []int
			var best []float64
			for i, score := range all.Column(j) {
				if at := slices.Index(distinct, ids[i]); at >= 0 {
					best[at] = max(best[at], score)
				} else {
					distinct, best = append(distinct, ids[i]), append(best, score)
				}
			}
			got, scores := list.Best(j)
			require.Equal(t, must(metrics.Rank(distinct, best))[:min(n, len(best))], got)
			for i, id := range got {
				require.Equal(t, best[slices.Index(distinct, id)], scores[i]) //nolint:testifylint // it is a copy
			}
		}
	}
}

func TestShortlistDoesNotGrowWithTheStream(t *testing.T) {
	allocations := func() float64 {
		list, p, ids := metrics.Shortlist[int]{N: 5}, &marginal.Prediction{Labels: marginal.NewLabels(1), Scores: make([]float64, 1)}, []int{0}
		return testing.AllocsPerRun(1, func() {
			for range 10_000 {
				ids[0]++
				if err := list.Add(ids, p); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
	// The count is of the whole process. A list that grew would show in each of three like runs.
	require.Zero(t, min(allocations(), allocations(), allocations()))
}

func TestShortlistRefusesABadBatchWhole(t *testing.T) {
	batch := func(label string, scores ...float64) *marginal.Prediction {
		return &marginal.Prediction{Labels: marginal.NewLabels(label), Scores: scores}
	}
	require.ErrorIs(t, new(metrics.Shortlist[int]).Add([]int{1}, batch("a", 1)), marginal.ErrSetting)
	list := metrics.Shortlist[int]{N: 3}
	require.NoError(t, list.Add([]int{1}, batch("a", 1)))
	require.ErrorIs(t, list.Add([]int{2, 3}, batch("a", 2, math.NaN())), marginal.ErrNotFinite)
	require.ErrorIs(t, list.Add([]int{2}, batch("b", 2)), marginal.ErrShape)
	require.ErrorIs(t, list.Add([]int{2, 3}, batch("a", 2)), marginal.ErrShape)
	require.ErrorIs(t, list.Add(nil, nil), marginal.ErrEmpty)
	ids, _ := list.Best(0)
	require.Equal(t, []int{1}, ids)
}

func BenchmarkShortlist(b *testing.B) {
	const labels, batch = 30, 1000
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			p, ids, scores := &marginal.Prediction{Labels: marginal.NewLabels(array.Range[int](0, labels)...)}, array.Range[int](0, rows), make([]float64, rows+batch*labels)
			random := rand.New(rand.NewPCG(1, 1))
			for i := range scores {
				scores[i] = random.Float64()
			}
			b.ReportAllocs()
			for b.Loop() {
				list := metrics.Shortlist[int]{N: 1000}
				for at := 0; at < rows; at += batch {
					p.Scores = scores[at+at/batch%labels:][:batch*labels]
					require.NoError(b, list.Add(ids[at:at+batch], p))
				}
			}
		})
	}
}

func ExampleShortlist() {
	labels, list := marginal.NewLabels("boat", "sky"), metrics.Shortlist[string]{N: 2}
	_ = list.Add([]string{"a", "b"}, &marginal.Prediction{Labels: labels, Scores: []float64{0.9, 0.1, 0.2, 0.8}})
	_ = list.Add([]string{"c"}, &marginal.Prediction{Labels: labels, Scores: []float64{0.5, 0.9}})
	for j, label := range list.Labels() {
		ids, scores := list.Best(j)
		fmt.Println(label, ids, scores)
	}
	// Output:
	// boat [a c] [0.9 0.5]
	// sky [c b] [0.9 0.8]
}
