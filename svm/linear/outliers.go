package linear

import (
	"context"
	"math"
	"slices"
)

// findOutliers notes the features in which a few values dwarf all the others together. Once their
// rows are clear of the margin, the variance overstates the curvature of such a feature by far,
// and steps that gain little do not show that the minimum is near.
func (x *design) findOutliers(ctx context.Context) error {
	const leastSquare, dwarfs = 1e7, 1e5
	const farOut = 8    // in doublings of the geometric mean of the feature's values
	const reach = 1e-14 // the square of float32's precision
	var suspects []int
	for j, variance := range x.variance {
		if float64(variance)*float64(x.n) > leastSquare {
			suspects = append(suspects, j)
		}
	}
	if x.bulk = x.variance; suspects == nil {
		return nil
	}

	type tally struct{ count, sum, most int64 } // of binary exponents
	tallies := make([]tally, x.dim)
	exponent := func(value float32) int64 { return int64(math.Float32bits(value) >> 23 & 0xff) }
	err := x.eachValue(ctx, suspects, func(j int, value float32) {
		if t, e := &tallies[j], exponent(value); e > 0 {
			*t = tally{t.count + 1, t.sum + e, max(t.most, e)}
		}
	})
	isFar := func(j int, e int64) bool { return (e-farOut)*tallies[j].count > tallies[j].sum }
	suspects = slices.DeleteFunc(suspects, func(j int) bool { return !isFar(j, tallies[j].most) })
	if err != nil || len(suspects) == 0 {
		return err
	}

	far, rest := make([]float64, x.dim), make([]float64, x.dim) // sums of squares
	err = x.eachValue(ctx, suspects, func(j int, value float32) {
		if square := float64(value) * float64(value); isFar(j, exponent(value)) {
			far[j] += square
		} else {
			rest[j] += square
		}
	})
	x.bulk = slices.Clone(x.variance)
	for _, j := range suspects {
		if far[j] > dwarfs*rest[j] {
			x.bulk[j], x.hasOutlier = float32(max(rest[j], reach*far[j])/float64(x.n)), true
		}
	}
	return err
}

// firstWithOutliers returns the first feature that findOutliers noted, as the input numbers it.
func (x *design) firstWithOutliers() int {
	j := 0
	for j < x.dim-1 && x.bulk[j] == x.variance[j] {
		j++
	}
	if x.features != nil {
		return int(x.features[j])
	}
	return j
}

// eachValue visits the values of some features. Of sparse rows it visits the others too.
func (x *design) eachValue(ctx context.Context, wanted []int, visit func(feature int, value float32)) error {
	_, dense := x.matrix.(*denseMatrix)
	for i := range x.n {
		if i%256 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		features, values := x.row(i)
		for p, j := range features {
			visit(int(j), values[p])
		}
		for at := 0; dense && at < len(wanted); at++ {
			visit(wanted[at], values[wanted[at]])
		}
	}
	return nil
}
