package linear

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// An outlier is one of a few values that dwarf all the others of their feature together.
type outlier struct {
	row, feature int
	size         float64 // how far it is from the feature's median, with a sign, over the spread of the others
}

// findOutliers lists the outliers by row. For each feature that has any it returns the median, or 0 if
// that is near enough.
func (x *design) findOutliers(ctx context.Context) (medians map[int]float32, err error) {
	const leastSquare, dwarfs, extreme = 1e5, 1e3, 1e5
	const farOut = 6 // in doublings of the geometric mean of the distances from the median
	var suspects []int
	var sample []float32
	centres := make([]float32, x.dim)
	for j, variance := range x.variance {
		if float64(variance)*float64(x.n) <= leastSquare {
			continue
		}
		if sample = x.glance(sample[:0], j); huddled(sample, variance) {
			slices.Sort(sample)
			suspects, centres[j] = append(suspects, j), sample[len(sample)/2]
		}
	}
	if suspects == nil {
		return nil, nil
	}

	type tally struct{ count, sum, most int64 } // of binary exponents
	tallies := make([]tally, x.dim)
	exponent := func(distance float32) int64 { return int64(math.Float32bits(distance) >> 23 & 0xff) }
	err = x.eachDistance(ctx, suspects, centres, func(_, j int, distance float32) {
		if t, e := &tallies[j], exponent(distance); e > 0 {
			*t = tally{t.count + 1, t.sum + e, max(t.most, e)}
		}
	})
	isFar := func(j int, e int64) bool { return (e-farOut)*tallies[j].count > tallies[j].sum }
	suspects = slices.DeleteFunc(suspects, func(j int) bool { return !isFar(j, tallies[j].most) })
	if err != nil || len(suspects) == 0 {
		return nil, err
	}

	// The sums of squares of the far values, of those of them that are barely so, and of the others.
	far, barely, rest := make([]float64, x.dim), make([]float64, x.dim), make([]float64, x.dim)
	err = x.eachDistance(ctx, suspects, centres, func(i, j int, distance float32) {
		if square := float64(distance) * float64(distance); isFar(j, exponent(distance)) {
			far[j], x.outliers = far[j]+square, append(x.outliers, outlier{i, j, float64(distance)})
			barely[j] += square * float64(indicator(!isFar(j, exponent(distance)-2)))
		} else {
			rest[j] += square
		}
	})
	dwarfed := func(j int) bool { return far[j] > max(dwarfs*rest[j], leastSquare) }
	x.outliers = slices.DeleteFunc(x.outliers, func(o outlier) bool { return !dwarfed(o.feature) })
	medians = map[int]float32{}
	for at, o := range x.outliers {
		j := o.feature
		x.outliers[at].size /= math.Sqrt(rest[j] / float64(x.n))
		x.extreme = x.extreme || far[j] > extreme*(rest[j]+barely[j])
	}
	for _, j := range suspects {
		x.tailed = x.tailed || barely[j] > 0 && dwarfed(j) == (len(x.outliers) > 0)
		if median := float64(centres[j]); dwarfed(j) {
			medians[j] = centres[j] * indicator(median*median*float64(x.n) > 16*rest[j])
		}
	}
	return medians, err
}

// glance appends the values of a feature in a few rows.
func (x *design) glance(sample []float32, j int) []float32 {
	var zero float32
	for i := 0; i < x.n; i += x.n/32 + 1 {
		sample = append(sample, *cmp.Or(x.at(i, j), &zero))
	}
	return sample
}

// huddled reports whether many values are close to the next for their variance, as beside outliers.
func huddled(values []float32, variance float32) bool {
	var count float32
	for i, v := range values[1:] {
		count += indicator(50*(v-values[i])*(v-values[i]) < variance)
	}
	return 4*int(count) >= len(values)
}

// at returns the place of a value, or nil if it is not stored.
func (x *design) at(i, j int) *float32 {
	features, values := x.row(i)
	if len(values) == x.dim {
		return &values[j]
	}
	if p, found := slices.BinarySearch(features, int32(j)); found {
		return &values[p]
	}
	return nil
}

// eachDistance visits the values of some features, less their centres. Of sparse rows it skips
// zeros whose centre is zero, and visits the other features too.
func (x *design) eachDistance(ctx context.Context, wanted []int, centres []float32, visit func(row, feature int, distance float32)) error {
	_, dense := x.matrix.(*denseMatrix)
	if !dense {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(j int) bool { return centres[j] == 0 })
	}
	for i := range x.n {
		if i%256 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		features, values := x.row(i)
		for p, j := range features {
			visit(i, int(j), values[p]-centres[j])
		}
		for _, j := range wanted {
			if dense {
				visit(i, j, values[j]-centres[j])
			} else if x.at(i, j) == nil {
				visit(i, j, -centres[j])
			}
		}
	}
	return nil
}
