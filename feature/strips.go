package feature

import (
	"context"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/simd"
)

// A stripTable is dense vectors, laid out for their products with sparse rows.
type stripTable [][]simd.Strip

func newStripTable(vectors marginal.Dense) (table stripTable) {
	for some := range slices.Chunk(vectors.Data, simd.StripWidth*vectors.Dim) {
		strips := make([]simd.Strip, vectors.Dim)
		simd.FillStrips(strips, some)
		table = append(table, strips)
	}
	return table
}

// mapRows is fillDense for a function of each row's dot products with the dim vectors.
// set is given those of row i from vector first on.
func (t stripTable) mapRows(
	ctx context.Context, x marginal.Sparse, dim int, set func(dst []float32, dots []float64, i, first int),
) (marginal.Dense, error) {
	return fillDense(ctx, x.Len(), dim, func(dst marginal.Dense, lo, hi int) {
		var dots simd.Strip
		for s, strips := range t {
			first := s * simd.StripWidth
			width := min(simd.StripWidth, dim-first)
			for i := lo; i < hi; i++ {
				columns, values := x.Row(i)
				dots = simd.Strip{}
				dots.Gather(strips, columns, values)
				set(dst.Row(i - lo)[first:], dots[:width], i, first)
			}
		}
	})
}
