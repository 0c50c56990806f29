package simd

// WeighByteRows sets dst[j] to Σ weights[k]·matrix[k·stride+j]. It panics if there are no
// weights, or if a row is outside the matrix.
func WeighByteRows(dst, weights []float32, matrix []uint8, stride int) {
	rows, n := len(weights), len(dst)
	if rows == 0 || stride < 0 || int64(rows-1)*int64(stride) > int64(len(matrix)-n) {
		panic("simd: matrix does not fit its slice and stride")
	}
	if n < PanelWidth {
		weighByteRowsGeneric(dst, weights, matrix, stride, rows, n)
		return
	}
	whole, span := n&^(PanelWidth-1), max(1, maxSpan/32/rows)*128
	for j := 0; j < whole; j += span {
		weighByteRows(dst[j:], weights, matrix[j:], stride, rows, min(span, whole-j))
	}
	if last := n - PanelWidth; whole < n { // some values are computed again
		weighByteRows(dst[last:], weights, matrix[last:], stride, rows, PanelWidth)
	}
}

func weighByteRowsGeneric(dst, weights []float32, matrix []uint8, stride, rows, n int) {
	dst = dst[:n]
	clear(dst)
	for k, w := range weights[:rows] {
		for j, v := range matrix[k*stride:][:n] {
			dst[j] += w * float32(v)
		}
	}
}

// The kernels below read pixels as image.RGBA holds them: red, green, blue and
// alpha, with the colours multiplied by alpha. They lay each pixel on white.

// Luma sets dst to 0.299·red + 0.587·green + 0.114·blue (Rec. 601), from 0 to 1. It panics
// unless rgba has a pixel for each value.
func Luma(dst []float32, rgba []uint8) {
	mustMatch(4*len(dst), len(rgba))
	whole := len(dst) &^ (PanelWidth - 1)
	eachSweep(whole, func(j, n int) { luma(dst[j:], rgba[4*j:], n) })
	lumaGeneric(dst[whole:], rgba[4*whole:], len(dst)-whole)
}

// ColourBins cuts red, green and blue, or else hue, saturation and value, into equal parts,
// from 1 to 256 each. It sets dst to (i·parts[1] + j)·parts[2] + k for a pixel in the
// parts i, j and k. The hue starts at red, and is 0 for greys. It panics as [Luma] does.
func ColourBins(dst []int32, rgba []uint8, parts [3]int, hsv bool) {
	mustMatch(4*len(dst), len(rgba))
	first, second, third := float32(parts[0]), float32(parts[1]), float32(parts[2])
	whole := len(dst) &^ (PanelWidth - 1)
	if hsv {
		eachSweep(whole, func(j, n int) { hsvBins(dst[j:], rgba[4*j:], n, first, second, third) })
		hsvBinsGeneric(dst[whole:], rgba[4*whole:], len(dst)-whole, first, second, third)
	} else {
		eachSweep(whole, func(j, n int) { rgbBins(dst[j:], rgba[4*j:], n, first, second, third) })
		rgbBinsGeneric(dst[whole:], rgba[4*whole:], len(dst)-whole, first, second, third)
	}
}

func onWhite(pixel []uint8) (r, g, b int32) {
	white := 255 - int32(pixel[3])
	return min(int32(pixel[0])+white, 255), min(int32(pixel[1])+white, 255), min(int32(pixel[2])+white, 255)
}

func lumaGeneric(dst []float32, rgba []uint8, n int) {
	for i := range n {
		r, g, b := onWhite(rgba[4*i:])
		dst[i] = 0.299/255*float32(r) + 0.587/255*float32(g) + 0.114/255*float32(b)
	}
}

func rgbBinsGeneric(dst []int32, rgba []uint8, n int, first, second, third float32) {
	reds, greens, blues := int32(first), int32(second), int32(third)
	for i := range n {
		r, g, b := onWhite(rgba[4*i:])
		dst[i] = (r*reds>>8*greens+g*greens>>8)*blues + b*blues>>8
	}
}

func hsvBinsGeneric(dst []int32, rgba []uint8, n int, first, second, third float32) {
	hues, saturations, values := int32(first), int32(second), int32(third)
	for i := range n {
		r, g, b := onWhite(rgba[4*i:])
		value := max(r, g, b)
		chroma := value - min(r, g, b)
		hue := r - g + 4*chroma // of 6·chroma
		switch value {
		case r:
			if hue = g - b; hue < 0 {
				hue += 6 * chroma
			}
		case g:
			hue = b - r + 2*chroma
		}
		saturation := min(chroma*saturations/max(value, 1), saturations-1)
		dst[i] = (hue*hues/max(6*chroma, 1)*saturations+saturation)*values + value*values>>8
	}
}
