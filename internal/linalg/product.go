package linalg

import (
	"context"

	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// Dots sets dst[i][j] to the dot product of a[i] and b[j], which are all of one length.
func Dots(ctx context.Context, dst, a, b [][]float64) error {
	const height, width, side = simd.TileRows, simd.PanelWidth, 96
	across := (len(b) + side - 1) / side
	return work.For(ctx, (len(a)+side-1)/side*across, func(tile int) error {
		top, left := tile/across*side, tile%across*side
		rows, columns := a[top:min(top+side, len(a))], b[left:min(left+side, len(b))]
		sums, packedA, packedB := make([]float64, side*side), make([]float64, side*depth), make([]float64, side*depth)
		for lo, n := 0, len(a[0]); lo < n && ctx.Err() == nil; lo += depth {
			hi := min(lo+depth, n)
			interleave(packedA, rows, lo, hi, height)
			interleave(packedB, columns, lo, hi, width)
			for j := 0; j < len(columns); j += width {
				for i := 0; i < len(rows); i += height {
					simd.AddOuter64(sums[i*side+j:], side, packedA[i*depth:][:(hi-lo)*height], packedB[j*depth:], width)
				}
			}
		}
		for i := range rows {
			copy(dst[top+i][left:], sums[i*side:][:len(columns)])
		}
		return ctx.Err()
	})
}

// interleave copies values lo to hi of the vectors, so that those of each group lie side by side.
func interleave(dst []float64, vectors [][]float64, lo, hi, group int) {
	for i, vector := range vectors {
		to := dst[i/group*group*depth+i%group:]
		for t, v := range vector[lo:hi] {
			to[t*group] = v
		}
	}
}
