package simd

import "testing"

// BenchmarkMultiplyAdd measures [Costs.MultiplyAdd] on each path.
func BenchmarkMultiplyAdd(b *testing.B) {
	const rows, depth, columns = 96, 256, 512
	EachPath(b, func(b *testing.B) {
		x, dst := make([]float32, columns*depth), make([]float32, rows*columns)
		var packed Packed
		packed.PackRows(x, columns, depth, depth)
		for b.Loop() {
			MulPacked(dst, columns, x, depth, rows, &packed)
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/(rows*depth*columns), "ns/multiply-add")
	})
}
