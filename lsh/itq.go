package lsh

import (
	"context"
	"math"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/search"
	"github.com/marginal/marginal/internal/simd"
	"github.com/marginal/marginal/internal/work"
)

// quantiseIteratively turns each square block of directions R, which starts as a
// rotation, so that the centred rows V come near corners B of the cube: it lowers
// ‖B − VRᵀ‖ by setting B = sign(VRᵀ) and R to the rotation nearest to BᵀV, in turn.
func quantiseIteratively(ctx context.Context, directions, v marginal.Dense) error {
	const rounds = 30
	columns := packColumns(v)
	return work.Ranges(ctx, directions.Len(), v.Dim, func(lo, hi int) error {
		r := directions.Slice(lo, hi)
		corners := marginal.Dense{Data: make([]float32, v.Len()*r.Len()), Dim: r.Len()}
		for range rounds {
			if err := ctx.Err(); err != nil {
				return err
			}
			simd.MulPacked(corners.Data, corners.Dim, v.Data, v.Dim, v.Len(), packRows(r))
			for i, along := range corners.Data {
				corners.Data[i] = math.Float32frombits(math.Float32bits(along)&(1<<31) | math.Float32bits(1))
			}
			clear(r.Data)
			simd.AddMulTransposedPacked(r.Data, r.Dim, corners.Data, corners.Dim, r.Len(), columns)
			orthonormalise(r)
		}
		return nil
	})
}

// orthonormalise replaces m by the nearest matrix with orthonormal rows, its polar
// factor. The Newton–Schulz step M ← (3M − MMᵀM)/2 takes only matrix products, where
// gonum's SVD would take most of the time of building an index.
func orthonormalise(m marginal.Dense) {
	const mostSteps = 40
	if simd.MaxAbs(m.Data) == 0 {
		return
	}
	search.Normalize(m.Data, m.Data)
	var packed simd.Packed
	gram, cubed := make([]float32, m.Len()*m.Len()), make([]float32, len(m.Data))
	for step := 0; step < mostSteps && simd.Dot64(m.Data, m.Data) < float64(m.Len())-1e-3; step++ {
		packed.PackRows(m.Data, m.Len(), m.Dim, m.Dim)
		simd.MulPacked(gram, m.Len(), m.Data, m.Dim, m.Len(), &packed)
		packed.PackColumns(m.Data, m.Dim, m.Len(), m.Dim)
		simd.MulPacked(cubed, m.Dim, gram, m.Len(), m.Len(), &packed)
		simd.Axpy(0.5, m.Data, m.Data)
		simd.Axpy(-0.5, cubed, m.Data)
	}
}
