package kmeans

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

type sparsePoints struct{ marginal.Sparse }

func (x sparsePoints) copyRow(dst []float32, i int) {
	clear(dst)
	columns, values := x.Row(i)
	for k, j := range columns {
		dst[j] = values[k]
	}
}

func (x sparsePoints) addRows(sum []float64, rows []int, shares []float64, sign float64) {
	for _, i := range rows {
		columns, values := x.Row(i)
		for k, j := range columns {
			sum[j] += sign * shares[i] * float64(values[k])
		}
	}
}

func (x sparsePoints) distanceTo(centre []float32) func(int) float64 {
	norm := simd.Dot64(centre, centre)
	return func(i int) float64 {
		columns, values := x.Row(i)
		return SparseDistance(columns, values, centre, norm)
	}
}

func (x sparsePoints) measurer(rows []int, _ *[]float32) func([]float64, []float32) {
	return func(dst []float64, centre []float32) {
		distance := x.distanceTo(centre)
		for at, i := range rows {
			dst[at] = distance(i)
		}
	}
}

// SparseDistance returns the squared distance from a sparse row to a centre whose
// squared length is norm.
func SparseDistance(columns []int32, values, centre []float32, norm float64) float64 {
	var inside, covered float64
	for k, j := range columns {
		c := float64(centre[j])
		d := float64(values[k]) - c
		inside, covered = inside+d*d, covered+c*c
	}
	if d := inside + (norm - covered); d >= 0x1p-30*norm {
		return d
	}
	// The subtraction has cancelled: add up the other features one by one.
	from := 0
	for _, j := range columns {
		inside += simd.Dot64(centre[from:j], centre[from:j])
		from = int(j) + 1
	}
	return inside + simd.Dot64(centre[from:], centre[from:])
}

// nearest takes the centres in groups, laid out so that each stored value reads
// one run of memory.
func (x sparsePoints) nearest(ctx context.Context, data []float32, index []int32, distances []float64) error {
	centres, byFeature := marginal.Dense{Data: data, Dim: x.Dim}, make([]simd.Strip, x.Dim)
	for from := 0; from < centres.Len(); from += simd.StripWidth {
		width := min(simd.StripWidth, centres.Len()-from)
		simd.FillStrips(byFeature, centres.Slice(from, from+width).Data)
		norms := make([]float64, width)
		for c := range norms {
			norms[c] = simd.Dot64(centres.Row(from+c), centres.Row(from+c))
		}
		err := work.Ranges(ctx, x.Len(), 256, func(lo, hi int) error {
			for i := lo; i < hi; i++ {
				columns, values := x.Row(i)
				var dots simd.Strip
				dots.Gather(byFeature, columns, values)
				scores := dots[:width]
				for c, norm := range norms {
					scores[c] = norm - 2*dots[c]
				}
				least := floats.Min(scores)
				for c, score := range scores {
					if score > least+0x1p-40*norms[c] && from+c > 0 {
						continue
					}
					if d := SparseDistance(columns, values, centres.Row(from+c), norms[c]); from+c == 0 || d < distances[i] {
						index[i], distances[i] = int32(from+c), d
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// AssignSparse is [Assign] for valid sparse rows and at least one centre.
func AssignSparse(ctx context.Context, centres []float32, x marginal.Sparse) ([]int32, error) {
	index := make([]int32, x.Len())
	if err := (sparsePoints{x}).nearest(ctx, centres, index, make([]float64, len(index))); err != nil {
		return nil, err
	}
	return index, nil
}
