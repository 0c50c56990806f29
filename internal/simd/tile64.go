package simd

// TileRows is the number of rows of a [Tile64].
const TileRows = 4

// A Tile64 is TileRows rows of [PanelWidth] values: a piece of a matrix product in float64.
type Tile64 [TileRows * PanelWidth]float64

// Add adds Σ a[k·TileRows+i]·b[k·PanelWidth+j] to value j of row i, in the order of k. It
// panics unless a and b hold the same whole number of k.
func (t *Tile64) Add(a []float64, b []float32) {
	depth := len(a) / TileRows
	mustMatch(len(a), depth*TileRows)
	mustMatch(len(b), depth*PanelWidth)
	const step = maxSpan / PanelWidth
	for lo := 0; lo < depth; lo += step {
		hi := min(lo+step, depth)
		addTile64(t[:], a[lo*TileRows:hi*TileRows], b[lo*PanelWidth:hi*PanelWidth])
	}
}

func addTile64Generic(dst, a []float64, b []float32) {
	for j := range PanelWidth {
		s0, s1, s2, s3 := dst[j], dst[PanelWidth+j], dst[2*PanelWidth+j], dst[3*PanelWidth+j]
		for k := range len(a) / TileRows {
			u, v := a[k*TileRows:][:TileRows], float64(b[k*PanelWidth+j])
			s0, s1, s2, s3 = s0+u[0]*v, s1+u[1]*v, s2+u[2]*v, s3+u[3]*v
		}
		dst[j], dst[PanelWidth+j], dst[2*PanelWidth+j], dst[3*PanelWidth+j] = s0, s1, s2, s3
	}
}

// GatherRows64 is [GatherRows] computed in float64. It reads whole panels, so the table must
// go on for [PanelWidth] values after its last row.
func GatherRows64(dst []float64, table []float32, index []int32, values []float32) {
	mustMatch(len(index), len(values))
	k := len(dst)
	if k == 0 {
		return
	}
	rows := uint(max(len(table)-PanelWidth, 0) / k)
	for _, row := range index {
		if uint(row) >= rows {
			panic("simd: row out of range")
		}
	}
	const step = maxSpan / PanelWidth
	for first := 0; first < k; first += PanelWidth {
		var sums [PanelWidth]float64
		for lo := 0; lo < len(index); lo += step {
			hi := min(lo+step, len(index))
			gatherPanel64(sums[:], table[first:], k, index[lo:hi], values[lo:hi])
		}
		copy(dst[first:], sums[:])
	}
}

func gatherPanel64Generic(dst []float64, table []float32, stride int, index []int32, values []float32) {
	for p, row := range index {
		for j, v := range table[int(row)*stride:][:min(stride, PanelWidth)] {
			dst[j] += float64(values[p]) * float64(v)
		}
	}
}
