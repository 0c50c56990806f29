package linear

import (
	"context"
	"slices"
)

// findOutliers notes the features in which one value dwarfs all the others together. Once its
// row is clear of the margin, the variance overstates the curvature of such a feature by far,
// and steps that gain little do not show that the minimum is near.
func (x *design) findOutliers(ctx context.Context) error {
	const leastSquare, dwarfs = 1e7, 1e5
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
	largest, rest := make([]float64, x.dim), make([]float64, x.dim) // squares
	include := func(j int, value float32) {
		square := float64(value) * float64(value)
		if square > largest[j] {
			largest[j], square = square, largest[j]
		}
		rest[j] += square
	}
	_, dense := x.matrix.(*denseMatrix)
	for i := range x.n {
		if i%256 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		features, values := x.row(i)
		for p, j := range features {
			include(int(j), values[p])
		}
		for at := 0; dense && at < len(suspects); at++ {
			include(suspects[at], values[suspects[at]])
		}
	}
	x.bulk = slices.Clone(x.variance)
	for _, j := range suspects {
		if rest[j] > 0 && largest[j] > dwarfs*rest[j] {
			x.bulk[j], x.hasOutlier = float32(max(rest[j], reach*largest[j])/float64(x.n)), true
		}
	}
	return nil
}
