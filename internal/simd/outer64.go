package simd

// AddOuter64 adds Σ a[k·TileRows+i]·b[k·bStride+j] to dst[i·dstStride+j], in the order of k, for
// i < [TileRows] and j < [PanelWidth]: a piece of a product of float64 matrices. It is one call to
// assembly, so keep k to some thousands. It panics if a does not hold a whole number of k, if
// a stride is under PanelWidth, or if dst or b is too short.
func AddOuter64(dst []float64, dstStride int, a, b []float64, bStride int) {
	depth := len(a) / TileRows
	mustMatch(len(a), depth*TileRows)
	if depth == 0 {
		return
	}
	if min(dstStride, bStride) < PanelWidth || len(dst) < (TileRows-1)*dstStride+PanelWidth || len(b) < (depth-1)*bStride+PanelWidth {
		panic("simd: matrix too short")
	}
	addOuter64(dst, 2*dstStride, a, b, 2*bStride)
}

// addOuter64Generic takes strides that count four bytes, as those of all kernels do.
func addOuter64Generic(dst []float64, dstStride int, a, b []float64, bStride int) {
	dstStride, bStride = dstStride/2, bStride/2
	for j := range PanelWidth {
		s0, s1, s2, s3 := dst[j], dst[dstStride+j], dst[2*dstStride+j], dst[3*dstStride+j]
		for k := range len(a) / TileRows {
			u, v := a[k*TileRows:][:TileRows], b[k*bStride+j]
			s0, s1, s2, s3 = s0+u[0]*v, s1+u[1]*v, s2+u[2]*v, s3+u[3]*v
		}
		dst[j], dst[dstStride+j], dst[2*dstStride+j], dst[3*dstStride+j] = s0, s1, s2, s3
	}
}
