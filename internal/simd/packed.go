package simd

import "unsafe"

// PanelWidth is the number of vectors that a [Packed] interleaves.
const PanelWidth = 16

const cacheLine = 64 // bytes

// Packed holds vectors in the order that [MulPacked] reads them. The zero value
// is empty, and packing again reuses the buffer. Once packed it may be read by
// many goroutines.
type Packed struct {
	// Value k of vector j is at panels[(j/PanelWidth*dim+k)*PanelWidth+j%PanelWidth],
	// so each k of a panel is one cache line. The last panel is padded with zeros.
	panels []float32
	n, dim int
}

// Len returns the number of vectors.
func (p *Packed) Len() int { return p.n }

// Dim returns the length of each vector.
func (p *Packed) Dim() int { return p.dim }

// PackRows copies in n vectors of length dim: value k of vector j is
// b[j*stride+k]. It panics if b is too short or its rows overlap.
func (p *Packed) PackRows(b []float32, n, dim, stride int) {
	mustHold(b, n, dim, stride)
	p.resize(n, dim)
	for j := 0; j < n && dim > 0; j += PanelWidth {
		panel, rows, k := p.panels[j*dim:], b[j*stride:], 0
		for n-j >= PanelWidth && dim-k >= 4 {
			depth := min((dim-k)&^3, maxSpan/PanelWidth)
			packPanel(panel[k*PanelWidth:], rows[k:], depth, stride)
			k += depth
		}
		if k < dim {
			interleave(panel[k*PanelWidth:], rows[k:], min(PanelWidth, n-j), dim-k, stride)
		}
	}
}

// PackColumns copies in n vectors of length dim: value k of vector j is
// b[k*stride+j]. It panics if b is too short or its rows overlap.
func (p *Packed) PackColumns(b []float32, n, dim, stride int) {
	mustHold(b, dim, n, stride)
	p.resize(n, dim)
	const depth = 16 // rows of b read side by side
	for from := 0; from < dim; from += depth {
		to, whole := min(from+depth, dim), n&^(PanelWidth-1)
		for j := 0; j < whole; j += PanelWidth {
			packLines(p.panels[j*dim+from*PanelWidth:], b[from*stride+j:], to-from, stride)
		}
		for k := from; k < to && whole < n; k++ {
			copy(p.panels[whole*dim+k*PanelWidth:], b[k*stride+whole:k*stride+n])
		}
	}
}

// packLinesGeneric copies the first PanelWidth values of some rows of b into a panel.
func packLinesGeneric(panel, b []float32, depth, stride int) {
	for k := range depth {
		copy(panel[k*PanelWidth:], b[k*stride:][:PanelWidth])
	}
}

// resize makes room for n vectors and zeroes the padding.
func (p *Packed) resize(n, dim int) {
	size := (n + PanelWidth - 1) / PanelWidth * PanelWidth * dim
	if size > cap(p.panels) {
		buffer := make([]float32, size+cacheLine/4-1)
		skip := -uintptr(unsafe.Pointer(&buffer[0])) % cacheLine / 4
		p.panels = buffer[skip:]
	}
	p.panels, p.n, p.dim = p.panels[:size], n, dim
	if n%PanelWidth != 0 {
		clear(p.panels[size-PanelWidth*dim:])
	}
}

// packPanelGeneric fills a whole panel. The assembly needs depth to be a multiple of 4.
func packPanelGeneric(panel, b []float32, depth, stride int) {
	interleave(panel, b, PanelWidth, depth, stride)
}

// interleave copies the first n ≤ PanelWidth rows of b into a panel.
func interleave(panel, b []float32, n, dim, stride int) {
	if dim < n { // the longer loop goes inside
		for k := range dim {
			line := panel[k*PanelWidth:][:n]
			for j := range line {
				line[j] = b[j*stride+k]
			}
		}
		return
	}
	for j := range n {
		for k, v := range b[j*stride:][:dim] {
			panel[k*PanelWidth+j] = v
		}
	}
}
