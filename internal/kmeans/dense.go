package kmeans

import (
	"context"
	"fmt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/simd"
)

// Assign returns the nearest centre of each row of x, the first of equals. Centres
// whose squared distances agree to about three digits may be taken for each other.
func Assign(ctx context.Context, centres, x []float32, dim int) ([]int32, error) {
	if dim < 1 || len(centres) < dim {
		return nil, fmt.Errorf("%w: there are no centres", marginal.ErrEmpty)
	}
	return NewCodebook(marginal.Dense{Data: centres, Dim: dim}).Assign(ctx, marginal.Dense{Data: x, Dim: dim})
}

type densePoints struct{ marginal.Dense }

func (x densePoints) copyRow(dst []float32, i int) { copy(dst, x.Row(i)) }

// addRows takes four rows at a time, so that their cache misses overlap.
func (x densePoints) addRows(sum []float64, rows []int, shares []float64, sign float64) {
	row := func(i int) ([]float32, float64) { return x.Row(i)[:len(sum)], sign * shares[i] }
	for ; len(rows) >= 4; rows = rows[4:] {
		a, wa := row(rows[0])
		b, wb := row(rows[1])
		c, wc := row(rows[2])
		d, wd := row(rows[3])
		if len(sum) >= simd.PairWidth {
			simd.AxpyRows64(sum, []float64{wa, wb, wc, wd}, [][]float32{a, b, c, d})
			continue
		}
		for j := range sum {
			sum[j] += (wa*float64(a[j]) + wb*float64(b[j])) + (wc*float64(c[j]) + wd*float64(d[j]))
		}
	}
	for _, i := range rows {
		a, w := row(i)
		for j := range sum {
			sum[j] += w * float64(a[j])
		}
	}
}

func (x densePoints) distanceTo(centre []float32) func(int) float64 {
	return func(i int) float64 { return simd.SquaredDistance64(x.Row(i), centre) }
}

func (x densePoints) measurer(rows []int, room *[]float32) func([]float64, []float32) {
	*room = array.Resize(*room, len(rows)*x.Dim)
	sample := marginal.Dense{Data: *room, Dim: x.Dim}
	for at, i := range rows {
		x.copyRow(sample.Row(at), i)
	}
	return func(dst []float64, centre []float32) {
		var squares [sampleSize]float32
		simd.SquaredDistanceRows(squares[:len(dst)], centre, sample.Data)
		for at, square := range squares[:len(dst)] {
			if dst[at] = float64(square); outOfRange(square) {
				dst[at] = simd.SquaredDistance64(sample.Row(at), centre)
			}
		}
	}
}

func (x densePoints) nearest(ctx context.Context, centres []float32, index []int32, distances []float64) error {
	return NewCodebook(marginal.Dense{Data: centres, Dim: x.Dim}).nearest(ctx, x.Dense, index, distances)
}
