package topk

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCollectorAgreesWithASort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var c Collector
	for name, distance := range map[string]func() float64{
		"spread":   r.NormFloat64,
		"ties":     func() float64 { return float64(r.IntN(4)) },
		"equal":    func() float64 { return 1 },
		"outliers": func() float64 { return math.Pow(r.Float64(), -8) },
		"denormal": func() float64 { return r.Float64() * 1e-320 },
		"vast":     func() float64 { return (2*r.Float64() - 1) * math.MaxFloat64 },
	} {
		for _, k := range []int{1, fewHits, fewHits + 1, 300, math.MaxInt} {
			c.Reset(Goal{K: k, Radius: math.Inf(1)})
			var all []Hit
			for _, id := range r.Perm(1000) {
				all = append(all, Hit{int64(id), distance()})
				c.Offer(int64(id), all[len(all)-1].Distance)
			}
			slices.SortFunc(all, Compare)
			if k < len(all) {
				all = all[:k]
				require.InDelta(t, all[k-1].Distance, c.Bound, 0, "%s, k = %d", name, k)
			}
			require.Equal(t, all, Append([]Hit(nil), &c), "%s, k = %d", name, k)
		}
	}
}
