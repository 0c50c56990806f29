package kmeans

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal/internal/work"
)

// draw returns count ascending indices, each as often as its mass deserves, by
// systematic sampling. It returns none if there is no mass.
func (l *lloyd) draw(mass []float64, count int) []int {
	step := floats.Sum(mass) / float64(count)
	if step == 0 {
		return nil
	}
	drawn, start := make([]int, 0, count), l.random.Float64()
	sum, last := 0.0, 0
	for i, m := range mass {
		if m == 0 {
			continue
		}
		sum, last = sum+m, i
		for len(drawn) < count && (start+float64(len(drawn)))*step < sum {
			drawn = append(drawn, i)
		}
	}
	for len(drawn) < count { // short by rounding
		drawn = append(drawn, last)
	}
	return drawn
}

// potentials returns each row's part of the inertia.
func (l *lloyd) potentials() []float64 {
	return floats.MulTo(make([]float64, len(l.shares)), l.shares, l.distances)
}

func (l *lloyd) seedAtRandom() {
	for c, i := range l.draw(l.shares, l.centres.Len()) {
		l.copyRow(l.centres.Row(c), i)
	}
}

// seedGreedily is greedy k-means++ (Arthur and Vassilvitskii, 2007). Instead of
// reading every row for every candidate, it chooses several centres on an
// importance sample of the rows, and then measures them all in one packed pass.
func (l *lloyd) seedGreedily(ctx context.Context) error {
	k := l.centres.Len()
	l.copyRow(l.centres.Row(0), l.draw(l.shares, 1)[0])
	floats.AddConst(math.Inf(1), l.distances)
	fresh := make([]float64, l.Len())
	var room []float32
	for measured, chosen := 0, 1; chosen < k; {
		if err := l.nearest(ctx, l.centres.Slice(measured, chosen).Data, l.index, fresh); err != nil {
			return err
		}
		for i, d := range fresh {
			l.distances[i] = min(l.distances[i], d)
		}
		added, err := l.seedFromSample(ctx, chosen, &room)
		if err != nil {
			return err
		}
		measured, chosen = chosen, chosen+added
		for ; added == 0 && chosen < k; chosen++ { // every row is a centre already
			copy(l.centres.Row(chosen), l.centres.Row(0))
		}
	}
	return nil
}

// sampleSize is the most rows that candidate centres are judged on.
const sampleSize = 512

// seedFromSample adds centres, starting with number first, for as long as one
// sample stands for the rows, and returns how many.
func (l *lloyd) seedFromSample(ctx context.Context, first int, room *[]float32) (int, error) {
	const maxAdded = 64
	var rows []int
	var mass []float64 // each sampled row's part of the inertia, in draws
	for _, i := range l.draw(l.potentials(), sampleSize) {
		if len(rows) == 0 || rows[len(rows)-1] != i {
			rows, mass = append(rows, i), append(mass, 0)
		}
		mass[len(mass)-1]++
	}
	perDistance, k := slices.Clone(mass), l.centres.Len()
	for at, i := range rows {
		perDistance[at] /= l.distances[i]
	}
	trials := make([]trial, 2+int(math.Log(float64(k))))
	for t := range trials {
		trials[t] = trial{centre: make([]float32, l.centres.Dim), mass: make([]float64, len(rows))}
	}
	const worthwhile = 1 << 19 // values to measure in a task
	measure, added := l.measurer(rows, room), 0
	for ; first+added < k && added < maxAdded && floats.Sum(mass) > sampleSize/4; added++ {
		candidates := l.draw(mass, len(trials))
		err := work.Ranges(ctx, len(trials), worthwhile/len(rows)/l.centres.Dim, func(lo, hi int) error {
			for t := lo; t < hi; t++ {
				tried := &trials[t]
				l.copyRow(tried.centre, rows[candidates[t]])
				measure(tried.mass, tried.centre)
				for at, distance := range tried.mass {
					tried.mass[at] = min(mass[at], perDistance[at]*distance)
				}
				tried.left = floats.Sum(tried.mass)
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
		best := slices.MinFunc(trials, func(a, b trial) int { return cmp.Compare(a.left, b.left) })
		copy(mass, best.mass)
		copy(l.centres.Row(first+added), best.centre)
	}
	return added, nil
}

// A trial is a candidate centre, and the mass that it would leave: that of each row, and in all.
type trial struct {
	centre []float32
	mass   []float64
	left   float64
}
